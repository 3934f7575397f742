//! The vector loops that run an operator. They are compiled for each operator, instruction set and width.

mod band;
pub(crate) mod columns;
pub(crate) mod rows;
pub(crate) mod scalar;

use fearless_simd::Simd;

use super::{Class, Operator};

/// Whether the loops of `O` on `S` are worth the time that it takes to compile them a second time, unrolled.
const fn unrolls<S: Simd, O: Operator>() -> bool {
    let is_outdated = cfg!(target_arch = "x86_64") && size_of::<S::i8s>() == 16;
    matches!(O::CLASS, Class::Light) && !is_outdated
}
