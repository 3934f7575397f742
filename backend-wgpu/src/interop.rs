//! The caller's own device, buffers and encoder.

use argreduce_core::{Element, Error, Layout, Result, TensorView, TensorViewMut};

use crate::context::Context;
use crate::launch::submit::Recording;
use crate::platform::lend;
use crate::{Memory, Wgpu};

impl Wgpu {
    /// Works on the caller's device and its queue, within the limits and features that it was opened with.
    ///
    /// WebGPU's default limits are enough. `SHADER_INT64` makes 64-bit division faster, and sums,
    /// products and means of `f64` need `SHADER_F64` and `SHADER_INT64`. The device's callbacks are left as
    /// they are.
    pub fn from_device(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        if device.queue() != queue {
            return Err(Error::WrongDevice("the wgpu queue belongs to another device".into()));
        }
        Context::new(device, queue, None).map(Self::of)
    }

    /// The wgpu device.
    pub fn device(&self) -> &wgpu::Device {
        &self.context.device
    }

    /// The queue that all work is submitted to.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.context.queue
    }

    /// Views the caller's buffer, with no copy. `layout` counts elements from the buffer's start.
    ///
    /// The buffer needs the `STORAGE` usage, and `COPY_SRC` too if the view is to be read back. Shaders see
    /// whole 32-bit words, so any bytes after the last whole word are out of reach.
    pub fn view<'a, T: Element>(
        &self,
        buffer: &'a wgpu::Buffer,
        layout: Layout,
    ) -> Result<TensorView<'a, T, Self>> {
        let (memory, len) = adopt::<T>(buffer)?;
        // SAFETY: wgpu initialises every buffer, keeps it alive, orders all work on it, and refuses one that is
        // destroyed, mapped or another device's.
        unsafe { TensorView::from_handle(self.clone(), memory, len, layout) }
    }

    /// [`view`](Self::view), for results. The bytes outside `layout` are left as they are.
    ///
    /// WebGPU doesn't let one dispatch both read and write a buffer, so a run whose output is in the same
    /// buffer as any other argument gives [`Error::Overlap`], even if their elements are apart.
    pub fn view_mut<'a, T: Element>(
        &self,
        buffer: &'a wgpu::Buffer,
        layout: Layout,
    ) -> Result<TensorViewMut<'a, T, Self>> {
        let (memory, len) = adopt::<T>(buffer)?;
        // SAFETY: as in `view`.
        unsafe { TensorViewMut::from_handle(self.clone(), memory, len, layout) }
    }

    /// The buffer behind a tensor or view, which its [`layout`](TensorView::layout) counts from. A tensor's own
    /// has the usages `STORAGE`, `COPY_SRC` and `COPY_DST`.
    ///
    /// In a browser, the buffer is from then on freed by the garbage collector, not when the tensor is dropped.
    pub fn buffer<'a, T: Element>(view: &'a TensorView<'_, T, Self>) -> &'a wgpu::Buffer {
        let buffer = &view.handle().buffer;
        lend(buffer);
        buffer
    }

    /// Puts the work that this thread gives the device during `work` into `encoder`, as one compute pass,
    /// instead of submitting it. If `work` fails, nothing is encoded.
    ///
    /// Results exist once the caller has submitted the encoder. Reading back or waiting inside `work` is an
    /// error.
    ///
    /// ```no_run
    /// use argreduce_core::{ArgOptions, ArgPlan, Layout};
    /// use argreduce_wgpu::{Wgpu, wgpu};
    ///
    /// # fn step(gpu: &Wgpu, logits: &wgpu::Buffer, tokens: &wgpu::Buffer) -> argreduce_core::Result<()> {
    /// let logits = gpu.view::<f32>(logits, Layout::contiguous(&[50_257])?)?;
    /// let mut slot = gpu.view_mut::<u32>(tokens, Layout::new(&[], &[], 7)?)?;
    /// let plan = ArgPlan::argmax(gpu, logits.layout(), &ArgOptions::axis(0))?;
    /// let mut workspace = plan.workspace()?;
    ///
    /// let mut encoder = gpu.device().create_command_encoder(&Default::default());
    /// gpu.record(&mut encoder, || plan.run(&logits, &mut slot, &mut workspace))?;
    /// gpu.queue().submit([encoder.finish()]);
    /// # Ok(()) }
    /// ```
    pub fn record<R>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let recording = Recording::start(&self.context.device);
        let result = work()?;
        let (batch, mut call) = recording.finish();
        self.context.checked(&mut call, 0, || batch.encode(encoder))?;
        call.end();
        Ok(result)
    }
}

/// A handle to the caller's buffer, and the number of elements in it.
fn adopt<T: Element>(buffer: &wgpu::Buffer) -> Result<(Memory, usize)> {
    if !buffer.usage().contains(wgpu::BufferUsages::STORAGE) {
        return Err(Error::InvalidArgument(format!(
            "a view needs a wgpu buffer with the STORAGE usage, but this one has {:?}",
            buffer.usage()
        )));
    }
    let len = (buffer.size() / 4 * 4).min(isize::MAX as u64 / 4 * 4);
    Ok((Memory::borrowed(buffer, len), len as usize / size_of::<T>()))
}
