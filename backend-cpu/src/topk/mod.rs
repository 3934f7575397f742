//! Top-k. Each element is a [key](crate::simd::key) with a *tag*, which names its index, and there are three algorithms:
//!
//! - [`insertion`] gives each slice a lane. It serves short slices, and a small k of slices that lie side by side.
//! - The [`filter`] serves all others. It lists the elements that reach a threshold, which rises as the list fills up.
//! - [`radix`] selection finds that threshold, and radix sorting orders what is left at the end.
//!
//! [`merge`] joins the results of two shards. A top-1 runs as an argmax.

mod candidates;
mod filter;
mod insertion;
mod loops;
pub(crate) mod merge;
mod radix;
mod selection;

use argreduce_core::Result;
use argreduce_core::backend::Problem;

use crate::memory::output::Outputs;
use crate::memory::panel::lie_side_by_side;
use crate::memory::scratch::Scratch;
use crate::simd::isa::Isa;
use crate::simd::with_word;
use crate::threads::Sharing;
use crate::tuning::{FEWEST_JOBS, Forced, insertion_is_quicker};
use selection::Selection;

/// The places of a slice that elements can fill. Only a shard can have fewer than k.
fn places(problem: &Problem) -> usize {
    problem.k().min(problem.geometry().len())
}

/// Whether a tag of `size` bytes can name each index.
fn tags_fit(problem: &Problem, size: usize) -> bool {
    problem.geometry().index_end() as u64 <= u64::MAX >> (64 - 8 * size)
}

/// Whether a problem goes by [`insertion`], and not by the [`filter`].
pub(crate) fn inserts(isa: Isa, forced: Forced, sharing: Sharing, problem: &Problem) -> bool {
    let (geometry, size, k) = (problem.geometry(), problem.dtype().size(), places(problem));
    let lanes = isa.bytes() / size;
    let suits = match forced {
        Forced::Rows => false,
        Forced::Tiles | Forced::SmallTiles => k <= 256,
        // It doesn't cut a slice into parts, so it needs enough of them for the lanes and for the threads.
        _ => {
            let vectors = if sharing.fewest_jobs() > 1 { FEWEST_JOBS / 2 } else { 1 };
            geometry.slices() >= lanes * vectors
                && insertion_is_quicker(lanes, k, geometry.len(), lie_side_by_side(geometry))
        }
    };
    suits && k > 0 && tags_fit(problem, size)
}

/// The scratch memory of a thread.
pub(crate) fn scratch_bytes(isa: Isa, inserts: bool, sharing: Sharing, problem: &Problem) -> usize {
    let size = problem.dtype().size();
    Scratch::measure(|scratch| match inserts {
        true => with_word!(size, W => _ = insertion::Buffers::<W>::new(scratch, isa, sharing, problem)),
        false if size <= 4 && tags_fit(problem, 4) => _ = filter::Buffers::<i32>::new(scratch, isa, problem),
        false => _ = filter::Buffers::<i64>::new(scratch, isa, problem),
    })
}

/// # Safety
///
/// The outputs are those of a launch, and `scratch` has its [`scratch_bytes`].
#[inline(never)]
pub(crate) unsafe fn run(
    outputs: Outputs<'_>,
    inserts: bool,
    sharing: Sharing,
    scratch: Scratch<'_>,
) -> Result<()> {
    let size = outputs.problem.dtype().size();
    // SAFETY: the caller's contract.
    unsafe {
        let selection = &Selection::new(outputs);
        match inserts {
            true => with_word!(size, W => insertion::run::<W>(selection, sharing, scratch)),
            false if size <= 4 && tags_fit(outputs.problem, 4) => {
                filter::run::<i32>(selection, sharing, scratch)?
            }
            false => filter::run::<i64>(selection, sharing, scratch)?,
        }
    }
    Ok(())
}
