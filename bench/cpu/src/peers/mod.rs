//! The other libraries. Each runs the cases that it has an operation and a type for.

#[cfg(feature = "candle")]
mod candle;
pub mod python;
mod rust;

use argreduce::Direction;
use harness::{Case, Op, Result, check};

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
    ("select_nth", rust::select_nth::<false>),
    #[cfg(feature = "candle")]
    ("candle", candle::run::<false>),
];

const PARALLEL: &[(&str, Peer)] = &[
    ("argminmax+rayon", rust::argminmax::<true>),
    ("select_nth+rayon", rust::select_nth::<true>),
    #[cfg(feature = "candle")]
    ("candle", candle::run::<true>),
];

/// Whether a case is one of the views. Only NumPy and PyTorch can take those, and what they make of an empty slice or a
/// narrow float is their own, so their answers are not checked.
pub fn is_view(case: &Case) -> bool {
    case.name.starts_with("view/") || case.name.starts_with("random/")
}

pub fn time(
    timer: Timer,
    input: &Input<'_>,
    [mut all, one]: [Option<&mut Setting>; 2],
    mut python: Option<&mut python::Python>,
) -> Result<()> {
    let record = |name: &str, outcome: Option<Outcome>, settings: [Option<&mut Setting>; 2]| {
        let Some((microseconds, answer)) = outcome else { return };
        // A wrong answer keeps its time, so that no peer drops out of the comparison.
        if !is_view(input.case)
            && let Err(error) = verify(input, &answer)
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
    if let Some(one) = one {
        for (name, peer) in SERIAL.iter().filter(|_| !is_view(input.case)) {
            record(name, peer(timer, input), [all.as_deref_mut(), Some(one)]);
        }
        record("numpy", in_python("numpy", 1)?, [all.as_deref_mut(), Some(one)]);
        record("pytorch", in_python("pytorch", 1)?, [None, Some(one)]);
    }
    if let Some(all) = all {
        for (name, peer) in PARALLEL.iter().filter(|_| !is_view(input.case)) {
            record(name, peer(timer, input), [Some(all), None]);
        }
        record("pytorch", in_python("pytorch", rayon::current_num_threads())?, [Some(all), None]);
    }
    Ok(())
}

/// Peers leave the order of ties in top-k open, so there only the values of some rows are held to a sort.
fn verify(input: &Input<'_>, answer: &dyn Fn(usize) -> u64) -> Result<()> {
    let Input { case, data, second, .. } = *input;
    let Op::TopK(k) = case.op else { return check(case, data, second, answer) };
    let (len, order) = (case.reduced_len(), case.arg_options().order(Direction::Max));
    let rows = case.layout.len() / len;
    for row in [0, rows / 2, rows - 1] {
        let key = |index: usize| order.key(case.dtype, data.raw(row * len + index));
        let mut sorted: Vec<_> = (0..len).map(key).collect();
        sorted.sort_unstable();
        if !(0..k).map(|place| key(answer(row * k + place) as usize)).eq(sorted.into_iter().rev().take(k)) {
            return Err(format!("{}: row {row} has a wrong answer", case.name).into());
        }
    }
    Ok(())
}

/// An answer that is little-endian elements of `size` bytes.
fn from_bytes(bytes: Vec<u8>, size: usize) -> Box<dyn Fn(usize) -> u64 + Send> {
    Box::new(move |place| {
        bytes[place * size..][..size].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    })
}
