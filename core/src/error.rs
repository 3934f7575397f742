//! The error type.

use std::fmt;

use crate::{DType, MAX_RANK};

/// The result of anything in argreduce that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. It displays as one line that names the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A shape has more than [`MAX_RANK`] axes.
    #[non_exhaustive]
    RankTooHigh {
        /// The rank asked for.
        rank: usize,
    },
    /// A shape, strides and offset describe no possible view, or not the kind that is needed.
    InvalidLayout(String),
    /// A buffer is too short for what it must hold.
    #[non_exhaustive]
    BufferTooShort {
        /// The elements needed.
        needed: usize,
        /// The elements that the buffer has.
        len: usize,
    },
    /// An axis is out of range or repeated, or the list of axes is empty or too long for the operation.
    InvalidAxis(String),
    /// A reduction with no identity, such as argmax, was asked of an empty axis.
    EmptyReduction,
    /// The index type can't number the reduced elements.
    #[non_exhaustive]
    IndexTooNarrow {
        /// The index type asked for.
        index: DType,
        /// The number of elements to tell apart.
        len: u64,
    },
    /// An argument doesn't have the shape that the call needs.
    #[non_exhaustive]
    ShapeMismatch {
        /// Which argument.
        what: &'static str,
        /// The shape needed.
        expected: Box<[usize]>,
        /// The shape given.
        found: Box<[usize]>,
    },
    /// An argument whose type is known at run time doesn't have the one that the call needs.
    #[non_exhaustive]
    TypeMismatch {
        /// Which argument.
        what: &'static str,
        /// The type needed.
        expected: DType,
        /// The type given.
        found: DType,
    },
    /// Two shapes don't broadcast.
    #[non_exhaustive]
    Broadcast {
        /// The first shape.
        left: Box<[usize]>,
        /// The second shape.
        right: Box<[usize]>,
    },
    /// An output overlaps itself or another argument.
    Overlap(String),
    /// An argument belongs to another device, stream or plan.
    WrongDevice(String),
    /// A tensor can't be written while other tensors share its storage.
    SharedStorage,
    /// Any other argument that makes no sense, such as a `k` above the axis length.
    InvalidArgument(String),
    /// The backend or device can't do this. The text names what is missing.
    Unsupported(String),
    /// The device asked for can't be opened: no driver, no such device, or a cargo feature that is off.
    Unavailable(String),
    /// Memory could not be allocated. Build it with [`Error::out_of_memory`].
    #[non_exhaustive]
    OutOfMemory {
        /// The bytes asked for.
        requested: u128,
        /// The most that the device could give, where that is known.
        available: Option<u64>,
    },
    /// The driver reported a failure, or the device was lost.
    Device(String),
}

impl Error {
    /// An [`Error::OutOfMemory`], with both sizes in bytes.
    pub fn out_of_memory(requested: u128, available: Option<u64>) -> Self {
        Self::OutOfMemory { requested, available }
    }

    #[cold]
    pub(crate) fn shape_mismatch(what: &'static str, expected: &[usize], found: &[usize]) -> Self {
        Self::ShapeMismatch { what, expected: expected.into(), found: found.into() }
    }

    #[cold]
    pub(crate) fn broadcast(left: &[usize], right: &[usize]) -> Self {
        Self::Broadcast { left: left.into(), right: right.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RankTooHigh { rank } => write!(f, "rank {rank} is above the limit of {MAX_RANK}"),
            Self::BufferTooShort { needed, len } => {
                write!(f, "the buffer holds {len} elements, but {needed} are needed")
            }
            Self::EmptyReduction => f.write_str("the reduced axis is empty, so there is no element to pick"),
            Self::IndexTooNarrow { index, len } => {
                write!(f, "index type {index} is too narrow for {len} elements")
            }
            Self::ShapeMismatch { what, expected, found } => {
                write!(f, "the shape of the {what} is {found:?}, but {expected:?} is needed")
            }
            Self::TypeMismatch { what, expected, found } => {
                write!(f, "the type of the {what} is {found}, but {expected} is needed")
            }
            Self::Broadcast { left, right } => write!(f, "shapes {left:?} and {right:?} don't broadcast"),
            Self::SharedStorage => f.write_str("the tensor can't be written while others share its storage"),
            Self::OutOfMemory { requested, available: None } => {
                write!(f, "out of memory: {requested} bytes could not be allocated")
            }
            Self::OutOfMemory { requested, available: Some(available) } => {
                write!(f, "out of memory: {requested} bytes are needed, and the device can give {available}")
            }
            Self::Unsupported(cause) => write!(f, "unsupported: {cause}"),
            Self::InvalidLayout(cause)
            | Self::InvalidAxis(cause)
            | Self::Overlap(cause)
            | Self::WrongDevice(cause)
            | Self::InvalidArgument(cause)
            | Self::Unavailable(cause)
            | Self::Device(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for Error {}
