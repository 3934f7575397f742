//! Sums and means of floats that are the true value, rounded once.
//!
//! The [`operator`] adds in more precision than its elements have, and keeps a bound on what it loses, which on ordinary
//! data is nothing. Its [`total`] gives a result where all values within that bound round alike, and otherwise the
//! [`UNPROVEN`](crate::memory::output::UNPROVEN) mark. A [second pass](crate::traversals::exact) then adds the [`digits`] of
//! just those slices as integers.

pub(crate) mod digits;
mod operator;
mod retried;
mod total;

pub(super) use operator::{InDoubles, InPairs};
pub(super) use retried::Retried;
