//! Argmax and argmin of a plain slice, in one call.

use argreduce_core::{ArgOptions, DType, Direction, Element, Order, TieBreak};

use crate::simd::isa::Isa;
use crate::simd::key::Keying;
use crate::traversals::search::Search;

/// The index of the largest element, or `None` if there is none. A NaN wins, and the first of equal elements.
///
/// It runs on the caller's thread and doesn't allocate.
///
/// ```
/// assert_eq!(argreduce_cpu::argmax(&[1.0, 3.0, 3.0, 2.0]), Some(1));
/// ```
#[inline]
pub fn argmax<T: Element>(data: &[T]) -> Option<usize> {
    argbest(data, ArgOptions::all().order(Direction::Max))
}

/// [`argmax`] for the smallest element. A NaN wins here too.
#[inline]
pub fn argmin<T: Element>(data: &[T]) -> Option<usize> {
    argbest(data, ArgOptions::all().order(Direction::Min))
}

/// [`argmax`] or [`argmin`] with any policies: the index of the element that wins in `order`.
///
/// ```
/// use argreduce_core::{ArgOptions, Direction, NanPolicy, TieBreak};
///
/// let order = ArgOptions::all().nan(NanPolicy::Ignore).tie(TieBreak::Last).order(Direction::Max);
/// assert_eq!(argreduce_cpu::argbest(&[f32::NAN, 3.0, 3.0, 2.0], order), Some(2));
/// ```
#[inline]
pub fn argbest<T: Element>(data: &[T], order: Order) -> Option<usize> {
    // SAFETY: no element type has padding.
    let bytes = unsafe { std::slice::from_raw_parts(data.as_ptr().cast(), size_of_val(data)) };
    (!data.is_empty()).then(|| winner(Isa::detect(), T::DTYPE, bytes, order))
}

/// The index of the winner among some elements, of which there is one or more.
#[inline]
pub(crate) fn winner(isa: Isa, dtype: DType, bytes: &[u8], order: Order) -> usize {
    let keying = Keying::new(dtype, order.direction(), order.nan());
    Search { isa, keying, last_wins: order.tie() == TieBreak::Last }.whole(bytes)
}
