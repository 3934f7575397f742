//! The CPU backend of argreduce: rayon and SIMD with run-time dispatch.
