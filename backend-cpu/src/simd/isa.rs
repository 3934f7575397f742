//! The instruction sets, and the choice among them at run time.

use fearless_simd::Simd;
#[cfg(target_arch = "x86_64")]
use fearless_simd::{Level, x86};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Isa {
    /// What the build can count on with no detection: see [`base`].
    Base,
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
}

impl Isa {
    /// The widest.
    #[inline]
    pub(crate) fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        match Level::new() {
            Level::Avx512(simd) => return Self::Avx512(simd),
            Level::Avx2(simd) => return Self::Avx2(simd),
            _ => {}
        }
        Self::Base
    }

    /// The next widest.
    #[inline]
    pub(crate) fn narrower(self) -> Option<Self> {
        match self {
            Self::Base => None,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => Some(Self::Base),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => simd.level().as_avx2().map(Self::Avx2),
        }
    }

    /// The widest, up to this one, whose vector is no longer than `bytes`.
    #[inline]
    pub(crate) fn within(mut self, bytes: usize) -> Option<Self> {
        while self.bytes() > bytes {
            self = self.narrower()?;
        }
        Some(self)
    }

    /// The size of a vector.
    #[inline]
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Base => 16,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => 32,
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => 64,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        named!(self, "")
    }
}

/// The name of `$isa` and then some literals, as one `&'static str`.
macro_rules! named {
    ($isa:expr, $($suffix:literal),*) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(_) => concat!("avx512", $($suffix),*),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(_) => concat!("avx2", $($suffix),*),
            Isa::Base if cfg!(target_feature = "sse2") => concat!("sse2", $($suffix),*),
            Isa::Base if cfg!(all(target_arch = "aarch64", target_feature = "neon")) => {
                concat!("neon", $($suffix),*)
            }
            Isa::Base if cfg!(target_feature = "simd128") => concat!("simd128", $($suffix),*),
            Isa::Base => concat!("portable", $($suffix),*),
        }
    };
}

/// The token of [`Isa::Base`]: SSE2, NEON, WebAssembly's SIMD, or plain Rust.
#[inline(always)]
pub(crate) fn base() -> impl Simd {
    #[cfg(target_feature = "sse2")]
    let simd = fearless_simd::Level::baseline().as_sse2();
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    let simd = fearless_simd::Level::baseline().as_neon();
    #[cfg(target_feature = "simd128")]
    let simd = fearless_simd::Level::baseline().as_wasm_simd128();
    #[cfg(not(any(
        target_feature = "sse2",
        all(target_arch = "aarch64", target_feature = "neon"),
        target_feature = "simd128"
    )))]
    let simd = Option::<fearless_simd::Fallback>::from(fearless_simd::Fallback::new());
    simd.unwrap_or_else(|| unreachable!("the target has this instruction set"))
}

/// Keeps a baseline kernel out of its caller, as a target feature keeps the others.
#[inline(never)]
pub(crate) fn outlined<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

/// Calls `$kernel(token, $arguments..)` in a function of its own, compiled for `$isa`. With `<$operator>`, that is one
/// of the instruction sets that the operator's `CLASS` is compiled for.
macro_rules! dispatch {
    ($isa:expr, $(<$operator:ident>)? $kernel:ident $(::<$($generic:tt),*>)? ($($argument:expr),*)) => {{
        use $crate::simd::isa::{Isa, base, outlined};
        match $isa {
            Isa::Base => outlined(#[inline(always)] move || $kernel$(::<$($generic),*>)?(base(), $($argument),*)),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(simd) => simd.vectorize(#[inline(always)] move || $kernel$(::<$($generic),*>)?(simd, $($argument),*)),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(simd) => {
                $(if const { $operator::CLASS.widest() < 64 } {
                    unreachable!("the operator has no such kernel");
                })?
                simd.vectorize(#[inline(always)] move || $kernel$(::<$($generic),*>)?(simd, $($argument),*))
            }
        }
    }};
}

pub(crate) use {dispatch, named};
