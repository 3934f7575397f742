//! Moving a job's arrays to the device, and its results back.

use std::ops::Range;
use std::pin::Pin;

use argreduce_core::{Backend, DType, Dyn, Element, Layout, Masked, Result, Sampling, Tensor};

use crate::array::Array;
use crate::job::{Round, Setting};

/// A result that has yet to be read from the device.
pub(crate) type Download<T> = Pin<Box<dyn Future<Output = Result<T>>>>;

/// What a round reads, on the device.
pub(super) struct Inputs<B: Backend> {
    pub(super) data: Tensor<Dyn, B>,
    lengths: Option<Lengths<B>>,
    offsets: Option<Lengths<B>>,
    pub(super) bools: Option<Tensor<bool, B>>,
    pub(super) bits: Option<Tensor<u32, B>>,
    pub(super) rhs: Option<Tensor<Dyn, B>>,
    pub(super) indices: Option<Tensor<Dyn, B>>,
    pub(super) rhs_indices: Option<Tensor<Dyn, B>>,
    /// Those of a draw that are not scalars.
    settings: Vec<Option<Tensor<Dyn, B>>>,
}

/// Lengths or offsets, of any of their types.
enum Lengths<B: Backend> {
    I32(Tensor<i32, B>),
    U32(Tensor<u32, B>),
    I64(Tensor<i64, B>),
    U64(Tensor<u64, B>),
}

/// Evaluates `$body` with `$tensor` as the tensor in some [`Lengths`].
macro_rules! typed {
    ($lengths:ident, $tensor:ident => $body:expr) => {
        match $lengths {
            Lengths::I32($tensor) => $body,
            Lengths::U32($tensor) => $body,
            Lengths::I64($tensor) => $body,
            Lengths::U64($tensor) => $body,
        }
    };
}

impl<B: Backend> Lengths<B> {
    fn upload(device: &B, array: &Array) -> Result<Self> {
        let tensor = upload(device, array)?;
        Ok(match array.dtype {
            DType::I32 => Self::I32(tensor.into_typed()?),
            DType::U32 => Self::U32(tensor.into_typed()?),
            DType::I64 => Self::I64(tensor.into_typed()?),
            _ => Self::U64(tensor.into_typed()?),
        })
    }
}

impl<B: Backend> Inputs<B> {
    pub(super) fn upload(device: &B, round: &Round) -> Result<Self> {
        let mask = |dtype: DType| round.mask.as_ref().filter(|mask| mask.dtype == dtype);
        let optional = |array: &Option<Array>| array.as_ref().map(|array| upload(device, array)).transpose();
        let per_row = |setting: &Setting| match setting {
            Setting::Scalar(_) => Ok(None),
            Setting::PerRow(array) => upload(device, array).map(Some),
        };
        Ok(Self {
            data: upload(device, &round.input)?,
            lengths: round.lengths.as_ref().map(|array| Lengths::upload(device, array)).transpose()?,
            offsets: round.offsets.as_ref().map(|array| Lengths::upload(device, array)).transpose()?,
            bools: upload_typed(device, mask(DType::Bool))?,
            bits: upload_typed(device, mask(DType::U32))?,
            rhs: optional(&round.rhs)?,
            indices: optional(&round.indices)?,
            rhs_indices: optional(&round.rhs_indices)?,
            settings: round.settings.iter().map(per_row).collect::<Result<_>>()?,
        })
    }

