//! Finding the driver, and turning its results into errors.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use argreduce_core::{Error, Result};
use cudarc::driver::{CudaContext, CudaStream, DriverError, sys};

/// CUDA 12.0, whose drivers are the first to load PTX 8.0.
const OLDEST_VERSION: c_int = 12_000;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// CUDA 12.3, whose drivers are the first to capture an overlapping launch in a graph.
const OVERLAP_VERSION: c_int = 12_030;

/// What cudarc has only when it is built for certain toolkits, which are not ours to choose.
#[derive(Debug)]
pub(crate) struct Driver {
    version: c_int,
    launch_kernel: unsafe extern "C" fn(
        &LaunchConfig<'_>,
        sys::CUfunction,
        *mut *mut c_void,
        *mut *mut c_void,
    ) -> sys::CUresult,
    get_context_id: unsafe extern "C" fn(sys::CUcontext, *mut u64) -> sys::CUresult,
    get_capture_info: unsafe extern "C" fn(
        sys::CUstream,
        *mut sys::CUstreamCaptureStatus,
        *mut u64,
        *mut sys::CUgraph,
        *mut *const sys::CUgraphNode,
        *mut usize,
    ) -> sys::CUresult,
}

/// `CUlaunchConfig`.
#[repr(C)]
struct LaunchConfig<'a> {
    shape: LaunchShape,
    stream: sys::CUstream,
    attributes: &'a LaunchAttribute,
    attribute_count: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaunchShape {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_bytes: u32,
}

impl LaunchShape {
    /// A block for each part of each group, as `Params::group` of `kernels/params.cuh` numbers them.
    pub(crate) fn split(groups: usize, parts: usize, block: usize, shared_bytes: usize) -> Self {
        let grid = if parts > 1 { [parts, groups, 1] } else { [groups, 1, 1] };
        Self {
            grid: grid.map(|side| side as u32),
            block: [block as u32, 1, 1],
            shared_bytes: shared_bytes as u32,
        }
    }
}

/// `CUlaunchAttribute`.
#[repr(C)]
struct LaunchAttribute {
    id: u32,
    value: [u64; 8],
}

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`, turned on.
const OVERLAP: LaunchAttribute = LaunchAttribute { id: 6, value: [1, 0, 0, 0, 0, 0, 0, 0] };

impl Driver {
    /// As the 12 of CUDA 12.8.
    pub(crate) fn major_version(&self) -> i32 {
        self.version / 1000
    }

    pub(crate) fn overlaps_launches(&self) -> bool {
        self.version >= OVERLAP_VERSION
    }

    pub(crate) fn context_id(&self, context: &CudaContext) -> Result<u64> {
        let mut id = 0;
        // SAFETY: the context is live.
        unsafe { (self.get_context_id)(context.cu_ctx(), &mut id) }
            .or_failed("query the context")
            .map(|()| id)
    }

    /// The id of the capture that `stream` is in, unless there is none or it has been invalidated.
    pub(crate) fn capture_id(&self, stream: &CudaStream) -> Result<Option<u64>> {
        use sys::CUstreamCaptureStatus::{CU_STREAM_CAPTURE_STATUS_ACTIVE, CU_STREAM_CAPTURE_STATUS_NONE};
        let (mut status, mut id) = (CU_STREAM_CAPTURE_STATUS_NONE, 0);
        // SAFETY: the stream is live, and the last three results are optional.
        unsafe {
            (self.get_capture_info)(
                stream.cu_stream(),
                &mut status,
                &mut id,
                null_mut(),
                null_mut(),
                null_mut(),
            )
        }
        .or_failed("query the stream")?;
        Ok((status == CU_STREAM_CAPTURE_STATUS_ACTIVE).then_some(id))
    }

    /// With `overlap`, the kernel may start before the one ahead of it in the stream has ended.
    ///
    /// # Safety
    ///
    /// The function takes these arguments, is sound to run with them in this shape, and, with `overlap`, waits
    /// for the kernel ahead before it touches memory.
    pub(crate) unsafe fn launch(
        &self,
        function: sys::CUfunction,
        shape: LaunchShape,
        overlap: bool,
        stream: sys::CUstream,
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let config = LaunchConfig { shape, stream, attributes: &OVERLAP, attribute_count: overlap.into() };
        // SAFETY: the caller's contract.
        unsafe { (self.launch_kernel)(&config, function, arguments.as_mut_ptr(), null_mut()) }
            .or_failed("launch a kernel")
    }
}

/// Checks that there is a driver that is new enough. cudarc panics if it is called without one.
pub(crate) fn probe() -> Result<&'static Driver> {
    static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();
    DRIVER.get_or_init(load).as_ref().map_err(Error::clone)
}

fn load() -> Result<Driver> {
    let absent = |cause| Error::Unavailable(format!("no CUDA driver: {LIBRARY} can't be loaded ({cause})"));
    let mut version = 0;
    // SAFETY: the library is NVIDIA's driver, these are its functions' signatures, and it is never unloaded.
    unsafe {
        let library = std::mem::ManuallyDrop::new(libloading::Library::new(LIBRARY).map_err(absent)?);
        library.get::<unsafe extern "C" fn(*mut c_int) -> c_int>("cuDriverGetVersion").map_err(absent)?(
            &mut version,
        );
        check_version(version)?;
        Ok(Driver {
            version,
            launch_kernel: *library.get("cuLaunchKernelEx").map_err(absent)?,
            get_context_id: *library.get("cuCtxGetId").map_err(absent)?,
            get_capture_info: *library.get("cuStreamGetCaptureInfo_v2").map_err(absent)?,
        })
    }
}

fn check_version(version: c_int) -> Result<()> {
    if version >= OLDEST_VERSION {
        return Ok(());
    }
    let (major, minor) = (version / 1000, version % 1000 / 10);
    Err(Error::Unavailable(format!(
        "the driver has CUDA {major}.{minor}, but 12.0 (driver r525) or later is needed"
    )))
}

pub(crate) fn describe(error: DriverError) -> String {
    match error.error_string() {
        Ok(text) => format!("{} ({:?})", text.to_string_lossy(), error.0),
        Err(_) => format!("{:?}", error.0),
    }
}

/// A result of the driver's.
pub(crate) trait DriverResult<T> {
    /// Names what was being done, in the form "to ...".
    fn or_failed(self, to: &str) -> Result<T>;
}

impl<T> DriverResult<T> for Result<T, DriverError> {
    fn or_failed(self, to: &str) -> Result<T> {
        self.map_err(|error| Error::Device(format!("CUDA failed to {to}: {}", describe(error))))
    }
}

impl DriverResult<()> for sys::CUresult {
    fn or_failed(self, to: &str) -> Result<()> {
        self.result().or_failed(to)
    }
}

/// One of the driver's opaque pointers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Raw<T>(pub(crate) T);

// SAFETY: the driver's objects may be used from any thread.
unsafe impl<T> Send for Raw<*mut T> {}
// SAFETY: as above. The one kind that needs a lock, a graph, is used under the queue's.
unsafe impl<T> Sync for Raw<*mut T> {}

#[cfg(test)]
mod tests {
    #[test]
    fn an_old_driver_is_refused_by_its_version() {
        assert!(super::check_version(11_080).unwrap_err().to_string().contains("CUDA 11.8"));
        assert_eq!(super::check_version(12_000), Ok(()));
    }
}
