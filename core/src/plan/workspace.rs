//! A plan's scratch memory.

use std::fmt;

use super::Plan;
use crate::backend::Contents;
use crate::tensor::RawView;
use crate::{Backend, DType, Error, Layout, Result, TensorViewMut};

/// The scratch memory of one [`Plan`], reused run after run with no clearing.
///
/// A run borrows it uniquely and a plan has one stream, so two runs never race on it. To run one plan from
/// several threads, give each a workspace.
pub struct Workspace<B: Backend> {
    plan: u64,
    pub(super) memory: Option<RawView<B>>,
    /// The output and the workspace of the plan's normalizer.
    pub(super) normalizer: Option<Box<(RawView<B>, Self)>>,
    /// Those of the plan's followers.
    pub(super) followers: Vec<Self>,
}

impl<B: Backend> Plan<B> {
    /// Allocates a workspace for this plan.
    #[inline]
    pub fn workspace(&self) -> Result<Workspace<B>> {
        let memory = match self.workspace_size {
            0 => None,
            size if isize::try_from(size).is_err() => return Err(Error::out_of_memory(size as u128, None)),
            size => {
                let mut kernels =
                    self.smaller.iter().flatten().chain([&self.whole]).flat_map(|batch| &batch.prepared);
                let needs_zeros =
                    kernels.any(|prepared| prepared.workspace > 0 && prepared.contents != Contents::Anything);
                let allocate = if needs_zeros { RawView::zeros } else { RawView::uninit };
                Some(allocate(DType::U8, Layout::contiguous(&[size])?, &self.device)?)
            }
        };
        self.workspace_in(memory)
    }

    #[inline]
    fn workspace_in(&self, memory: Option<RawView<B>>) -> Result<Workspace<B>> {
        let of_normalizer =
            |plan: &Self| Ok(Box::new((plan.new_output(plan.output_dtype())?, plan.workspace()?)));
        Ok(Workspace {
            plan: self.id,
            memory,
            normalizer: self.normalizer.as_deref().map(of_normalizer).transpose()?,
            followers: self.followers.iter().map(Self::workspace).collect::<Result<_>>()?,
        })
    }

    /// Initialises the caller's contiguous memory as a workspace for this plan.
    ///
    /// # Safety
    ///
    /// `memory` starts at a multiple of 16 bytes. It stays live, and nothing else writes it, until the
    /// workspace is dropped and the work queued with it is done.
    pub unsafe fn adopt_workspace(&self, memory: TensorViewMut<'_, u8, B>) -> Result<Workspace<B>> {
        let (needed, len) = (self.workspace_size, memory.layout().len());
        memory.raw.check_device("workspace", &self.device)?;
        if len < needed {
            return Err(Error::BufferTooShort { needed, len });
        }
        if needed == 0 {
            return self.workspace();
        }
        let mut memory = memory.reshape(&[len])?.slice(0, ..needed, 1)?;
        memory.copy_from_slice(&vec![0; needed])?;
        self.workspace_in(Some(memory.raw))
    }
}

impl<B: Backend> Workspace<B> {
    /// The bytes of this workspace, if it has any. It must be that of `plan`.
    #[inline]
    pub(super) fn memory_of(&self, plan: &Plan<B>) -> Result<Option<&RawView<B>>> {
        if self.plan != plan.id {
            return Err(Error::WrongDevice("the workspace was made by another plan".into()));
        }
        Ok(self.memory.as_ref())
    }
}

impl<B: Backend> fmt::Debug for Workspace<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = self.memory.as_ref().map_or(0, |memory| memory.layout.len());
        f.debug_struct("Workspace").field("bytes", &bytes).finish()
    }
}
