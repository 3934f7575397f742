//! The checked-in PTX: one small module for each kernel, loaded on first use.

use std::collections::HashMap;
use std::ffi::CString;

use argreduce_core::{Error, Result};
use cudarc::driver::{result, sys};

use crate::driver::{DriverResult, Raw};

#[derive(Debug)]
pub(crate) struct Module {
    name: &'static str,
    /// Ends with a NUL.
    ptx: &'static str,
    /// The bytes of the operator's `Acc`.
    pub(crate) accumulator: usize,
}

macro_rules! module {
    ($name:literal, $accumulator:literal) => {
        Module {
            name: $name,
            ptx: concat!(include_str!(concat!("../ptx/", $name, ".ptx")), "\0"),
            accumulator: $accumulator,
        }
    };
}

static MODULES: &[Module] = &include!("../ptx/modules.rs");

impl Module {
    /// The kernel whose name is these words, joined by underscores.
    pub(crate) fn find(words: &[&str]) -> Result<&'static Self> {
        let name = words.join("_");
        match MODULES.binary_search_by_key(&&*name, |module| module.name) {
            Ok(index) => Ok(&MODULES[index]),
            Err(_) => Err(Error::Unsupported(format!("the CUDA backend has no kernel {name}"))),
        }
    }
}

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
        // SAFETY: the PTX ends with a NUL, and the module stays loaded until `unload`.
        let (loaded, function) = unsafe {
            let loaded =
                result::module::load_data(module.ptx.as_ptr().cast()).or_failed("compile a kernel")?;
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

#[cfg(test)]
mod tests {
    use super::MODULES;
    use crate::params::{Dims, Fields};

    #[test]
    fn every_kernel_takes_arguments_of_the_sizes_that_the_host_passes() {
        for module in MODULES {
            for (number, size) in [size_of::<Fields>(), size_of::<Dims>()].into_iter().enumerate() {
                let parameter = format!("argument{number}[{size}]");
                assert!(module.ptx.contains(&parameter), "{} lacks {parameter}", module.name);
            }
        }
    }
}
