//! On a long, slow rise, each new leaf weighs less than all before it. The reference must follow it all the same.

use argreduce_core::{Backend, ReduceOp, Result, Tensor};
use argreduce_cpu::Cpu;

#[test]
fn a_slow_rise_neither_overflows_nor_loses_digits() -> Result<()> {
    let (len, step) = (1 << 21, 1.0 / 2048.0);
    let rise: Vec<f64> = (0..len).map(|at| (at + 1 - len) as f64 * step).collect();
    let expected = -(-(-step).exp_m1()).ln();
    for (name, device) in Cpu::new().variants() {
        let x = Tensor::from_slice(&rise, &[rise.len()], &device)?;
        let found = x.reduce::<f64>(ReduceOp::LogSumExp, 0)?.item()?;
        assert!((found - expected).abs() < 80.0 * f64::EPSILON, "{found} on {name}, not {expected}");
    }
    Ok(())
}
