//! Reductions of ndarray arrays.
