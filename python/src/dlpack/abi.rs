//! The C structures of DLPack 1, and its codes for devices and element types.

use std::ffi::{CStr, c_void};

use argreduce_core::DType;

use super::Location;

/// `DLTensor`.
#[repr(C)]
pub(super) struct Description {
    pub(super) data: *mut c_void,
    pub(super) device: Device,
    pub(super) rank: i32,
    pub(super) dtype: DataType,
    pub(super) shape: *const i64,
    /// In elements. Null stands for those of a contiguous array.
    pub(super) strides: *const i64,
    pub(super) byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
pub(super) struct Versioned {
    /// The major number, and the minor one.
    pub(super) version: [u32; 2],
    pub(super) context: *mut c_void,
    pub(super) deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub(super) flags: u64,
    pub(super) description: Description,
}

/// `DLManagedTensor`, from before version 1.
#[repr(C)]
pub(super) struct Unversioned {
    pub(super) description: Description,
    pub(super) context: *mut c_void,
    pub(super) deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// The names of the capsules that hold those two. A consumer that takes one over renames it.
pub(super) const VERSIONED: &CStr = c"dltensor_versioned";
pub(super) const UNVERSIONED: &CStr = c"dltensor";

/// `DLDevice`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Device {
    pub(super) kind: i32,
    pub(super) number: i32,
}

const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_PINNED: i32 = 3;
const CUDA_MANAGED: i32 = 13;

impl Device {
    pub(super) fn of(location: Location) -> Self {
        match location {
            Location::Cpu => Self { kind: CPU, number: 0 },
            Location::Cuda(ordinal) => Self { kind: CUDA, number: ordinal as i32 },
        }
    }

    pub(super) fn location(self) -> Option<Location> {
        match self.kind {
            CPU | CUDA_PINNED => Some(Location::Cpu),
            CUDA | CUDA_MANAGED => self.number.try_into().ok().map(Location::Cuda),
            _ => None,
        }
    }
}

/// `DLDataType`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct DataType {
    pub(super) code: u8,
    pub(super) bits: u8,
    pub(super) lanes: u16,
}

impl DataType {
    pub(super) fn of(dtype: DType) -> Self {
        let code = match dtype {
            DType::Bf16 => 4,
            DType::Bool => 6,
            _ if dtype.is_float() => 2,
            _ if dtype.is_signed_integer() => 0,
            _ => 1,
        };
        Self { code, bits: 8 * dtype.size() as u8, lanes: 1 }
    }

    pub(super) fn dtype(self) -> Option<DType> {
        DType::ALL.iter().copied().find(|&dtype| Self::of(dtype) == self)
    }
}

/// What Python's array libraries call this type.
pub(crate) fn dtype_name(dtype: DType) -> &'static str {
    match dtype {
        DType::F16 => "float16",
        DType::Bf16 => "bfloat16",
        DType::F32 => "float32",
        DType::F64 => "float64",
        DType::I8 => "int8",
        DType::I16 => "int16",
        DType::I32 => "int32",
        DType::I64 => "int64",
        DType::U8 => "uint8",
        DType::U16 => "uint16",
        DType::U32 => "uint32",
        DType::U64 => "uint64",
        DType::Bool => "bool",
    }
}

pub(crate) fn dtype_named(name: &str) -> Option<DType> {
    DType::ALL.iter().copied().find(|&dtype| dtype_name(dtype) == name)
}
