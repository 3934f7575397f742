//! Shows that the suite can fail: a small backend passes it, and each bug planted in that backend is caught.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::rc::Rc;

use argreduce_conformance::Suite;
use argreduce_core::backend::{ArgProblem, Capability, Operand, Operands, Operation, Prepared, Problem};
use argreduce_core::{ArgReduce, Backend, DType, Element, Result, TieBreak};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Bug {
    /// In rows of 100 to 200, a tie is settled by the lane of 8 and only then by the index.
    Tie,
    /// An `f16` NaN with its sign set is taken for -∞.
    Nan,
    /// In rows of 300 to 900, the elements after the last whole 16 are not read.
    Tail,
    /// The element after a `u16` output is written too.
    OutOfBounds,
    /// A bit mask is read from the top bit down.
    BitOrder,
    /// The workspace is not left as it was found.
    DirtyWorkspace,
    /// A `bool` value keeps its byte, instead of becoming 0 or 1.
    RawBool,
    /// A merge settles ties by the low words of the indices.
    NarrowMerge,
}

#[derive(Clone, Debug)]
struct Toy(Option<Bug>);

type Memory = Rc<RefCell<Vec<u8>>>;

// SAFETY: all memory is initialised, counted and bounds-checked, so even the bugs are harmless.
unsafe impl Backend for Toy {
    type Buffer = Memory;
    type Handle = Memory;
    type Kernel = ();

    fn describe(&self) -> String {
        format!("{self:?}")
    }

    fn same_device(&self, _: &Self) -> bool {
        true
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        Ok(Rc::new(RefCell::new(vec![0; bytes])))
    }

    fn handle(buffer: &Memory) -> Memory {
        buffer.clone()
    }

    unsafe fn write(&self, to: &Memory, offset: usize, bytes: &[u8]) -> Result<()> {
        to.borrow_mut()[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    unsafe fn read(&self, from: &Memory, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        bytes.iter_mut().zip(&from.borrow()[offset..]).for_each(|(to, &from)| _ = to.write(from));
        Ok(())
    }

    fn prepare(&self, problem: &Problem) -> Result<Prepared<()>> {
        match problem.operation() {
            Operation::Arg | Operation::TopK { .. } | Operation::MergeTopK => {
                ArgReduce::<u8>::prepare_arg(self, problem)
            }
            _ => Err(problem.unsupported_by(self)),
        }
    }

    unsafe fn launch(&self, problem: &Problem, (): &(), operands: &Operands<Memory>) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { ArgReduce::<u8>::launch_arg(self, problem, &(), operands) }
    }

    fn supports(&self, capability: Capability) -> bool {
        use Capability::{BitMask, BoolMask, Lengths, Packed, Status, TopKShard, Unsorted};
        matches!(capability, Lengths | BoolMask | BitMask | Status | Packed | Unsorted | TopKShard)
    }
}

impl<T: Element> ArgReduce<T> for Toy {
    fn prepare_arg(&self, _: &ArgProblem) -> Result<Prepared<()>> {
        Ok(Prepared::new("sort", ()).workspace(1))
    }

    unsafe fn launch_arg(&self, problem: &ArgProblem, _: &(), operands: &Operands<Memory>) -> Result<()> {
        (0..problem.geometry().slices()).for_each(|slice| self.select(problem, operands, slice));
        Ok(())
    }
}

impl Toy {
    fn has(&self, bug: Bug) -> bool {
        self.0 == Some(bug)
    }

    fn select(&self, problem: &ArgProblem, operands: &Operands<Memory>, slice: usize) {
        let (geometry, dtype, order) = (problem.geometry(), problem.dtype(), problem.order());
        let mut len = geometry.len();
        if self.has(Bug::Tail) && (300..900).contains(&len) {
            len -= len % 16;
        }
        let workspace = operands.workspace().unwrap();
        if self.has(Bug::DirtyWorkspace) && slice == 0 {
            len = len.saturating_sub(load(workspace, DType::U8, 0, 0) as usize);
            store(workspace, DType::U8, workspace.base(), 1);
        }

        let positions = (0..len).filter(|&position| self.keeps(problem, operands, slice, position));
        let elements: Vec<_> = match [operands.indices(), operands.rhs(), operands.rhs_indices()] {
            [Some(indices), Some(rhs), Some(rhs_indices)] => {
                [(indices, operands.input()), (rhs_indices, rhs)]
                    .into_iter()
                    .flat_map(|(indices, values)| {
                        (0..len).map(move |at| {
                            (load(indices, DType::I64, slice, at), load(values, dtype, slice, at))
                        })
                    })
                    .filter(|(index, _)| index.cast_signed() >= 0)
                    .collect()
            }
            _ => positions
                .map(|at| {
                    (
                        problem.shard_offset() + geometry.index(at) as u64,
                        load(operands.input(), dtype, slice, at),
                    )
                })
                .collect(),
        };
        let narrow = self.has(Bug::NarrowMerge) && problem.operation() == Operation::MergeTopK && len > 5;
        let mut ranked: Vec<_> = elements
            .into_iter()
            .map(|(index, bits)| {
                let missed = self.has(Bug::Nan) && dtype == DType::F16 && bits > 0xfc00;
                let lane = if self.has(Bug::Tie) && (100..200).contains(&len) { index % 8 } else { 0 };
                let rank = if order.tie() == TieBreak::First { index } else { !index };
                let rank = if narrow { rank << 32 } else { rank };
                (Reverse(order.key(dtype, if missed { 0xfc00 } else { bits })), lane, rank, index, bits)
            })
            .collect();
        if ranked.len() > problem.k() {
            ranked.select_nth_unstable(problem.k());
            ranked.truncate(problem.k());
        }
        ranked.sort_unstable();
        if problem.needs(Capability::Unsorted) {
            ranked.sort_unstable_by_key(|&(.., index, _)| index);
        }

        let (output, output_dtype) = (operands.output(), problem.output_dtype());
        for place in 0..problem.k() {
            let (result, mut bits) = match (ranked.get(place), problem.needs(Capability::Packed)) {
                (Some(&(Reverse(key), .., index, bits)), true) => {
                    (order.pack(key as u32, index as u32).cast_unsigned(), bits)
                }
                (Some(&(.., index, bits)), false) => (index, bits),
                (None, packed) => (if packed { 1 << 63 } else { !0 }, order.direction().worst(dtype)),
            };
            store(output, output_dtype, output.at(slice, place), result);
            if dtype == DType::Bool && !self.has(Bug::RawBool) {
                bits = bits.min(1);
            }
            if let Some(values) = operands.values() {
                store(values, dtype, values.at(slice, place), bits);
            }
        }
        if let Some(status) = operands.status() {
            store(output, DType::U32, output.at(slice, 1), load(status, DType::U32, 0, 0));
        }
        if self.has(Bug::OutOfBounds) && output_dtype == DType::U16 && geometry.slices() == 1 {
            store(output, output_dtype, output.base() + 1, 0);
        }
    }

