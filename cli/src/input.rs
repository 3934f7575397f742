//! Reading a tensor from a file, with no copy where that can be done.

use std::fs::File;
use std::path::{Path, PathBuf};

use argreduce::{Backend, DType, Device, Dyn, Error, Layout, Tensor, View};
use memmap2::Mmap;
use npyz::{Endianness, NpyHeader, Order, TypeChar};
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use crate::Result;

const NPY_MAGIC: &[u8] = b"\x93NUMPY";
/// The longest header that is read, in bytes, with its padding.
const MAX_NPY_HEADER: usize = 1 << 20;
/// The same without the padding at its end. NumPy has this limit too.
const MAX_NPY_TEXT: usize = 10_000;
/// The format's own limit on a header, in bytes.
const MAX_SAFETENSORS_HEADER: u64 = 100_000_000;
const TYPES: &str = "the supported types are f16, bf16, f32, f64, 8- to 64-bit integers and bool";

/// One tensor of a mapped file.
pub(crate) struct Input {
    path: PathBuf,
    file: Mmap,
    header: Header,
}

/// What a file says of its tensor.
struct Header {
    dtype: DType,
    layout: Layout,
    byte_order: Endianness,
    /// Where the elements start in the file.
    start: usize,
}

impl Input {
    /// Opens a .npy file, or the tensor `name` of a .safetensors file.
    pub(crate) fn open(path: &Path, name: Option<&str>) -> Result<Self> {
        Self::map(path, name).map_err(|cause| format!("{}: {cause}", path.display()).into())
    }

    fn map(path: &Path, name: Option<&str>) -> Result<Self> {
        if !path.metadata()?.is_file() {
            return Err("not a regular file, so it can't be mapped".into());
        }
        // SAFETY: any bytes are valid elements. That nothing changes the file meanwhile is up to the user,
        // as with every program that maps its input.
        let file = unsafe { Mmap::map(&File::open(path)?) }?;
        let is_npy = file.starts_with(NPY_MAGIC) || path.extension().is_some_and(|end| end == "npy");
        let header = match name {
            Some(_) if is_npy => {
                return Err("--tensor is for .safetensors files; a .npy has one array".into());
            }
            None if is_npy => npy(&file)?,
            _ => safetensors(&file, name)?,
        };
        Ok(Self { path: path.into(), file, header })
    }

    pub(crate) fn dtype(&self) -> DType {
        self.header.dtype
    }

    /// It has no gaps, and is in C or Fortran order.
    pub(crate) fn layout(&self) -> &Layout {
        &self.header.layout
    }

    /// The elements, as the file has them.
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.file[self.header.start..][..self.layout().len() * self.dtype().size()]
    }

    pub(crate) fn is_big_endian(&self) -> bool {
        self.header.byte_order == Endianness::Big
    }

    /// The tensor on `device`. The CPU reads the mapping itself, unless it is unaligned or byte-swapped.
    pub(crate) fn view(&self, device: &Device) -> Result<View<'_, Dyn>> {
        self.load(device).map_err(|cause| {
            format!("{}: can't load it on {}: {cause}", self.path.display(), device.describe()).into()
        })
    }

    fn load(&self, device: &Device) -> Result<View<'_, Dyn>, Error> {
        let &Header { dtype, ref layout, byte_order, .. } = &self.header;
        let (bytes, size) = (self.bytes(), dtype.size());
        let is_native = size == 1 || byte_order == Endianness::of_machine();
        if is_native && device.is_host() && bytes.as_ptr().addr().is_multiple_of(size) {
            return View::from_bytes_as(dtype, bytes, layout.clone());
        }
        let bytes = if is_native { bytes } else { &swapped(bytes, size)? };
        let tensor =
            Tensor::from_bytes_as(dtype, bytes, &[layout.len()], device)?.as_strided(layout.clone())?;
        Ok(View::clone(&tensor))
    }
}

fn swapped(bytes: &[u8], size: usize) -> Result<Vec<u8>, Error> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(bytes.len()).map_err(|_| Error::out_of_memory(bytes.len() as u128, None))?;
    copy.extend_from_slice(bytes);
    copy.chunks_exact_mut(size).for_each(<[u8]>::reverse);
    Ok(copy)
}

fn npy(file: &[u8]) -> Result<Header> {
    let (text, data) = split_npy(file)?;
    let header = parse_npy_header(text.trim_ascii_end())?;
    let unsupported = || format!("unsupported dtype {}; {TYPES}", header.dtype().descr());
    let npyz::DType::Plain(code) = header.dtype() else { return Err(unsupported().into()) };
    let is_named =
        |&dtype: &DType| npy_kind(dtype) == Some(code.type_char()) && code.num_bytes() == Some(dtype.size());
    let dtype = DType::ALL.iter().copied().find(is_named).ok_or_else(unsupported)?;

    let mut shape = header.shape().iter().map(|&len| usize::try_from(len)).collect::<Result<Vec<_>, _>>()?;
    let mut layout = Layout::contiguous(&shape)?;
    if header.order() == Order::Fortran {
        shape.reverse();
        layout = Layout::contiguous(&shape)?.permute(&(0..shape.len()).rev().collect::<Vec<_>>())?;
    }
    let needed = layout.len() as u128 * dtype.size() as u128;
    check_length(&format!("{dtype} {:?}", layout.shape()), needed, data)?;
    Ok(Header { dtype, layout, byte_order: code.endianness(), start: file.len() - data.len() })
}

