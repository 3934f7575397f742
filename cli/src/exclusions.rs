//! The files behind `--mask`, `--lengths` and `--segments`.

use std::path::Path;

use argreduce::{DType, Device, Dyn, Masked, Tensor, View};

use crate::Result;
use crate::args::Kept;
use crate::input::Input;
use crate::output::Output;

/// A command's mask, and its lengths or the offsets of its segments, on a device.
pub(crate) struct Exclusions {
    pub(crate) mask: Option<Tensor<bool>>,
    pub(crate) lengths: Option<Tensor<i64>>,
    pub(crate) offsets: Option<Tensor<i64>>,
}

impl Exclusions {
    pub(crate) fn read(kept: &Kept, segments: Option<&Path>, device: &Device) -> Result<Self> {
        Ok(Self {
            mask: kept.mask.as_deref().map(|path| mask(path, device)).transpose()?,
            lengths: kept.lengths.as_deref().map(|path| lengths(path, device)).transpose()?,
            offsets: segments.map(|path| offsets(path, device)).transpose()?,
        })
    }

    pub(crate) fn apply<'a>(&'a self, input: &'a View<'_, Dyn>) -> Masked<'a, Dyn> {
        let masked = self.mask.iter().fold(input.masked(), |masked, mask| masked.bools(mask));
        let masked = self.lengths.iter().fold(masked, |masked, lengths| masked.lengths(lengths));
        self.offsets.iter().fold(masked, |masked, offsets| masked.segments(offsets))
    }
}

fn mask(path: &Path, device: &Device) -> Result<Tensor<bool>> {
    let input = Input::open(path)?;
    if input.dtype() != DType::Bool {
        return Err(format!("{}: a mask is bool, not {}", path.display(), input.dtype()).into());
    }
    // In the file's own order, which is most likely the input's.
    Ok(Tensor::from_bytes(input.bytes(), &[input.layout().len()], device)?
        .as_strided(input.layout().clone())?)
}

fn lengths(path: &Path, device: &Device) -> Result<Tensor<i64>> {
    let (lengths, shape) = integers(path, "lengths")?;
    Ok(Tensor::from_vec(lengths, &shape, device)?)
}

fn offsets(path: &Path, device: &Device) -> Result<Tensor<i64>> {
    let (offsets, shape) = integers(path, "offsets")?;
    if shape.len() != 1 || offsets.is_empty() {
        return Err(format!(
            "{}: offsets are a list of one or more, not an array of shape {shape:?}",
            path.display()
        )
        .into());
    }
    if let Some(at) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
        let (earlier, later) = (offsets[at], offsets[at + 1]);
        return Err(format!(
            "{}: offsets must ascend, but offset {} is {later}, after {earlier}",
            path.display(),
            at + 1
        )
        .into());
    }
    Ok(Tensor::from_vec(offsets, &shape, device)?)
}

/// The integers of a file, of any width, in row-major order, and its shape. No axis is as long as `i64::MAX`, which
/// therefore stands for any greater number.
fn integers(path: &Path, what: &str) -> Result<(Vec<i64>, Vec<usize>)> {
    let input = Input::open(path)?;
    if !input.dtype().is_integer() {
        return Err(format!("{}: {what} are integers, not {}", path.display(), input.dtype()).into());
    }
    let values = Output::fetch(&input.view(&Device::cpu())?.contiguous()?)?;
    let values = values.elements().map(|bits| crate::arithmetic::value(input.dtype(), bits));
    Ok((values.map(|value| value.try_into().unwrap_or(i64::MAX)).collect(), input.layout().shape().to_vec()))
}
