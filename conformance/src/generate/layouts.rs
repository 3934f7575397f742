//! Ways to lay a shape out in a buffer.

use argreduce_core::{DType, Layout};
use proptest::strategy::BoxedStrategy;

use super::one_of;
use super::random::Random;
use crate::array::Array;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arrangement {
    /// Row-major and aligned, which is where the fast kernels run.
    Dense,
    /// Row-major from any element.
    Unaligned,
    /// Row-major with gaps between the rows.
    Padded,
    Permuted,
    /// Permuted, padded, stepped and flipped at random; for an input, also broadcast or overlapping.
    Wild,
}

/// The elements on each side of an output that must stay as they were. So many keep any alignment.
const GUARD_ZONE: usize = 256;

impl Arrangement {
    pub(super) fn any() -> BoxedStrategy<Self> {
        one_of(&[
            (10, Self::Dense),
            (3, Self::Unaligned),
            (2, Self::Padded),
            (2, Self::Permuted),
            (4, Self::Wild),
        ])
    }

    pub(super) fn strides(self, shape: &[usize], writable: bool, random: &mut Random) -> Vec<isize> {
        let wild = self == Self::Wild;
        let mut inner_first: Vec<_> = (0..shape.len()).rev().collect();
        if self == Self::Permuted || (wild && random.one_in(2)) {
            random.shuffle(&mut inner_first);
        }
        // How many times larger than the elements the buffer may still become.
        let mut room = (1 << 18) / shape.iter().product::<usize>().max(1) + 3;
        let (mut strides, mut extent) = (vec![0; shape.len()], 1_usize);
        for (depth, axis) in inner_first.into_iter().enumerate() {
            let mut stride = extent;
            if (wild && random.one_in(3)) || (self == Self::Padded && depth > 0) {
                let wider =
                    random.pick(&[extent + 1, (extent + 1).next_multiple_of(16), 2 * extent, 3 * extent]);
                if wider.div_ceil(extent) <= room {
                    (stride, room) = (wider, room / wider.div_ceil(extent));
                }
            }
            if wild && !writable && random.one_in(6) {
                stride = random.pick(&[0, 0, 1, extent / 2]);
            }
            extent = (extent + stride * shape[axis].saturating_sub(1)).max(stride * shape[axis]);
            strides[axis] = if wild && random.one_in(3) { -(stride as isize) } else { stride as isize };
        }
        strides
    }

    /// How many elements come before the view.
    pub(super) fn lead(self, random: &mut Random) -> usize {
        if self == Self::Unaligned || (self != Self::Dense && random.one_in(2)) {
            1 + random.below(67)
        } else {
            0
        }
    }

    /// A blank input.
    pub(super) fn input(self, dtype: DType, shape: &[usize], random: &mut Random) -> Array {
        let strides = self.strides(shape, false, random);
        place(dtype, shape, &strides, self.lead(random), trail(random))
    }

    /// A blank output, between guard zones.
    pub(super) fn output(self, dtype: DType, shape: &[usize], random: &mut Random) -> Array {
        let strides = self.strides(shape, true, random);
        place(dtype, shape, &strides, GUARD_ZONE + self.lead(random), GUARD_ZONE)
    }
}

/// How many elements come after an input. Often none, so that a sanitizer sees a read past its end.
pub(super) fn trail(random: &mut Random) -> usize {
    random.pick(&[0, 0, 1, 67])
}

/// A blank array with `lead` elements before its lowest and `trail` after its highest.
pub(super) fn place(dtype: DType, shape: &[usize], strides: &[isize], lead: usize, trail: usize) -> Array {
    let backwards = shape.iter().zip(strides).filter(|(_, stride)| **stride < 0);
    let below: usize = backwards.map(|(len, stride)| len.saturating_sub(1) * stride.unsigned_abs()).sum();
    let layout = Layout::new(shape, strides, lead + below).expect("no element lies below the lead");
    let len = layout.span().end.max(lead) + trail;
    Array::blank(dtype, layout, len)
}

/// A shape that broadcasts to `shape`, and has all of the axis `whole`.
pub(super) fn narrowed(shape: &[usize], whole: Option<usize>, random: &mut Random) -> Vec<usize> {
    let dropped = if random.one_in(2) { random.below(whole.unwrap_or(shape.len()) + 1) } else { 0 };
    let axes = shape.iter().enumerate().skip(dropped);
    axes.map(|(axis, &len)| if whole != Some(axis) && random.one_in(2) { 1 } else { len }).collect()
}
