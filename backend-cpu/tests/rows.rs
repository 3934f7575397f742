//! Rows of every short length on every instruction set. The conformance suite only samples them.

use argreduce_core::{ArgOptions, Backend, Direction, Element, NanPolicy, Result, Tensor, TieBreak, bf16};
use argreduce_cpu::Cpu;

/// More than two vectors of bytes, and no multiple of any.
const ROWS: usize = 131;

fn every_length<T: Element>(from_bits: impl Fn(u64) -> T) -> Result<()> {
    let mut state = 1_u64;
    let mut next = || {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        // Most elements are one of eight values, so they tie. One in 32 is a NaN, if the type has any.
        from_bits(if state >> 20 & 31 == 0 { state | !0 >> 1 } else { state & 7 << 61 })
    };
    let data: Vec<T> = (0..ROWS * 130).map(|_| next()).collect();
    let mut devices = Cpu::new().variants();
    devices.push(("the widest".into(), Cpu::new()));

    for len in 1..=130 {
        let (data, k) = (&data[..ROWS * len], len.min(1 + len % 9));
        let nan = if len % 3 == 0 { NanPolicy::Ignore } else { NanPolicy::Propagate };
        for (direction, tie) in [(Direction::Max, TieBreak::First), (Direction::Min, TieBreak::Last)] {
            let options = ArgOptions::axis(1).nan(nan).tie(tie);
            let best_first = |row: &[T]| {
                let key = |index: usize| options.order(direction).key(T::DTYPE, row[index].to_raw());
                let mut indices: Vec<_> = (0..len).collect();
                indices
                    .sort_by_key(|&index| (!key(index), if tie == TieBreak::Last { !index } else { index }));
                indices.into_iter().take(k).map(|index| index as u8)
            };
            let best: Vec<_> = data.chunks(len).flat_map(best_first).collect();
            let winners: Vec<_> = best.iter().copied().step_by(k).collect();
            for (name, device) in &devices {
                let x = Tensor::from_slice(data, &[ROWS, len], device)?;
                let found = match direction {
                    Direction::Max => x.argmax_with::<u8>(&options)?,
                    _ => x.argmin_with::<u8>(&options)?,
                };
                let case = format!("{len} of {} on {name}, {direction:?}", T::DTYPE);
                assert_eq!(found.to_vec()?, winners, "{case}");
                assert_eq!(x.topk_with::<u8>(k, direction, &options)?.1.to_vec()?, best, "{case}");
            }
        }
    }
    Ok(())
}

#[test]
fn every_length_gives_the_answers_of_a_stable_sort() -> Result<()> {
    every_length(|bits| (bits >> 56) as i8)?;
    every_length(|bits| bf16::from_bits((bits >> 48) as u16))?;
    every_length(|bits| f32::from_bits((bits >> 32) as u32))?;
    every_length(f64::from_bits)
}
