//! The interface of the shaders: their bindings, and the uniform block of `shaders/common/params.wgsl`.

use argreduce_core::MAX_RANK;
use bytemuck::{Pod, Zeroable};

use crate::traversal::Traversal;

/// Binding offsets are multiples of this, the most that any device asks for.
pub(crate) const ALIGNMENT: u64 = 256;

/// The bytes of the stand-in for a binding that a dispatch doesn't use: at least one total of any operator.
pub(crate) const SPARE_BYTES: u64 = 2 * ALIGNMENT;

/// The most steps in one loop of one dispatch, which leaves 32-bit arithmetic room to round up.
pub(crate) const MAX_COUNT: u64 = 1 << 31;

/// The most steps of a tile, over all the slices that a slot takes.
pub(crate) const TILE_STEPS: u64 = 16;

/// The storage buffers, in the order of their binding numbers from 1 on. Binding 0 is [`Params`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    InputWords,
    /// The input again, or the indices of a gather.
    InputVectors,
    /// A mask, the right side of an elementwise operation, or the indices of a shard.
    Second,
    /// The lengths, the status word, or the right side as vectors.
    Extra,
    OutputWords,
    /// The output, where it is written in pieces of more than a word.
    OutputWide,
    /// The winners' values, the workspace's counters, or the results of a logsumexp.
    Values,
    Spilled,
}

impl Binding {
    pub(crate) const ALL: [Self; 8] = [
        Self::InputWords,
        Self::InputVectors,
        Self::Second,
        Self::Extra,
        Self::OutputWords,
        Self::OutputWide,
        Self::Values,
        Self::Spilled,
    ];

    pub(crate) fn number(self) -> u32 {
        self as u32 + 1
    }

    pub(crate) fn is_written(self) -> bool {
        self as u32 >= Self::OutputWords as u32
    }

    /// The size of the array's elements. A shorter range can't be bound, and would not be used.
    pub(crate) fn granule(self, traversal: Traversal) -> u64 {
        match self {
            Self::InputVectors if matches!(traversal, Traversal::Gather | Traversal::Collect) => 4,
            Self::InputVectors | Self::Spilled => 16,
            Self::Extra | Self::OutputWide if traversal == Traversal::Elementwise => 16,
            Self::OutputWide => 8,
            _ => 4,
        }
    }

    pub(crate) fn layout() -> Vec<wgpu::BindGroupLayoutEntry> {
        let storage = Self::ALL.map(|binding| {
            (binding.number(), wgpu::BufferBindingType::Storage { read_only: !binding.is_written() })
        });
        let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
            count: None,
        };
        [(0, wgpu::BufferBindingType::Uniform)].into_iter().chain(storage).map(entry).collect()
    }
}

/// The bits of [`Params::options`].
pub(crate) mod option {
    /// Ties go to the highest index.
    pub(crate) const LAST: u32 = 1;
    pub(crate) const LENGTHS: u32 = 2;
    pub(crate) const BOOL_MASK: u32 = 4;
    pub(crate) const BIT_MASK: u32 = 8;
    pub(crate) const STATUS: u32 = 16;
    pub(crate) const PACKED: u32 = 32;
    /// The winners' own bits are wanted.
    pub(crate) const VALUES: u32 = 64;
    pub(crate) const SKIP_NAN: u32 = 128;
    pub(crate) const MEAN: u32 = 256;
    /// The result is whether the extremum differs from 0.
    pub(crate) const TRUTH: u32 = 512;
    /// The right side is [`Params::scalar`](super::Params::scalar).
    pub(crate) const SCALAR: u32 = 1024;
    /// The output is whole, aligned vectors.
    pub(crate) const DENSE: u32 = 2048;
    /// A sorted round of a top-k has one before it, or one after it.
    pub(crate) const BELOW_CEILING: u32 = 4096;
    pub(crate) const MORE_ROUNDS: u32 = 8192;
    /// The variance is wanted, or its root.
    pub(crate) const VARIANCE: u32 = 16_384;
    pub(crate) const ROOT: u32 = 32_768;
    pub(crate) const APART: u32 = 65_536;
    pub(crate) const SUM_SHARD: u32 = 131_072;
    /// An exact sum has nothing to do unless the flag is raised. With the second, it lowers the flag first.
    pub(crate) const AFTER_PROOF: u32 = 262_144;
    pub(crate) const LOWERS_FLAG: u32 = 524_288;
    /// Either kind of mask.
    pub(crate) const MASKS: u32 = BOOL_MASK | BIT_MASK;
}

