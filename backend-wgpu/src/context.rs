//! What the clones of a device share: wgpu's objects, the pipeline cache, and the catching of errors.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{self, Poll, Waker};

use argreduce_core::{Error, Result};

use crate::Wgpu;
use crate::params::Binding;
use crate::shader::Shader;

/// Binding offsets are multiples of this, the most that any device asks for.
pub(crate) const ALIGNMENT: u64 = 256;

/// What an error scope will say.
trait Verdict: Future<Output = Option<wgpu::Error>> + wgpu::WasmNotSend {}

impl<F: Future<Output = Option<wgpu::Error>> + wgpu::WasmNotSend> Verdict for F {}

pub(crate) struct Context {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    /// `None` if the device is the caller's.
    pub(crate) adapter: Option<wgpu::Adapter>,
    pub(crate) features: wgpu::Features,
    pub(crate) limits: wgpu::Limits,
    /// Every pipeline has the same bindings.
    pub(crate) layout: wgpu::BindGroupLayout,
    /// Stand-ins for the operands that a dispatch lacks. One buffer can't be bound both ways at once.
    pub(crate) spare_readable: wgpu::Buffer,
    pub(crate) spare_writable: wgpu::Buffer,
    /// Small read-back buffers that are not in use.
    pub(crate) staging: Mutex<Vec<wgpu::Buffer>>,
    /// The same adapter with WebGPU's defaults, once a test has asked for it.
    pub(crate) baseline: OnceLock<Option<Wgpu>>,
    pipeline_layout: wgpu::PipelineLayout,
    pipelines: Mutex<HashMap<Shader, wgpu::ComputePipeline>>,
    /// The error scopes that a browser has yet to answer.
    pending: Mutex<Vec<Pin<Box<dyn Verdict>>>>,
    lost: Arc<OnceLock<String>>,
}

impl Context {
    pub(crate) fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        adapter: Option<wgpu::Adapter>,
    ) -> Result<Self> {
        let limits = device.limits();
        check_limits(&limits)?;
        let lost = Arc::new(OnceLock::new());
        // A device has one such callback, so on the caller's device it is the caller's.
        if adapter.is_some() {
            let lost = Arc::clone(&lost);
            device.set_device_lost_callback(move |reason, message| {
                lost.get_or_init(|| format!("{reason:?} {message}").trim_end().to_owned());
            });
        }

        let scopes = Scopes::push(&device);
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: Some("argreduce"),
            entries: &Binding::layout(),
        });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some("argreduce"),
            bind_group_layouts: &[Some(&layout)],
            immediate_size: 0,
        });
        let spare = || buffer(&device, Binding::ALL.len() as u64 * ALIGNMENT, wgpu::BufferUsages::STORAGE);
        let context = Self {
            features: device.features(),
            spare_readable: spare(),
            spare_writable: spare(),
            staging: Mutex::default(),
            baseline: OnceLock::new(),
            pipelines: Mutex::default(),
            pending: Mutex::default(),
            device,
            queue,
            adapter,
            limits,
            layout,
            pipeline_layout,
            lost,
        };
        context.judge(scopes, 0)?;
        Ok(context)
    }

    /// Runs calls that wgpu would answer with a panic if they failed. They allocate about `bytes`.
    pub(crate) fn checked<T>(&self, bytes: u64, calls: impl FnOnce() -> T) -> Result<T> {
        let scopes = Scopes::push(&self.device);
        let value = calls();
        self.judge(scopes, bytes).map(|()| value)
    }

    /// Native wgpu answers at once. A browser answers later, and a later call then reports the error.
    fn judge(&self, scopes: Scopes, bytes: u64) -> Result<()> {
        let mut pending = lock(&self.pending);
        pending.extend(scopes.0.into_iter().map(|scope| Box::pin(scope.pop()) as Pin<Box<dyn Verdict>>));
        let mut failure = None;
        pending.retain_mut(|verdict| {
            let Poll::Ready(error) = verdict.as_mut().poll(&mut task::Context::from_waker(Waker::noop()))
            else {
                return true;
            };
            failure = failure.take().or(error);
            false
        });
        drop(pending);
        let invalid = matches!(failure, Some(wgpu::Error::Validation { .. }));
        if self.lost.get().is_some() || (invalid && self.seems_lost()) {
            return Err(self.lost_error());
        }
        failure.map_or(Ok(()), |error| Err(translate(&error, bytes)))
    }

    /// A lost device makes invalid objects and says nothing, so that their first use gets the blame.
    fn seems_lost(&self) -> bool {
        let (_scopes, usage) = (Scopes::push(&self.device), wgpu::BufferUsages::COPY_SRC);
        let probe = wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: true };
        self.device.create_buffer(&probe).get_mapped_range_mut(..).is_err()
    }

    /// Waits for the verdicts that are still out.
    pub(crate) async fn settle(&self) -> Result<()> {
        let pending = std::mem::take(&mut *lock(&self.pending));
        for verdict in pending {
            if let Some(error) = verdict.await {
                return Err(translate(&error, 0));
            }
        }
        Ok(())
    }

    /// The error for what only a lost device explains, such as a sound buffer that can't be mapped.
    pub(crate) fn lost_error(&self) -> Error {
        let cause = self.lost.get().map_or_else(String::new, |cause| format!(": {cause}"));
        Error::Device(format!("the wgpu device was lost{cause}"))
    }

    pub(crate) fn pipeline(&self, shader: Shader) -> Result<wgpu::ComputePipeline> {
        if let Some(pipeline) = lock(&self.pipelines).get(&shader) {
            return Ok(pipeline.clone());
        }
        // Not under the lock, which would make threads wait for each other's compiles.
        let pipeline = self.checked(0, || self.compile(shader))?;
        Ok(lock(&self.pipelines).entry(shader).or_insert(pipeline).clone())
    }

    fn compile(&self, shader: Shader) -> wgpu::ComputePipeline {
        let label = format!("argreduce {shader:?}");
        let source = wgpu::ShaderSource::Wgsl(shader.source(self.features).into());
        // The counter that wgpu adds to each loop would keep drivers from unrolling those over lanes.
        let checks =
            wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(&label), source };
        // SAFETY: bounds checks stay on, and every loop ends: each counts up to a constant or to a length
        // below 2^31, or else consumes some of a finite input on each trip.
        let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&label),
            layout: Some(&self.pipeline_layout),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        })
    }
}

