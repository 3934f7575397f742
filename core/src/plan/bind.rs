//! Turning a run's checked arguments into operands, and launching them. Nothing here allocates.

use arrayvec::ArrayVec;

use super::check::at_least_one_axis;
use super::{Arguments, Batch, OutputForm, Plan, RawRhs, Workspace};
use crate::backend::{Bound, Capability, Dim, Geometry, Operand, Operands, Role};
use crate::tensor::RawView;
use crate::{Backend, Result};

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
        let Batch { problem, prepared: Some(prepared), workspace_start } = batch else { return Ok(()) };
        let &Arguments { input, output, values, status, ref rhs, indices, other } = arguments;
        let binder =
            Binder { geometry: &problem.geometry, shape: at_least_one_axis(self.shape_of(arguments)) };

        // An operand borrows its walks from a `Bound`, so those are all declared here.
        let (left, bound_values, lengths, mask, right, bound_indices, other_indices);
        let first = if rhs.is_some() {
            left = binder.broadcast(input.data);
            left.operand()
        } else {
            binder.input(input.data)
        };
        let output = binder.output(output, self.form);
        let mut operands = Operands::new(first, output.operand());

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
                let rank = binder.shape.len() - 1;
                lengths =
                    binder.across(view, |axis| view.layout.broadcast_stride(self.axes.renumber(axis), rank));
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
        let list = |view| binder.list(view, self.axes.first(), problem.k());
        if let Some(view) = indices {
            (bound_indices, operands.index_dtype) = (list(view), view.dtype);
            operands.set(Role::Indices, bound_indices.operand());
        }
        match (rhs, other, self.normalizer.as_ref().zip(workspace.normalizer.as_deref_mut())) {
            (Some(RawRhs::View(view)), ..) => {
                right = binder.broadcast(view);
                operands.set(Role::Rhs, right.operand());
            }
            (Some(RawRhs::Scalar { bits, .. }), ..) => operands.scalar = *bits,
            (_, Some([values, indices]), _) => {
                (right, other_indices) = (list(values), list(indices));
                operands.set(Role::Rhs, right.operand());
                operands.set(Role::RhsIndices, other_indices.operand());
            }
            (.., Some((plan, (pairs, workspace)))) => {
                let first = Arguments::raw(input, pairs);
                // SAFETY: that plan is of the same input, and the workspace has the pairs of its greatest batch.
                unsafe { plan.launch(plan.batch(binder.shape)?.0, &first, workspace) }?;
                right = binder.output(pairs, plan.form);
                operands.set(Role::Rhs, right.operand());
            }
            _ => {}
        }
        if let Some(memory) = workspace.memory.as_ref().filter(|_| prepared.workspace > 0) {
            operands.set(
                Role::Workspace,
                Operand::fixed(&memory.handle, memory.layout.offset() + workspace_start),
            );
        }
        // SAFETY: the kernel was prepared for this problem. Each operand walks the elements of a view of the right
        // type and shape on this device, and the workspace is this plan's, borrowed uniquely.
        unsafe { (self.entry.launch)(&self.device, problem, &prepared.kernel, &operands) }
    }
}

/// Walks arguments in the numbering of a geometry, whose input has `shape`.
struct Binder<'a> {
    geometry: &'a Geometry,
    shape: &'a [usize],
}

impl<'a> Binder<'a> {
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
