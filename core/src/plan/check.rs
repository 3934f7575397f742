//! Checking a run's arguments against its plan. Nothing here allocates, errors aside.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::{Arguments, Batch, Plan, RawRhs, Workspace};
use crate::backend::{Capabilities, Capability, Operation, Problem, SampleSetting};
use crate::masked::RawInput;
use crate::request::require;
use crate::tensor::RawView;
use crate::{Backend, DType, Error, MAX_RANK, Result, Sampling};

type Shape = ArrayVec<usize, MAX_RANK>;

/// An argument, if the run has it, and its name in messages.
type Named<'a, B> = (&'static str, Option<&'a RawView<B>>);

impl<B: Backend> Plan<B> {
    /// Checks everything that makes a launch safe, and gives the batch to launch.
    pub(super) fn checked(
        &self,
        arguments: &Arguments<'_, B>,
        workspace: &Workspace<B>,
    ) -> Result<&Batch<B>> {
        let &Arguments { input, output, values, status, ref rhs, indices, other, .. } = arguments;
        let (batch, rows) = self.batch(self.shape_of(arguments))?;
        let problem = &batch.problem;
        check_presence(problem, self.followers.len(), arguments)?;

        let input_name = if rhs.is_some() { "left side" } else { "input" };
        check_type(input_name, input.data.dtype, problem.dtype)?;
        check_type("output", output.dtype, problem.output)?;
        if let Some(rhs) = rhs {
            check_shape("output", output, self.output_shape(), rows)?;
            check_sides(input.data, rhs, output)?;
        } else {
            check_shape("input", input.data, self.input.shape(), rows)?;
            self.check_strides(input.data)?;
            check_shape("output", output, self.output_shape(), rows)?;
        }
        for (name, view, dtype) in
            [("values", values, problem.dtype), ("log-probabilities", arguments.logprobs, DType::F32)]
        {
            let Some(view) = view else { continue };
            // They lack the axis that pairs each index with a status word.
            let rank = self.output.rank() - usize::from(status.is_some());
            check_type(name, view.dtype, dtype)?;
            check_shape(name, view, &self.output_shape()[..rank], rows)?;
        }
        if let Some(status) = status.filter(|status| status.layout.len() != 1) {
            check_shape("status word", status, &[], None)?;
        }
        match (indices, other) {
            (Some(indices), Some([other_values, other_indices])) => {
                let lists = [
                    ("indices", indices, DType::I64),
                    ("other values", other_values, problem.dtype),
                    ("other indices", other_indices, DType::I64),
                ];
                for (name, view, dtype) in lists {
                    check_type(name, view.dtype, dtype)?;
                    check_shape(name, view, self.input.shape(), rows)?;
                }
            }
            (Some(indices), None) => check_indices(indices, output.layout.shape(), self.axes.first())?,
            _ => {}
        }
        self.check_exclusions(problem, input)?;

        let reads = [
            (input_name, Some(input.data)),
            ("right side", rhs.as_ref().and_then(RawRhs::view)),
            (if problem.segments.is_some() { "offsets" } else { "lengths" }, input.lengths),
            (if problem.needs(Capability::BitMask) { "bit mask" } else { "mask" }, input.mask),
            ("status word", status),
            ("indices", indices),
            ("other values", other.map(|[values, _]| values)),
            ("other indices", other.map(|[_, indices]| indices)),
        ];
        let writes =
            [("output", Some(output)), ("values", values), ("workspace", workspace.memory_of(self)?)];
        match arguments.sampling {
            Some(sampling) => self.check_draw(arguments, sampling, rows, &reads, writes)?,
            None => self.check_memory(&reads, &writes)?,
        }
        Ok(batch)
    }

