//! Long rows, whose later blocks are read with less care once a good key has been seen.

use argreduce_core::{
    ArgOptions, Backend, Direction, Element, NanPolicy, Result, Tensor, TieBreak, bf16, f16,
};
use argreduce_cpu::Cpu;

const LEN: usize = 20_011;

/// Plants each of some values, alone and at every seventh place, in the later part of a row of both signs.
fn planted<T: Element>(of: impl Fn(f64) -> T) -> Result<()> {
    let mut devices = Cpu::new().variants();
    devices.push(("the widest".into(), Cpu::new()));
    let plain: Vec<T> = (0..LEN).map(|at| of((at * at % 101) as f64 - 50.0)).collect();
    let values = [f64::NAN, f64::INFINITY, 51.0, 50.0].into_iter().flat_map(|value| [value, -value]);
    for (value, step) in values.flat_map(|value| [(value, LEN), (value, 7)]) {
        let mut row = plain.clone();
        row[4321..].iter_mut().step_by(step).for_each(|element| *element = of(value));
        for nan in [NanPolicy::Propagate, NanPolicy::Ignore] {
            let options = ArgOptions::axis(0).nan(nan).tie(TieBreak::Last);
            let best = |direction| {
                let key = |at: &usize| options.order(direction).key(T::DTYPE, row[*at].to_raw());
                (0..LEN).max_by_key(key).unwrap() as i64
            };
            for (name, device) in &devices {
                let x = Tensor::from_slice(&row, &[LEN], device)?;
                let found = [x.argmax_with::<i64>(&options)?.item()?, x.argmin_with(&options)?.item()?];
                let case =
                    format!("{:x} of {} every {step}, {nan:?}, on {name}", of(value).to_raw(), T::DTYPE);
                assert_eq!(found, [Direction::Max, Direction::Min].map(best), "{case}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_late_value_of_either_sign_is_seen() -> Result<()> {
    planted(f16::from_f64)?;
    planted(bf16::from_f64)?;
    planted(|value| value as f32)?;
    planted(|value| value)
}
