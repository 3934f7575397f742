//! [`Device`] as a backend: every call goes to the backend inside it.

// With one backend enabled the catch-all arms can't be reached, and with none no argument is used.
#![allow(unreachable_patterns, unused_variables, unused_imports, dead_code)]

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Device;
use crate::backend::{ArgProblem, Capability, Operands, Prepared, Problem};
use crate::{ArgReduce, Backend, Element, Error, Order, Result};

/// Expands `$then!` with the list of backends after its other arguments.
macro_rules! with_backends {
    ($then:ident!($($argument:tt)*)) => {
        $then! { $($argument)*; "cpu" Cpu crate::cpu::Cpu, "cuda" Cuda crate::cuda::Cuda, "wgpu" Wgpu crate::wgpu::Wgpu }
    };
}

macro_rules! any_of {
    ($(#[$attribute:meta])* $name:ident; $($feature:literal $variant:ident $backend:ty),*) => {
        $(#[$attribute])*
        #[doc(hidden)]
        #[derive(Debug)]
        pub enum $name {
            $(#[cfg(feature = $feature)] $variant(<$backend as Backend>::$name),)*
        }
    };
}

with_backends!(any_of!(Buffer));
with_backends!(any_of!(
    #[derive(Clone)]
    Handle
));
with_backends!(any_of!(
    #[allow(clippy::large_enum_variant, reason = "a box would cost each call an allocation")]
    Kernel
));

fn mixed() -> Error {
    Error::WrongDevice("the arguments belong to different backends".into())
}

macro_rules! backend {
    (; $($feature:literal $variant:ident $backend:ty),*) => {
        // SAFETY: every call goes unchanged to a backend that keeps the contract.
        unsafe impl Backend for Device {
            type Buffer = Buffer;
            type Handle = Handle;
            type Kernel = Kernel;

            fn describe(&self) -> String {
                match *self { $(#[cfg(feature = $feature)] Self::$variant(ref inner) => inner.describe(),)* }
            }

            #[inline]
            fn same_device(&self, other: &Self) -> bool {
                match (self, other) {
                    $(#[cfg(feature = $feature)] (Self::$variant(a), Self::$variant(b)) => a.same_device(b),)*
                    _ => false,
                }
            }

            fn alloc(&self, bytes: usize) -> Result<Buffer> {
                match *self {
                    $(#[cfg(feature = $feature)] Self::$variant(ref inner) => inner.alloc(bytes).map(Buffer::$variant),)*
                }
            }

            #[inline]
            fn alloc_uninit(&self, bytes: usize) -> Result<Buffer> {
                match *self {$(
                    #[cfg(feature = $feature)]
                    Self::$variant(ref inner) => inner.alloc_uninit(bytes).map(Buffer::$variant),
                )*}
            }

            #[inline]
            fn handle(buffer: &Buffer) -> Handle {
                match *buffer {$(
                    #[cfg(feature = $feature)]
                    Buffer::$variant(ref buffer) => Handle::$variant(<$backend>::handle(buffer)),
                )*}
            }

            #[inline]
            unsafe fn write(&self, to: &Handle, offset: usize, bytes: &[u8]) -> Result<()> {
                match (self, to) {
                    $(
                        #[cfg(feature = $feature)]
                        // SAFETY: the caller's contract is the same.
                        (Self::$variant(inner), Handle::$variant(to)) => unsafe { inner.write(to, offset, bytes) },
                    )*
                    _ => Err(mixed()),
                }
            }

            #[inline]
            unsafe fn read(&self, from: &Handle, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
                match (self, from) {
                    $(
                        #[cfg(feature = $feature)]
                        // SAFETY: the caller's contract is the same.
                        (Self::$variant(inner), Handle::$variant(from)) => unsafe { inner.read(from, offset, bytes) },
                    )*
                    _ => Err(mixed()),
                }
            }

            async unsafe fn read_async(&self, from: &Handle, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
                match (self, from) {
                    $(
                        #[cfg(feature = $feature)]
                        (Self::$variant(inner), Handle::$variant(from)) => {
                            // SAFETY: the caller's contract is the same.
                            unsafe { inner.read_async(from, offset, bytes) }.await
                        }
                    )*
                    _ => Err(mixed()),
                }
            }

            #[inline]
            fn prepare(&self, problem: &Problem) -> Result<Prepared<Kernel>> {
                match *self {$(
                    #[cfg(feature = $feature)]
                    Self::$variant(ref inner) => Ok(inner.prepare(problem)?.map(Kernel::$variant)),
                )*}
            }

            #[inline]
            unsafe fn launch(&self, problem: &Problem, kernel: &Kernel, operands: &Operands<'_, Handle>) -> Result<()> {
                match (self, kernel) {
                    $(
                        #[cfg(feature = $feature)]
                        (Self::$variant(inner), Kernel::$variant(kernel)) => {
                            let operands = operands.try_map(|handle| match handle {
                                Handle::$variant(handle) => Some(handle),
                                _ => None,
                            });
                            // SAFETY: the caller's contract is the same.
                            unsafe { inner.launch(problem, kernel, operands.as_ref().ok_or_else(mixed)?) }
                        }
                    )*
                    _ => Err(mixed()),
                }
            }

            fn synchronize(&self) -> Result<()> {
                match *self { $(#[cfg(feature = $feature)] Self::$variant(ref inner) => inner.synchronize(),)* }
            }

            #[inline]
            fn is_host(&self) -> bool {
                match *self { $(#[cfg(feature = $feature)] Self::$variant(ref inner) => inner.is_host(),)* }
            }

            #[inline]
            fn overlaps(output: (&Handle, Range<usize>), other: (&Handle, Range<usize>)) -> bool {
                match (output.0, other.0) {
                    $(
                        #[cfg(feature = $feature)]
                        (Handle::$variant(a), Handle::$variant(b)) => <$backend>::overlaps((a, output.1), (b, other.1)),
                    )*
                    _ => false,
                }
            }

            fn supports(&self, capability: Capability) -> bool {
                match *self { $(#[cfg(feature = $feature)] Self::$variant(ref inner) => inner.supports(capability),)* }
            }

            fn variants(&self) -> Vec<(String, Self)> {
                match *self {$(
                    #[cfg(feature = $feature)]
                    Self::$variant(ref inner) => {
                        inner.variants().into_iter().map(|(name, variant)| (name, Self::$variant(variant))).collect()
                    }
                )*}
            }
        }

        $(
            #[cfg(feature = $feature)]
            impl From<$backend> for Device {
                fn from(backend: $backend) -> Self {
                    Self::$variant(backend)
                }
            }
        )*
    };
}

with_backends!(backend!());

/// Each backend inside prepares an argmax alike through either trait, so this forwards through the untyped one.
impl<T: Element> ArgReduce<T> for Device {
    #[inline]
    fn prepare_arg(&self, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
        self.prepare(problem)
    }

    #[inline]
    unsafe fn launch_arg(
        &self,
        problem: &ArgProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { self.launch(problem, kernel, operands) }
    }

    #[inline]
    unsafe fn arg_at_once(&self, input: &Handle, elements: Range<usize>, order: Order) -> Option<usize> {
        match (self, input) {
            #[cfg(feature = "cpu")]
            // SAFETY: the caller's contract is the same.
            (Self::Cpu(cpu), Handle::Cpu(input)) => unsafe {
                ArgReduce::<T>::arg_at_once(cpu, input, elements, order)
            },
            _ => None,
        }
    }
}

#[cfg(feature = "cpu")]
// SAFETY: the host is the CPU backend, which keeps the contract.
unsafe impl crate::backend::HostBackend for Device {
    #[inline]
    fn host() -> Self {
        Self::cpu()
    }

    #[inline]
    fn host_handle(start: std::ptr::NonNull<u8>) -> Handle {
        Handle::Cpu(crate::cpu::Cpu::host_handle(start))
    }

    #[inline]
    fn host_address(handle: &Handle) -> Option<std::ptr::NonNull<u8>> {
        match handle {
            Handle::Cpu(handle) => crate::cpu::Cpu::host_address(handle),
            _ => None,
        }
    }
}
