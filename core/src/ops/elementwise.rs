//! Elementwise operations on integers, and the copy that is one of them.

use crate::layout::broadcast_shapes;
use crate::masked::RawInput;
use crate::plan::RawRhs;
use crate::tensor::RawView;
use crate::{Arguments, Backend, BinaryOp, Integer, Layout, Plan, Request, Result, Rhs, Tensor, TensorView};

macro_rules! binary {
    ($($name:ident: $op:ident,)*) => {$(
        #[doc = concat!("[`BinaryOp::", stringify!($op), "`] with a scalar or a tensor.")]
        pub fn $name<'a>(&self, rhs: impl Into<Rhs<'a, T, B>>) -> Result<Tensor<T, B>> {
            self.elementwise(BinaryOp::$op, rhs)
        }
    )*};
}

macro_rules! integer_methods {
    ($($type:ty),*) => {$(
        impl<T: Integer, B: Backend> $type {
            /// Any operation with a scalar, or with a tensor by NumPy's broadcasting rules. Shapes that don't
            /// broadcast are an error.
            pub fn elementwise<'a>(&self, op: BinaryOp, rhs: impl Into<Rhs<'a, T, B>>) -> Result<Tensor<T, B>> {
                self.raw.elementwise(op, rhs.into().raw).map(Tensor::wrap)
            }

            binary! {
                add: Add,
                sub: Sub,
                mul: Mul,
                floor_divide: FloorDivide,
                remainder: Remainder,
                bitand: BitAnd,
                bitor: BitOr,
                bitxor: BitXor,
                shl: Shl,
                shr: Shr,
            }

            /// Wrapping negation.
            pub fn neg(&self) -> Result<Tensor<T, B>> {
                self.mul(!T::zero())
            }

            /// Inverts every bit.
            pub fn bitnot(&self) -> Result<Tensor<T, B>> {
                self.bitxor(!T::zero())
            }
        }
    )*};
}

integer_methods!(TensorView<'_, T, B>, Tensor<T, B>);

impl<T, B: Backend> TensorView<'_, T, B> {
    /// Copies the elements into a new row-major tensor on the same device. No reduction needs that.
    pub fn contiguous(&self) -> Result<Tensor<T, B>> {
        self.raw.contiguous().map(Tensor::wrap)
    }
}

impl<T, B: Backend> Tensor<T, B> {
    /// The elements in row-major order with no gaps, on the same device: this tensor's own storage if they lie
    /// so already, and otherwise a copy. No reduction needs that.
    pub fn contiguous(&self) -> Result<Self> {
        if self.layout().is_contiguous() { Ok(self.clone()) } else { TensorView::contiguous(self) }
    }
}

impl<B: Backend> RawView<B> {
    pub(crate) fn contiguous(&self) -> Result<Self> {
        // A copy is `x | 0` of the elements' bits.
        let mut bits = self.relaid(self.layout.clone());
        bits.dtype = self.dtype.unsigned();
        let mut copy = bits.elementwise(BinaryOp::BitOr, RawRhs::Scalar { dtype: bits.dtype, bits: 0 })?;
        copy.dtype = self.dtype;
        Ok(copy)
    }

    fn elementwise(&self, op: BinaryOp, rhs: RawRhs<'_, B>) -> Result<Self> {
        let shape = broadcast_shapes(self.layout.shape(), rhs.view().map_or(&[], |rhs| rhs.layout.shape()))?;
        let plan =
            Plan::new(&self.device, self.dtype, &Layout::contiguous(&shape)?, &Request::elementwise(op))?;
        let output = plan.new_output(self.dtype)?;
        let arguments = Arguments { rhs: Some(rhs), ..Arguments::raw(RawInput::whole(self), &output) };
        plan.run(arguments, &mut plan.workspace()?)?;
        Ok(output)
    }
}
