//! Where the elements of a view lie.

use argreduce_core::Layout;

use crate::Case;

/// The bytes of a cache line, which is the least that memory delivers.
const LINE: usize = 64;

/// The loops of a view that has the case's shape, as `(len, stride)` with the innermost first.
pub struct Walks {
    start: usize,
    across: Vec<(usize, isize)>,
    along: Vec<(usize, isize)>,
}

impl Walks {
    pub fn new(case: &Case, layout: &Layout) -> Self {
        let walk = |reduced: bool| {
            let axes = (0..layout.rank()).rev().filter(|axis| case.axes.contains(axis) == reduced);
            axes.map(|axis| (layout.shape()[axis], layout.strides()[axis])).collect()
        };
        Self { start: layout.offset(), across: walk(false), along: walk(true) }
    }

    pub fn at(&self, slice: usize, index: usize) -> usize {
        self.start.wrapping_add_signed(offset(&self.across, slice) + offset(&self.along, index))
    }
}

fn offset(loops: &[(usize, isize)], mut step: usize) -> isize {
    let Some(((_, outermost), inner)) = loops.split_last() else { return 0 };
    let mut offset = 0;
    for &(len, stride) in inner {
        offset += (step % len) as isize * stride;
        step /= len;
    }
    offset + step as isize * outermost
}

/// The bytes of the cache lines that a view touches. Where its runs start anywhere in a line, that is on average.
pub(crate) fn touched(layout: &Layout, size: usize) -> usize {
    let each =
        layout.strides().iter().zip(layout.shape()).map(|(stride, &len)| (stride.unsigned_abs() * size, len));
    let mut dims: Vec<_> = each.filter(|&(stride, len)| stride > 0 && len > 1).collect();
    dims.sort_unstable();
    // Dimensions whose gaps hold no whole line make one run.
    let (mut run, mut outer) = (size, &dims[..]);
    while let [(stride, len), rest @ ..] = outer
        && *stride < run + LINE
    {
        (run, outer) = (run + stride * (len - 1), rest);
    }
    let each = match outer.iter().all(|(stride, _)| stride.is_multiple_of(LINE)) {
        true => (layout.span().start * size % LINE + run).next_multiple_of(LINE),
        false => run + LINE - size,
    };
    (each * outer.iter().map(|(_, len)| len).product::<usize>()).min(layout.span().len() * size)
}
