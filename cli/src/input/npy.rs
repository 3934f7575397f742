//! NumPy's .npy: a header that is a Python dictionary, and then one array.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;

use argreduce::DType;
use npyz::{NpyHeader, Order, TypeChar};

use super::entry::{Entry, Header, Location, check_length};
use super::file::InputFile;
use super::stored::StoredType;
use crate::Result;
use crate::text::shortened;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// The longest header that is read, in bytes, with its padding.
const MAX_HEADER: usize = 1 << 20;
/// The same without the padding at its end. NumPy has this limit too.
const MAX_TEXT: usize = 10_000;

pub(super) fn entry(file: &Arc<InputFile>) -> Result<Entry> {
    let (header, start) = read_header(&mut file.read(0..file.len)?)?;
    if let Some((what, needed)) = data_needed(&header)? {
        let (end, mut next) = (u64::try_from(u128::from(start) + needed).unwrap_or(u64::MAX), Vec::new());
        file.read(end.min(file.len)..file.len)?.take(MAGIC.len() as u64).read_to_end(&mut next)?;
        if next == MAGIC {
            return Err(format!("another array follows {what}; save each array to a file of its own").into());
        }
        check_length(&what, needed, file.len - start)?;
    }
    Ok(Entry { name: None, header, file: file.clone(), location: Location::Bytes(start..file.len) })
}

/// What to call an array in a message, and the bytes of its elements, unless their type is unsupported.
pub(super) fn data_needed(header: &Header) -> Result<Option<(String, u128)>> {
    let what = format!("{} {}", header.stored, shortened(&format!("{:?}", header.shape)));
    let len = header.len().ok_or_else(|| format!("{what} has too many elements"))?;
    Ok(header.stored.size().map(|size| (what, u128::from(len) * size as u128)))
}

/// Reads all that comes before the elements, and counts its bytes.
pub(super) fn read_header(file: &mut dyn Read) -> Result<(Header, u64)> {
    let mut read = |len: usize| -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        file.read_exact(&mut bytes).map(|()| bytes).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => io::Error::other("truncated inside the header"),
            _ => error,
        })
    };
    if read(MAGIC.len())? != MAGIC {
        return Err("not a valid .npy file: no magic string".into());
    }
    let version = read(2)?;
    let width = match version[..] {
        [1, 0] => 2,
        [2 | 3, 0] => 4,
        _ => return Err(format!("unsupported .npy version {}.{}", version[0], version[1]).into()),
    };
    let len = read(width)?.iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
    if len > MAX_HEADER {
        return Err(format!("the header claims {len} bytes, and the limit is 1 MiB").into());
    }
    Ok((parse_header(read(len)?.trim_ascii_end())?, (MAGIC.len() + 2 + width + len) as u64))
}

/// npyz parses the dictionary. It knows fewer ways to write a type than NumPy does, and not the `2L` of Python 2,
/// so it is given a text with a fixed type and without those.
fn parse_header(text: &[u8]) -> Result<Header> {
    if text.len() > MAX_TEXT {
        return Err(
            format!("the header has {} bytes of text, and the limit is {MAX_TEXT}", text.len()).into()
        );
    }
    let descr = find_descr(text)
        .ok_or("not a valid .npy file: the header's descr is missing, or is nested and never closed")?;
    let mut plain = [&text[..descr.start], b"'|u1'", &text[descr.end..]].concat();
    plain.dedup_by(|byte, previous| *byte == b'L' && previous.is_ascii_digit());
    // The parser's time is the length of the text, times a factor for each level of brackets. What is left of a
    // valid header opens just two.
    if plain.iter().filter(|byte| b"([{".contains(byte)).nth(4).is_some() {
        return Err("not a valid .npy file: the header is nested".into());
    }
    // It reads only whole files, so the text goes behind the start of one.
    let file = [MAGIC, &[1, 0], &(plain.len() as u16).to_le_bytes(), &plain].concat();
    let parsed = NpyHeader::from_reader(&file[..]).map_err(|error| {
        format!("not a valid .npy file: {}", shortened(error.to_string().lines().next().unwrap_or_default()))
    })?;
    let shape = parsed.shape().iter().map(|&len| usize::try_from(len)).collect::<Result<_, _>>()?;
    let (stored, is_big_endian) = parse_descr(&String::from_utf8_lossy(&text[descr]));
    Ok(Header { stored, shape, is_fortran: parsed.order() == Order::Fortran, is_big_endian })
}

/// Where a header has the value of `descr`: a string, or the list of a record's fields.
fn find_descr(text: &[u8]) -> Option<Range<usize>> {
    let key = text.windows(7).position(|word| word == b"'descr'" || word == b"\"descr\"")?;
    let value = text[key + 7..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
    let (start, mut depth, mut quote) = (text.len() - value.len(), 0, None);
    let mut bytes = (start..).zip(value);
    while let Some((at, &byte)) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => _ = bytes.next(),
            (Some(_), _) => quote = quote.filter(|&quote| quote != byte),
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'[' | b'(') => depth += 1,
            (None, b']' | b')') => depth -= 1,
            (None, _) => {}
        }
        if depth == 0 && quote.is_none() {
            return (at > start).then_some(start..at + 1);
        }
    }
    None
}

/// The type that a `descr` names, and whether it is big-endian. With no `<` or `>` it has this machine's order.
fn parse_descr(descr: &str) -> (StoredType, bool) {
    if descr.starts_with(['[', '(']) {
        return (StoredType::Unsupported("record".into()), false);
    }
    let descr = descr.trim_matches(['\'', '"']);
    let is_big_endian = descr.starts_with('>') || (cfg!(target_endian = "big") && !descr.starts_with('<'));
    let code = descr.strip_prefix(['<', '>', '=', '|']).unwrap_or(descr);
    let has_code = |dtype: &&DType| {
        npy_kind(**dtype).is_some_and(|kind| code == format!("{}{}", kind.to_str(), dtype.size()))
    };
    let stored = match (code, DType::ALL.iter().find(has_code)) {
        (_, Some(&dtype)) => StoredType::Library(dtype),
        ("?", _) => StoredType::Library(DType::Bool),
        // ml_dtypes saves one of its 8-bit floats as `f1`, and the others as `V1`.
        ("V1" | "f1", _) => StoredType::Untyped(1),
        ("V2", _) => StoredType::Untyped(2),
        _ => StoredType::Unsupported(format!("'{}'", shortened(descr)).into()),
    };
    (stored, is_big_endian)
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
