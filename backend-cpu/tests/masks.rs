//! Masks that take the search of a long row, and the planner of tiles, through each of their ways.

use argreduce_core::{ArgOptions, Backend, Direction, Element, Result, Tensor, TieBreak, bf16};
use argreduce_cpu::Cpu;

/// It leaves a rest, so that the streams overlap.
const LEN: usize = 20_223;

fn hide_winners<T: Element>(lowest: T, from_rank: impl Fn(u8) -> T) -> Result<()> {
    let mut data = vec![lowest; LEN];
    for peak in 0..30 {
        data[(peak * 7_919 + LEN - 1) % LEN] = from_rank(peak as u8 / 3);
    }
    for device in Cpu::new().variants().into_iter().map(|(_, device)| device).chain([Cpu::new()]) {
        let x = Tensor::from_slice(&data, &[LEN], &device)?;
        for tie in [TieBreak::First, TieBreak::Last] {
            let options = ArgOptions::axis(0).tie(tie);
            let key = |index: usize| options.order(Direction::Max).key(T::DTYPE, data[index].to_raw());
            let mut best_first: Vec<_> = (0..LEN).collect();
            best_first
                .sort_by_key(|&index| (!key(index), if tie == TieBreak::Last { !index } else { index }));

            let mut included = vec![true; LEN];
            for (hidden, winner) in best_first.into_iter().enumerate() {
                if hidden < 40 || hidden % 1_000 == 0 {
                    let mask = Tensor::from_slice(&included, &[LEN], &device)?;
                    let found = x.masked().bools(&mask).argmax_with::<u32>(&options)?.item()?;
                    assert_eq!(
                        found as usize,
                        winner,
                        "{} on {device:?}, {tie:?}, {hidden} hidden",
                        T::DTYPE
                    );
                }
                included[winner] = false;
            }
        }
    }
    Ok(())
}

/// A long row is searched best block first, and then in order. A mask that hides winner after winner takes the
/// search through both.
#[test]
fn hiding_the_winner_gives_the_runner_up() -> Result<()> {
    hide_winners(i8::MIN, |rank| rank as i8)?;
    hide_winners(i64::MIN, i64::from)?;
    hide_winners(bf16::NEG_INFINITY, bf16::from)?;
    hide_winners(-9.0, |rank| f32::from(rank) - 4.0)
}

/// With 32-bit addresses, an axis this long is walked in seconds, so no sum of positions may overflow.
#[test]
fn a_length_cuts_the_longest_axis() -> Result<()> {
    let (cpu, options) = (Cpu::new(), ArgOptions::axis(0).tie(TieBreak::Last));
    let x = Tensor::from_slice(&[7_u8], &[], &cpu)?.broadcast(&[isize::MAX as usize])?;
    let length = Tensor::from_slice(&[999_u32], &[], &cpu)?;
    assert_eq!(x.masked().lengths(&length).argmax(options.clone())?.item()?, 998);
    assert_eq!(x.masked().lengths(&length).topk(2, options)?.1.to_vec()?, [998, 997]);
    Ok(())
}

/// Tiles are planned in other ways where the mask's neighbours are not the input's.
#[test]
fn a_mask_may_lie_in_any_order() -> Result<()> {
    const SHAPE: [usize; 3] = [1100, 13, 34];
    let coordinates = |n: usize| [n / (SHAPE[1] * SHAPE[2]), n / SHAPE[2] % SHAPE[1], n % SHAPE[2]];
    let len = SHAPE.iter().product();
    let element = |[a, b, c]: [usize; 3]| (a * 7 + b * 131 + c * 1_009) as i32 % 1_000;
    let reversed = |n: usize| [n % SHAPE[0], n / SHAPE[0] % SHAPE[1], n / (SHAPE[0] * SHAPE[1])];
    let data: Vec<_> = (0..len).map(|n| element(reversed(n))).collect();
    for device in Cpu::new().variants().into_iter().map(|(_, device)| device).chain([Cpu::new()]) {
        let x = Tensor::from_slice(&data, &[SHAPE[2], SHAPE[1], SHAPE[0]], &device)?.permute(&[2, 1, 0])?;
        // The mask is whole, or broadcast along the axis that is contiguous in the input.
        for first in [SHAPE[0], 1] {
            let included: Vec<_> = (0..first * SHAPE[1] * SHAPE[2]).map(|n| n * 7_919 % 11 < 6).collect();
            let mask = Tensor::from_slice(&included, &[first, SHAPE[1], SHAPE[2]], &device)?;
            for (kept, reduced) in [(0, [1, 2]), (1, [0, 2]), (2, [0, 1])] {
                let mut expected = vec![0; SHAPE[kept]];
                for at in (0..len).filter(|n| included[n % included.len()]).map(coordinates) {
                    expected[at[kept]] += i64::from(element(at));
                }
                let found = x.masked().bools(&mask).sum(reduced)?.to_vec()?;
                assert_eq!(found, expected, "axis {kept} kept, a mask of {first}, {device:?}");
            }
        }
    }
    Ok(())
}
