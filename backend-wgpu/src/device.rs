//! The device.

use std::fmt;
use std::sync::Arc;

use argreduce_core::Backend;

use crate::context::Context;
use crate::tuning::Tuning;

/// A wgpu device and its queue. Clones share them, and the pipelines compiled so far.
///
/// Every element type and operation works with WebGPU's default limits and no optional feature, except for
/// those that give an `f64` which is not exact, such as a product or a variance.
///
/// ```no_run
/// use argreduce_core::Tensor;
/// use argreduce_wgpu::Wgpu;
///
/// let device = Wgpu::new()?;
/// let scores = Tensor::from_slice(&[0.5_f32, 2.0, 1.0], &[3], &device)?;
/// assert_eq!(scores.argmax(0)?.item()?, 1);
/// # Ok::<(), argreduce_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Wgpu {
    pub(crate) context: Arc<Context>,
    pub(crate) tuning: Arc<Tuning>,
}

impl Wgpu {
    pub(crate) fn of(context: impl Into<Arc<Context>>) -> Self {
        let context = context.into();
        Self { tuning: Arc::new(Tuning::new(&context.limits)), context }
    }
}

impl fmt::Debug for Wgpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Wgpu").field(&self.describe()).finish()
    }
}
