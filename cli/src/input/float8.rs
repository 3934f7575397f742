//! The 8-bit floats of quantised checkpoints. Each of their values is also a `bf16`, and is read as that.

use std::array;
use std::sync::LazyLock;

use argreduce::{bf16, f16};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Float8 {
    /// 4 bits of exponent and 3 of fraction, with no infinity: PyTorch's `float8_e4m3fn`.
    E4m3,
    /// 5 bits of exponent and 2 of fraction: the upper half of an `f16`.
    E5m2,
}

impl Float8 {
    /// Fills `block` with the `bf16` of the 8-bit floats in its second half.
    pub(super) fn widen(self, block: &mut [u8]) {
        static TABLES: LazyLock<[[[u8; 2]; 256]; 2]> = LazyLock::new(|| {
            [Float8::E4m3, Float8::E5m2]
                .map(|float8| array::from_fn(|bits| bf16::from_f32(float8.value(bits as u8)).to_ne_bytes()))
        });
        let (table, len) = (&TABLES[self as usize], block.len() / 2);
        // The writes catch up with the reads only at the last element.
        for index in 0..len {
            let wide = table[usize::from(block[len + index])];
            block[2 * index..][..2].copy_from_slice(&wide);
        }
    }

    fn value(self, bits: u8) -> f32 {
        let (sign, magnitude) = (u16::from(bits & 0x80) << 8, u16::from(bits & 0x7f));
        match self {
            Self::E4m3 if magnitude == 0x7f => f32::NAN,
            // As an f16 it has the same subnormals, and an exponent whose bias is 15 in place of 7.
            Self::E4m3 => f16::from_bits(sign | magnitude << 7).to_f32() * 256.0,
            Self::E5m2 => f16::from_bits(sign | magnitude << 8).to_f32(),
        }
    }
}
