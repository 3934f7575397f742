//! The vector loops of insertion and of the filter. They are compiled for each instruction set and width.

pub(super) mod append;
pub(super) mod bound;
pub(super) mod insert;
pub(super) mod restore;
