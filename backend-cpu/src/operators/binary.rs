//! The operations on two integers. Each is a plain loop over three slices, which the compiler vectorises.

use std::mem::MaybeUninit;

use argreduce_core::{BinaryOp, DType};
use bytemuck::Pod;
use num_traits::{AsPrimitive, PrimInt, WrappingAdd, WrappingMul, WrappingSub};

use crate::memory::scratch::Uninit;

/// Fills some memory with the results of two sides of its length. The right side may be the scalar, repeated.
pub(crate) type Apply = fn(&[u8], &[u8], &mut Uninit);

/// The loop of `op`.
pub(crate) fn kernel(op: BinaryOp, dtype: DType, scalar: bool) -> Apply {
    match (dtype.size(), dtype.is_signed_integer()) {
        (1, signed) => for_width::<i8, u8>(op, signed, scalar),
        (2, signed) => for_width::<i16, u16>(op, signed, scalar),
        (4, signed) => for_width::<i32, u32>(op, signed, scalar),
        (_, signed) => for_width::<i64, u64>(op, signed, scalar),
    }
}

trait Int: PrimInt + Pod + WrappingAdd + WrappingSub + WrappingMul + AsPrimitive<u64> {}

impl<T: PrimInt + Pod + WrappingAdd + WrappingSub + WrappingMul + AsPrimitive<u64>> Int for T {}

/// `I` and `U` are the signed and the unsigned integer of one width.
fn for_width<I: Int, U: Int>(op: BinaryOp, signed: bool, scalar: bool) -> Apply
where
    u64: AsPrimitive<U>,
{
    /// A shift's count, if it is less than the width.
    fn count<T: Int>(b: T) -> Option<usize> {
        b.to_usize().filter(|&count| count < 8 * size_of::<T>())
    }
    macro_rules! each {
        ($type:ty, $operation:expr) => {
            |a, b, to| zip::<$type>(a, b, to, $operation)
        };
    }
    macro_rules! dividing {
        ($($signed:literal, $scalar:literal;)*) => {
            match (op == BinaryOp::Remainder, signed, scalar) {
                $((false, $signed, $scalar) => divide::<U, false, $signed, $scalar>,
                (true, $signed, $scalar) => divide::<U, true, $signed, $scalar>,)*
            }
        };
    }
    match op {
        BinaryOp::Add => each!(U, |a, b| a.wrapping_add(&b)),
        BinaryOp::Sub => each!(U, |a, b| a.wrapping_sub(&b)),
        BinaryOp::Mul => each!(U, |a, b| a.wrapping_mul(&b)),
        BinaryOp::BitAnd => each!(U, |a, b| a & b),
        BinaryOp::BitOr => each!(U, |a, b| a | b),
        BinaryOp::BitXor => each!(U, |a, b| a ^ b),
        BinaryOp::Shl => each!(U, |a, b| count(b).map_or(U::zero(), |count| a << count)),
        BinaryOp::Shr if signed => each!(I, |a, b| a >> count(b).unwrap_or(8 * size_of::<I>() - 1)),
        BinaryOp::Shr => each!(U, |a, b| count(b).map_or(U::zero(), |count| a >> count)),
        BinaryOp::FloorDivide | BinaryOp::Remainder => {
            dividing!(false, false; false, true; true, false; true, true;)
        }
    }
}

#[inline(always)]
fn zip<T: Pod>(a: &[u8], b: &[u8], to: &mut Uninit, operation: impl Fn(T, T) -> T) {
    assert!(a.len() == to.len() && b.len() == to.len() && to.as_ptr().cast::<T>().is_aligned());
    // SAFETY: the memory is aligned, and `MaybeUninit` asks nothing of its bytes.
    let to = unsafe {
        std::slice::from_raw_parts_mut(to.as_mut_ptr().cast::<MaybeUninit<T>>(), to.len() / size_of::<T>())
    };
    for ((to, &a), &b) in to.iter_mut().zip(bytemuck::cast_slice(a)).zip(bytemuck::cast_slice(b)) {
        to.write(operation(a, b));
    }
}

/// The floored quotient or its remainder, of integers whose bits are a `U`.
fn divide<U: Int, const REMAINDER: bool, const SIGNED: bool, const SCALAR: bool>(
    a: &[u8],
    b: &[u8],
    to: &mut Uninit,
) where
    u64: AsPrimitive<U>,
{
    // All bits set if `x` is negative.
    let sign = |x: U| if SIGNED { x.signed_shr(8 * size_of::<U>() as u32 - 1) } else { U::zero() };
    let magnitude = |x: U| (x ^ sign(x)).wrapping_sub(&sign(x));
    // Where the signs differ, ⌊a / b⌋ is !((|a| - 1) / |b|), unless a is 0.
    let floored = |a: U, b: U, quotient: &dyn Fn(U) -> U| {
        let inverted = if a.is_zero() { U::zero() } else { sign(a ^ b) };
        let quotient = quotient(magnitude(a).wrapping_add(&inverted)) ^ inverted;
        if REMAINDER { a.wrapping_sub(&quotient.wrapping_mul(&b)) } else { quotient }
    };
    if !SCALAR {
        return zip(a, b, to, |a, b: U| if b.is_zero() { b } else { floored(a, b, &|n| n / magnitude(b)) });
    }
    let divisor: U = bytemuck::pod_read_unaligned(&b[..size_of::<U>()]);
    if divisor.is_zero() {
        return to.fill(MaybeUninit::new(0));
    }
    let reciprocal = Reciprocal::new(magnitude(divisor));
    zip(a, b, to, |a, _| floored(a, divisor, &|n| reciprocal.divide(n)));
}

/// Unsigned division by one divisor as a multiplication, after Granlund and Montgomery.
struct Reciprocal<U> {
    multiplier: U,
    shifts: [usize; 2],
}

impl<U: Int> Reciprocal<U>
where
    u64: AsPrimitive<U>,
{
    const BITS: usize = 8 * size_of::<U>();

    fn new(divisor: U) -> Self {
        let log = Self::BITS - (divisor - U::one()).leading_zeros() as usize;
        let divisor = u128::from(divisor.as_());
        let multiplier = (((1 << log) - divisor) << Self::BITS) / divisor + 1;
        Self { multiplier: (multiplier as u64).as_(), shifts: [log.min(1), log.saturating_sub(1)] }
    }

    #[inline(always)]
    fn divide(&self, n: U) -> U {
        let high: U =
            (((u128::from(n.as_()) * u128::from(self.multiplier.as_())) >> Self::BITS) as u64).as_();
        (high + ((n - high) >> self.shifts[0])) >> self.shifts[1]
    }
}
