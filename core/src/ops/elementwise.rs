//! Elementwise operations on integers.

use crate::{BinaryOp, Elementwise, ElementwisePlan, Integer, Result, Rhs, Tensor, TensorView};

macro_rules! binary {
    ($($name:ident: $op:ident,)*) => {$(
        #[doc = concat!("[`BinaryOp::", stringify!($op), "`] with a scalar or a tensor.")]
        pub fn $name<'a>(&self, rhs: impl Into<Rhs<'a, T, B>>) -> Result<Tensor<T, B>> {
            self.elementwise(BinaryOp::$op, rhs)
        }
    )*};
}

impl<T: Integer, B: Elementwise<T>> TensorView<'_, T, B> {
    /// Any operation with a scalar, or with a tensor by NumPy's broadcasting rules.
    pub fn elementwise<'a>(&self, op: BinaryOp, rhs: impl Into<Rhs<'a, T, B>>) -> Result<Tensor<T, B>> {
        ElementwisePlan::run_once(self, op, &rhs.into())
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
