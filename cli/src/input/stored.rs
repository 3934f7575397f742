//! The types that files store, of which the library has only some.

use std::fmt;

use argreduce::DType;
use clap::ValueEnum;

use super::float8::Float8;
use crate::Result;

#[derive(Clone, PartialEq)]
pub(crate) enum StoredType {
    Library(DType),
    Float8(Float8),
    /// Elements of 1 or 2 bytes with no type, which is how NumPy saves `bf16` and 8-bit floats.
    Untyped(usize),
    /// Any other, by the name that the file has for it. Such a tensor can only be listed.
    Unsupported(Box<str>),
}

/// A type that .npy has no name for, and `--dtype` has.
#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum NamedType {
    Bf16,
    #[value(name = "f8_e4m3")]
    F8E4m3,
    #[value(name = "f8_e5m2")]
    F8E5m2,
}

impl From<NamedType> for StoredType {
    fn from(named: NamedType) -> Self {
        match named {
            NamedType::Bf16 => Self::Library(DType::Bf16),
            NamedType::F8E4m3 => Self::Float8(Float8::E4m3),
            NamedType::F8E5m2 => Self::Float8(Float8::E5m2),
        }
    }
}

impl StoredType {
    /// The bytes of an element in the file, unless the type is unsupported.
    pub(super) fn size(&self) -> Option<usize> {
        match self {
            Self::Library(dtype) => Some(dtype.size()),
            Self::Float8(_) => Some(1),
            Self::Untyped(size) => Some(*size),
            Self::Unsupported(_) => None,
        }
    }

    /// The type that the elements are read as.
    pub(super) fn dtype(&self) -> Result<DType> {
        match self {
            Self::Library(dtype) => Ok(*dtype),
            Self::Float8(_) => Ok(DType::Bf16),
            Self::Untyped(1) => {
                Err("its 1-byte elements have no type; name it with --dtype f8_e4m3 or --dtype f8_e5m2"
                    .into())
            }
            Self::Untyped(_) => Err("its 2-byte elements have no type; name it with --dtype bf16".into()),
            Self::Unsupported(name) => Err(format!(
                "unsupported dtype {name}; only floats of 8 to 64 bits, integers and bool are read"
            )
            .into()),
        }
    }
}

impl fmt::Display for StoredType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Library(dtype) => dtype.fmt(f),
            Self::Float8(Float8::E4m3) => f.write_str("f8_e4m3"),
            Self::Float8(Float8::E5m2) => f.write_str("f8_e5m2"),
            Self::Untyped(size) => write!(f, "untyped{}", 8 * size),
            // .npy quotes its names.
            Self::Unsupported(name) => f.write_str(name.trim_matches('\'')),
        }
    }
}
