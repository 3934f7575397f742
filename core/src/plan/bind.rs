//! Turning a run's checked arguments into operands, and launching them. Nothing here allocates.

use arrayvec::ArrayVec;

use super::check::at_least_one_axis;
use super::{Arguments, Batch, OutputForm, Plan, RawRhs, Workspace};
use crate::axes::AxisSet;
use crate::backend::{Bound, Capability, Dim, Geometry, Operand, Operands, Role, SampleSetting};
use crate::tensor::RawView;
use crate::{Backend, DType, Result, Sampling};

impl<B: Backend> Plan<B> {
    /// # Safety
    ///
    /// [`checked`](Self::checked) gave `batch` for these arguments, and the caller has sole use of the outputs.
    pub(super) unsafe fn launch(
        &self,
        batch: &Batch<B>,
        arguments: &Arguments<'_, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        let mut pairs = None;
        if let Some((plan, (output, workspace))) =
            self.normalizer.as_ref().zip(workspace.normalizer.as_deref())
        {
            let batch = plan.batch(at_least_one_axis(self.shape_of(arguments)))?.0;
            // SAFETY: that plan is of the same input, and the workspace has the pairs of its greatest batch.
            unsafe { plan.launch_own(batch, &Arguments::raw(arguments.input, output), workspace, None) }?;
            pairs = Some((output, plan.form));
        }
        // SAFETY: the caller's contract is the same.
        unsafe {
            self.launch_own(batch, arguments, workspace, pairs)?;
            if pairs.is_some() {
                self.launch_followers(arguments, pairs, &workspace.followers)
            } else {
                Ok(())
            }
        }
    }

