//! Prefetching rows that are read in place, and lie close behind each other, as one stream.
//!
//! A band is read a vector of each row in turn, so its loads jump to and fro. A processor's own prefetcher loses track of
//! that within a page. So the `n`-th load of a band asks for the `n`-th piece of a later band, in the order of addresses.

use crate::memory::scratch::{Scratch, Table};
use crate::tuning::{ONE_STREAM_BELOW, lead};

/// How the rows of a leaf are folded.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Reading {
    /// The bytes of a row, and its vectors.
    pub(super) width: usize,
    pub(super) vectors: usize,
    /// The rows of a chunk, and of each of its bands.
    pub(super) chunk: usize,
    pub(super) band: usize,
    /// The bytes from the start of the leaf to that of the next.
    pub(super) next_leaf: isize,
}

/// The [`Ahead`](crate::operators::loops::columns::Ahead) rows and pace of a leaf. Offsets are from its start.
pub(super) struct Stream<'s> {
    /// What it has been planned for, since the leaf was listed.
    pub(super) planned: Option<Reading>,
    /// It is empty unless the rows are one stream.
    pub(super) rows: Table<'s, isize>,
    pub(super) pace: isize,
}

impl<'s> Stream<'s> {
    /// For leaves of up to `rows` rows.
    pub(super) fn new(scratch: &mut Scratch<'s>, rows: usize) -> Self {
        Self { planned: None, rows: scratch.table(rows), pace: 0 }
    }

    /// Plans the prefetches of a leaf whose rows are at `offsets`.
    pub(super) fn plan(&mut self, offsets: &[isize], reading: Reading) {
        if self.planned.replace(reading) == Some(reading) {
            return;
        }
        self.rows.clear();
        let (Reading { width, vectors, chunk, next_leaf, .. }, count) = (reading, offsets.len());
        let band = reading.band.min(count);
        let Some(&stride) = offsets.get(1) else { return };
        let apart = stride.unsigned_abs();
        // The prefetches are spread over the gaps between rows too. With the widest vectors they then skip some lines, which
        // the processor fills in only if the gaps are small.
        let is_close = (width..ONE_STREAM_BELOW.min(width + width / 2 + 1)).contains(&apart);
        if !is_close || offsets[band - 1] != stride * (band as isize - 1) {
            return;
        }
        let start_of = |row: usize| match row.checked_sub(count) {
            None => offsets[row],
            Some(row) if row < count => next_leaf.wrapping_add(offsets[row]),
            Some(row) => next_leaf.wrapping_add(stride * row as isize),
        };
        // Where the rows jump, a lead that ended within a band would overshoot the jump and miss the rows after it.
        let is_even = offsets[count - 1] == stride * (count as isize - 1);
        let lead = if is_even { lead() } else { lead().next_multiple_of(band * apart) };
        let (later, piece) = (band + lead / apart, stride.signum() * apart.div_ceil(vectors) as isize);
        // Rows that go down in memory are asked for from their ends.
        let rest = (lead % apart) as isize;
        let first = if stride < 0 { width as isize - 1 - rest } else { rest };
        self.pace = piece * band as isize;
        for chunk in (0..count).step_by(chunk).map(|top| top..count.min(top + chunk)) {
            for top in chunk.clone().step_by(band) {
                let start = start_of(top + later).wrapping_add(first);
                self.rows.extend(band.min(chunk.end - top), |row| start.wrapping_add(piece * row as isize));
            }
        }
    }
}