/// A number that stands for none.
pub(crate) const NOWHERE: u32 = u32::MAX;

/// A loop, or the place where loops start. The offsets are in the order of [`Field`](crate::nest::Field).
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct Place {
    pub(crate) offsets: [u32; 7],
    pub(crate) len: u32,
}

/// How bits become keys. Each field is repeated for every element of a word.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct Keying {
    /// The bits to invert, in the high and the low word of a 64-bit element.
    pub(crate) flip: u32,
    pub(crate) flip_low: u32,
    /// 1 if the smallest wins.
    pub(crate) smallest: u32,
    /// 1 for a float, whose sign inverts its magnitude.
    pub(crate) signs: u32,
    /// What takes infinity to the greatest magnitude.
    pub(crate) nan_bias: u32,
    pub(crate) nan_key: u32,
    /// The bits of an element that an extremum looks at.
    pub(crate) keep: u32,
    pub(crate) keep_low: u32,
}

/// A loop along which a tile has several slots.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct Side {
    /// From one slot to the next, and their number.
    pub(crate) strides: Place,
    /// 2<sup>16</sup> over that number, rounded up.
    pub(crate) reciprocal: u32,
    /// The slots that have one step more than the others in the last tile, and the bit of the loop's [`Cut`].
    pub(crate) longer: u32,
    pub(crate) cut_bit: u32,
    /// What a slot adds to the place of its total in the workgroup's memory.
    pub(crate) cell_stride: u32,
}

/// A loop that has several tiles, or one that reaches past its end.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct Cut {
    /// From one tile to the next, and their number.
    pub(crate) strides: Place,
    /// A bit for each step that stays within the loop in the last tile: of most slots, and of the [longer](Side::longer).
    pub(crate) live: u32,
    pub(crate) longer_live: u32,
    pub(crate) padding: [u32; 2],
}

/// The offsets of a step of a tile.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct Step {
    pub(crate) input: u32,
    pub(crate) second: u32,
    pub(crate) index: u32,
    pub(crate) padding: u32,
}

