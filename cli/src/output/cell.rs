//! One printed value, in each format.

use std::borrow::Cow;
use std::io::{self, Write};

use argreduce::DType;
use clap::ValueEnum;

use crate::text::printable;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Csv,
    Json,
}

pub(crate) enum Cell<'a> {
    Missing,
    Text(Cow<'a, str>),
    /// An element of this type, by its bits.
    Element(DType, u64),
    Shape(&'a [usize]),
}

impl<'a> Cell<'a> {
    pub(crate) fn text(text: Option<&'a str>) -> Self {
        text.map_or(Self::Missing, |text| Self::Text(text.into()))
    }

    pub(super) fn write(&self, format: Format, to: &mut dyn Write) -> io::Result<()> {
        match (self, format) {
            (Self::Missing, Format::Text) => write!(to, "-"),
            (Self::Missing, Format::Csv) => Ok(()),
            (Self::Missing, Format::Json) => write!(to, "null"),
            (Self::Text(text), Format::Text) => write!(to, "{}", printable(text)),
            (Self::Text(text), Format::Csv) => write_csv_text(text, to),
            (Self::Text(text), Format::Json) => write_json_text(text, to),
            (&Self::Element(dtype, bits), _) => match not_finite(dtype, bits) {
                Some(name) if format == Format::Json => write!(to, "\"{name}\""),
                _ => write!(to, "{}", dtype.display(bits)),
            },
            (Self::Shape(shape), Format::Csv) => write!(to, "\"{shape:?}\""),
            (Self::Shape(shape), _) => write!(to, "{shape:?}"),
        }
    }
}

/// The name of a float that JSON has no number for. Python's `float` and JavaScript's `Number` read these.
fn not_finite(dtype: DType, bits: u64) -> Option<&'static str> {
    let (infinity, sign) = (dtype.infinity()?, 1 << (8 * dtype.size() - 1));
    match bits & !sign {
        magnitude if magnitude < infinity => None,
        magnitude if magnitude > infinity => Some("NaN"),
        _ => Some(if bits & sign == 0 { "Infinity" } else { "-Infinity" }),
    }
}

/// A spreadsheet takes a field that starts with `=`, `+`, `-` or `@` for a formula, and one such as `007`, `1e5` or
/// `1-2` for a number or a date, even in quotes. An apostrophe before it keeps it text. A field that starts with an
/// apostrophe gets one too, so that a program can always take the first away.
fn write_csv_text(text: &str, to: &mut dyn Write) -> io::Result<()> {
    let text = printable(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '\'']);
    let is_number = text.contains(|character: char| character.is_ascii_digit())
        && !text.contains(|character: char| character.is_alphabetic() && !"eE".contains(character));
    let mark = if is_formula || is_number { "'" } else { "" };
    // Some spreadsheets split fields at semicolons or spaces.
    if text.contains([',', '"', ';', ' ']) {
        write!(to, "\"{mark}{}\"", text.replace('"', "\"\""))
    } else {
        write!(to, "{mark}{text}")
    }
}

/// All but printable ASCII is escaped, which is more than JSON asks, so that a terminal has nothing to obey.
fn write_json_text(text: &str, to: &mut dyn Write) -> io::Result<()> {
    write!(to, "\"")?;
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ (b'"' | b'\\')) => to.write_all(&[b'\\', byte])?,
            Ok(byte @ b' '..=b'~') => to.write_all(&[byte])?,
            _ => write!(to, "\\u{unit:04x}")?,
        }
    }
    write!(to, "\"")
}
