//! A plan's scratch memory.

use std::fmt;

use super::Plan;
use super::bind::Argument;
use crate::backend::Operand;
use crate::{Backend, Error, Result, Tensor, TensorView, TensorViewMut};

/// The scratch memory of one [`Plan`], reused run after run with no clearing.
///
/// A run borrows it uniquely and a plan has one stream, so two runs never race on it. To run one plan from
/// several threads, give each a workspace.
pub struct Workspace<B: Backend> {
    plan: u64,
    memory: Option<TensorView<'static, u8, B>>,
}

impl<B: Backend> Plan<B> {
    /// Allocates a workspace for this plan.
    #[inline]
    pub fn workspace(&self) -> Result<Workspace<B>> {
        let memory = match self.workspace_size() {
            0 => None,
            size => Some(TensorView::clone(&*Tensor::zeros(&[size], &self.device)?)),
        };
        Ok(Workspace { plan: self.id, memory })
    }

    /// Initialises the caller's memory as a workspace for this plan.
    ///
    /// # Safety
    ///
    /// `memory` starts at a multiple of 16 bytes. It stays live, and nothing else writes it, until the
    /// workspace is dropped and the work queued with it is done.
    pub unsafe fn adopt_workspace(&self, memory: TensorViewMut<'_, u8, B>) -> Result<Workspace<B>> {
        let (needed, len) = (self.workspace_size(), memory.layout().len());
        Argument::of("workspace", &memory.inner).check_device(&self.device)?;
        if len < needed {
            return Err(Error::BufferTooShort { needed, len });
        }
        if needed == 0 {
            return self.workspace();
        }
        let mut memory = memory.reshape(&[len])?.slice(0, ..needed, 1)?;
        memory.copy_from_slice(&vec![0; needed])?;
        let TensorView { device, handle, layout, .. } = memory.inner;
        // SAFETY: the caller vouches for the memory beyond the view's lifetime.
        let memory = unsafe { TensorView::from_handle(device, handle, layout.span().end, layout) }?;
        Ok(Workspace { plan: self.id, memory: Some(memory) })
    }
}

impl<B: Backend> Workspace<B> {
    /// This workspace as an argument of `plan`, if it has any bytes.
    #[inline]
    pub(super) fn argument(&self, plan: &Plan<B>) -> Result<Option<Argument<'_, B>>> {
        if self.plan != plan.id {
            return Err(Error::WrongDevice("the workspace was made by another plan".into()));
        }
        Ok(self.memory.as_ref().map(|memory| Argument::of("workspace", memory)))
    }

    #[inline]
    pub(super) fn operand(&self) -> Option<Operand<'_, B::Handle>> {
        self.memory.as_ref().map(|memory| Operand::fixed(&memory.handle, memory.layout.offset()))
    }
}

impl<B: Backend> fmt::Debug for Workspace<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workspace").field("bytes", &self.memory.as_ref().map_or(0, TensorView::len)).finish()
    }
}
