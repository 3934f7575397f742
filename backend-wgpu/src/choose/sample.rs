//! The dispatches of a draw, and the records of its rows. `shaders/sampling/` explains pieces, cells and surveys.

use argreduce_core::backend::Problem;
use argreduce_core::{Error, Result};

use super::teams::{Teams, name};
use crate::memory::check_fits;
use crate::operation::Operation;
use crate::params::{MAX_COUNT, Params};
use crate::shader::Shader;
use crate::traversal::Traversal;
use crate::tuning::{SAMPLE_GROUPS, SHORT_SAMPLE_THREADS, SHORTEST_SAMPLED_PART, THREADS, Tuning};

/// The constants of those shaders.
const PIECE: u64 = 128;
const PIECE_TEAM: u64 = 8;
const MOST_CELLS: u64 = 1024;
const SETTING_WORDS: u64 = 16;
const SURVEY_WORDS: u64 = 5;

/// The longest row on a software adapter. Lavapipe silently ends a thread's loops after 65,535 trips in all, and one workgroup applies
/// the filters to a row. A thread then has 2048 tokens, and makes a trip for each in about a dozen passes at most.
const LONGEST_SOFTWARE_ROW: u64 = 1 << 19;

#[derive(Debug)]
pub(crate) struct Draw {
    pub(crate) params: Params,
    pub(crate) collect: Teams,
    /// The dispatch that surveys the parts, if there are several, and the one that finishes each row.
    pub(crate) parts: Option<Teams>,
    pub(crate) finish: Teams,
    pub(crate) record_words: u64,
}

impl Draw {
    pub(crate) fn new(
        operation: &Operation,
        problem: &Problem,
        tuning: &Tuning,
        is_software: bool,
    ) -> Result<Self> {
        let (rows, len) = (problem.geometry().slices() as u64, problem.geometry().len() as u64);
        if is_software && len > LONGEST_SOFTWARE_ROW {
            return Err(Error::Unsupported(format!(
                "a software adapter of wgpu samples rows of up to {LONGEST_SOFTWARE_ROW} logits, not {len}"
            )));
        }
        // An unaligned row starts up to 7 elements into its first piece.
        let pieces = (len + 7).div_ceil(PIECE);
        let threads =
            if pieces * PIECE_TEAM <= SHORT_SAMPLE_THREADS { SHORT_SAMPLE_THREADS } else { THREADS };
        // A variant that splits other slices finely also has few cells.
        let (shortest, most_cells) =
            if tuning.min_steps == 1 { (1, 5) } else { (SHORTEST_SAMPLED_PART, MOST_CELLS) };
        let per_cell = pieces.div_ceil(most_cells).next_power_of_two();
        let wanted = (SAMPLE_GROUPS / rows).min(threads).min(tuning.max_parts).max(1);
        let part_len = pieces.div_ceil(wanted).next_multiple_of(shortest.max(per_cell));
        let (parts, cells) = (pieces.div_ceil(part_len), pieces.div_ceil(per_cell));

        let mut params = operation.params;
        [params.total_len, params.len, params.parts, params.cells] =
            [len, pieces, parts, cells].map(|count| count as u32);
        params.cell_shift = per_cell.ilog2();
        let record_words = SETTING_WORDS + if parts > 1 { parts * SURVEY_WORDS + cells } else { 0 };
        check_fits(u128::from(rows) * u128::from(4 * record_words) + 16, tuning.buffer)?;
        let teams =
            |chunk| Teams::new(Shader { threads, ..operation.shader(Traversal::Sample) }, threads, 1, chunk);
        Ok(Self {
            params,
            collect: Teams::new(operation.shader(Traversal::Collect), 1, 1, MAX_COUNT),
            parts: (parts > 1).then(|| teams(part_len)),
            finish: teams(pieces),
            record_words,
        })
    }

    pub(crate) fn name(&self) -> &'static str {
        name(self.finish, self.parts.is_some())
    }

    /// The bytes of the records of so many `rows`. A binding ends with a whole vector.
    pub(crate) fn workspace_bytes(&self, rows: usize) -> u64 {
        (rows as u64 * self.record_words * 4).next_multiple_of(16)
    }
}
