//! Choosing a traversal for a problem, and adding up the memory that it needs.

use argreduce_core::backend::{Capability, Operation, Prepared, Problem};

use crate::memory::output::{Writer, is_arg};
use crate::memory::scratch::{Scratch, workspace_size};
use crate::operators::{Class, LargestAccumulator, class, excludes_nans};
use crate::simd::isa::{Isa, named};
use crate::threads::Sharing;
use crate::traversals::{accumulators, elementwise, exact, rows, tiles};
use crate::tuning::{
    FEW_ROWS, Forced, HEAVY_ROW_BYTES, MASKED_ROW_BYTES, ON_STACK, ROW_BYTES, SCATTERED_ROW_BYTES,
};
use crate::{sampling, topk};

/// How the input is read, where there is a choice. A reduction goes by rows or tiles, and a top-k by insertion or the filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Rows,
    Tiles,
    Insertion,
    Filter,
}

/// What was chosen for a problem.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// The instruction set of the operator, and the widest that the device has.
    pub(crate) isa: Isa,
    pub(crate) widest: Isa,
    pub(crate) method: Method,
    pub(crate) forced: Forced,
    pub(crate) sharing: Sharing,
    /// The bytes of scratch memory that each thread needs.
    pub(crate) scratch: usize,
}

#[inline]
pub(crate) fn choose(widest: Isa, forced: Forced, problem: &Problem) -> Prepared<Kernel> {
    let (class, geometry, size) = (class(widest, problem), problem.geometry(), problem.dtype().size());
    let isa = widest.within(class.widest()).unwrap_or(widest);
    let operation = if is_arg(problem) { Operation::Arg } else { problem.operation() };
    let slice = geometry.len().saturating_mul(size);
    // How long a slice takes, as the bytes that could be read in that time.
    let cost = match operation {
        Operation::TopK { k } => slice.saturating_mul(2).saturating_add(k.saturating_mul(256)),
        Operation::MergeTopK | Operation::Take { .. } | Operation::LogSoftmaxAt { .. } => {
            problem.k().saturating_mul(256)
        }
        Operation::Elementwise(_) => 3 * size,
        Operation::Sample => slice.saturating_mul(8).saturating_add(8 << 10),
        _ => slice.saturating_add(problem.segments().unwrap_or(1).saturating_mul(8)),
    };
    let sharing = match forced {
        Forced::Threads => Sharing::Forced,
        _ => Sharing::for_bytes(geometry.slices().saturating_mul(cost)),
    };
    // A kernel's name is its instruction set, its kind, and whether it is shared among threads.
    macro_rules! name {
        ($kind:literal) => {
            if sharing == Sharing::Never {
                named!(isa, "/", $kind)
            } else {
                named!(isa, "/", $kind, "/threads")
            }
        };
    }
    let method = match operation {
        Operation::TopK { .. } if topk::inserts(isa, forced, sharing, problem) => Method::Insertion,
        Operation::TopK { .. } => Method::Filter,
        _ if can_go_by_rows(problem) && suits_rows(forced, class, problem) => Method::Rows,
        _ => Method::Tiles,
    };
    let (name, scratch) = match operation {
        Operation::TopK { .. } => (
            if method == Method::Filter { name!("top-k filter") } else { name!("top-k insertion") },
            topk::scratch_bytes(isa, method == Method::Insertion, sharing, problem),
        ),
        Operation::Sample => {
            (name!("sample"), Scratch::measure(|scratch| _ = sampling::Buffers::new(scratch, problem)))
        }
        Operation::MergeTopK => (name!("top-k merge"), 0),
        Operation::Take { .. } | Operation::LogSoftmaxAt { .. } => (name!("take"), 0),
        Operation::Elementwise(_) => (
            name!("elementwise"),
            Scratch::measure(|scratch| _ = elementwise::Buffers::new(scratch, isa, problem)),
        ),
        _ if problem.needs(Capability::SumShard) => (name!("digits"), 0),
        _ if method == Method::Rows => (
            name!("rows"),
            Scratch::measure(|scratch| {
                accumulators::<LargestAccumulator>(scratch, rows::capacity(isa, problem), sharing);
                Writer::new(scratch, rows::capacity(isa, problem));
            }),
        ),
        _ => (
            name!("tiles"),
            // Tiles have the deepest frames, so even the smallest gets a workspace.
            Scratch::measure(|scratch| {
                accumulators::<LargestAccumulator>(scratch, tiles::capacity(problem), sharing);
                tiles::Buffers::new(scratch, widest, problem);
            })
            .max(ON_STACK + 1),
        ),
    };
    let scratch = match problem.needs(Capability::ExactSum) {
        true => scratch.max(Scratch::measure(|scratch| _ = exact::Buffers::new(scratch, isa, problem))),
        false => scratch,
    };
    Prepared::new(name, Kernel { isa, widest, method, forced, sharing, scratch })
        .uninit_workspace(workspace_size(scratch))
}

#[inline]
fn has_mask(problem: &Problem) -> bool {
    problem.needs(Capability::BoolMask) || problem.needs(Capability::BitMask)
}

/// Whether each slice is one contiguous run. Along rows, only argmax reads a mask.
#[inline]
fn can_go_by_rows(problem: &Problem) -> bool {
    let geometry = problem.geometry();
    let is_run = !geometry.is_empty() && geometry.in_order() && geometry.along().linear() == Some(1);
    is_run && (is_arg(problem) || !has_mask(problem) && !excludes_nans(problem))
}

#[inline]
fn suits_rows(forced: Forced, class: Class, problem: &Problem) -> bool {
    let (geometry, across) = (problem.geometry(), problem.geometry().across());
    let least = match forced {
        Forced::Tiles | Forced::SmallTiles => return false,
        _ if forced == Forced::Rows || geometry.slices() < FEW_ROWS => return true,
        _ if problem.is_masked() => MASKED_ROW_BYTES,
        _ if !geometry.is_row_major() || across.inner().len() < FEW_ROWS => SCATTERED_ROW_BYTES,
        _ if matches!(class, Class::Heavy) => HEAVY_ROW_BYTES,
        _ => ROW_BYTES,
    };
    (geometry.len() / problem.segments().unwrap_or(1).max(1)).saturating_mul(problem.dtype().size()) >= least
}
