//! Merging two top-ks: each place takes the better of the two lists' next elements.

use argreduce_core::{DType, TieBreak};

use crate::memory::operand::{Sink, Source};
use crate::memory::output::Outputs;
use crate::memory::scratch::Scratch;
use crate::threads::{Sharing, spread};

/// # Safety
///
/// The outputs are those of the launch of a merge.
#[inline(never)]
pub(crate) unsafe fn run(Outputs { problem, operands, .. }: Outputs<'_>, sharing: Sharing) {
    let (slices, k, dtype, order) =
        (problem.geometry().slices(), problem.k(), problem.dtype(), problem.order());
    // SAFETY: each list has k elements for each slice.
    let source = |operand, size| unsafe {
        Source::new(Option::expect(operand, "a merge has two lists"), size, slices, k)
    };
    let values = [Some(operands.input()), operands.rhs()].map(|values| source(values, dtype.size()));
    let indices = [operands.indices(), operands.rhs_indices()].map(|indices| source(indices, 8));
    spread(sharing.threads(), slices, Scratch::default(), &|slices, _| {
        for slice in slices.flatten() {
            // An element's merit, index and bits. The greater merit wins, and `None` is no element.
            let get = |list: usize, place: usize| {
                let (index, bits) = (indices[list].get(slice, place), values[list].get(slice, place));
                let merit =
                    (order.key(dtype, bits), if order.tie() == TieBreak::Last { index } else { !index });
                (index.cast_signed() >= 0).then_some((
                    merit,
                    index,
                    if dtype == DType::Bool { bits.min(1) } else { bits },
                ))
            };
            let (mut taken, mut heads) = ([0; 2], [get(0, 0), get(1, 0)]);
            for place in 0..k {
                let list = usize::from(heads[1].map(|head| head.0) > heads[0].map(|head| head.0));
                let (index, bits) =
                    heads[list].map_or((!0, order.direction().worst(dtype)), |head| (head.1, head.2));
                // SAFETY: the caller's contract, and each slice comes once.
                unsafe {
                    Sink::new(operands.output(), 8).put(slice, place, index);
                    if let Some(values) = operands.values() {
                        Sink::new(values, dtype.size()).put(slice, place, bits);
                    }
                }
                taken[list] += 1;
                heads[list] = if taken[list] < k { get(list, taken[list]) } else { None };
            }
        }
    });
}