    /// [`launch`](Self::launch) without the normalizer or the followers. Its frame is large, so they take turns on the stack.
    ///
    /// # Safety
    ///
    /// As for [`launch`](Self::launch), and the caller has sole use of the workspace.
    #[inline(never)]
    pub(super) unsafe fn launch_own(
        &self,
        batch: &Batch<B>,
        arguments: &Arguments<'_, B>,
        workspace: &Workspace<B>,
        pairs: Option<Pairs<'_, B>>,
    ) -> Result<()> {
        let Batch { problem, prepared: Some(prepared), workspace_start } = batch else { return Ok(()) };
        let &Arguments { input, output, values, status, ref rhs, indices, .. } = arguments;
        let binder =
            Binder { geometry: &problem.geometry, shape: at_least_one_axis(self.shape_of(arguments)) };

        // An operand borrows its walks from a `Bound`, so those are all declared here.
        let (bound_values, lengths, mask);
        let output = binder.output(output, self.form);
        let mut operands = Operands::new(binder.input(input.data), output.operand());

        if let Some(values) = values {
            bound_values = binder.output(values, OutputForm { last: None, ..self.form });
            operands.set(Role::Values, bound_values.operand());
        }
        if let Some(view) = input.lengths {
            operands.length_dtype = view.dtype;
            if problem.segments.is_some() {
                lengths = binder.offsets(view);
                operands.set(Role::Segments, lengths.operand());
            } else {
                lengths = binder.per_slice(view, self.axes);
                operands.set(Role::Lengths, lengths.operand());
            }
        }
        if let Some(view) = input.mask {
            let (packed, words) = (problem.needs(Capability::BitMask), problem.geometry.len().div_ceil(32));
            mask = if packed { binder.list(view, self.axes.first(), words) } else { binder.bools(view) };
            operands.set(Role::Mask, mask.operand());
        }
        if let Some(status) = status {
            operands.set(Role::Status, Operand::fixed(&status.handle, status.layout.offset()));
        }
        if let Some(memory) = workspace.memory.as_ref().filter(|_| prepared.workspace > 0) {
            operands.set(
                Role::Workspace,
                Operand::fixed(&memory.handle, memory.layout.offset() + workspace_start),
            );
        }
        // SAFETY: the kernel was prepared for this problem. Each operand walks the elements of a view of the right
        // type and shape on this device, and the workspace is this plan's, borrowed uniquely.
        let launch = |operands: &Operands<'_, B::Handle>| unsafe {
            (self.entry.launch)(&self.device, problem, &prepared.kernel, operands)
        };
        match (rhs, indices, arguments.sampling) {
            (Some(rhs), ..) => binder.with_sides(&operands, input.data, rhs, launch),
            (_, Some(indices), _) => {
                self.with_lists(&binder, &operands, indices, arguments.other, pairs, launch)
            }
            (.., Some(sampling)) => self.with_settings(&binder, &operands, sampling, launch),
            _ => launch(&operands),
        }
    }

    /// Calls `launch` with the settings of a draw too. Other operations are spared this frame.
    #[inline(never)]
    fn with_settings(
        &self,
        binder: &Binder<'_>,
        operands: &Operands<'_, B::Handle>,
        sampling: &Sampling<'_, B>,
        launch: impl FnOnce(&Operands<'_, B::Handle>) -> Result<()>,
    ) -> Result<()> {
        let mut bound = [const { None }; SampleSetting::ALL.len()];
        let mut settings = sampling.scalars.map(|bits| (bits, DType::U64));
        for (number, view) in sampling.tensors.into_iter().enumerate() {
            let Some(view) = view else { continue };
            (bound[number], settings[number].1) = (Some(binder.per_slice(view, self.axes)), view.dtype);
        }
        let mut operands = operands.try_map(Some).expect("every handle is kept");
        operands.settings = &settings;
        for (which, bound) in SampleSetting::ALL.into_iter().zip(&bound) {
            bound.iter().for_each(|bound| operands.set_setting(which, bound.operand()));
        }
        launch(&operands)
    }

    /// Calls `launch` with the lists of a gather or a merge too. Other operations are spared this frame.
    #[inline(never)]
    fn with_lists(
        &self,
        binder: &Binder<'_>,
        operands: &Operands<'_, B::Handle>,
        indices: &RawView<B>,
        other: Option<[&RawView<B>; 2]>,
        pairs: Option<Pairs<'_, B>>,
        launch: impl FnOnce(&Operands<'_, B::Handle>) -> Result<()>,
    ) -> Result<()> {
        let list = |view| binder.list(view, self.axes.first(), self.whole.problem.k());
        let own = if self.form.places.is_some() { list(indices) } else { binder.lone(indices, self.form) };
        let (right, other_indices);
        let mut operands = operands.try_map(Some).expect("every handle is kept");
        operands.index_dtype = indices.dtype;
        operands.set(Role::Indices, own.operand());
        if let Some([values, indices]) = other {
            (right, other_indices) = (list(values), list(indices));
            operands.set(Role::Rhs, right.operand());
            operands.set(Role::RhsIndices, other_indices.operand());
        } else if let Some((pairs, form)) = pairs {
            right = binder.output(pairs, form);
            operands.set(Role::Rhs, right.operand());
        }
        launch(&operands)
    }
}

/// The two results of a normalizer for each slice, and their form.
pub(super) type Pairs<'a, B> = (&'a RawView<B>, OutputForm);

/// Walks arguments in the numbering of a geometry, whose input has `shape`.
struct Binder<'a> {
    geometry: &'a Geometry,
    shape: &'a [usize],
}

