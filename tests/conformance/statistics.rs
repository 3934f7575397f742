//! The methods of statistics. The suite goes through `reduce`, and holds the results to their bounds.

use argreduce::{
    Backend, Determinism, Device, Element, Layout, Norm, ReduceOp, ReduceOptions, ReducePlan, Result, Tensor,
    bf16,
};

use crate::errors::refused;
use crate::{Test, tests};

pub(crate) const TESTS: &[Test] = tests![named_statistics, bad_corrections, plans_say_what_is_exact];

#[track_caller]
pub(crate) fn assert_near<T: Element>(found: Tensor<T>, expected: &[f64]) -> Result<()> {
    let found: Vec<_> = found.to_vec()?.into_iter().map(T::as_f64).collect();
    let is_near =
        |(a, b): (&f64, &f64)| a == b || (a - b).abs() < 1e-4 * b.abs() || (a.is_nan() && b.is_nan());
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "{found:?} is not {expected:?}"
    );
    Ok(())
}

fn named_statistics(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&[3.0, -4.0, 0.0, 0.0].map(bf16::from_f32), &[2, 2], device)?;
    assert_near::<f32>(x.var(1)?, &[12.25, 0.0])?;
    assert_near::<f32>(x.std(ReduceOptions::axis(1).correction(1))?, &[24.5_f64.sqrt(), 0.0])?;
    assert_near::<f32>(x.var(ReduceOptions::axis(1).correction(2))?, &[f64::NAN; 2])?;
    assert_near::<f32>(x.logsumexp(1)?, &[3.000_911, 2_f64.ln()])?;
    for (norm, expected) in [(Norm::One, 7.0), (Norm::Two, 5.0), (Norm::Inf, 4.0)] {
        assert_near::<f32>(x.vector_norm(norm, 1)?, &[expected, 0.0])?;
    }
    assert_eq!(x.count_nonzero(1)?.to_vec()?, [2, 0]);

    let pixels = Tensor::from_slice(&[100_i8, 101], &[2], device)?;
    assert_near(pixels.reduce::<f32>(ReduceOp::Mean, 0)?, &[100.5])?;
    // A device may have no `f64`.
    match pixels.mean_var(0) {
        Err(argreduce::Error::Unsupported(_)) if device.describe() != Device::cpu().describe() => Ok(()),
        pair => {
            let (mean, var) = pair?;
            assert_near::<f64>(mean, &[100.5]).and(assert_near::<f64>(var, &[0.25]))
        }
    }
}

fn bad_corrections(device: &Device) -> Result<()> {
    let x = Tensor::<f32>::zeros(&[2], device)?;
    for correction in [-1.0, f64::NAN, f64::INFINITY] {
        refused!(x.std(ReduceOptions::all().correction(correction)), InvalidArgument, "the correction is");
    }
    Ok(())
}

fn plans_say_what_is_exact(device: &Device) -> Result<()> {
    let layout = Layout::contiguous(&[0, 2])?;
    let of = |op| ReducePlan::<f32, f32>::new(device, &layout, op, 1).map(|plan| plan.determinism());
    assert_eq!([of(ReduceOp::Mean)?, of(ReduceOp::Norm(Norm::Inf))?], [Determinism::Exact; 2]);
    assert_eq!(
        [of(ReduceOp::Std)?, of(ReduceOp::Norm(Norm::One))?, of(ReduceOp::LogSumExp)?],
        [Determinism::PerDevice; 3]
    );
    Ok(())
}
