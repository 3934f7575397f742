//! The cases that draw tokens from real logits.

use argreduce_core::{DType, Layout};

use crate::logits::VOCABULARY;
use crate::{Case, Op, Pattern};

/// The settings of a draw, which all rows share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Draw {
    pub temperature: f32,
    /// 0 is off.
    pub top_k: usize,
    /// 1 is off.
    pub top_p: f32,
    /// If log-probabilities are wanted: how many of the best tokens come with them.
    pub logprobs: Option<usize>,
}

const PLAIN: Draw = Draw { temperature: 0.8, top_k: 0, top_p: 1.0, logprobs: None };

/// The nucleus is most of the vocabulary.
const FLAT: Draw = Draw { temperature: 2.0, top_p: 0.99, ..PLAIN };

/// The settings, by what they add to a case's name.
const DRAWS: [(&str, Draw); 4] = [
    ("", PLAIN),
    ("-k50-p90", Draw { top_k: 50, top_p: 0.9, ..PLAIN }),
    ("-p90", Draw { top_p: 0.9, ..PLAIN }),
    ("-flat", FLAT),
];

/// Cases named `sample-ROWS`, then the filters, and then `-bf16` unless they are of `f32`.
pub(crate) fn cases() -> Vec<Case> {
    let kinds =
        [(DType::F32, "", &[1, 64, 256][..], &DRAWS[..]), (DType::Bf16, "-bf16", &[1, 64], &DRAWS[..3])];
    let mut cases = Vec::new();
    for (dtype, suffix, batches, draws) in kinds {
        for &rows in batches {
            let layout = Layout::contiguous(&[rows, VOCABULARY]).expect("it fits");
            cases.extend(draws.iter().map(|&(filters, draw)| {
                let name = format!("sample-{rows}{filters}{suffix}");
                let case = Case::new(name, Op::Sample(draw), dtype, layout.clone(), vec![1]);
                Case { pattern: Pattern::Logits, ..case }
            }));
        }
    }
    cases
}

/// The forms of a case with log-probabilities: the drawn token's, and the best five tokens' too.
pub(crate) fn with_logprobs(case: &Case, draw: Draw) -> Vec<(&'static str, Case)> {
    if case.dtype != DType::F32 || case.slices() > 64 || draw == FLAT {
        return Vec::new();
    }
    let with = |top| Case { op: Op::Sample(Draw { logprobs: Some(top), ..draw }), ..case.clone() };
    vec![("argreduce-logprob", with(0)), ("argreduce-top5", with(5))]
}