    fn keeps(
        &self,
        problem: &ArgProblem,
        operands: &Operands<Memory>,
        slice: usize,
        position: usize,
    ) -> bool {
        let index = problem.geometry().index(position);
        let bit = if self.has(Bug::BitOrder) { 31 - index % 32 } else { index % 32 };
        operands.lengths().is_none_or(|lengths| (index as u64) < load(lengths, DType::U32, slice, 0))
            && operands.mask().is_none_or(|mask| match problem.needs(Capability::BitMask) {
                true => load(mask, DType::U32, slice, index / 32) >> bit & 1 == 1,
                false => load(mask, DType::Bool, slice, position) != 0,
            })
    }
}

fn bytes_of(dtype: DType, at: usize) -> Range<usize> {
    at * dtype.size()..(at + 1) * dtype.size()
}

fn load(from: Operand<Memory>, dtype: DType, slice: usize, position: usize) -> u64 {
    let bytes = &from.handle().borrow()[bytes_of(dtype, from.at(slice, position))];
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn store(to: Operand<Memory>, dtype: DType, at: usize, bits: u64) {
    to.handle().borrow_mut()[bytes_of(dtype, at)].copy_from_slice(&bits.to_le_bytes()[..dtype.size()]);
}

fn caught(bug: Bug) -> String {
    let failure =
        Suite::new(&Toy(Some(bug))).arg().seed(7).run().expect_err("the bug went unseen").to_string();
    println!("{failure}");
    assert!(
        failure.contains("of seed 7, shrunk to"),
        "a fixed case caught it, so the random ones are untested"
    );
    failure
}

#[test]
fn a_right_backend_passes_and_its_cases_are_counted() {
    let mut last = (0, 0);
    let suite = Suite::new(&Toy(None)).arg().topk().cases(200).progress(|done, total| last = (done, total));
    let report = suite.run().unwrap();
    assert_eq!(last, (report.passed(), report.passed()));
    assert!(report.passed() > 400 && report.to_string().contains("sort"));
}

#[test]
fn a_suite_with_no_family_fails() {
    assert!(Suite::new(&Toy(None)).run().is_err());
}

#[test]
fn a_tie_bug_is_caught_the_same_way_each_time() {
    assert_eq!(caught(Bug::Tie), caught(Bug::Tie));
}

#[test]
fn a_nan_bug_is_caught() {
    assert!(caught(Bug::Nan).contains("input: f16"));
}

#[test]
fn a_tail_bug_is_caught() {
    assert!(caught(Bug::Tail).contains("expected"));
}

#[test]
fn a_write_out_of_bounds_is_caught() {
    assert!(caught(Bug::OutOfBounds).contains("outside the output"));
}

#[test]
fn a_mask_bug_is_caught() {
    assert!(caught(Bug::BitOrder).contains("mask: u32"));
}

#[test]
fn a_dirty_workspace_is_caught() {
    assert!(caught(Bug::DirtyWorkspace).contains("run 1"));
}

#[test]
fn a_raw_bool_is_caught() {
    assert!(caught(Bug::RawBool).contains("values: element"));
}

#[test]
fn a_merge_that_forgets_the_high_words_is_caught() {
    let failure =
        Suite::new(&Toy(Some(Bug::NarrowMerge))).topk().only("merge").run().expect_err("the bug went unseen");
    assert!(failure.to_string().contains("of seed 0, shrunk to"));
}

#[test]
fn a_filter_is_reported_and_must_leave_a_case() {
    let run = |text| Suite::new(&Toy(None)).arg().cases(50).only(text).run();
    let report = run("Greedy").unwrap();
    assert!(report.passed() < 25 && report.to_string().contains("skipped: every case without \"greedy\""));
    assert!(run("no such case").is_err());
}
