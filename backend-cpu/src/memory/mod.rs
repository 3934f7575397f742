//! Reaching memory: allocations, the operands of a launch, and the buffers that threads work in.

pub(crate) mod buffer;
pub(crate) mod gather;
pub(crate) mod mask;
pub(crate) mod operand;
pub(crate) mod output;
pub(crate) mod panel;
pub(crate) mod places;
mod resize;
pub(crate) mod scratch;
