//! Top-k with the standard library: `select_nth_unstable_by` on a copy of each slice, and then a sort.

use std::cmp::Ordering;

use argreduce::{DType, bf16, f16};
use bytemuck::Pod;
use harness::{Op, Walks};
use rayon::prelude::*;

use super::Outcome;
use super::rust::typed;
use crate::Input;
use crate::timing::Timer;

pub fn run<const RAYON: bool>(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
    typed!(input, select(timer, input, RAYON): F16 f16, Bf16 bf16, F32 f32, F64 f64, U8 u8, I32 i32, I64 i64)
}

/// Two things are spared it: it is told where each slice starts, and it writes only indices, slice by slice.
fn select<T: Pod + PartialOrd + Sync + Send>(
    timer: Timer,
    input: &Input<'_>,
    rayon: bool,
) -> Option<Outcome> {
    let (Op::TopK(k), case) = (input.case.op, input.case) else { return None };
    let (elements, walks) =
        (bytemuck::cast_slice::<_, T>(input.data.bytes()), Walks::new(case, &case.layout));
    let starts: Vec<_> = (0..case.slices()).map(|slice| walks.at(slice, 0)).collect();
    let (len, stride) = (case.reduced_len(), case.layout.strides()[case.axes[0]]);

    let best_first = |a: &(T, u32), b: &(T, u32)| b.0.partial_cmp(&a.0).unwrap_or(Ordering::Equal);
    let select = |pairs: &mut Vec<(T, u32)>, (best, &start): (&mut [u64], &usize)| {
        pairs.clear();
        if stride == 1 {
            pairs.extend(elements[start..][..len].iter().copied().zip(0..));
        } else {
            let element = |index: u32| elements[start.wrapping_add_signed(index as isize * stride)];
            pairs.extend((0..len as u32).map(|index| (element(index), index)));
        }
        pairs.select_nth_unstable_by(k - 1, best_first);
        if case.sorted {
            pairs[..k].sort_unstable_by(best_first);
        }
        best.iter_mut().zip(&*pairs).for_each(|(index, pair)| *index = pair.1.into());
    };
    let (microseconds, best) = timer.time(|| {
        let (mut best, mut pairs) = (vec![0; starts.len() * k], Vec::new());
        match rayon {
            true => best.par_chunks_mut(k).zip(&starts).for_each_init(Vec::new, select),
            false => best.chunks_mut(k).zip(&starts).for_each(|slice| select(&mut pairs, slice)),
        }
        best
    });
    let inner = case.interleaved();
    Some((microseconds, Box::new(move |at| best[(at / inner / k * inner + at % inner) * k + at / inner % k])))
}
