//! Sums and means of floats that are the true value, rounded once.
//!
//! The [`operator`] adds in more precision than its elements have, and keeps a bound on what it loses, which on ordinary
//! data is nothing. Its [`total`] gives a result where all values within that bound round alike, and otherwise the
//! [`UNPROVEN`] mark. A [second pass](crate::traversals::exact) then adds the [`digits`] of just those slices as integers.

pub(crate) mod digits;
mod operator;
mod retried;
mod total;

pub(super) use operator::ProvenSum;
pub(super) use retried::Retried;

/// The bits of a result that is yet to be found, in any width. It is a NaN that no sum gives, and rounding keeps it.
pub(crate) const UNPROVEN: i64 = !0;
