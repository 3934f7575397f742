//! The operations as methods of a view. Each builds a plan and runs it once into a fresh output.

mod arg;
mod elementwise;
mod reduce;
mod topk;
