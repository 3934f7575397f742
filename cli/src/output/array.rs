//! A result on the host, and its .npy file.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use argreduce::{DType, Dyn, Tensor};
use npyz::{TypeChar, WriteOptions, WriterBuilder};

use crate::Result;
use crate::input::npy_kind;

/// A result on the host.
pub(crate) struct Output {
    pub(crate) dtype: DType,
    pub(super) shape: Vec<usize>,
    /// The elements in row-major order and native byte order.
    bytes: Vec<u8>,
}

impl Output {
    pub(crate) fn fetch(tensor: &Tensor<Dyn>) -> Result<Self> {
        Ok(Self { dtype: tensor.dtype(), shape: tensor.shape().into(), bytes: tensor.to_bytes()? })
    }

    /// The bits of each element, zero-extended.
    pub(crate) fn elements(&self) -> impl Iterator<Item = u64> {
        self.bytes.chunks_exact(self.dtype.size()).map(|element| match *element {
            [a] => a.into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            _ => u64::from_ne_bytes(element.as_chunks().0[0]),
        })
    }

    /// All of its .npy file that comes before the elements.
    pub(super) fn npy_header(&self) -> io::Result<Vec<u8>> {
        header(npy_kind(self.dtype).unwrap_or(TypeChar::Float), self.npy_size(), &self.shape)
    }

    /// How many bytes [`write_npy_data`](Self::write_npy_data) writes.
    pub(super) fn npy_data_len(&self) -> u64 {
        (self.bytes.len() / self.dtype.size()) as u64 * self.npy_size() as u64
    }

    pub(super) fn write_npy_data(&self, to: &File) -> io::Result<()> {
        let (size, mut to) = (self.npy_size(), BufWriter::new(to));
        if size == self.dtype.size() && cfg!(target_endian = "little") {
            to.write_all(&self.bytes)?;
        } else {
            // A bf16 is the upper half of its f32.
            let shift = 8 * (size - self.dtype.size());
            self.elements().try_for_each(|bits| to.write_all(&(bits << shift).to_le_bytes()[..size]))?;
        }
        to.flush()
    }

    /// The size of an element in the file. .npy has no bf16, so that is written as f32.
    fn npy_size(&self) -> usize {
        if self.dtype == DType::Bf16 { 4 } else { self.dtype.size() }
    }
}

fn header(kind: TypeChar, size: usize, shape: &[usize]) -> io::Result<Vec<u8>> {
    let code = format!("{}{}{size}", if size == 1 { '|' } else { '<' }, kind.to_str());
    let dtype = npyz::DType::Plain(code.parse().map_err(io::Error::other)?);
    let shape: Vec<_> = shape.iter().map(|&len| len as u64).collect();
    let mut header = Vec::new();
    WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(&mut header).write_header_only()?;
    Ok(header)
}
