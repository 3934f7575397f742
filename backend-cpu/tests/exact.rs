//! An exact sum is first tried in floats, which must know when they can't tell. So it is held to the integer digits of a
//! shard, on data whose exponents are as far apart as the edge of that proof, and whose few bits often make ties.

use argreduce_core::{Backend, ExactSum, Float, ReduceOp, Result, Tensor, bf16, f16};
use argreduce_cpu::Cpu;

const SLICES: usize = 70;

fn next(state: &mut u64) -> u64 {
    *state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
    *state >> 11
}

/// Half of the elements are near 2^`top`, and the others up to `spread` octaves below.
fn element(state: &mut u64, top: i32, spread: u64) -> f64 {
    let [bits, below, kind] = [(); 3].map(|()| next(state) >> 20);
    let significand =
        if kind & 4 == 0 { (bits % 4) as f64 / 4.0 } else { next(state) as f64 / 2_f64.powi(53) };
    let below = if kind & 1 == 0 { below % 2 } else { spread - below % 3.min(spread + 1) };
    (1.0 + significand)
        * 2_f64.powi(top)
        * 0.5_f64.powi(below as i32)
        * if kind & 2 == 0 { 1.0 } else { -1.0 }
}

fn agree<T: Float, O: Float>(of: fn(f64) -> T, tops: &[i32], widest: u64) -> Result<()> {
    let mut devices = Cpu::new().variants();
    devices.push(("the widest".into(), Cpu::new()));
    let mut state = 1;
    for (&top, spread) in tops.iter().flat_map(|top| (0..widest).map(move |spread| (top, spread))) {
        for len in [2, 3, 6, 40, 300, 1100] {
            let data: Vec<T> = (0..SLICES * len).map(|_| of(element(&mut state, top, spread))).collect();
            let (name, device) = &devices[next(&mut state) as usize % devices.len()];
            for (shape, axis) in [([SLICES, len], 1), ([len, SLICES], 0)] {
                let x = Tensor::from_slice(&data, &shape, device)?;
                let words = x.sum_shard(axis)?.to_vec()?;
                let [sums, means] =
                    [ReduceOp::Sum, ReduceOp::Mean].map(|op| x.reduce::<O>(op, axis)?.to_vec());
                for ((words, sum), mean) in words.chunks(words.len() / SLICES).zip(sums?).zip(means?) {
                    let total = ExactSum::from_words(words)?;
                    assert_eq!(
                        [sum, mean].map(O::to_raw),
                        [total.sum(), total.mean()].map(O::to_raw),
                        "{} to {}, {shape:?} over {axis} on {name}, from 2^{top} down by {spread}",
                        T::DTYPE,
                        O::DTYPE
                    );
                }
            }
        }
    }
    Ok(())
}

#[test]
fn what_floats_prove_is_what_integers_give() -> Result<()> {
    agree::<f16, f16>(f16::from_f64, &[15, -12], 20)?;
    agree::<bf16, bf16>(bf16::from_f64, &[0, 127, -110], 60)?;
    agree::<bf16, f32>(bf16::from_f64, &[0], 60)?;
    agree::<f32, f32>(|x| x as f32, &[0, 127, -110], 60)?;
    agree::<f32, f64>(|x| x as f32, &[0], 90)?;
    agree::<f64, f64>(|x| x, &[0, 1023, -1000], 60)
}
