//! What every tensor and view is inside: a device's memory, a layout, and an element type as a value.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::byte_len;
use crate::{Backend, DType, Error, Layout, Result};

/// A view with no static element type and no lifetime, so that code on it is compiled once for each backend.
///
/// While the public type around it is borrowed, every element of `layout` is live, aligned, initialised memory of
/// `device`, that no other safe code on the host can write.
pub(crate) struct RawView<B: Backend> {
    pub(crate) device: B,
    pub(crate) handle: B::Handle,
    pub(crate) layout: Layout,
    pub(crate) dtype: DType,
    /// What keeps the memory alive, unless a borrow does.
    pub(super) owner: Option<Arc<Owner<B>>>,
}

/// The owner of a tensor's memory.
pub(super) enum Owner<B: Backend> {
    /// An allocation of the backend.
    Buffer(B::Buffer),
    /// Someone else's value, such as a `Vec`, that frees the memory when it is dropped.
    Foreign(#[expect(dead_code, reason = "it is only dropped")] Box<dyn Any + Send + Sync>),
}

impl<B: Backend> RawView<B> {
    /// Views some of `len` elements, which the caller keeps alive.
    #[inline]
    pub(super) fn borrowed(
        dtype: DType,
        device: B,
        handle: B::Handle,
        len: usize,
        layout: Layout,
    ) -> Result<Self> {
        layout.check_fits(len)?;
        byte_len(dtype, len)?;
        Ok(Self { device, handle, layout, dtype, owner: None })
    }

    /// New zeros, with the contiguous `layout`.
    pub(crate) fn zeros(dtype: DType, layout: Layout, device: &B) -> Result<Self> {
        Ok(Self::own(dtype, device.alloc(byte_len(dtype, layout.len())?)?, layout, device))
    }

    /// New memory with the contiguous `layout`. The caller writes every element before anything else sees it.
    #[inline(always)]
    pub(crate) fn uninit(dtype: DType, layout: Layout, device: &B) -> Result<Self> {
        Ok(Self::own(dtype, device.alloc_uninit(byte_len(dtype, layout.len())?)?, layout, device))
    }

    #[inline(always)]
    pub(super) fn own(dtype: DType, buffer: B::Buffer, layout: Layout, device: &B) -> Self {
        // A handle may point inside its buffer, so it is taken once that has stopped moving.
        let owner = Arc::new(Owner::Buffer(buffer));
        let Owner::Buffer(buffer) = &*owner else { unreachable!("it was made as a buffer") };
        Self { device: device.clone(), handle: B::handle(buffer), layout, dtype, owner: Some(owner) }
    }

    /// The same memory through `layout`, which reaches no element that this view may not.
    pub(crate) fn relaid(&self, layout: Layout) -> Self {
        let (device, handle, owner) = (self.device.clone(), self.handle.clone(), self.owner.clone());
        Self { device, handle, layout, dtype: self.dtype, owner }
    }

    /// The same elements, with no share in their owner.
    pub(super) fn borrow(&self) -> Self {
        let (device, handle, layout) = (self.device.clone(), self.handle.clone(), self.layout.clone());
        Self { device, handle, layout, dtype: self.dtype, owner: None }
    }

    /// Refuses a view, called `name`, that `device` can't use.
    #[inline]
    pub(crate) fn check_device(&self, name: &str, device: &B) -> Result<()> {
        if device.same_device(&self.device) {
            return Ok(());
        }
        Err(Error::WrongDevice(format!(
            "the {name} belongs to another device or stream ({}) than the operation ({})",
            self.device.describe(),
            device.describe()
        )))
    }

    /// Refuses a view with gaps or in another order than row-major, which can't be `used` so.
    pub(super) fn check_contiguous(&self, used: &str) -> Result<()> {
        if self.layout.is_contiguous() {
            return Ok(());
        }
        Err(Error::InvalidLayout(format!(
            "only contiguous elements can be {used}, not shape {:?} with strides {:?}",
            self.layout.shape(),
            self.layout.strides()
        )))
    }
}

impl<B: Backend> fmt::Debug for RawView<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("dtype", &self.dtype)
            .field("layout", &self.layout)
            .field("device", &self.device)
            .finish()
    }
}
