//! The bridge to candle's CPU.

use std::ptr::NonNull;

use argreduce::backend::HostBackend;
use argreduce::cpu::Cpu;
use candle_core::{CpuStorage, DType, Storage};

use super::{Bridge, Memory, refused};
use crate::dtype::{self, with_shared_types};
use crate::error::Result;

/// The host's cores, through the current rayon pool.
pub(crate) struct CpuBridge(Cpu);

impl CpuBridge {
    pub(crate) fn new() -> Self {
        Self(Cpu::new())
    }
}

// SAFETY: a `Memory` is the elements of a `Vec`, and both libraries finish their work before a call returns.
unsafe impl Bridge for CpuBridge {
    type Backend = Cpu;
    type Guard<'a> = ();

    fn backend(&self) -> &Cpu {
        &self.0
    }

    fn allocate(&self, dtype: DType, len: usize) -> Result<Storage> {
        macro_rules! allocate {
            ($($name:ident: $_ours:ident),*) => {
                match dtype {
                    $(DType::$name => Ok(Storage::Cpu(CpuStorage::$name(zeros(len)?))),)*
                    other => Err(dtype::unsupported(other)),
                }
            };
        }
        with_shared_types!(allocate)
    }

    fn memory<'a>(&'a self, storage: &'a Storage) -> Result<Memory<'a, Self>> {
        macro_rules! borrow {
            ($($name:ident: $_ours:ident),*) => {
                match storage {
                    $(Storage::Cpu(CpuStorage::$name(data)) => Ok(memory_of(data.as_slice().into())),)*
                    other => Err(refused(other)),
                }
            };
        }
        with_shared_types!(borrow)
    }

    fn memory_mut<'a>(&'a self, storage: &'a mut Storage) -> Result<Memory<'a, Self>> {
        macro_rules! borrow {
            ($($name:ident: $_ours:ident),*) => {
                match storage {
                    $(Storage::Cpu(CpuStorage::$name(data)) => Ok(memory_of(data.as_mut_slice().into())),)*
                    other => Err(refused(other)),
                }
            };
        }
        with_shared_types!(borrow)
    }

    fn in_order(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        work()
    }
}

fn memory_of<'a, T>(elements: NonNull<[T]>) -> Memory<'a, CpuBridge> {
    Memory { handle: Cpu::host_handle(elements.cast()), bytes: elements.len() * size_of::<T>(), guard: () }
}

/// candle's own allocation would abort the program where memory runs out.
fn zeros<T: Clone + Default>(len: usize) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    let bytes = len as u128 * size_of::<T>() as u128;
    elements.try_reserve_exact(len).map_err(|_| argreduce::Error::out_of_memory(bytes, None))?;
    elements.resize(len, T::default());
    Ok(elements)
}
