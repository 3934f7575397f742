//! A fast generator for the bulk of a case, whose stream no upgrade of a dependency changes.

/// SplitMix64.
#[derive(Clone)]
pub(super) struct Random(pub(super) u64);

impl Random {
    #[inline]
    pub(super) fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// A number below `end`, or 0 if there is none.
    #[inline]
    pub(super) fn below(&mut self, end: usize) -> usize {
        ((u128::from(self.bits()) * end as u128) >> 64) as usize
    }

    #[inline]
    pub(super) fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    /// A number from -1 to 1.
    #[inline]
    pub(super) fn signed_unit(&mut self) -> f64 {
        self.bits() as i64 as f64 / i64::MAX as f64
    }

    #[inline]
    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub(super) fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|at| items.swap(at, self.below(at + 1)));
    }

    /// From 1 to `most` ascending places to cut an axis at, so that a piece may be empty.
    pub(super) fn cuts(&mut self, len: usize, most: usize) -> Vec<usize> {
        let mut cuts: Vec<_> = (0..=self.below(most)).map(|_| self.seam(len + 1)).collect();
        cuts.sort_unstable();
        cuts
    }

    /// An index below `len`, or 0, that is likely to be at an end or beside a multiple of a power of two:
    /// where lanes, warps, blocks and chunks meet.
    pub(super) fn seam(&mut self, len: usize) -> usize {
        let (anywhere, last) = (self.below(len), len.saturating_sub(1));
        let boundary = anywhere & usize::MAX << self.below(len.max(1).ilog2() as usize + 1);
        let (head, tail) = (self.below(len.min(16)), last - self.below(len.min(16)));
        self.pick(&[0, last, head, tail, boundary, boundary.saturating_sub(1), anywhere, anywhere])
    }
}
