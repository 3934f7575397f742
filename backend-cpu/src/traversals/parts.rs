//! Cutting a tile into parts of equal work, however uneven its segments are.
//!
//! Walking a slice means passing its elements and the ends of its segments, in one order. That is a *merge path*. It is
//! cut into equal lengths, and a binary search of the offsets finds how many segments end before each cut.

use arrayvec::ArrayVec;

use super::Work;
use crate::memory::mask::Exclusions;
use crate::threads::Sharing;
use crate::tuning::{JOBS, PART_BYTES, PART_ELEMENTS, SEGMENT_BYTES};

/// A place on the path.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    /// The segments that end before it. Without segments, a slice is one.
    pub(super) segment: usize,
    pub(super) position: usize,
}

/// The cuts of each tile. Neither number ever falls from one to the next, whatever the offsets are.
pub(super) struct Parts(ArrayVec<Cut, { JOBS + 1 }>);

impl Parts {
    /// The first cut and the last.
    #[inline]
    pub(super) fn ends(work: Work, exclusions: &Exclusions<'_>, segments: Option<usize>) -> [Cut; 2] {
        let span = segments.map_or(0..work.extent, |last| exclusions.offset(0)..exclusions.offset(last));
        [
            Cut { segment: 0, position: span.start },
            Cut { segment: segments.unwrap_or(1), position: span.end.max(span.start) },
        ]
    }

    /// Enough parts to make about `jobs` jobs of all tiles, as far as each is worth a job.
    pub(super) fn new(
        work: Work,
        exclusions: &Exclusions<'_>,
        segments: Option<usize>,
        sharing: Sharing,
        jobs: usize,
    ) -> Self {
        let [first, last] = Self::ends(work, exclusions, segments);
        // The end of a segment counts as this many positions.
        let weight = SEGMENT_BYTES.div_ceil(work.bytes) as u128;
        let path = (last.position - first.position) as u128 + weight * segments.unwrap_or(0) as u128;
        let least = (PART_BYTES / work.bytes).max(PART_ELEMENTS / work.elements).max(1) as u128;
        let (count, unit) = match sharing {
            Sharing::Forced => (3, 1),
            _ => ((path / least).clamp(1, (jobs / work.tiles).min(JOBS) as u128), work.unit as u128),
        };
        let each = path.div_ceil(count).max(1).next_multiple_of(unit);

        let (mut cuts, mut cut) = (ArrayVec::from_iter([first]), first);
        for passed in (1..count).map(|number| number * each).take_while(|&passed| passed < path) {
            let position_in =
                |segment: usize| (first.position as u128 + passed).saturating_sub(weight * segment as u128);
            let end_of = |segment: usize| {
                if segments.is_some() { exclusions.offset(segment + 1) } else { last.position }
            };
            let mut unsure = cut.segment..last.segment - 1;
            while !unsure.is_empty() {
                let middle = unsure.start.midpoint(unsure.end);
                let ends_before = end_of(middle) as u128 + weight <= position_in(middle);
                unsure = if ends_before { middle + 1..unsure.end } else { unsure.start..middle };
            }
            let position = position_in(unsure.start).min(end_of(unsure.start) as u128) as usize;
            cut = Cut { segment: unsure.start, position: position.clamp(cut.position, last.position) };
            cuts.push(cut);
        }
        cuts.push(last);
        Self(cuts)
    }

    pub(super) fn count(&self) -> usize {
        self.0.len() - 1
    }

    /// The cuts at which a part starts and ends.
    pub(super) fn get(&self, number: usize) -> [Cut; 2] {
        [self.0[number], self.0[number + 1]]
    }
}