    /// Checks the further arguments of a draw, and the memory of those with the usual `reads` and `writes`.
    #[inline(never)]
    fn check_draw<'a>(
        &self,
        arguments: &Arguments<'a, B>,
        sampling: &Sampling<'a, B>,
        rows: Option<usize>,
        reads: &[Named<'a, B>],
        writes: [Named<'a, B>; 3],
    ) -> Result<()> {
        let mut shape: Shape = at_least_one_axis(self.shape_of(arguments)).iter().copied().collect();
        shape.remove(self.axes.first());
        sampling.check(&shape)?;

        let top = [("best tokens", 0), ("best tokens' log-probabilities", 1)]
            .map(|(name, number)| (name, arguments.top.map(|top| top[number])));
        for ((name, view), plan) in present(&top).zip(self.followers.iter().skip(1)) {
            check_type(name, view.dtype, plan.output_dtype())?;
            check_shape(name, view, self.followers[2].output_shape(), rows)?;
        }
        let settings = SampleSetting::ALL.map(SampleSetting::name).into_iter().zip(sampling.tensors);
        let reads: ArrayVec<_, 16> = reads.iter().copied().chain(settings).collect();
        let writes: ArrayVec<_, 6> =
            writes.into_iter().chain(top).chain([("log-probabilities", arguments.logprobs)]).collect();
        self.check_memory(&reads, &writes)
    }

    /// The shape that a run's geometry walks: the input's, or in an elementwise operation the result's.
    #[inline]
    pub(super) fn shape_of<'a>(&self, arguments: &Arguments<'a, B>) -> &'a [usize] {
        match self.whole.problem.operation {
            Operation::Elementwise(_) => arguments.output.layout.shape(),
            _ => arguments.input.data.layout.shape(),
        }
    }

    /// The batch for a run of this shape and, if that has fewer rows than were planned, their number.
    #[inline]
    pub(super) fn batch(&self, shape: &[usize]) -> Result<(&Batch<B>, Option<usize>)> {
        let (Some(smaller), Some(&rows)) = (&self.smaller, shape.first()) else {
            return Ok((&self.whole, None));
        };
        match smaller.get(rows) {
            Some(batch) => Ok((batch, Some(rows))),
            None if rows == smaller.len() => Ok((&self.whole, None)),
            None => Err(Error::InvalidArgument(format!(
                "the batch has {rows} rows, but the plan was built for at most {}",
                smaller.len()
            ))),
        }
    }

    fn check_strides(&self, input: &RawView<B>) -> Result<()> {
        let (found, planned) = (&input.layout, self.input.strides());
        if found.is_empty()
            || found.axes().zip(planned).all(|((len, found), &planned)| len == 1 || found == planned)
        {
            return Ok(());
        }
        Err(Error::InvalidLayout(format!(
            "the input has strides {:?}, but the plan was built for {planned:?}",
            found.strides()
        )))
    }

    /// Checks that `input` has the lengths and the mask that were planned, in shapes that fit.
    fn check_exclusions(&self, problem: &Problem, input: RawInput<'_, B>) -> Result<()> {
        let given = input.exclusions.capabilities()?;
        if let Some(kind) =
            Capability::EXCLUSIONS.into_iter().find(|&kind| given.contains(kind) != problem.needs(kind))
        {
            let (plan, run) = if given.contains(kind) { ("without", "has") } else { ("with", "lacks") };
            return Err(Error::InvalidArgument(format!(
                "the plan was built {plan} {kind:?}, which this input {run}"
            )));
        }
        if given == Capabilities::NONE {
            return Ok(());
        }

        let (axis, mut shape) = (
            self.axes.first(),
            at_least_one_axis(input.data.layout.shape()).iter().copied().collect::<Shape>(),
        );
        match input.mask.map(|mask| &mask.layout) {
            Some(words) if problem.needs(Capability::BitMask) => {
                let own_axis = (axis + words.rank()).checked_sub(shape.len());
                let (needed, found) =
                    (shape[axis].div_ceil(32), own_axis.map_or(1, |own| words.shape()[own]));
                shape[axis] = needed.max(found);
                if found < needed || words.check_broadcasts_to(&shape).is_err() {
                    return Err(Error::shape_mismatch("bit mask", &shape, words.shape()));
                }
            }
            Some(bools) => bools.check_broadcasts_to(&shape)?,
            None => {}
        }
        let Some(lengths) = input.lengths else { return Ok(()) };
        if lengths.dtype != DType::U32 {
            require(&self.device, Capability::LengthTypes)?;
        }
        if let Some(segments) = problem.segments {
            return check_shape("offsets", lengths, &[segments.saturating_add(1)], None);
        }
        shape.remove(axis);
        lengths.layout.check_broadcasts_to(&shape)
    }

    /// Checks that every argument is on this plan's device, and that what is written overlaps nothing else.
    fn check_memory(&self, reads: &[Named<'_, B>], writes: &[Named<'_, B>]) -> Result<()> {
        for (name, view) in present(reads).chain(present(writes)) {
            view.check_device(name, &self.device)?;
        }
        for (number, &(name, output)) in writes.iter().enumerate() {
            let Some(output) = output.filter(|output| !output.layout.is_empty()) else { continue };
            for (other_name, other) in present(reads).chain(present(&writes[..number])) {
                if !other.layout.is_empty() && B::overlaps(bytes(output), bytes(other)) {
                    return Err(Error::Overlap(format!("the {name} and the {other_name} share memory")));
                }
            }
        }
        Ok(())
    }
}