    pub(super) fn sampling(&self, round: &Round) -> Sampling<'_, B> {
        let real = |bits| f32::from_bits(bits as u32);
        Sampling::new(self.setting(round, 0, u64::from))
            .step(self.setting(round, 1, u64::from))
            .top_k(self.setting(round, 2, |k| k as usize))
            .temperature(self.setting(round, 3, real))
            .min_p(self.setting(round, 4, real))
            .top_p(self.setting(round, 5, real))
    }

    fn setting<'a, S>(
        &'a self,
        round: &Round,
        number: usize,
        scalar: impl Fn(u64) -> S,
    ) -> argreduce_core::Setting<'a, S, B>
    where
        argreduce_core::Setting<'a, S, B>: From<S> + From<&'a Tensor<Dyn, B>>,
    {
        match (&round.settings[number], &self.settings[number]) {
            (&Setting::Scalar(bits), _) => scalar(bits).into(),
            (_, tensor) => tensor.as_ref().expect("it was uploaded").into(),
        }
    }

    /// The part of the input, and of its mask of `bool`, that has these indices along `axis`.
    pub(super) fn shard(&self, axis: usize, indices: Range<usize>) -> Result<Self> {
        let cut =
            |bools: &Tensor<bool, B>| bools.broadcast(self.data.shape())?.slice(axis, indices.clone(), 1);
        let (bools, data) = (self.bools.as_ref().map(cut).transpose()?, self.data.slice(axis, indices, 1)?);
        Ok(Self {
            data,
            bools,
            lengths: None,
            offsets: None,
            bits: None,
            rhs: None,
            indices: None,
            rhs_indices: None,
            settings: Vec::new(),
        })
    }

    /// `data`, which is the input under any static type, with the round's exclusions.
    pub(super) fn masked<'a, T>(&'a self, data: &'a Tensor<T, B>) -> Masked<'a, T, B> {
        let masked = self
            .lengths
            .iter()
            .fold(data.masked(), |masked, lengths| typed!(lengths, it => masked.lengths(it)));
        let masked =
            self.offsets.iter().fold(masked, |masked, offsets| typed!(offsets, it => masked.segments(it)));
        let masked = self.bools.iter().fold(masked, |masked, bools| masked.bools(bools));
        self.bits.iter().fold(masked, |masked, bits| masked.bits(bits))
    }
}

pub(super) fn upload<B: Backend>(device: &B, array: &Array) -> Result<Tensor<Dyn, B>> {
    let shape = &[array.capacity()];
    if array.zeros == 0 {
        return Tensor::from_bytes_as(array.dtype, &array.bytes, shape, device)?
            .as_strided(array.layout.clone());
    }
    let buffer = Tensor::zeros_as(array.dtype, shape, device)?;
    // SAFETY: the buffer is new, and the bytes are its last ones.
    unsafe { device.write(buffer.handle(), array.zeros * array.dtype.size(), &array.bytes) }?;
    buffer.as_strided(array.layout.clone())
}

fn upload_typed<T: Element, B: Backend>(device: &B, array: Option<&Array>) -> Result<Option<Tensor<T, B>>> {
    array.map(|array| upload(device, array)?.into_typed()).transpose()
}

/// Reads the first `len` elements of a tensor's buffer as they are: `to_bytes` would hide a `bool` that is 2.
pub(super) fn download<B: Backend>(tensor: &Tensor<Dyn, B>, len: usize) -> Result<Download<Array>> {
    let (buffer, layout) = (tensor.as_strided(Layout::contiguous(&[len])?)?, tensor.layout().clone());
    Ok(Box::pin(async move {
        let (dtype, size) = (buffer.dtype(), len * buffer.dtype().size());
        let mut bytes = Vec::with_capacity(size);
        if size > 0 {
            // SAFETY: `as_strided` has checked that the buffer is so long, and `read_async` fills what it is given.
            unsafe {
                buffer
                    .device()
                    .read_async(buffer.handle(), 0, &mut bytes.spare_capacity_mut()[..size])
                    .await?;
                bytes.set_len(size);
            }
        }
        Ok(Array { dtype, layout, zeros: 0, bytes })
    }))
}

/// Waits for downloads, in turn.
pub(super) async fn all<T>(downloads: Vec<Download<T>>) -> Result<Vec<T>> {
    let mut done = Vec::new();
    for download in downloads {
        done.push(download.await?);
    }
    Ok(done)
}