/// The text of a .npy file's header, and the data after it.
fn split_npy(file: &[u8]) -> Result<(&[u8], &[u8])> {
    const TRUNCATED: &str = "truncated inside the header";
    let (len, rest) = match *file.strip_prefix(NPY_MAGIC).ok_or("not a valid .npy file: no magic string")? {
        [1, 0, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]) as usize, rest),
        [2 | 3, 0, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]) as usize, rest),
        [] | [_] | [1..=3, 0, ..] => return Err(TRUNCATED.into()),
        [major, minor, ..] => return Err(format!("unsupported .npy version {major}.{minor}").into()),
    };
    if len > MAX_NPY_HEADER {
        return Err(format!("the header claims {len} bytes, and the limit is 1 MiB").into());
    }
    Ok(rest.split_at_checked(len).ok_or(TRUNCATED)?)
}

fn parse_npy_header(text: &[u8]) -> Result<NpyHeader> {
    // The parser's time is the length of the text, times a factor for each level of brackets. A supported
    // header opens just two.
    if text.iter().filter(|byte| b"([{".contains(byte)).nth(4).is_some() {
        return Err(format!("unsupported dtype: the header is nested, as a record's is; {TYPES}").into());
    }
    if text.len() > MAX_NPY_TEXT {
        return Err(
            format!("the header has {} bytes of text, and the limit is {MAX_NPY_TEXT}", text.len()).into()
        );
    }
    // It reads only whole files, so the text goes behind the start of one.
    let file = [NPY_MAGIC, &[1, 0], &(text.len() as u16).to_le_bytes(), text].concat();
    NpyHeader::from_reader(&file[..]).map_err(|error| {
        format!("not a valid .npy file: {}", error.to_string().lines().next().unwrap_or_default()).into()
    })
}

/// Refuses `data`, all of a file after its header, unless it is just the `needed` bytes of `what`.
fn check_length(what: &str, needed: u128, data: &[u8]) -> Result<()> {
    let cause = match usize::try_from(needed).ok().and_then(|needed| data.get(needed..)) {
        Some([]) => return Ok(()),
        Some(extra) if extra.starts_with(NPY_MAGIC) => {
            format!("another array follows {what}; save each array to a file of its own")
        }
        Some(_) => format!("trailing bytes: {what} needs {needed} bytes, but there are {}", data.len()),
        None => format!("truncated: {what} needs {needed} bytes, but there are {}", data.len()),
    };
    Err(cause.into())
}

/// The letter that .npy has for a type. It has none for `bf16`.
pub(crate) fn npy_kind(dtype: DType) -> Option<TypeChar> {
    match dtype {
        DType::Bf16 => None,
        DType::Bool => Some(TypeChar::Bool),
        _ if dtype.is_float() => Some(TypeChar::Float),
        _ if dtype.is_signed_integer() => Some(TypeChar::Int),
        _ => Some(TypeChar::Uint),
    }
}

/// The header of a .safetensors file, and the data after it. `SafeTensors::read_metadata` does the same, but
/// can't tell a short file from a long one, and its sum of the lengths can overflow.
fn split_safetensors(file: &[u8]) -> Result<(Metadata, &[u8])> {
    let (len, rest) = file.split_first_chunk().ok_or("it is too short")?;
    let len = u64::from_le_bytes(*len);
    if len > MAX_SAFETENSORS_HEADER {
        return Err(format!("the header claims {len} bytes, and the limit is 100 MB").into());
    }
    let (header, data) = rest.split_at_checked(len as usize).ok_or("truncated inside the header")?;
    Ok((serde_json::from_slice(header).map_err(|error| error.to_string())?, data))
}

fn safetensors(file: &[u8], name: Option<&str>) -> Result<Header> {
    let (metadata, data) = split_safetensors(file)
        .map_err(|cause| format!("neither a .npy nor a valid .safetensors file: {cause}"))?;
    check_length("the tensors' data", metadata.data_len() as u128, data)?;
    let mut names = metadata.offset_keys();
    names.sort();
    let name = match (name, &names[..]) {
        (_, []) => return Err("the file has no tensors".into()),
        (Some(name), _) => name,
        (None, [only]) => only,
        (None, _) => return Err(format!("choose a tensor with --tensor; the file has {names:?}").into()),
    };
    let info =
        metadata.info(name).ok_or_else(|| format!("there is no tensor {name:?}; the file has {names:?}"))?;
    let dtype = match info.dtype {
        Dtype::F16 => DType::F16,
        Dtype::BF16 => DType::Bf16,
        Dtype::F32 => DType::F32,
        Dtype::F64 => DType::F64,
        Dtype::I8 => DType::I8,
        Dtype::I16 => DType::I16,
        Dtype::I32 => DType::I32,
        Dtype::I64 => DType::I64,
        Dtype::U8 => DType::U8,
        Dtype::U16 => DType::U16,
        Dtype::U32 => DType::U32,
        Dtype::U64 => DType::U64,
        Dtype::BOOL => DType::Bool,
        other => return Err(format!("unsupported dtype {other} of {name:?}; {TYPES}").into()),
    };
    let start = file.len() - data.len() + info.data_offsets.0;
    Ok(Header { dtype, layout: Layout::contiguous(&info.shape)?, byte_order: Endianness::Little, start })
}
