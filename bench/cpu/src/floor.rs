//! The floor: read the input and write the output's bytes, in the fastest of several ways.

use std::mem::MaybeUninit;

use argreduce::{Backend, Device};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u64x8};
use rayon::prelude::*;

use crate::Input;
use crate::timing::Timer;

/// The bytes that are read, or written, before turning to the other.
const JOB: usize = 256 << 10;

const HUGE_PAGE: usize = 2 << 20;

/// The least time over one and four streams, on the caller's thread and on the pool's.
pub fn time(timer: Timer, input: &Input<'_>, reused: bool) -> f64 {
    let (case, bytes) = (input.case, input.case.output_bytes());
    let pool = rayon::current_num_threads() > 1;
    let reads = jobs(input);
    let level = level(input.device);
    let mut kept = Vec::new();
    let mut ways = vec![(4, pool)];
    if case.input_bytes() < 32 << 20 {
        ways.extend([(1, pool), (4, false), (1, false)]);
    } else if !pool || bytes > case.input_bytes() / 16 {
        ways.push((1, pool));
    }
    let times = ways.into_iter().map(|(streams, pool)| {
        let job = |(reads, output): (&Vec<&[u8]>, &mut [MaybeUninit<u8>])| {
            let seen = reads.iter().fold(0, |seen, bytes| seen ^ read(level, bytes, streams));
            output.fill(MaybeUninit::new(std::hint::black_box(seen) as u8));
        };
        let run = || {
            let mut fresh = Vec::new();
            let output = allocate(if reused { &mut kept } else { &mut fresh }, bytes, reads.len());
            let share = output.len() / reads.len();
            match pool {
                true => reads.par_iter().zip(output.par_chunks_mut(share)).for_each(job),
                false => reads.iter().zip(output.chunks_mut(share)).for_each(job),
            }
            fresh
        };
        Timer { budget: timer.budget / 2, ..timer }.time(run).0
    });
    times.fold(f64::INFINITY, f64::min)
}

/// The instruction set that `device` uses.
fn level(device: &Device) -> Level {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = Level::new().as_avx2().filter(|_| device.describe().contains("avx2")) {
        return Level::Avx2(avx2);
    }
    Level::new()
}

/// The bytes that each job reads: a piece of the view, and the same piece of any right side.
fn jobs<'a>(input: &Input<'a>) -> Vec<Vec<&'a [u8]>> {
    let (layout, size) = (&input.case.layout, input.case.dtype.size());
    // The only view with gaps is a selection of whole rows.
    let (rows, stride) =
        if layout.span().len() == layout.len() { (1, 0) } else { (layout.shape()[0], layout.strides()[0]) };
    let row = layout.len() / rows * size;
    let piece = row.div_ceil((row / JOB).max(1)).next_multiple_of(64);
    let starts = (0..rows).map(|number| (layout.offset() + number * stride as usize) * size);
    let pieces = starts
        .flat_map(|start| (0..row).step_by(piece).map(move |at| start + at..start + row.min(at + piece)));
    let sides = || [Some(input.data), input.rhs].into_iter().flatten();
    pieces.map(|piece| sides().map(|side| &side.bytes()[piece.clone()]).collect()).collect()
}

/// At least `bytes` of `memory`, in `shares` equal shares, on huge pages where the backend would ask for them.
fn allocate(memory: &mut Vec<u8>, bytes: usize, shares: usize) -> &mut [MaybeUninit<u8>] {
    let bytes = bytes.next_multiple_of(shares);
    let boundary = if bytes >= 2 * HUGE_PAGE { HUGE_PAGE } else { 1 };
    let fresh = memory.capacity() == 0;
    memory.reserve_exact(bytes + boundary);
    let padding = memory.as_ptr().align_offset(boundary);
    let output = &mut memory.spare_capacity_mut()[padding..][..bytes];
    if fresh {
        harness::ask_for_huge_pages(output);
    }
    output
}

/// Loads every aligned cache line of `bytes`.
fn read(level: Level, bytes: &[u8], streams: usize) -> u64 {
    let aligned = &bytes[bytes.as_ptr().align_offset(64).min(bytes.len())..];
    let lines = bytemuck::cast_slice(&aligned[..aligned.len() / 64 * 64]);
    dispatch!(level, simd => match streams {
        1 => read_lines::<_, 1>(simd, lines),
        _ => read_lines::<_, 4>(simd, lines),
    })
}

#[inline(always)]
fn read_lines<S: Simd, const STREAMS: usize>(simd: S, lines: &[[u64; 8]]) -> u64 {
    let apart = lines.len() / STREAMS;
    let streams: [_; STREAMS] = std::array::from_fn(|stream| &lines[stream * apart..][..apart]);
    let mut seen = [u64x8::splat(simd, 0); STREAMS];
    for line in 0..apart {
        for (seen, stream) in seen.iter_mut().zip(streams) {
            *seen += u64x8::load_array(simd, stream[line]);
        }
    }
    let mut total = 0_u64;
    for seen in seen {
        total ^= seen.reduce_sum();
    }
    total
}
