//! The kernels that the driver has compiled: one small module for each, loaded on first use.

use std::collections::HashMap;
use std::ffi::CString;

use argreduce_core::Result;
use cudarc::driver::{result, sys};

use crate::archive::Module;
use crate::driver::{DriverResult, Raw};

/// The modules that one context has loaded.
#[derive(Debug, Default)]
pub(crate) struct Modules(HashMap<&'static str, (Raw<sys::CUmodule>, Raw<sys::CUfunction>)>);

impl Modules {
    /// The context is current.
    pub(crate) fn load(&mut self, module: &'static Module) -> Result<Raw<sys::CUfunction>> {
        if let Some(&(_, function)) = self.0.get(module.name) {
            return Ok(function);
        }
        let name = CString::new(module.name).expect("kernel names have no NUL");
        let ptx = module.ptx()?;
        // SAFETY: the PTX ends with a NUL, and the module stays loaded until `unload`.
        let (loaded, function) = unsafe {
            let loaded = result::module::load_data(ptx.as_ptr().cast()).or_failed("compile a kernel")?;
            (loaded, result::module::get_function(loaded, name).or_failed("load a kernel")?)
        };
        self.0.insert(module.name, (Raw(loaded), Raw(function)));
        Ok(Raw(function))
    }

    /// # Safety
    ///
    /// None of the kernels is running or will be launched again.
    pub(crate) unsafe fn unload(&mut self) {
        for (_, (module, _)) in self.0.drain() {
            // SAFETY: the caller's contract. A failure is that of a lost device.
            let _ = unsafe { result::module::unload(module.0) };
        }
    }
}