/// One error scope of each kind, innermost first, which is the order they must be popped or dropped in.
struct Scopes([wgpu::ErrorScopeGuard; 3]);

impl Scopes {
    fn push(device: &wgpu::Device) -> Self {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let mut scopes = [Internal, Validation, OutOfMemory].map(|filter| device.push_error_scope(filter));
        scopes.reverse();
        Self(scopes)
    }
}

fn translate(error: &wgpu::Error, bytes: u64) -> Error {
    match error {
        wgpu::Error::OutOfMemory { .. } if bytes > 0 => Error::out_of_memory(bytes.into(), None),
        _ => Error::Device(format!("wgpu: {}", one_line(error))),
    }
}

/// Refuses a device that lacks what the shaders take for granted, all of which WebGPU promises.
fn check_limits(limits: &wgpu::Limits) -> Result<()> {
    macro_rules! at_least {
        ($($limit:ident: $needed:expr),* $(,)?) => {$(
            if limits.$limit < $needed {
                return Err(Error::Unsupported(format!(
                    "the wgpu device's {} is {}, but {} is needed", stringify!($limit), limits.$limit, $needed
                )));
            }
        )*};
    }
    at_least! {
        max_storage_buffers_per_shader_stage: 8,
        max_storage_buffer_binding_size: 1 << 16,
        max_buffer_size: 1 << 20,
        max_compute_invocations_per_workgroup: 256,
        max_compute_workgroup_size_x: 256,
        max_compute_workgroup_storage_size: 16_384,
        max_compute_workgroups_per_dimension: 65_535,
    }
    Ok(())
}

pub(crate) fn buffer(device: &wgpu::Device, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("argreduce"),
        size,
        usage,
        mapped_at_creation: false,
    })
}

pub(crate) fn one_line(message: &impl std::fmt::Display) -> String {
    message.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Our locks guard caches, which a panic elsewhere leaves in order.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
