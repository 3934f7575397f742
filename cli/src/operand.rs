//! The right side of `map`.

use std::num::{IntErrorKind, ParseIntError};
use std::path::Path;

use argreduce::{DType, Device, Dyn, Tensor, View};

use crate::Result;
use crate::arithmetic::range;
use crate::text::shortened;

#[derive(Clone, Copy)]
pub(crate) enum Operand<'a> {
    File(&'a Path),
    Scalar(Scalar),
}

#[derive(Clone, Copy)]
pub(crate) enum Scalar {
    Number(i128),
    /// The right side with which a multiplication negates, and an exclusive or inverts.
    AllOnes,
}

impl<'a> Operand<'a> {
    /// An argument that reads as a number is one, whatever files there are.
    pub(crate) fn parse(argument: &'a Path) -> Result<Self> {
        let text = argument.to_str().unwrap_or_default();
        let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
        match i128::from_str_radix(digits, radix).as_ref().map_err(ParseIntError::kind) {
            Ok(&number) => Ok(Self::Scalar(Scalar::Number(number))),
            Err(IntErrorKind::PosOverflow | IntErrorKind::NegOverflow)
                if digits.trim_start_matches(['-', '+']).chars().all(|digit| digit.is_digit(radix)) =>
            {
                Err(format!("{} doesn't fit in 64 bits", shortened(text)).into())
            }
            Err(_) if text.parse().is_ok_and(f64::is_finite) => {
                Err(format!("the right side must be an integer, not {}", shortened(text)).into())
            }
            Err(_) => Ok(Self::File(argument)),
        }
    }

    pub(crate) fn path(self) -> Option<&'a Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Scalar(_) => None,
        }
    }
}

impl Scalar {
    /// It as a tensor of rank 0, of an integer type.
    pub(crate) fn view(self, dtype: DType, device: &Device) -> Result<View<'static, Dyn>> {
        let number = match self {
            Self::Number(number) if !range(dtype).contains(&number) => {
                return Err(format!("{number} doesn't fit in {dtype}, the type of the left side").into());
            }
            Self::Number(number) => number,
            Self::AllOnes => -1,
        };
        let bytes = &mut number.to_le_bytes()[..dtype.size()];
        if cfg!(target_endian = "big") {
            bytes.reverse();
        }
        Ok(View::clone(&*Tensor::from_bytes_as(dtype, bytes, &[], device)?))
    }
}
