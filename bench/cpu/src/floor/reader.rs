//! The floor's loop, which loads cache lines and does as little as it can with them.

use std::hint::black_box;
use std::mem::MaybeUninit;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u64x8};

type Line = [u64; 8];

/// The lines that are read between two writes to a large output, so that memory serves both at once.
const TURN: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Reader {
    pub level: Level,
    /// The places that it reads from at once: 1, 2, 4 or 8.
    pub streams: usize,
    /// The bytes by which prefetches lead the loads, or 0 for none.
    pub lead: usize,
}

impl Reader {
    /// Loads the aligned cache lines of `sides`, which are equally long, and fills `output`.
    pub fn run(self, sides: &[&[u8]], output: &mut [MaybeUninit<u8>]) {
        dispatch!(self.level, simd => match self.streams {
            1 => read::<_, 1>(simd, self.lead, sides, output),
            2 => read::<_, 2>(simd, self.lead, sides, output),
            4 => read::<_, 4>(simd, self.lead, sides, output),
            _ => read::<_, 8>(simd, self.lead, sides, output),
        });
    }
}

#[inline(always)]
fn read<S: Simd, const STREAMS: usize>(
    simd: S,
    lead: usize,
    sides: &[&[u8]],
    mut output: &mut [MaybeUninit<u8>],
) {
    // Any start leaves this many aligned lines for each stream.
    let apart = (sides[0].len() / size_of::<Line>()).saturating_sub(1) / STREAMS;
    let turns = if output.len() < apart * STREAMS { 1 } else { (apart * STREAMS / TURN).max(1) };
    let (turn, written) = (apart.div_ceil(turns).max(1), output.len() / turns / size_of::<Line>());
    let mut seen = [u64x8::splat(simd, 0); STREAMS];
    for first in (0..apart).step_by(turn) {
        for side in sides {
            let lines = side.as_ptr().wrapping_add(side.as_ptr().align_offset(64)).cast::<Line>();
            for line in first..apart.min(first + turn) {
                for (stream, seen) in seen.iter_mut().enumerate() {
                    let from = lines.wrapping_add(stream * apart + line);
                    if lead > 0 {
                        prefetch(from.wrapping_byte_add(lead));
                    }
                    // SAFETY: the side has `STREAMS * apart` lines from there on.
                    *seen ^= u64x8::load_array(simd, unsafe { *from });
                }
            }
        }
        let (now, later) = output.split_at_mut(written * size_of::<Line>());
        for line in now.as_chunks_mut::<64>().0 {
            prefetch(line.as_ptr().wrapping_add(lead));
            // SAFETY: it has the size of a line.
            unsafe { line.as_mut_ptr().cast::<Line>().write_unaligned(seen[0].to_array()) };
        }
        output = later;
    }
    output.fill(MaybeUninit::new(0));
    for seen in seen {
        black_box(seen.to_array());
    }
}

#[inline(always)]
fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}
