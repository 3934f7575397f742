//! .safetensors: the length of a header, that header in JSON, and then the tensors with no gaps.
//!
//! `SafeTensors::read_metadata` reads the same, but can't tell a short file from a long one, its sum of the lengths
//! can overflow, and its memory has no bound.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use argreduce::DType;
use safetensors::Dtype;
use safetensors::tensor::TensorInfo;

use super::entry::{Entry, Header, Location, check_length};
use super::file::InputFile;
use super::float8::Float8;
use super::json;
use super::stored::StoredType;
use crate::Result;
use crate::text::quoted;

/// The wanted tensors of a file, in the order of its header. The others are checked too.
pub(super) fn entries(file: &Arc<InputFile>, wanted: &mut dyn FnMut(&str) -> bool) -> Result<Vec<Entry>> {
    let invalid = |cause: &dyn std::fmt::Display| format!("not a valid .safetensors file: {cause}");
    let mut len = [0; 8];
    file.read(0..8)?.read_exact(&mut len)?;
    let len = u64::from_le_bytes(len);
    if len > json::MAX_TEXT {
        return Err(format!("the header claims {len} bytes, and the limit is 100 MB").into());
    }
    let start = 8 + len;
    let data_len = file.len.checked_sub(start).ok_or_else(|| invalid(&"truncated inside the header"))?;

    let (mut entries, mut ranges) = (Vec::new(), Vec::new());
    json::for_each_member(&json::map(file, 8..start)?, &mut |name, value| {
        if name == "__metadata__" {
            return Ok(());
        }
        let (header, range) = json::parse(value)
            .and_then(describe)
            .map_err(|cause| format!("tensor {}: {cause}", quoted(&name)))?;
        if wanted(&name) {
            let location =
                Location::Bytes(start.saturating_add(range.start)..start.saturating_add(range.end));
            entries.push(Entry { name: Some(name), header, file: file.clone(), location });
        }
        ranges.push(range);
        Ok(())
    })
    .map_err(|cause| invalid(&cause))?;

    ranges.sort_unstable_by_key(|range| (range.start, range.end));
    let end = ranges.iter().try_fold(0, |end, next| if next.start == end { Ok(next.end) } else { Err(end) });
    let end = end.map_err(|at| invalid(&format!("the tensors overlap or leave a gap at offset {at}")))?;
    check_length("the tensors' data", end.into(), data_len)?;
    Ok(entries)
}

/// How a tensor is stored, and in which bytes of the data.
fn describe(
    TensorInfo { dtype, shape, data_offsets: (start, end) }: TensorInfo,
) -> Result<(Header, Range<u64>)> {
    let header = Header { stored: stored_type(dtype), shape, is_fortran: false, is_big_endian: false };
    let len = header.len().ok_or("the number of its elements overflows")?;
    let found = end.checked_sub(start).ok_or("it ends before it starts")?;
    let needed = (u128::from(len) * dtype.bitsize() as u128).div_ceil(8);
    if needed != found as u128 {
        return Err(format!("its type and shape need {needed} bytes, but its offsets give it {found}").into());
    }
    Ok((header, start as u64..end as u64))
}

fn stored_type(dtype: Dtype) -> StoredType {
    StoredType::Library(match dtype {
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
        Dtype::F8_E4M3 => return StoredType::Float8(Float8::E4m3),
        Dtype::F8_E5M2 => return StoredType::Float8(Float8::E5m2),
        other => return StoredType::Unsupported(other.to_string().into()),
    })
}
