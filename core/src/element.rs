//! The element types, at compile time ([`Element`]) and at run time ([`DType`]).

use std::fmt;

use half::{bf16, f16};
use num_traits::PrimInt;

mod sealed {
    pub trait Sealed {}
}

/// A type that a tensor can hold: `f16`, `bf16`, `f32`, `f64`, the 8- to 64-bit integers and `bool`.
pub trait Element: sealed::Sealed + Copy + Default + PartialOrd + fmt::Debug + Send + Sync + 'static {
    /// The run-time name of this type.
    const DTYPE: DType;

    /// What a sum or product gives: `u64` for unsigned integers, `i64` for signed ones and
    /// `bool`, and at least `f32` for floats.
    type Wide: Element;

    /// What a mean gives: a float's own type, and `f64` for integers and `bool`.
    type Mean: Float;

    /// What a variance, a norm or a logsumexp gives: `f32` for floats of up to 32 bits, and otherwise `f64`.
    type Real: Float;

    /// The bits of this value, zero-extended.
    fn to_raw(self) -> u64;

    /// The value with the low bits of `raw`. A `bool` is true if its byte is not zero.
    fn from_raw(raw: u64) -> Self;

    /// The nearest `f64`, for code that is generic over the type. A `bool` is 0 or 1.
    fn as_f64(self) -> f64;
}

/// The floating-point elements.
pub trait Float: Element<Mean = Self> {}

/// The eight integer elements.
pub trait Integer: Element + PrimInt {}

/// A type that indices are returned in: `i64`, `i32`, `u32`, `u16` or `u8`.
pub trait IndexType: Integer {
    /// The index of a slice whose elements are all excluded: -1, or an unsigned type's maximum.
    const NONE: Self;
}

/// A type of lengths, and of the offsets of segments: `i32`, `u32`, `i64` or `u64`.
pub trait LengthType: Integer {}

macro_rules! elements {
    ($($dtype:ident: $type:ident, $wide:ident, $mean:ident, $real:ident, $to_raw:expr, $from_raw:expr, $as_f64:expr;)*) => {
        /// The run-time name of an [`Element`] type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($type), "`")] $dtype,)*
        }

        impl DType {
            /// Every element type.
            pub const ALL: &[Self] = &[$(Self::$dtype),*];

            /// The size of one element, in bytes.
            #[inline]
            pub const fn size(self) -> usize {
                match self { $(Self::$dtype => size_of::<$type>(),)* }
            }

            /// The type's name in Rust.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$dtype => stringify!($type),)* }
            }

            /// The type of a sum or product; see [`Element::Wide`].
            pub const fn wide(self) -> Self {
                match self { $(Self::$dtype => <$wide>::DTYPE,)* }
            }

            /// What the address of an element is a multiple of.
            pub(crate) const fn alignment(self) -> usize {
                match self { $(Self::$dtype => align_of::<$type>(),)* }
            }

            /// The element of this type with the low bits of `raw`, for printing.
            pub fn display(self, raw: u64) -> impl fmt::Display {
                Printed(self, raw)
            }
        }

        struct Printed(DType, u64);

        impl fmt::Display for Printed {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                if self.0 == DType::Bool {
                    // A precision is meant for floats, and would cut the word short.
                    return write!(f, "{:>1$}", self.1 != 0, f.width().unwrap_or(0));
                }
                // `Debug` keeps a float's point, and gives a very large or small one an exponent.
                match self.0 { $(DType::$dtype => fmt::Debug::fmt(&<$type>::from_raw(self.1), f),)* }
            }
        }

        $(
            impl sealed::Sealed for $type {}

            impl Element for $type {
                const DTYPE: DType = DType::$dtype;
                type Wide = $wide;
                type Mean = $mean;
                type Real = $real;

                #[inline]
                fn to_raw(self) -> u64 {
                    $to_raw(self).into()
                }

                #[inline]
                fn from_raw(raw: u64) -> Self {
                    $from_raw(raw as _)
                }

                #[inline]
                fn as_f64(self) -> f64 {
                    $as_f64(self)
                }
            }
        )*
    };
}

elements! {
    F16: f16, f32, f16, f32, f16::to_bits, f16::from_bits, f64::from;
    Bf16: bf16, f32, bf16, f32, bf16::to_bits, bf16::from_bits, f64::from;
    F32: f32, f32, f32, f32, f32::to_bits, f32::from_bits, f64::from;
    F64: f64, f64, f64, f64, f64::to_bits, f64::from_bits, f64::from;
    I8: i8, i64, f64, f64, i8::cast_unsigned, u8::cast_signed, f64::from;
    I16: i16, i64, f64, f64, i16::cast_unsigned, u16::cast_signed, f64::from;
    I32: i32, i64, f64, f64, i32::cast_unsigned, u32::cast_signed, f64::from;
    I64: i64, i64, f64, f64, i64::cast_unsigned, u64::cast_signed, |x: i64| x as f64;
    U8: u8, u64, f64, f64, u8::from, std::convert::identity, f64::from;
    U16: u16, u64, f64, f64, u16::from, std::convert::identity, f64::from;
    U32: u32, u64, f64, f64, u32::from, std::convert::identity, f64::from;
    U64: u64, u64, f64, f64, u64::from, std::convert::identity, |x: u64| x as f64;
    Bool: bool, i64, f64, f64, u8::from, |byte: u8| byte != 0, f64::from;
}

macro_rules! mark {
    ($trait:ident $body:tt for $($type:ty),*) => { $(impl $trait for $type $body)* };
}

mark!(Float {} for f16, bf16, f32, f64);
mark!(Integer {} for i8, i16, i32, i64, u8, u16, u32, u64);
mark!(LengthType {} for i32, u32, i64, u64);
mark!(IndexType { const NONE: Self = !0; } for i64, i32, u32, u16, u8);

impl DType {
    /// Whether this is a floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.infinity().is_some()
    }

    /// Whether this is a signed integer type.
    #[inline]
    pub const fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is one of the eight integer types, which `bool` is not.
    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// Whether this is an [`IndexType`].
    #[inline]
    pub(crate) const fn is_index(self) -> bool {
        matches!(self, Self::I64 | Self::I32 | Self::U32 | Self::U16 | Self::U8)
    }

    /// The unsigned integer type of the same size.
    pub(crate) const fn unsigned(self) -> Self {
        [Self::U8, Self::U16, Self::U32, Self::U64][self.size().ilog2() as usize]
    }

    /// The bits of +∞, for a float. Any greater magnitude is a NaN.
    #[inline]
    pub const fn infinity(self) -> Option<u64> {
        match self {
            Self::F16 => Some(0x7c00),
            Self::Bf16 => Some(0x7f80),
            Self::F32 => Some(0x7f80_0000),
            Self::F64 => Some(0x7ff0_0000_0000_0000),
            _ => None,
        }
    }

    /// The bits of the canonical quiet NaN, for a float: positive, with only the top fraction bit set.
    #[inline]
    pub const fn canonical_nan(self) -> Option<u64> {
        match self.infinity() {
            Some(infinity) => Some(infinity | infinity >> 1),
            None => None,
        }
    }

    /// A value with all of this type's bits set.
    #[inline]
    pub(crate) const fn ones(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size())
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

pub(crate) fn as_bytes<T: Element>(data: &[T]) -> &[u8] {
    // SAFETY: no element type has padding, so every byte of `data` is initialised.
    unsafe { std::slice::from_raw_parts(data.as_ptr().cast(), size_of_val(data)) }
}
