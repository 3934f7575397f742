//! The keyword arguments that exclude elements, or cut an axis into segments.

use argreduce_core::{DType, Dyn, Layout, LengthType, Masked, MaskedLayout, Result, TensorView};
use argreduce_cpu::Cpu;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::call::Input;
use crate::device::Addressable;
use crate::dlpack::{Borrowed, Location};
use crate::error::OrRaise;
use crate::options::WIDE_INTEGERS;

/// Evaluates `$body` with `$typed` as the static type of `$dtype`, which is that of lengths or offsets.
macro_rules! with_length_type {
    ($dtype:expr, $typed:ident => $body:expr) => {
        with_length_type!($dtype, $typed => $body; I32 i32, U32 u32, I64 i64; u64)
    };
    ($dtype:expr, $typed:ident => $body:expr; $($variant:ident $type:ty),*; $last:ty) => {
        match $dtype {
            $(DType::$variant => { type $typed = $type; $body })*
            _ => { type $typed = $last; $body }
        }
    };
}

#[derive(Default)]
pub(crate) struct Masks {
    bools: Option<Borrowed>,
    bits: Option<Borrowed>,
    lengths: Option<Borrowed>,
    offsets: Option<Borrowed>,
}

/// All that a plan needs to know of them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct MaskKinds {
    bools: bool,
    bits: bool,
    lengths: bool,
    segments: Option<usize>,
}

impl Masks {
    /// Reads a function's `**masks`, if there are any.
    pub(crate) fn new<'py>(input: &Input<'py>, keywords: &Bound<'py, PyDict>) -> PyResult<Option<Box<Self>>> {
        if keywords.is_empty() {
            return Ok(None);
        }
        let mut masks = Box::<Self>::default();
        for (name, value) in keywords {
            let name = name.cast::<PyString>()?.to_str()?;
            let (slot, types) = match name {
                "where" => (&mut masks.bools, &[DType::Bool][..]),
                "bitmask" => (&mut masks.bits, &[DType::I32, DType::U32][..]),
                "lengths" => (&mut masks.lengths, WIDE_INTEGERS),
                "segments" => (&mut masks.offsets, WIDE_INTEGERS),
                _ => return Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'"))),
            };
            *slot = (!value.is_none()).then(|| input.argument(&value, name, types)).transpose()?;
        }
        // Only the bits of the words matter.
        masks.bits.iter_mut().for_each(|words| words.elements.dtype = DType::U32);
        masks.offsets.iter().try_for_each(check_offsets)?;
        Ok(Some(masks))
    }

    pub(crate) fn kinds(&self) -> MaskKinds {
        MaskKinds {
            bools: self.bools.is_some(),
            bits: self.bits.is_some(),
            lengths: self.lengths.is_some(),
            segments: self.offsets.as_ref().map(|offsets| offsets.elements.layout.len() - 1),
        }
    }

    /// Calls `then` with `input` under these masks, for which a plan has been built.
    ///
    /// # Safety
    ///
    /// As for [`Addressable::view`], of each mask.
    pub(crate) unsafe fn apply<B: Addressable>(
        &self,
        input: &TensorView<'_, Dyn, B>,
        then: impl FnOnce(Masked<'_, Dyn, B>) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        let view = |array: &Borrowed| unsafe { input.device().view(&array.elements) };
        let bools = self.bools.as_ref().map(|array| view(array)?.into_typed::<bool>()).transpose()?;
        let bits = self.bits.as_ref().map(|array| view(array)?.into_typed::<u32>()).transpose()?;
        let masked = bools.iter().fold(input.masked(), Masked::bools);
        let masked = bits.iter().fold(masked, Masked::bits);

        // The plan would have refused both together.
        let Some(array) = self.lengths.as_ref().or(self.offsets.as_ref()) else { return then(masked) };
        with_length_type!(array.elements.dtype, Length => {
            let typed = view(array)?.into_typed::<Length>()?;
            then(if self.lengths.is_some() { masked.lengths(&typed) } else { masked.segments(&typed) })
        })
    }
}

impl MaskKinds {
    pub(crate) fn on(self, layout: &Layout) -> MaskedLayout<'_> {
        let mut masked = layout.masked();
        if self.bools {
            masked = masked.bools();
        }
        if self.bits {
            masked = masked.bits();
        }
        if self.lengths {
            masked = masked.lengths();
        }
        self.segments.into_iter().fold(masked, MaskedLayout::segments)
    }
}

/// Refuses offsets that are no list and, where they can be read with no wait, those that descend.
fn check_offsets(offsets: &Borrowed) -> PyResult<()> {
    let shape = offsets.elements.layout.shape();
    if shape.len() != 1 || shape[0] == 0 {
        return Err(PyValueError::new_err(format!(
            "segments has shape {shape:?}, but needs one axis, with m + 1 offsets for m segments"
        )));
    }
    if offsets.elements.location != Location::Cpu {
        return Ok(());
    }
    // SAFETY: the offsets are in the host's memory, and stay borrowed while they are read.
    let view = unsafe { Cpu::new().view(&offsets.elements) }.or_raise()?;
    match with_length_type!(view.dtype(), Length => first_descent::<Length>(view)).or_raise()? {
        Some(at) => Err(PyValueError::new_err(format!(
            "the offsets in segments must ascend, but offset {} is below offset {at}",
            at + 1
        ))),
        None => Ok(()),
    }
}

fn first_descent<L: LengthType>(offsets: TensorView<'_, Dyn, Cpu>) -> Result<Option<usize>> {
    Ok(offsets.into_typed::<L>()?.to_vec()?.windows(2).position(|pair| pair[1] < pair[0]))
}
