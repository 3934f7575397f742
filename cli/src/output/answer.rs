//! Printing the arrays that a command has computed.

use std::io::{self, Write};

use super::{Cell, Format, Output};

/// Values, and their indices if the command picks elements. Both have one shape.
#[derive(Clone, Copy)]
pub(crate) struct Answer<'a> {
    pub(crate) indices: Option<&'a Output>,
    pub(crate) values: &'a Output,
}

impl<'a> Answer<'a> {
    /// An answer that is one array.
    pub(crate) fn of(values: &'a Output) -> Self {
        Self { indices: None, values }
    }

    /// The array that text shows and `-o` writes.
    pub(super) fn result(self) -> &'a Output {
        self.indices.unwrap_or(self.values)
    }

    pub(super) fn print(self, format: Format, to: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => self.write_text(to),
            Format::Csv => self.write_csv(to),
            Format::Json => self.write_json(to),
        }
    }

    /// One line for each run along the last axis.
    fn write_text(self, to: &mut dyn Write) -> io::Result<()> {
        let result = self.result();
        let row = result.shape.last().copied().unwrap_or(1);
        for (count, bits) in (1..).zip(result.elements()) {
            write!(to, "{}{}", result.dtype.display(bits), if count % row == 0 { '\n' } else { ' ' })?;
        }
        Ok(())
    }

    /// One line for each element: its position along each axis, its index if it has one, and its value.
    fn write_csv(self, to: &mut dyn Write) -> io::Result<()> {
        let shape = &self.values.shape;
        (0..shape.len()).try_for_each(|axis| write!(to, "axis{axis},"))?;
        writeln!(to, "{}value", if self.indices.is_some() { "index," } else { "" })?;
        let (mut position, mut indices) = (vec![0; shape.len()], self.indices.into_iter().flat_map(cells));
        for value in cells(self.values) {
            position.iter().try_for_each(|coordinate| write!(to, "{coordinate},"))?;
            if let Some(index) = indices.next() {
                index.write(Format::Csv, to)?;
                write!(to, ",")?;
            }
            value.write(Format::Csv, to)?;
            writeln!(to)?;
            for (coordinate, len) in position.iter_mut().zip(shape).rev() {
                *coordinate = (*coordinate + 1) % len;
                if *coordinate != 0 {
                    break;
                }
            }
        }
        Ok(())
    }

    /// One object, whose arrays are nested as the shape says.
    fn write_json(self, to: &mut dyn Write) -> io::Result<()> {
        let Output { dtype, shape, .. } = self.values;
        write!(to, "{{\"dtype\": \"{dtype}\", \"shape\": {shape:?}")?;
        for (name, array) in [("indices", self.indices), ("values", Some(self.values))] {
            let Some(array) = array else { continue };
            write!(to, ", \"{name}\": ")?;
            // An empty array may have an axis of any length, too long to write a `[]` for each step.
            write_nested(if shape.contains(&0) { &[0] } else { shape }, &mut cells(array), to)?;
        }
        writeln!(to, "}}")
    }
}

fn cells(array: &Output) -> impl Iterator<Item = Cell<'static>> {
    array.elements().map(|bits| Cell::Element(array.dtype, bits))
}

/// Writes as many of `cells` as fill `shape`.
fn write_nested(
    shape: &[usize],
    cells: &mut dyn Iterator<Item = Cell<'static>>,
    to: &mut dyn Write,
) -> io::Result<()> {
    let [len, inner @ ..] = shape else {
        return cells.next().unwrap_or(Cell::Missing).write(Format::Json, to);
    };
    write!(to, "[")?;
    for step in 0..*len {
        write!(to, "{}", if step == 0 { "" } else { ", " })?;
        write_nested(inner, cells, to)?;
    }
    write!(to, "]")
}
