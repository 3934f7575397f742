//! Checking a run's arguments, and turning them into operands. Nothing here allocates, errors aside.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::{Plan, Workspace};
use crate::axes::AxisSet;
use crate::backend::{Bound, Dim, Geometry, Operand};
use crate::layout::PerAxis;
use crate::{Backend, Element, Error, Layout, Result, TensorView};

/// A view with its element type erased, and a name for messages.
pub(crate) struct Argument<'a, B: Backend> {
    name: &'static str,
    device: &'a B,
    pub(super) handle: &'a B::Handle,
    pub(super) layout: &'a Layout,
    element_size: usize,
}

impl<'a, B: Backend> Argument<'a, B> {
    #[inline]
    pub(super) fn of<T: Element>(name: &'static str, view: &'a TensorView<'_, T, B>) -> Self {
        Self {
            name,
            device: &view.device,
            handle: &view.handle,
            layout: &view.layout,
            element_size: size_of::<T>(),
        }
    }

    pub(super) fn check_device(self, device: &B) -> Result<()> {
        if device.same_device(self.device) {
            return Ok(());
        }
        Err(Error::WrongDevice(format!(
            "the {} belongs to another device or stream ({}) than the operation ({})",
            self.name,
            self.device.describe(),
            device.describe()
        )))
    }

    pub(super) fn check_shape(self, expected: &[usize]) -> Result<()> {
        let found = self.layout.shape();
        if found == expected { Ok(()) } else { Err(Error::shape_mismatch(self.name, expected, found)) }
    }

    /// Refuses an input that differs from `planned` in anything but its offset.
    pub(super) fn check_matches(self, planned: &Layout) -> Result<()> {
        self.check_shape(planned.shape())?;
        if self
            .layout
            .axes()
            .zip(planned.strides())
            .all(|((len, found), &stride)| len == 1 || found == stride)
        {
            return Ok(());
        }
        Err(Error::InvalidLayout(format!(
            "the input has strides {:?}, but the plan was built for {:?}",
            self.layout.strides(),
            planned.strides()
        )))
    }

    fn bytes(self) -> (&'a B::Handle, Range<usize>) {
        let span = self.layout.span();
        (self.handle, span.start * self.element_size..span.end * self.element_size)
    }

    /// The input of `geometry`.
    #[inline]
    pub(super) fn input(self, geometry: &'a Geometry) -> Operand<'a, B::Handle> {
        let base = self.layout.offset().wrapping_add_signed(geometry.shift);
        Operand { handle: self.handle, base, across: geometry.across(), along: geometry.along() }
    }

    /// An operand with one element for each slice of an input of `shape`, and `stride(axis)` along each of
    /// that input's kept axes.
    #[inline]
    pub(super) fn across(
        self,
        geometry: &Geometry,
        shape: &[usize],
        stride: impl Fn(usize) -> isize,
    ) -> Bound<'a, B::Handle> {
        let mut bound =
            Bound { handle: self.handle, base: 0, across: ArrayVec::new(), along: ArrayVec::new() };
        let shift = geometry.kept.walk(shape, stride, &mut bound.across);
        bound.base = self.layout.offset().wrapping_add_signed(shift);
        bound
    }

    /// [`across`](Self::across), for an argument that broadcasts to `shape`.
    pub(super) fn broadcast(self, geometry: &Geometry, shape: &[usize]) -> Bound<'a, B::Handle> {
        self.across(geometry, shape, |axis| self.layout.broadcast_stride(axis, shape.len()))
    }

    /// An output of `geometry` that has the given form.
    #[inline]
    pub(super) fn output(
        self,
        geometry: &Geometry,
        shape: &[usize],
        form: OutputForm,
    ) -> Bound<'a, B::Handle> {
        let strides = self.layout.strides();
        let mut bound = self.across(geometry, shape, |axis| strides[form.removed.renumber(axis)]);
        if let Some(axis) = form.slots.filter(|&axis| self.layout.shape()[axis] > 1) {
            bound.along.push(Dim::new(self.layout.shape()[axis], strides[axis]));
        }
        bound
    }
}

impl<B: Backend> Copy for Argument<'_, B> {}

impl<B: Backend> Clone for Argument<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

/// How an output's axes relate to the input's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OutputForm {
    /// The input's axes that the output lacks.
    pub(super) removed: AxisSet,
    /// The output's axis along which one slice has several results.
    pub(super) slots: Option<usize>,
}

impl OutputForm {
    /// The form and shape of one result for each slice, or of two along an extra last axis.
    #[inline]
    pub(crate) fn reduced(
        shape: &[usize],
        axes: AxisSet,
        keepdim: bool,
        pair: bool,
    ) -> (Self, PerAxis<usize>) {
        let mut output = PerAxis::new();
        for (axis, &len) in shape.iter().enumerate() {
            if !axes.contains(axis) {
                output.push(len);
            } else if keepdim {
                output.push(1);
            }
        }
        let slots = pair.then_some(output.len());
        if pair {
            output.push(2);
        }
        (Self { removed: if keepdim { AxisSet::EMPTY } else { axes }, slots }, output)
    }
}

impl<B: Backend> Plan<B> {
    /// Checks that every argument is on this plan's device, and that what is written overlaps nothing else.
    pub(super) fn check_memory(
        &self,
        inputs: &[Option<Argument<'_, B>>],
        outputs: [Option<Argument<'_, B>>; 2],
        workspace: &Workspace<B>,
    ) -> Result<()> {
        let written = [outputs[0], outputs[1], workspace.argument(self)?];
        for argument in inputs.iter().chain(&outputs).flatten() {
            argument.check_device(&self.device)?;
        }
        for (number, output) in written.iter().enumerate() {
            let Some(output) = output.filter(|output| !output.layout.is_empty()) else { continue };
            for other in inputs.iter().chain(&written[..number]).flatten() {
                if !other.layout.is_empty() && B::overlaps(output.bytes(), other.bytes()) {
                    return Err(Error::Overlap(format!(
                        "the {} and the {} share memory",
                        output.name, other.name
                    )));
                }
            }
        }
        Ok(())
    }
}
