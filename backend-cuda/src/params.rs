//! The arguments of every kernel. `kernels/params.cuh` mirrors this file, and says what each field means.

use argreduce_core::MAX_RANK;
use argreduce_core::backend::{self, Operand, SettingValue};

use crate::memory::Handle;

pub(crate) mod flag {
    pub(crate) const MERGING: u32 = 1 << 0;
    pub(crate) const FLAT: u32 = 1 << 1;
    pub(crate) const BIT_MASK: u32 = 1 << 2;
    pub(crate) const PERMUTED: u32 = 1 << 3;
    pub(crate) const EXTRAS: u32 = 1 << 4;
    pub(crate) const PACKED: u32 = 1 << 5;
    pub(crate) const IGNORE_NAN: u32 = 1 << 6;
    pub(crate) const TRUTH: u32 = 1 << 7;
    pub(crate) const WIDE_LENGTHS: u32 = 1 << 8;
    pub(crate) const SIGNED_LENGTHS: u32 = 1 << 9;
    pub(crate) const ALIGNED: u32 = 1 << 10;
    pub(crate) const ABREAST: u32 = 1 << 11;
    pub(crate) const UNSORTED: u32 = 1 << 12;
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Walk {
    stride: i64,
    first_dim: u32,
    end_dim: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Located {
    pub(crate) address: u64,
    across: Walk,
    along: Walk,
}

impl Located {
    /// Contiguous lists of `len` elements of `size` bytes, one for each slice.
    pub(crate) fn lists(address: u64, len: usize, size: usize) -> Self {
        let [across, along] =
            [len * size, size].map(|stride| Walk { stride: stride as i64, ..Walk::default() });
        Self { address, across, along }
    }

    pub(crate) fn is_dense_and_aligned(&self, size: usize) -> bool {
        self.across.end_dim == 0 && self.across.stride == size as i64 && self.address.is_multiple_of(16)
    }

    /// Gives the positions one stride, in bytes.
    pub(crate) fn set_along(&mut self, stride: i64) {
        self.along = Walk { stride, ..Walk::default() };
    }

    /// Walks a slice of one dimension from its other end.
    pub(crate) fn reverse(&mut self, len: u64) {
        self.address = self.address.wrapping_add_signed(self.along.stride * (len as i64 - 1));
        self.along.stride = -self.along.stride;
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Fields {
    pub(crate) slices: u64,
    pub(crate) len: u64,
    pub(crate) part_len: u64,
    pub(crate) parts: u32,
    pub(crate) team: u32,
    pub(crate) flags: u32,
    pub(crate) output_size: u32,
    pub(crate) workspace: u64,
    pub(crate) flip: u64,
    pub(crate) tie: u64,
    pub(crate) infinity: u64,
    /// This and `op` are unions in C++, where each use has a name.
    pub(crate) scalar: u64,
    pub(crate) op: u32,
    pub(crate) step: u32,
    pub(crate) input: Located,
    pub(crate) output: Located,
    pub(crate) other: Located,
    pub(crate) lengths: Located,
    pub(crate) mask: Located,
    pub(crate) status: u64,
    pub(crate) segments: u64,
    pub(crate) segment_stride: i64,
    pub(crate) first_index: u64,
    pub(crate) indices: Walk,
    pub(crate) alarms: u64,
    pub(crate) alarm_results: u64,
    pub(crate) width: u64,
    pub(crate) block_rows: u64,
    pub(crate) block_columns: u64,
    pub(crate) span_start: u64,
    pub(crate) span_len: u64,
    pub(crate) wide_start: u64,
    pub(crate) wide_len: u64,
}

/// `kernels/lists.cuh` says what each field means.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lists {
    pub(crate) indices: Located,
    pub(crate) rhs: Located,
    pub(crate) rhs_indices: Located,
    pub(crate) index_size: u64,
    pub(crate) k: u64,
    pub(crate) offset: u64,
    pub(crate) room: u64,
    pub(crate) counts: u64,
    pub(crate) run: u64,
    pub(crate) from: u64,
    pub(crate) to: u64,
}

/// `kernels/sampling/settings.cuh` says what each field means.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Setting {
    value: u64,
    across: Walk,
    size: u32,
    is_signed: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    /// In the order of [`SampleSetting::ALL`](backend::SampleSetting::ALL).
    pub(crate) each: [Setting; 6],
    pub(crate) cells: u32,
    pub(crate) cell_shift: u32,
    pub(crate) maxima: u64,
}

/// The `[len, stride]` of each loop that one operand can have besides its outermost.
pub(crate) type OperandDims = [[i64; 2]; MAX_RANK - 1];

/// Those of all operands. A draw has up to eleven, a kernel that takes [`Lists`] six, and any other five. Each is given only its share.
pub(crate) type Dims = [[i64; 2]; 11 * size_of::<OperandDims>() / 16];

/// [`Dims`] being filled.
pub(crate) struct DimTable {
    pub(crate) dims: Dims,
    used: usize,
}

impl DimTable {
    pub(crate) fn new() -> Self {
        Self { dims: [[0; 2]; _], used: 0 }
    }

    /// `walk` with its strides multiplied by `scale`.
    pub(crate) fn walk(&mut self, walk: backend::Walk<'_>, scale: usize) -> Walk {
        let stride = |dim: &backend::Dim| dim.stride() as i64 * scale as i64;
        let (outermost, inner) = walk.dims().split_first().expect("a walk has a dimension");
        let first = self.used;
        for dim in inner.iter().rev() {
            self.dims[self.used] = [dim.len() as i64, stride(dim)];
            self.used += 1;
        }
        let (first_dim, end_dim) = if inner.is_empty() { (0, 0) } else { (first as u32, self.used as u32) };
        Walk { stride: stride(outermost), first_dim, end_dim }
    }

    pub(crate) fn setting(&mut self, value: SettingValue<'_, Handle>) -> Setting {
        match value {
            SettingValue::Scalar(value) => Setting { value, ..Setting::default() },
            SettingValue::PerSlice(operand, dtype) => {
                let Located { address, across, .. } = self.locate(Some(operand), dtype.size());
                Setting {
                    value: address,
                    across,
                    size: dtype.size() as u32,
                    is_signed: dtype.is_signed_integer().into(),
                }
            }
        }
    }

    /// An operand whose elements have `size` bytes, or zeros if there is none.
    pub(crate) fn locate(&mut self, operand: Option<Operand<'_, Handle>>, size: usize) -> Located {
        let Some(operand) = operand else { return Located::default() };
        let address = operand.handle().address + (operand.base() * size) as u64;
        Located {
            address,
            across: self.walk(operand.across(), size),
            along: self.walk(operand.along(), size),
        }
    }
}
