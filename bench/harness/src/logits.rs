//! A language model's real logits, stretched to the vocabulary of a larger one.

/// The length of a row.
pub const VOCABULARY: usize = 151_936;

/// After so many rows, they repeat.
pub const DISTINCT_ROWS: usize = 2;

const FILE: &[u8] = include_bytes!("../../../samples/logits-f32.npy");
const HEADER: usize = 128;
const COLUMNS: usize = 50_257;
const _: () = assert!(FILE.len() == HEADER + 4 * DISTINCT_ROWS * COLUMNS);

/// An element of a matrix whose rows are those of the file, tiled, with each copy 5 lower than the one before.
pub(crate) fn at(index: usize) -> f32 {
    let (row, column) = (index / VOCABULARY % DISTINCT_ROWS, index % VOCABULARY);
    let bytes = FILE[HEADER..].as_chunks().0[row * COLUMNS + column % COLUMNS];
    f32::from_le_bytes(bytes) - 5.0 * (column / COLUMNS) as f32
}
