//! Reading a tensor from a file, with no copy where that can be done.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use argreduce::{Backend, DType, Device, Element, Error, Layout, Tensor, View};
use memmap2::Mmap;
use npyz::{Endianness, NpyHeader, Order, TypeChar};
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use crate::Result;

const NPY_MAGIC: &[u8] = b"\x93NUMPY";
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
        let needed = header.layout.len() as u128 * header.dtype.size() as u128;
        let found = file.len() - header.start;
        if needed > found as u128 {
            let (shape, dtype) = (header.layout.shape(), header.dtype);
            return Err(
                format!("truncated: {dtype} {shape:?} needs {needed} bytes, but there are {found}").into()
            );
        }
        Ok(Self { path: path.into(), file, header })
    }

    pub(crate) fn dtype(&self) -> DType {
        self.header.dtype
    }

    /// The tensor on `device`. The CPU reads the mapping itself, unless it is unaligned or byte-swapped.
    pub(crate) fn view<T: Element>(&self, device: &Device) -> Result<View<'_, T>> {
        self.load(device).map_err(|cause| {
            format!("{}: can't load it on {}: {cause}", self.path.display(), device.describe()).into()
        })
    }

    fn load<T: Element>(&self, device: &Device) -> Result<View<'_, T>, Error> {
        let Header { layout, byte_order, start, .. } = &self.header;
        let bytes = &self.file[*start..][..layout.len() * size_of::<T>()];
        let is_native = size_of::<T>() == 1 || *byte_order == Endianness::of_machine();
        if is_native && device.is_host() && bytes.as_ptr().cast::<T>().is_aligned() {
            return View::from_bytes(bytes, layout.clone());
        }
        let bytes = if is_native { bytes } else { &swapped(bytes, size_of::<T>())? };
        let tensor = Tensor::from_bytes(bytes, &[layout.len()], device)?.as_strided(layout.clone())?;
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
    // The parser's time is exponential in the nesting of brackets, and a supported header opens just two.
    if npy_header_text(file).iter().filter(|byte| b"([{".contains(byte)).nth(8).is_some() {
        return Err(format!("unsupported dtype: the header is nested, as a record's is; {TYPES}").into());
    }
    let mut rest = file;
    let header = NpyHeader::from_reader(&mut rest).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => "truncated inside the header".into(),
        _ => format!("not a valid .npy file: {}", error.to_string().lines().next().unwrap_or_default()),
    })?;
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
    Ok(Header { dtype, layout, byte_order: code.endianness(), start: file.len() - rest.len() })
}

/// The text of the header, or none if the file is too broken for the parser to reach it.
fn npy_header_text(file: &[u8]) -> &[u8] {
    let (len, rest) = match *file.strip_prefix(NPY_MAGIC).unwrap_or_default() {
        [1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [_, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return &[],
    };
    rest.get(..len as usize).unwrap_or_default()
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

fn safetensors(file: &[u8], name: Option<&str>) -> Result<Header> {
    let (header_len, metadata) = SafeTensors::read_metadata(file).map_err(|error| match error {
        SafeTensorError::MetadataIncompleteBuffer => "truncated, or longer than its header says".into(),
        _ => format!("neither a .npy nor a valid .safetensors file: {error}"),
    })?;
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
    let start = size_of::<u64>() + header_len + info.data_offsets.0;
    Ok(Header { dtype, layout: Layout::contiguous(&info.shape)?, byte_order: Endianness::Little, start })
}
