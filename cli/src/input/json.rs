//! Reading the JSON of a header or an index a member at a time, in bounded memory.
//!
//! A tree of the whole would take dozens of times the size of the text, in allocations that abort the program if they
//! fail.

use std::fmt;
use std::hint::black_box;
use std::ops::Range;

use memmap2::Mmap;
use serde::de::{self, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::file::InputFile;
use crate::Result;
use crate::text::shortened;

/// The longest text, in bytes. It is the limit that safetensors has for a header.
pub(super) const MAX_TEXT: u64 = 100_000_000;
/// The longest name or description of a tensor, in bytes.
const MAX_VALUE: usize = 16 << 10;

/// Maps a range of a file, given that there is memory for all that will be made of its JSON.
pub(super) fn map(file: &InputFile, range: Range<u64>) -> Result<Mmap> {
    let text = file.map(range)?;
    // Names are copied, and the parser keeps a byte for each open bracket in a vector that doubles. All else takes
    // less than 128 bytes for each comma: an entry has four of those, and one more for each further axis.
    let commas = text.iter().filter(|&&byte| byte == b',').count();
    let needed = (3 * text.len()).saturating_add(commas.saturating_mul(128));
    // The compiler would remove an allocation that nothing sees.
    black_box(&mut Vec::<u8>::new())
        .try_reserve_exact(needed)
        .map_err(|_| format!("out of memory: reading {} bytes of JSON may take {needed} more", text.len()))?;
    Ok(text)
}

/// Calls `visit` with the key and the unparsed value of each member of the object that `text` is.
pub(super) fn for_each_member<'a>(
    text: &'a [u8],
    visit: &mut dyn FnMut(String, &'a RawValue) -> Result<()>,
) -> Result<()> {
    if !text.trim_ascii_start().starts_with(b"{") {
        return Err("a JSON object is missing".into());
    }
    let (mut parser, mut refusal) = (serde_json::Deserializer::from_slice(text), None);
    let parsed = parser.deserialize_map(Members { visit, refusal: &mut refusal }).and_then(|()| parser.end());
    parsed.map_err(|error| refusal.unwrap_or_else(|| format!("invalid JSON: {error}").into()))
}

/// Parses a name, or the description of a tensor.
pub(super) fn parse<T: DeserializeOwned>(value: &RawValue) -> Result<T> {
    let text = value.get();
    if text.len() > MAX_VALUE {
        return Err(format!("a name or an entry has {} bytes, and the limit is 16 KiB", text.len()).into());
    }
    serde_json::from_str(text).map_err(|error| {
        // Its position is within the value, and would mislead. A list of all that was expected is too long.
        let message = error.to_string();
        let cause =
            message.split(" at line ").next().and_then(|cause| cause.split(", expected one of").next());
        shortened(cause.unwrap_or_default()).into()
    })
}

struct Members<'v, 'a> {
    visit: &'v mut dyn FnMut(String, &'a RawValue) -> Result<()>,
    /// The error of `visit`, which can't pass through the parser.
    refusal: &'v mut Option<crate::Error>,
}

impl<'a> Visitor<'a> for Members<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut members: M) -> Result<(), M::Error> {
        while let Some((key, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            if let Err(cause) = parse(key).and_then(|key| (self.visit)(key, value)) {
                *self.refusal = Some(cause);
                return Err(de::Error::custom("refused"));
            }
        }
        Ok(())
    }
}
