//! The CUDA backend of argreduce; it needs the driver alone.
