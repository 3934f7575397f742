//! Printing rows that have named columns.

use std::io::{self, Write};

use super::{Cell, Format, print};
use crate::Result;

/// The widest that text is padded to, in characters, so that one long name doesn't widen every line.
const MAX_WIDTH: usize = 100;

/// Prints `len` rows. `row` makes one by its number, so that they are never all in memory.
pub(crate) fn print_table<'a>(
    format: Format,
    columns: &[&str],
    len: usize,
    row: &dyn Fn(usize) -> Vec<Cell<'a>>,
) -> Result<()> {
    let rows = (0..len).map(row);
    print(|to| match format {
        Format::Text => write_text(columns, rows, to),
        Format::Csv => write_csv(columns, rows, to),
        Format::Json => write_json(columns, rows, to),
    })
}

/// Aligned columns, under their names.
fn write_text<'a>(
    columns: &[&str],
    rows: impl Iterator<Item = Vec<Cell<'a>>> + Clone,
    to: &mut dyn Write,
) -> io::Result<()> {
    let show = |cell: &Cell<'_>| {
        let mut text = Vec::new();
        cell.write(Format::Text, &mut text).map(|()| String::from_utf8_lossy(&text).into_owned())
    };
    let lines = || {
        let rows = rows.clone().map(|row| row.iter().map(show).collect::<io::Result<Vec<String>>>());
        [Ok(columns.iter().map(|&name| name.into()).collect())].into_iter().chain(rows)
    };
    let mut widths = vec![0; columns.len()];
    for line in lines() {
        for (width, text) in widths.iter_mut().zip(line?) {
            *width = text.chars().count().clamp(*width, MAX_WIDTH);
        }
    }
    for line in lines() {
        let padded: String =
            line?.iter().zip(&widths).map(|(text, &width)| format!("{text:width$}  ")).collect();
        writeln!(to, "{}", padded.trim_end())?;
    }
    Ok(())
}

fn write_csv<'a>(
    columns: &[&str],
    rows: impl Iterator<Item = Vec<Cell<'a>>>,
    to: &mut dyn Write,
) -> io::Result<()> {
    writeln!(to, "{}", columns.join(","))?;
    for row in rows {
        for (count, cell) in (1..).zip(&row) {
            cell.write(Format::Csv, to)?;
            write!(to, "{}", if count == row.len() { '\n' } else { ',' })?;
        }
    }
    Ok(())
}

/// An array of objects, one on each line.
fn write_json<'a>(
    columns: &[&str],
    rows: impl Iterator<Item = Vec<Cell<'a>>>,
    to: &mut dyn Write,
) -> io::Result<()> {
    write!(to, "[")?;
    for (number, row) in rows.enumerate() {
        write!(to, "{}\n  {{", if number == 0 { "" } else { "," })?;
        for (place, (name, cell)) in columns.iter().zip(row).enumerate() {
            write!(to, "{}\"{name}\": ", if place == 0 { "" } else { ", " })?;
            cell.write(Format::Json, to)?;
        }
        write!(to, "}}")?;
    }
    writeln!(to, "\n]")
}