impl<'a> Binder<'a> {
    /// Calls `launch` with the two sides of an elementwise operation. Other operations are spared this frame.
    #[inline(never)]
    fn with_sides<B: Backend>(
        &self,
        operands: &Operands<'_, B::Handle>,
        left: &RawView<B>,
        rhs: &RawRhs<'_, B>,
        launch: impl FnOnce(&Operands<'_, B::Handle>) -> Result<()>,
    ) -> Result<()> {
        let (left, workspace) = (self.broadcast(left), operands.workspace());
        let right;
        let mut operands = Operands::new(left.operand(), operands.output());
        workspace.into_iter().for_each(|workspace| operands.set(Role::Workspace, workspace));
        match rhs {
            RawRhs::View(view) => {
                right = self.broadcast(view);
                operands.set(Role::Rhs, right.operand());
            }
            RawRhs::Scalar { bits, .. } => operands.scalar = *bits,
        }
        launch(&operands)
    }

    /// The input of a reduction, whose walks are the geometry's own.
    #[inline]
    fn input<B: Backend>(&self, view: &'a RawView<B>) -> Operand<'a, B::Handle> {
        let base = view.layout.offset().wrapping_add_signed(self.geometry.shift);
        Operand { handle: &view.handle, base, across: self.geometry.across(), along: self.geometry.along() }
    }

    /// An argument with one element for each slice, and `stride(axis)` along each of the input's kept axes.
    #[inline]
    fn across<B: Backend>(
        &self,
        view: &'a RawView<B>,
        stride: impl Fn(usize) -> isize,
    ) -> Bound<'a, B::Handle> {
        let mut bound =
            Bound { handle: &view.handle, base: 0, across: ArrayVec::new(), along: ArrayVec::new() };
        let shift = self.geometry.kept.walk(self.shape, stride, &mut bound.across);
        bound.base = view.layout.offset().wrapping_add_signed(shift);
        bound
    }

    /// [`across`](Self::across), for an argument that broadcasts to the input without its one `reduced` axis.
    fn per_slice<B: Backend>(&self, view: &'a RawView<B>, reduced: AxisSet) -> Bound<'a, B::Handle> {
        self.across(view, |axis| view.layout.broadcast_stride(reduced.renumber(axis), self.shape.len() - 1))
    }

    /// [`across`](Self::across), for an argument that broadcasts to the input.
    fn broadcast<B: Backend>(&self, view: &'a RawView<B>) -> Bound<'a, B::Handle> {
        self.across(view, |axis| view.layout.broadcast_stride(axis, self.shape.len()))
    }

    #[inline]
    fn output<B: Backend>(&self, view: &'a RawView<B>, form: OutputForm) -> Bound<'a, B::Handle> {
        let (lens, strides) = (view.layout.shape(), view.layout.strides());
        let mut bound = self.across(view, |axis| strides[form.removed.renumber(axis)]);
        for axis in [form.places, form.last].into_iter().flatten().filter(|&axis| lens[axis] > 1) {
            bound.along.push(Dim::new(lens[axis], strides[axis]));
        }
        bound
    }

    /// An argument of an output's form, with one element for each slice, as lists of one.
    fn lone<B: Backend>(&self, view: &'a RawView<B>, form: OutputForm) -> Bound<'a, B::Handle> {
        let mut bound = self.output(view, form);
        bound.along.push(Dim::new(1, 0));
        bound
    }

    /// The offsets of segments, which have one axis.
    fn offsets<B: Backend>(&self, view: &'a RawView<B>) -> Bound<'a, B::Handle> {
        let mut bound = self.across(view, |_| 0);
        bound.along.push(Dim::new(view.layout.len(), view.layout.strides()[0]));
        bound
    }

    /// A mask with one byte for each element.
    fn bools<B: Backend>(&self, view: &'a RawView<B>) -> Bound<'a, B::Handle> {
        let mut bound = self.broadcast(view);
        let stride = |axis| view.layout.broadcast_stride(axis, self.shape.len());
        bound.base =
            bound.base.wrapping_add_signed(self.geometry.reduced.walk(self.shape, stride, &mut bound.along));
        bound
    }

    /// An argument with `len` elements for each slice, along `axis`.
    fn list<B: Backend>(&self, view: &'a RawView<B>, axis: usize, len: usize) -> Bound<'a, B::Handle> {
        let mut bound = self.broadcast(view);
        let stride = view.layout.broadcast_stride(axis, self.shape.len());
        bound.along.push(Dim::new(len, stride));
        bound
    }
}
