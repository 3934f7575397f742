//! The memory of one launch.

use arrayvec::ArrayVec;

use super::{Dim, Dims, SampleSetting, SettingValue, Walk};
use crate::{DType, MAX_RANK};

/// One argument of a launch, in the numbering of the problem's [`Geometry`](super::Geometry).
///
/// All offsets count the operand's own elements, from the start of its handle.
#[derive(Debug)]
pub struct Operand<'a, H> {
    pub(crate) handle: &'a H,
    pub(crate) base: usize,
    pub(crate) across: Walk<'a>,
    pub(crate) along: Walk<'a>,
}

impl<'a, H> Operand<'a, H> {
    /// An operand that is the same for every slice.
    #[inline]
    pub(crate) fn fixed(handle: &'a H, base: usize) -> Self {
        const STILL: Walk<'static> = Walk(&[Dim::new(1, 0)]);
        Self { handle, base, across: STILL, along: Walk::ONE }
    }

    /// The memory.
    #[inline]
    pub fn handle(&self) -> &'a H {
        self.handle
    }

    /// The offset of position 0 of slice 0.
    #[inline]
    pub fn base(&self) -> usize {
        self.base
    }

    /// The walk from slice to slice.
    #[inline]
    pub fn across(&self) -> Walk<'a> {
        self.across
    }

    /// The walk from position to position. Only an input, a bool mask or the pairs of segments can have more than one dimension.
    #[inline]
    pub fn along(&self) -> Walk<'a> {
        self.along
    }

    /// The offset of an element.
    #[inline]
    pub fn at(&self, slice: usize, position: usize) -> usize {
        self.base.wrapping_add_signed(self.across.at(slice) + self.along.at(position))
    }
}

impl<H> Copy for Operand<'_, H> {}

impl<H> Clone for Operand<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

/// The storage behind an [`Operand`] whose strides are known only at the run.
pub(crate) struct Bound<'a, H> {
    pub(crate) handle: &'a H,
    pub(crate) base: usize,
    pub(crate) across: ArrayVec<Dim, MAX_RANK>,
    pub(crate) along: ArrayVec<Dim, MAX_RANK>,
}

impl<H> Bound<'_, H> {
    #[inline]
    pub(crate) fn operand(&self) -> Operand<'_, H> {
        Operand { handle: self.handle, base: self.base, across: self.across.walk(), along: self.along.walk() }
    }
}

/// The operands that only some launches have.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Values,
    Lengths,
    Segments,
    Mask,
    Status,
    Rhs,
    Indices,
    RhsIndices,
    Workspace,
    /// The first of the [`SampleSetting`]s. The others follow.
    Settings,
}

const ROLES: usize = Role::Settings as usize + SampleSetting::ALL.len();

/// The arguments of one launch.
///
/// Only the input's walks are fixed by the problem. The others may differ from launch to launch, as may
/// every base, and whether there are [`values`](Self::values) or a [`rhs`](Self::rhs).
#[derive(Debug)]
pub struct Operands<'a, H> {
    input: Operand<'a, H>,
    output: Operand<'a, H>,
    optional: [Option<Operand<'a, H>>; ROLES],
    pub(crate) scalar: u64,
    pub(crate) length_dtype: DType,
    pub(crate) index_dtype: DType,
    /// For each [`SampleSetting`]: its scalar, and the type of its operand.
    pub(crate) settings: &'a [(u64, DType)],
}

impl<'a, H> Operands<'a, H> {
    #[inline]
    pub(crate) fn new(input: Operand<'a, H>, output: Operand<'a, H>) -> Self {
        Self {
            input,
            output,
            optional: [None; ROLES],
            scalar: 0,
            length_dtype: DType::U32,
            index_dtype: DType::I64,
            settings: &[],
        }
    }

    #[inline]
    pub(crate) fn set(&mut self, role: Role, operand: Operand<'a, H>) {
        self.optional[role as usize] = Some(operand);
    }

    pub(crate) fn set_setting(&mut self, which: SampleSetting, operand: Operand<'a, H>) {
        self.optional[Role::Settings as usize + which as usize] = Some(operand);
    }

