//! Between candle's element types and argreduce's.

use argreduce::DType;

use crate::error::{Error, Result};

/// Expands `$then!` with the types that both libraries have. Each is candle's name, which its storage has too, and
/// then argreduce's.
macro_rules! with_shared_types {
    ($then:ident) => {
        $then!(U8: U8, U32: U32, I16: I16, I32: I32, I64: I64, BF16: Bf16, F16: F16, F32: F32, F64: F64)
    };
}

pub(crate) use with_shared_types;

/// argreduce's name for a type of candle's.
pub(crate) fn from_candle(dtype: candle_core::DType) -> Result<DType> {
    macro_rules! convert {
        ($($name:ident: $ours:ident),*) => {
            match dtype {
                $(candle_core::DType::$name => Ok(DType::$ours),)*
                other => Err(unsupported(other)),
            }
        };
    }
    with_shared_types!(convert)
}

/// The type of candle's that holds a result. candle has no `bool` and no `u64`, so their bits go in `u8` and `i64`.
pub(crate) fn to_candle(dtype: DType) -> Result<candle_core::DType> {
    macro_rules! convert {
        ($($name:ident: $ours:ident),*) => {
            match dtype {
                $(DType::$ours => Ok(candle_core::DType::$name),)*
                DType::Bool => Ok(candle_core::DType::U8),
                DType::U64 => Ok(candle_core::DType::I64),
                other => Err(Error::new(format_args!("candle has no type for a result of {other}"))),
            }
        };
    }
    with_shared_types!(convert)
}

/// The error for a type that only candle has.
pub(crate) fn unsupported(dtype: candle_core::DType) -> Error {
    Error::new(format_args!(
        "tensors of {} are unsupported; convert this one with `to_dtype`",
        dtype.as_str()
    ))
}
