//! A result on the host, as text and as .npy.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use argreduce::{DType, Element, Tensor};
use npyz::{TypeChar, WriteOptions, WriterBuilder};

use crate::Result;
use crate::input::npy_kind;

/// A result on the host, of any element type.
pub(crate) trait Output {
    /// One line for each run along the last axis.
    fn print(&self, to: &mut dyn Write) -> io::Result<()>;

    /// All of its .npy file that comes before the elements.
    fn npy_header(&self) -> io::Result<Vec<u8>>;

    /// How many bytes [`write_npy_data`](Self::write_npy_data) writes.
    fn npy_data_len(&self) -> u64;

    fn write_npy_data(&self, to: &File) -> io::Result<()>;
}

struct Array<T> {
    shape: Vec<usize>,
    elements: Vec<T>,
}

#[inline(never)]
pub(crate) fn fetch<T: Element>(tensor: &Tensor<T>) -> Result<Box<dyn Output>> {
    Ok(Box::new(Array { shape: tensor.shape().into(), elements: tensor.to_vec()? }))
}

impl<T: Element> Array<T> {
    /// The size of an element in the file. .npy has no bf16, so that is written as f32.
    const NPY_SIZE: usize = if matches!(T::DTYPE, DType::Bf16) { 4 } else { size_of::<T>() };
}

impl<T: Element> Output for Array<T> {
    fn print(&self, to: &mut dyn Write) -> io::Result<()> {
        let row = self.shape.last().copied().unwrap_or(1);
        for (count, element) in (1..).zip(&self.elements) {
            write!(to, "{element:?}{}", if count % row == 0 { '\n' } else { ' ' })?;
        }
        Ok(())
    }

    fn npy_header(&self) -> io::Result<Vec<u8>> {
        header(npy_kind(T::DTYPE).unwrap_or(TypeChar::Float), Self::NPY_SIZE, &self.shape)
    }

    fn npy_data_len(&self) -> u64 {
        self.elements.len() as u64 * Self::NPY_SIZE as u64
    }

    fn write_npy_data(&self, to: &File) -> io::Result<()> {
        // A bf16 is the upper half of its f32.
        let shift = 8 * (Self::NPY_SIZE - size_of::<T>());
        let mut to = BufWriter::new(to);
        for element in &self.elements {
            to.write_all(&(element.to_raw() << shift).to_le_bytes()[..Self::NPY_SIZE])?;
        }
        to.flush()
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
