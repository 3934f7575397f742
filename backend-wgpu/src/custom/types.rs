//! Between the bits of an element or a result, and the types that a user's functions may have for them.

use argreduce_core::DType::{self, *};

/// The expression that makes an element of type `dtype` into the type `wgsl`, from a `vec2u` called `bits`.
pub(super) fn from_bits(dtype: DType, wgsl: &str) -> Option<&'static str> {
    Some(match (dtype, wgsl) {
        (F16, "f32") => "unpack2x16float(bits.x).x",
        (Bf16, "f32") => "bitcast<f32>(bits.x << 16u)",
        (F32, "f32") => "bitcast<f32>(bits.x)",
        (I8 | I16 | I32, "i32") => "extractBits(i32(bits.x), 0u, BITS)",
        (U8 | U16 | U32, "u32") => "bits.x",
        (Bool, "bool") => "bits.x != 0u",
        (F64 | I64 | U64, "vec2<u32>") => "bits",
        (F64, "f64") => "bitcast<f64>((u64(bits.y) << 32u) | u64(bits.x))",
        (I64, "i64") => "bitcast<i64>((u64(bits.y) << 32u) | u64(bits.x))",
        (U64, "u64") => "(u64(bits.y) << 32u) | u64(bits.x)",
        _ => return None,
    })
}

/// The expression that gives the bits of an output of type `dtype`, from a value of the type `wgsl` called `result`.
pub(super) fn to_bits(dtype: DType, wgsl: &str) -> Option<&'static str> {
    Some(match (dtype, wgsl) {
        (F32, "f32") => "vec2(bitcast<u32>(result), 0u)",
        (Bool, "bool") => "vec2(u32(result), 0u)",
        (_, "i32") if dtype.is_integer() => "vec2(u32(result), spread(u32(result)))",
        (_, "u32") if dtype.is_integer() => "vec2(result, 0u)",
        (F64 | I64 | U64, "vec2<u32>") => "result",
        (F64, "f64") | (I64, "i64") | (U64, "u64") => {
            "vec2(u32(bitcast<u64>(result)), u32(bitcast<u64>(result) >> 32u))"
        }
        _ => return None,
    })
}