/// Everything that a dispatch is told. Its size is a multiple of any device's uniform alignment.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Params {
    /// Position 0 of slice 0, from the start of each binding.
    pub(crate) origin: Place,
    /// The outermost loop from slice to slice, and the one loop from position to position.
    pub(crate) across: Place,
    pub(crate) along: Place,
    /// The innermost loop from slice to slice, where a thread takes several steps of it. Or the loop over segments.
    pub(crate) column: Place,
    /// The loop over one slice's results.
    pub(crate) slots: Place,
    pub(crate) keying: Keying,
    pub(crate) second_keying: Keying,

    /// How many loops of [`inner`](Self::inner) there are, inside [`across`](Self::across).
    pub(crate) inner_across: u32,
    /// A bit for each slice that a slot of a tile takes.
    pub(crate) live_slices: u32,
    /// The number of slices, or of vectors of slices.
    pub(crate) items: u32,
    /// The number of positions in each.
    pub(crate) len: u32,
    /// The fields of a [`Teams`](crate::choose::teams::Teams).
    pub(crate) lanes_log2: u32,
    pub(crate) gap_log2: u32,
    pub(crate) chunk: u32,
    /// Which of a slice's results is at the origin.
    pub(crate) first_slot: u32,

    /// Whether totals go to the workspace and not to the output.
    pub(crate) spills: u32,
    /// Where they are written, and where a merge reads them.
    pub(crate) spill_at: u32,
    pub(crate) read_at: u32,
    pub(crate) part_stride: u32,
    pub(crate) slice_stride: u32,
    /// The winners that this round of a top-k finds, or the number of segments.
    pub(crate) k: u32,
    /// The survivors that a radix selection wants, and where its notes on slice 0 are.
    pub(crate) wanted: u32,
    pub(crate) notes_at: u32,

    pub(crate) options: u32,
    pub(crate) output_size: u32,
    /// What turns an ordinal into a tag.
    pub(crate) tie: u32,
    /// From one word of a bit mask to the next.
    pub(crate) word_stride: u32,
    /// Where the status word is, or the first offset of the segments.
    pub(crate) status_at: u32,
    /// The sign bit of a signed integer, in its top word: of an element or, in a gather, of an index.
    pub(crate) sign: u32,
    /// Which elementwise operation, which step of a top-k, or which level of a pyramid.
    pub(crate) code: u32,
    /// The length of a whole slice.
    pub(crate) total_len: u32,

    /// A scalar right side, the canonical NaN of an extremum, or the value of a place with no element. For a variance, what
    /// [`correction`](Self::correction) has too much.
    pub(crate) scalar: [u32; 2],
    pub(crate) shard_offset: [u32; 2],
    /// The top 32 bits of a float's +∞.
    pub(crate) infinity: u32,
    /// The bits of the fraction of a float output.
    pub(crate) fraction_bits: u32,
    /// The correction of a variance, rounded up.
    pub(crate) correction: u32,
    /// The bytes of an index that a gather is given.
    pub(crate) index_size: u32,

    /// The 32-bit words of a length or of an offset, and the sign bit of the last if they are signed.
    pub(crate) length_words: u32,
    pub(crate) length_sign: u32,
    /// A 0 that the shader's compiler can't see.
    pub(crate) zero: u32,
    /// The items that a workgroup of tiles takes.
    pub(crate) turns: u32,
    /// How many of [`sides`](Self::sides) number the slots that read, and how many after those the slots that write.
    pub(crate) reading_sides: u32,
    pub(crate) writing_sides: u32,
    /// How many of [`cuts`](Self::cuts) are of reduced loops, and how many there are with those of kept loops after them.
    pub(crate) reduced_cuts: u32,
    pub(crate) all_cuts: u32,
    /// The slots of a tile that share a slice, and the slices that it has side by side. With segments, all slices.
    pub(crate) shares: u32,
    pub(crate) tile_slices: u32,
    /// Whether a tile's totals change threads before they are written. With segments, whether slices are numbered first.
    pub(crate) regroups: u32,
    /// A bit for each of [`steps`](Self::steps) that a tile has.
    pub(crate) live_steps: u32,

    /// The parts and the cells of a row that is sampled, and the base-2 logarithm of the pieces in a cell.
    pub(crate) parts: u32,
    pub(crate) cells: u32,
    pub(crate) cell_shift: u32,
    /// A byte for each binding that settings are collected from, as `sampling/collect.wgsl` describes.
    pub(crate) sources: u32,
    /// Those of a user's reduction, or the scalar settings of a draw.
    pub(crate) constants: [u32; 8],

    pub(crate) inner: [Place; MAX_RANK],
    /// A tile has up to 2<sup>8</sup> slots, so each of the two lists has up to 8 sides.
    pub(crate) sides: [Side; 16],
    pub(crate) cuts: [Cut; MAX_RANK + 2],
    /// The steps along reduced loops, in the order of their indices.
    pub(crate) steps: [Step; TILE_STEPS as usize],
    pub(crate) padding: [[u32; 4]; 14],
}

const _: () = assert!((size_of::<Params>() as u64).is_multiple_of(ALIGNMENT));

impl Params {
    pub(crate) fn new() -> Self {
        Self::zeroed()
    }

    pub(crate) fn has(&self, option: u32) -> bool {
        self.options & option != 0
    }

    pub(crate) fn set(&mut self, option: u32, on: bool) {
        self.options = if on { self.options | option } else { self.options & !option };
    }
}

/// The low and the high word.
pub(crate) fn words(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}