/// A rank-0 input is reduced as one of shape `[1]` is.
#[inline]
pub(super) fn at_least_one_axis(shape: &[usize]) -> &[usize] {
    if shape.is_empty() { &[1] } else { shape }
}

/// Checks that the run has the optional arguments that its operation needs, and none that it has no use for.
fn check_presence<B: Backend>(
    problem: &Problem,
    followers: usize,
    arguments: &Arguments<'_, B>,
) -> Result<()> {
    let operation = problem.operation;
    let has_values = arguments.values.is_some();
    let rules = [
        ("right side", arguments.rhs.is_some(), matches!(operation, Operation::Elementwise(_))),
        ("status word", arguments.status.is_some(), problem.needs(Capability::Status)),
        ("tensor of indices", arguments.indices.is_some(), operation.takes_indices()),
        ("second top-k", arguments.other.is_some(), operation == Operation::MergeTopK),
        ("`Sampling`", arguments.sampling.is_some(), operation == Operation::Sample),
        ("tensor of log-probabilities", arguments.logprobs.is_some(), followers > 0),
        ("list of best tokens", arguments.top.is_some(), followers > 1),
        ("values", has_values, has_values && operation.gives_indices()),
    ];
    match rules.into_iter().find(|(_, given, wanted)| given != wanted) {
        Some((name, true, _)) => {
            Err(Error::InvalidArgument(format!("this plan of {operation} takes no {name}")))
        }
        Some((name, false, _)) => {
            Err(Error::InvalidArgument(format!("this plan of {operation} needs a {name}")))
        }
        None => Ok(()),
    }
}

/// The indices of a gather have the shape of its `output`, or length 1 along other axes than `axis`.
fn check_indices<B: Backend>(indices: &RawView<B>, output: &[usize], axis: usize) -> Result<()> {
    if !indices.dtype.is_index() {
        return Err(Error::InvalidArgument(format!(
            "indices are i64, i32, u32, u16 or u8, not {}",
            indices.dtype
        )));
    }
    let shape = indices.layout.shape();
    if shape.len() == output.len()
        && shape[axis] == output[axis]
        && indices.layout.check_broadcasts_to(output).is_ok()
    {
        return Ok(());
    }
    Err(Error::shape_mismatch("indices", output, shape))
}

fn check_sides<B: Backend>(left: &RawView<B>, right: &RawRhs<'_, B>, output: &RawView<B>) -> Result<()> {
    left.layout.check_broadcasts_to(output.layout.shape())?;
    match *right {
        RawRhs::Scalar { dtype, .. } => check_type("right side", dtype, left.dtype),
        RawRhs::View(right) => {
            check_type("right side", right.dtype, left.dtype)?;
            right.layout.check_broadcasts_to(output.layout.shape())
        }
    }
}

#[inline]
fn check_type(what: &'static str, found: DType, expected: DType) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::TypeMismatch { what, expected, found }) }
}

/// Checks that `view` has the `planned` shape, but with this many `rows` if they are given.
#[inline]
fn check_shape<B: Backend>(
    what: &'static str,
    view: &RawView<B>,
    planned: &[usize],
    rows: Option<usize>,
) -> Result<()> {
    let expected = || rows.into_iter().chain(planned.iter().copied().skip(usize::from(rows.is_some())));
    if view.layout.shape().iter().copied().eq(expected()) {
        return Ok(());
    }
    Err(Error::shape_mismatch(what, &expected().collect::<Shape>(), view.layout.shape()))
}

fn present<'a, B: Backend>(
    arguments: &[Named<'a, B>],
) -> impl Iterator<Item = (&'static str, &'a RawView<B>)> {
    arguments.iter().filter_map(|&(name, view)| Some((name, view?)))
}

/// The memory of a view, and the bytes that it spans.
fn bytes<B: Backend>(view: &RawView<B>) -> (&B::Handle, Range<usize>) {
    let (span, size) = (view.layout.span(), view.dtype.size());
    (&view.handle, span.start * size..span.end * size)
}
