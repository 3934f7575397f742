//! Where the elements of a box lie in an operand.

use argreduce_core::MAX_RANK;
use arrayvec::ArrayVec;

use super::scratch::{Scratch, Table};

/// The elements of a box, numbered along its first dimension, then its second, and so on.
#[derive(Clone, Default)]
pub(crate) struct Dims {
    /// The offset of element 0.
    pub(crate) origin: isize,
    /// The length and the stride of each. None has length 1, and no two could be one.
    pub(crate) each: ArrayVec<(usize, isize), { MAX_RANK + 1 }>,
}

impl Dims {
    /// Adds a dimension outside the others.
    pub(crate) fn push(&mut self, len: usize, stride: isize) {
        match self.each.last_mut() {
            _ if len == 1 => {}
            Some((inner, apart)) if apart.checked_mul(*inner as isize) == Some(stride) => *inner *= len,
            _ => self.each.push((len, stride)),
        }
    }

    /// The number of elements.
    pub(crate) fn count(&self) -> usize {
        self.each.iter().map(|&(len, _)| len).product()
    }

    /// Whether the elements follow each other, `stride` apart.
    pub(crate) fn is_linear(&self, stride: isize) -> bool {
        self.each.len() <= 1 && self.each.iter().all(|dim| dim.1 == stride)
    }

    /// Sets `table` to the offset of each element.
    pub(crate) fn list<T: Offset>(&self, table: &mut Table<'_, T>) {
        list(self.origin, &self.each, table);
    }
}

/// An integer that offsets are listed in. They fit it.
pub(crate) trait Offset: Copy {
    const ZERO: Self;

    fn moved(self, by: isize) -> Self;
}

macro_rules! offsets {
    ($($type:ty),*) => {$(
        impl Offset for $type {
            const ZERO: Self = 0;

            #[inline]
            fn moved(self, by: isize) -> Self {
                self.wrapping_add(by as Self)
            }
        }
    )*};
}

offsets!(u8, u16, i32, isize);

fn list<T: Offset>(origin: isize, dims: &[(usize, isize)], table: &mut Table<'_, T>) {
    table.clear();
    table.push(T::ZERO.moved(origin));
    dims.iter().for_each(|&(len, stride)| repeat(table, len, stride));
}

/// Makes `len` times as many offsets of those in `table`, each copy `stride` further on than the one before.
pub(crate) fn repeat<T: Offset>(table: &mut Table<'_, T>, len: usize, stride: isize) {
    // Doubling keeps the loops long.
    let (inner, mut done) = (table.len(), 1);
    while done < len {
        let more = done.min(len - done);
        table.extend_from_start(inner * more, |offset| offset.moved(stride.wrapping_mul(done as isize)));
        done += more;
    }
}

/// Elements in runs of equal length, so that a long one is copied at once.
#[derive(Clone, Copy)]
pub(crate) struct Runs<'a> {
    pub(crate) len: usize,
    pub(crate) stride: isize,
    /// The offset of the first element of each.
    pub(crate) starts: &'a [isize],
}

impl<'a> Runs<'a> {
    /// One run, from offset 0 on.
    #[inline]
    pub(crate) fn one(len: usize, stride: isize) -> Self {
        Self { len, stride, starts: &[0] }
    }

    /// The offset of each element.
    #[inline]
    pub(crate) fn offsets(self) -> impl Iterator<Item = isize> + 'a {
        self.starts
            .iter()
            .flat_map(move |&start| (0..self.len as isize).map(move |n| start + n * self.stride))
    }
}

/// The memory behind some [`Runs`].
pub(crate) struct Places<'s> {
    run: (usize, isize),
    pub(crate) starts: Table<'s, isize>,
}

impl<'s> Places<'s> {
    pub(crate) fn new(scratch: &mut Scratch<'s>, elements: usize) -> Self {
        Self { run: (1, 0), starts: scratch.table(elements) }
    }

    /// Lists `dims`. Runs are its first dimension if `is_run` likes that length and stride, and otherwise single elements.
    pub(crate) fn set(&mut self, dims: &Dims, is_run: impl Fn(usize, isize) -> bool) {
        let run = dims.each.first().copied().filter(|&(len, stride)| is_run(len, stride));
        self.run = run.unwrap_or((1, 0));
        list(dims.origin, &dims.each[usize::from(run.is_some())..], &mut self.starts);
    }

    #[inline]
    pub(crate) fn runs(&self) -> Runs<'_> {
        Runs { len: self.run.0, stride: self.run.1, starts: &self.starts }
    }
}

/// Sorts a few items, or some that are nearly in order. The standard library's sort takes half a second to compile for each use.
pub(crate) fn sort_by_key<T: Copy, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    for last in 1..items.len() {
        let (item, mut place) = (items[last], last);
        while place > 0 && key(&items[place - 1]) > key(&item) {
            (items[place], place) = (items[place - 1], place - 1);
        }
        items[place] = item;
    }
}
