//! Decides whether a device did a job right.

use argreduce_core::backend::Capability;
use argreduce_core::{DType, Error, ReduceOp, Result};

use crate::array::{Array, GUARD, show, to_float};
use crate::driver::{Started, finish};
use crate::job::{Family, Form, Job, Op, Outcome, Select};
use crate::oracle::{self, Expected};

/// Where the right answers come from.
#[derive(Clone, Copy)]
pub(crate) enum Authority<'a> {
    Oracle,
    /// Another backend. The oracle still judges what is inexact, since that differs between devices.
    Reference(&'a dyn Fn(&Job) -> Started),
    /// The first output of a job with one round.
    Known(&'a [u64]),
}

/// The name to count the case under, or what was wrong.
pub(crate) type Verdict = Result<&'static str, String>;

pub(crate) async fn judge(
    job: &Job,
    outcome: Result<Outcome>,
    supports: &dyn Fn(Capability) -> bool,
    authority: Authority<'_>,
) -> Verdict {
    if let Op::Custom(custom) = &job.op {
        job.rounds.iter().try_for_each(|round| oracle::check_merge(custom, round))?;
    }
    let lacking = job.capabilities().into_iter().find(|&capability| !supports(capability));
    let inexact = oracle::is_inexact(job);
    // A device may have no `f64`, and one with no top-k shards has nothing to merge.
    let is_merge = matches!(job.op, Op::Select(Select { form: Form::Merge, .. }));
    let is_optional = (inexact && job.output().dtype == DType::F64 && job.family() != Family::Custom)
        || (is_merge && !supports(Capability::TopKShard));
    let outcome = match (outcome, lacking) {
        (Err(Error::Unsupported(_)), Some(_)) => return Ok("(unsupported)"),
        (Err(Error::EmptyReduction), _) if has_no_answer(job) => return Ok("(refused)"),
        (_, Some(capability)) => return Err(format!("{capability:?} is not supported, yet was not refused")),
        _ if has_no_answer(job) => return Err("an empty axis was not refused".into()),
        (Err(Error::Unsupported(_)), _) if is_optional => return Ok("(unsupported)"),
        (Err(error), _) => return Err(format!("the call failed: {error}")),
        (Ok(outcome), _) => outcome,
    };
    let reference = match authority {
        Authority::Reference(run) if !inexact && !job.rounds.iter().any(oracle::descends) => {
            Some(finish(run(job)).await.map_err(|error| format!("the reference failed: {error}"))?)
        }
        _ => None,
    };

    for (number, (round, outputs)) in job.rounds.iter().zip(&outcome.rounds).enumerate() {
        let blame = |what: &str, fault| format!("kernel {}, run {number}, {what}: {fault}", outcome.kernel);
        let expected = match (authority, &reference) {
            _ if round.repeat => vec![same_again(&outcome.rounds[0][0], &outputs[0])],
            (Authority::Known(answer), _) => vec![Expected::Bits(answer.to_vec())],
            (_, Some(reference)) => {
                reference.rounds[number].iter().map(|array| Expected::Bits(array.elements())).collect()
            }
            _ => oracle::expected(&job.op, round),
        };
        let names = [if round.repeat { "repeat of run 0" } else { "result" }, "values"];
        for (((output, blank), expected), name) in
            outputs.iter().zip(&round.outputs).zip(&expected).zip(names)
        {
            compare(output, blank.shape(), expected).map_err(|fault| blame(name, fault))?;
        }
    }
    Ok(outcome.kernel)
}

/// Whether the job asks for an element of an empty slice.
fn has_no_answer(job: &Job) -> bool {
    let over = match &job.op {
        Op::Select(select)
            if !(select.is_packed() || select.is_top_shard() || select.form == Form::Merge) =>
        {
            &select.over
        }
        Op::Reduce(reduction) if matches!(reduction.op, ReduceOp::Min | ReduceOp::Max | ReduceOp::MinMax) => {
            &reduction.over
        }
        Op::Sample(sample) => &sample.over,
        _ => return false,
    };
    over.len(job.input().shape()) == 0 && over.segments.is_none()
}

/// The bits of `first`, but for the sign of a zero and the payload of a NaN, which are unspecified.
fn same_again(first: &Array, again: &Array) -> Expected {
    let expect = |(before, after)| {
        let (a, b) = (to_float(first.dtype, before), to_float(first.dtype, after));
        if a == b || (a.is_nan() && b.is_nan()) { after } else { before }
    };
    Expected::Bits(first.elements().into_iter().zip(again.elements()).map(expect).collect())
}

fn compare(output: &Array, shape: &[usize], expected: &Expected) -> Result<(), String> {
    let dtype = output.dtype;
    if output.shape() != shape {
        return Err(format!("the shape is {:?}, not {shape:?}", output.shape()));
    }
    let places = output.slices(shape, &vec![false; shape.len()]).starts;
    let mut rest = output.clone();
    for (at, &place) in places.iter().enumerate() {
        let found = output.get(place as usize);
        rest.set(place as usize, u64::from_ne_bytes([GUARD; 8]));
        let wanted = match expected {
            Expected::Bits(bits) if bits[at] != found => show(dtype, bits[at]),
            Expected::Floats(floats) if !floats[at].accepts(to_float(dtype, found)) => {
                format!("{:?}", floats[at])
            }
            _ => continue,
        };
        return Err(format!("element {at} is {}, expected {wanted}", show(dtype, found)));
    }
    match rest.bytes.iter().position(|&byte| byte != GUARD) {
        Some(byte) => {
            Err(format!("element {} of the buffer was written, outside the output", byte / dtype.size()))
        }
        None => Ok(()),
    }
}