    /// The elements to reduce, or the left side of an elementwise operation.
    #[inline]
    pub fn input(&self) -> Operand<'a, H> {
        self.input
    }

    /// The result, of the problem's output type.
    #[inline]
    pub fn output(&self) -> Operand<'a, H> {
        self.output
    }

    /// Where the winners' own bits go, if the caller wants them. A `bool` is written as 0 or 1.
    #[inline]
    pub fn values(&self) -> Option<Operand<'a, H>> {
        self.optional[Role::Values as usize]
    }

    /// With [`Capability::Lengths`](super::Capability::Lengths): a [length](Self::length_dtype) for each slice.
    #[inline]
    pub fn lengths(&self) -> Option<Operand<'a, H>> {
        self.optional[Role::Lengths as usize]
    }

    /// With [`Capability::Segments`](super::Capability::Segments): the [offsets](Self::length_dtype), at positions 0
    /// to [`Problem::segments`](super::Problem::segments). They are the same for every slice.
    #[inline]
    pub fn segments(&self) -> Option<Operand<'a, H>> {
        self.optional[Role::Segments as usize]
    }

    /// The type of the lengths, or of the segments' offsets. It is `u32`, unless the backend has
    /// [`Capability::LengthTypes`](super::Capability::LengthTypes).
    #[inline]
    pub fn length_dtype(&self) -> DType {
        self.length_dtype
    }

    /// With [`Capability::BoolMask`](super::Capability::BoolMask): a byte for each position. With
    /// [`Capability::BitMask`](super::Capability::BitMask): a `u32` at position `index / 32`.
    #[inline]
    pub fn mask(&self) -> Option<Operand<'a, H>> {
        self.optional[Role::Mask as usize]
    }

    /// With [`Capability::Status`](super::Capability::Status): one `u32`, at its base.
    #[inline]
    pub fn status(&self) -> Option<Operand<'a, H>> {
        self.optional[Role::Status as usize]
    }

    /// The right side of an elementwise operation, unless it is a [`scalar`](Self::scalar). A merge of top-ks and
    /// [`Operation::LogSoftmaxAt`](super::Operation::LogSoftmaxAt) have one too.
    #[inline]
    pub fn rhs(&self) -> Option<Operand<'a, H>> {
        self.optional[Role::Rhs as usize]
    }

    /// The [indices](Self::index_dtype) that a gather takes, or those of the input of a merge.
    #[inline]
    pub fn indices(&self) -> Option<Operand<'a, H>> {
        self.optional[Role::Indices as usize]
    }

    /// The indices of the right side of a merge.
    #[inline]
    pub fn rhs_indices(&self) -> Option<Operand<'a, H>> {
        self.optional[Role::RhsIndices as usize]
    }

    /// The type of the [`indices`](Self::indices): any [`IndexType`](crate::IndexType), or in a merge `i64`.
    #[inline]
    pub fn index_dtype(&self) -> DType {
        self.index_dtype
    }

    /// One of the settings of [`Operation::Sample`](super::Operation::Sample). It panics in any other operation.
    pub fn setting(&self, which: SampleSetting) -> SettingValue<'a, H> {
        let (scalar, dtype) = self.settings[which as usize];
        match self.optional[Role::Settings as usize + which as usize] {
            Some(operand) => SettingValue::PerSlice(operand, dtype),
            None => SettingValue::Scalar(scalar),
        }
    }

    /// The bits of a scalar right side, zero-extended.
    #[inline]
    pub fn scalar(&self) -> u64 {
        self.scalar
    }

    /// The bytes that [`Prepared::workspace`](super::Prepared::workspace) asked for, from its base on.
    #[inline]
    pub fn workspace(&self) -> Option<Operand<'a, H>> {
        self.optional[Role::Workspace as usize]
    }

    /// Every operand that this launch has.
    pub fn iter(&self) -> impl Iterator<Item = Operand<'a, H>> {
        [self.input, self.output].into_iter().chain(self.optional.into_iter().flatten())
    }

    /// Unwraps each handle, for a backend that forwards to another. Gives `None` if `unwrap` ever does.
    #[inline]
    pub fn try_map<G>(&self, unwrap: impl Fn(&'a H) -> Option<&'a G>) -> Option<Operands<'a, G>> {
        let map = |Operand { handle, base, across, along }| {
            Some(Operand { handle: unwrap(handle)?, base, across, along })
        };
        let mut mapped = Operands::new(map(self.input)?, map(self.output)?);
        (mapped.scalar, mapped.length_dtype, mapped.index_dtype, mapped.settings) =
            (self.scalar, self.length_dtype, self.index_dtype, self.settings);
        for (to, from) in mapped.optional.iter_mut().zip(&self.optional) {
            if let Some(from) = from {
                *to = Some(map(*from)?);
            }
        }
        Some(mapped)
    }
}
