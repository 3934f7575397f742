//! The other libraries. Each runs the cases that it has an operation and a type for.

#[cfg(feature = "candle")]
mod candle;
mod iamax;
#[cfg(feature = "candle")]
mod logits_processor;
pub mod python;
mod rust;
mod select_nth;
mod statistics;

use harness::{Case, Op, Result, check_peer};

use crate::Input;
use crate::setting::Setting;
use crate::timing::Timer;

/// The microseconds of a peer, and the bits of its answer in row-major order.
type Outcome = (f64, Box<dyn Fn(usize) -> u64 + Send>);

/// `None` if the peer can't run the case.
type Peer = fn(Timer, &Input<'_>) -> Option<Outcome>;

/// These use one thread, so one timing serves both settings.
const SERIAL: &[(&str, Peer)] = &[
    ("argminmax", rust::argminmax::<false>),
    ("ndarray-stats", rust::ndarray_stats),
    ("ndarray", rust::ndarray),
    ("ndarray", statistics::ndarray),
    ("fold_axis", iamax::ndarray::<false>),
    ("map_axis", iamax::ndarray::<true>),
    ("xsum", statistics::xsum),
    ("select_nth", select_nth::run::<false>),
    #[cfg(feature = "candle")]
    ("candle", candle::run::<false>),
];

const PARALLEL: &[(&str, Peer)] = &[
    ("argminmax+rayon", rust::argminmax::<true>),
    ("select_nth+rayon", select_nth::run::<true>),
    #[cfg(feature = "candle")]
    ("candle", candle::run::<true>),
];

pub fn is_view(case: &Case) -> bool {
    case.name.starts_with("view/") || case.name.starts_with("random")
}

/// Whether the peers in Rust run a case, and answers are checked. Only NumPy and PyTorch can take the views, and what they make of
/// an empty slice or a narrow float is their own. A top-k has neither trouble, nor has the peers' `iamax`.
fn is_checked(case: &Case) -> bool {
    !is_view(case) || matches!(case.op, Op::TopK(_) | Op::Iamax)
}

pub fn time(
    timer: Timer,
    input: &Input<'_>,
    [mut all, mut one]: [Option<&mut Setting>; 2],
    mut python: Option<&mut python::Python>,
) -> Result<()> {
    #[cfg(feature = "candle")]
    if let (Some(draw), true) = (input.case.draw(), one.is_some()) {
        let microseconds = logits_processor::time(timer, input, draw)?;
        for setting in [all, one].into_iter().flatten() {
            setting.timings.add(&input.case.name, "candle", microseconds);
        }
        return Ok(());
    }
    // The script has no calls for these.
    python = python.filter(|_| !matches!(input.case.op, Op::Sample(_) | Op::Iamax));
    let record = |name: &str, outcome: Option<Outcome>, settings: [Option<&mut Setting>; 2]| {
        let Some((microseconds, answer)) = outcome else { return };
        // A wrong answer keeps its time, so that no peer drops out of the comparison.
        if is_checked(input.case)
            && let Err(error) = check_peer(input.case, input.data, input.second, &answer)
        {
            eprintln!("{name}: {:.100}", error.to_string());
        }
        for setting in settings.into_iter().flatten() {
            setting.timings.add(&input.case.name, name, microseconds);
        }
    };
    python.as_mut().map(|python| python.load(input)).transpose()?;
    let mut in_python =
        |library, threads| python.as_mut().map_or(Ok(None), |python| python.run(timer, library, threads));
    if input.case.name.starts_with("random/") {
        // Its threads are fixed when Python starts, at the most that any setting has.
        let setting = all.as_deref_mut().or(one.as_deref_mut());
        record("argreduce-python", in_python("argreduce-python", 0)?, [setting, None]);
    }
    if let Some(one) = one {
        for (name, peer) in SERIAL.iter().filter(|_| is_checked(input.case)) {
            record(name, peer(timer, input), [all.as_deref_mut(), Some(one)]);
        }
        record("numpy", in_python("numpy", 1)?, [all.as_deref_mut(), Some(one)]);
        record("scipy", in_python("scipy", 1)?, [all.as_deref_mut(), Some(one)]);
        record("pytorch", in_python("pytorch", 1)?, [None, Some(one)]);
    }
    if let Some(all) = all {
        for (name, peer) in PARALLEL.iter().filter(|_| is_checked(input.case)) {
            record(name, peer(timer, input), [Some(all), None]);
        }
        record("pytorch", in_python("pytorch", rayon::current_num_threads())?, [Some(all), None]);
    }
    Ok(())
}

/// An answer that is little-endian elements of `size` bytes.
fn from_bytes(bytes: Vec<u8>, size: usize) -> Box<dyn Fn(usize) -> u64 + Send> {
    Box::new(move |place| {
        bytes[place * size..][..size].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    })
}
