//! A setting of `sample`: a number, or a file with one for each row.
//!
//! The library gives a meaning to every value of a tensor, since it can't look into a GPU's memory. A file is on the
//! host, so its values are held to the same rule as a number.

use std::path::Path;

use argreduce::{DType, Device, Element, Setting, Tensor, bf16, f16};

use crate::Result;
use crate::input::Input;
use crate::output::Output;
use crate::text::shortened;

/// The values that a setting may have.
pub(super) struct Rule<T> {
    /// Them in words.
    allowed: &'static str,
    accept: fn(Number) -> Option<T>,
}

pub(super) const COUNT: Rule<u64> = Rule {
    allowed: "an integer from 0 to 2^64 - 1",
    accept: |number| if let Number::Integer(integer) = number { integer.try_into().ok() } else { None },
};

pub(super) const TEMPERATURE: Rule<f32> = Rule {
    allowed: "a number from 0 to the largest f32",
    accept: |number| Some(number.real() as f32).filter(|narrow| number.real() >= 0.0 && narrow.is_finite()),
};

pub(super) const SHARE: Rule<f32> = Rule {
    allowed: "a number from 0 to 1",
    accept: |number| (0.0..=1.0).contains(&number.real()).then_some(number.real() as f32),
};

/// A setting that has passed its rule.
pub(super) enum Given<T: 'static> {
    Scalar(T),
    Rows(Tensor<T>),
}

#[derive(Clone, Copy)]
enum Number {
    Integer(i128),
    Real(f64),
}

/// The file that an argument names. One that reads as a number is one, whatever files there are.
pub(super) fn file(argument: &Path) -> Option<&Path> {
    Number::parse(argument).is_none().then_some(argument)
}

impl<T: Element> Rule<T> {
    /// Reads the `argument` of `flag`.
    pub(super) fn read(&self, flag: &str, argument: &Path, device: &Device) -> Result<Given<T>> {
        let (allowed, shown) = (self.allowed, argument.display());
        if let Some(number) = Number::parse(argument) {
            let refuse = || format!("{flag} is {}, not {allowed}", shortened(&shown.to_string()));
            return Ok(Given::Scalar((self.accept)(number).ok_or_else(refuse)?));
        }
        let input = Input::open(argument).map_err(|cause| format!("{flag}: {cause}"))?;
        let dtype = input.dtype();
        let accept = |(row, bits)| {
            Number::of(dtype, bits).and_then(self.accept).ok_or_else(|| {
                format!("{flag} {shown}: value {row} is the {dtype} {}, not {allowed}", dtype.display(bits))
            })
        };
        let elements = Output::fetch(&input.view(&Device::cpu())?.contiguous()?)?;
        let values = elements.elements().enumerate().map(accept).collect::<Result<_, _>>()?;
        Ok(Given::Rows(Tensor::from_vec(values, input.layout().shape(), device)?))
    }
}

impl<T: Copy + 'static> Given<T> {
    /// It as the library takes it. `scalar` converts a number to the type that the library has for this setting.
    pub(super) fn setting<'a, S>(&'a self, scalar: fn(T) -> S) -> Setting<'a, S, Device>
    where
        S: Into<Setting<'a, S, Device>>,
    {
        match self {
            Self::Scalar(number) => scalar(*number).into(),
            Self::Rows(tensor) => tensor.into(),
        }
    }
}

impl Number {
    fn parse(argument: &Path) -> Option<Self> {
        let text = argument.to_str()?;
        text.parse().map(Self::Integer).or_else(|_| text.parse().map(Self::Real)).ok()
    }

    /// An element of a file, unless it is a `bool`.
    fn of(dtype: DType, bits: u64) -> Option<Self> {
        Some(match dtype {
            DType::F16 => Self::Real(f16::from_raw(bits).into()),
            DType::Bf16 => Self::Real(bf16::from_raw(bits).into()),
            DType::F32 => Self::Real(f32::from_raw(bits).into()),
            DType::F64 => Self::Real(f64::from_raw(bits)),
            _ => Self::Integer(dtype.is_integer().then(|| crate::arithmetic::value(dtype, bits))?),
        })
    }

    fn real(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Real(real) => real,
        }
    }
}
