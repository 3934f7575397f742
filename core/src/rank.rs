//! The limit on a tensor's rank.

/// The most axes that a tensor can have.
pub const MAX_RANK: usize = 16;
