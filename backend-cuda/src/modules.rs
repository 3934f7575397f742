//! The kernels that the driver has compiled for one context: a small module for each, loaded on first use.
//!
//! No module is ever unloaded. That would wait for the whole GPU, and a graph of the caller's may still launch the
//! kernel. The driver frees the modules with their context.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::CString;

use argreduce_core::Result;
use cudarc::driver::{result, sys};

use crate::archive::Module;
use crate::driver::{DriverResult, Raw};

#[derive(Debug, Default)]
pub(crate) struct Modules(HashMap<&'static str, Function>);

impl Modules {
    /// The context is current.
    pub(crate) fn load(&mut self, module: &'static Module) -> Result<&mut Function> {
        Ok(match self.0.entry(module.name) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Function::load(module)?),
        })
    }
}

/// A loaded kernel.
#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) raw: Raw<sys::CUfunction>,
    /// The answers of [`occupancy`](Self::occupancy) so far, since every call that has no plan asks again.
    occupancies: HashMap<(usize, usize), usize>,
}

impl Function {
    fn load(module: &Module) -> Result<Self> {
        let (image, name) = (module.image()?, CString::new(module.name).expect("kernel names have no NUL"));
        // SAFETY: the image is whole, and the module stays loaded.
        let function = unsafe {
            let loaded = result::module::load_data(image.as_ptr().cast()).or_failed("compile a kernel")?;
            result::module::get_function(loaded, name).or_failed("load a kernel")?
        };
        Ok(Self { raw: Raw(function), occupancies: HashMap::new() })
    }

    /// The threads that a multiprocessor runs at once, in blocks of `block` threads with `shared_bytes` of dynamic
    /// shared memory. The context is current.
    pub(crate) fn occupancy(&mut self, block: usize, shared_bytes: usize) -> Result<usize> {
        if let Some(&threads) = self.occupancies.get(&(block, shared_bytes)) {
            return Ok(threads);
        }
        // SAFETY: the function is loaded.
        let blocks = unsafe {
            result::occupancy::max_active_block_per_multiprocessor(self.raw.0, block as i32, shared_bytes)
        };
        let threads = blocks.or_failed("query a kernel's occupancy")? as usize * block;
        self.occupancies.insert((block, shared_bytes), threads);
        Ok(threads)
    }
}
