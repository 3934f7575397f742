//! The plans whose element types are static. Each is a [`Plan`] with a constructor and a run of its own.

use std::marker::PhantomData;
use std::ops::Deref;

use super::{Arguments, Entry, Plan, Rhs, Workspace};
use crate::masked::RawInput;
use crate::{
    ArgOptions, ArgReduce, AsView, Backend, BinaryOp, Direction, Element, Float, IndexType, Integer, Layout,
    Masked, MaskedLayout, ReduceOp, ReduceOptions, Reduction, Request, Result, Sampling, TensorViewMut,
};

macro_rules! typed_plans {
    ($($(#[$doc:meta])* struct $name:ident<$($type:ident),*> -> $output:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<$($type,)* B: Backend> {
            plan: Plan<B>,
            types: PhantomData<fn(T) -> $output>,
        }

        impl<$($type: Element,)* B: Backend> $name<$($type,)* B> {
            fn build(entry: Entry<B>, device: &B, input: MaskedLayout<'_>, request: Request) -> Result<Self> {
                let plan = Plan::build(entry, device, T::DTYPE, input, &request.output(<$output>::DTYPE))?;
                Ok(Self { plan, types: PhantomData })
            }
        }

        impl<$($type,)* B: Backend> Deref for $name<$($type,)* B> {
            type Target = Plan<B>;

            fn deref(&self) -> &Plan<B> {
                &self.plan
            }
        }
    )*};
}

typed_plans! {
    /// A [`Plan`] that picks elements of type `T` and writes their indices as `I`.
    ///
    /// Its constructors take a `&`[`Layout`] or a [`MaskedLayout`], and its runs a `&Tensor`, a `&TensorView` or
    /// the matching [`Masked`] input.
    struct ArgPlan<T, I> -> I;

    /// A [`Plan`] for greedy decoding: an argmax that also reports the caller's status word.
    ///
    /// An engine's earlier kernels leave an error flag on the device. For each row this writes the pair
    /// `[token, status]`, along an extra last axis of length 2, so one read-back brings both.
    struct GreedyPlan<T> -> u32;

    /// A [`Plan`] for sampled decoding. It writes the pairs of a [`GreedyPlan`], whose tokens are [drawn](crate::TensorView::sample).
    ///
    /// The settings come with each run, so one plan serves greedy and sampled rows together. For log-probabilities too, build a
    /// [`Plan`] from [`Request::sample_step`] and [`Request::logprobs`].
    struct SamplePlan<T> -> u32;

    /// A [`Plan`] that reduces elements of type `T` to values of type `O`.
    struct ReducePlan<T, O> -> O;

    /// A [`Plan`] for an elementwise operation on integers of type `T`.
    ///
    /// It is built from the result's shape alone: a run takes any two sides that broadcast to it.
    struct ElementwisePlan<T> -> T;
}

impl<T: Element, I: IndexType, B: ArgReduce<T>> ArgPlan<T, I, B> {
    /// Plans an argmax.
    pub fn argmax<'a>(
        device: &B,
        input: impl Into<MaskedLayout<'a>>,
        over: impl Into<ArgOptions>,
    ) -> Result<Self> {
        Self::new(device, input, Direction::Max, over)
    }

    /// Plans an argmin.
    pub fn argmin<'a>(
        device: &B,
        input: impl Into<MaskedLayout<'a>>,
        over: impl Into<ArgOptions>,
    ) -> Result<Self> {
        Self::new(device, input, Direction::Min, over)
    }

    /// Plans an argmax or an argmin.
    pub fn new<'a>(
        device: &B,
        input: impl Into<MaskedLayout<'a>>,
        direction: Direction,
        over: impl Into<ArgOptions>,
    ) -> Result<Self> {
        Self::build(Entry::arg::<T>(), device, input.into(), Request::arg(direction, over))
    }
}

impl<T: Element, I: IndexType, B: Backend> ArgPlan<T, I, B> {
    /// Plans the `k` best elements along one axis, best first. That axis stays, with length `k`.
    pub fn topk<'a>(
        device: &B,
        input: impl Into<MaskedLayout<'a>>,
        k: usize,
        direction: Direction,
        over: impl Into<ArgOptions>,
    ) -> Result<Self> {
        Self::build(Entry::general(), device, input.into(), Request::topk(k, direction, over))
    }

    /// Queues one run, which writes the winners' indices.
    pub fn run<'a>(
        &self,
        input: impl Into<Masked<'a, T, B>>,
        indices: &mut TensorViewMut<'_, I, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.plan.run(Arguments::new(input.into(), indices), workspace)
    }

    /// Queues one run, which writes the winners' indices and their own bits.
    pub fn run_with_values<'a>(
        &self,
        input: impl Into<Masked<'a, T, B>>,
        indices: &mut TensorViewMut<'_, I, B>,
        values: &mut TensorViewMut<'_, T, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.plan.run(Arguments::new(input.into(), indices).values(values), workspace)
    }

    /// Checks the arguments of a run, and runs nothing.
    pub fn check<'a>(
        &self,
        input: impl Into<Masked<'a, T, B>>,
        indices: &TensorViewMut<'_, I, B>,
        values: Option<&TensorViewMut<'_, T, B>>,
        workspace: &Workspace<B>,
    ) -> Result<()> {
        self.plan.check(&to_check(input.into().raw, indices, values), workspace)
    }
}

impl<T: Element, B: Backend> ArgPlan<T, i64, B> {
    /// Plans the top-k of one shard of an axis, whose first element has the global index `offset`; see
    /// [`TopK`](crate::TopK).
    pub fn topk_shard<'a>(
        device: &B,
        input: impl Into<MaskedLayout<'a>>,
        offset: u64,
        k: usize,
        direction: Direction,
        over: impl Into<ArgOptions>,
    ) -> Result<Self> {
        Self::build(Entry::general(), device, input.into(), Request::topk_shard(offset, k, direction, over))
    }
}

impl<T: Element, B: ArgReduce<T>> ArgPlan<T, i64, B> {
    /// Plans the argmax or argmin of one shard of an axis, whose first element has the global index `offset`.
    ///
    /// Each result is an `i64`. The maximum of all shards' results, as an all-reduce finds it, is
    /// that of the whole axis, and [`Order::unpack`](crate::Order::unpack) gives its index. Elements have at
    /// most 32 bits, and the global length is below 2<sup>32</sup>. A shard may be empty. Exactly one axis
    /// is reduced.
    ///
    /// The format is stable. This is its version 2, which is -2<sup>63</sup> plus a number with these bits:
    ///
    /// | Bits | Content |
    /// |---|---|
    /// | 63 to 32 | the winner's [`Order::key`](crate::Order::key), zero-extended |
    /// | 31 to 0 | 2<sup>32</sup> - 1 - index for `TieBreak::First`, index + 1 for `TieBreak::Last` |
    ///
    /// `i64::MIN` means that there is no element.
    pub fn packed<'a>(
        device: &B,
        input: impl Into<MaskedLayout<'a>>,
        offset: u64,
        direction: Direction,
        over: impl Into<ArgOptions>,
    ) -> Result<Self> {
        Self::build(Entry::arg::<T>(), device, input.into(), Request::packed(offset, direction, over))
    }
}

impl<T: Element, B: ArgReduce<T>> GreedyPlan<T, B> {
    /// Plans the step for logits with this layout.
    pub fn new<'a>(
        device: &B,
        logits: impl Into<MaskedLayout<'a>>,
        over: impl Into<ArgOptions>,
    ) -> Result<Self> {
        Self::build(Entry::arg::<T>(), device, logits.into(), Request::greedy_step(over))
    }

    /// Queues one step. `status` has one element.
    pub fn run<'a>(
        &self,
        logits: impl Into<Masked<'a, T, B>>,
        status: &impl AsView<u32, B>,
        pairs: &mut TensorViewMut<'_, u32, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.plan.run(Arguments::new(logits.into(), pairs).status(status), workspace)
    }

    /// Queues one step that also writes each row's winning logit, by which a NaN row can be spotted.
    pub fn run_with_values<'a>(
        &self,
        logits: impl Into<Masked<'a, T, B>>,
        status: &impl AsView<u32, B>,
        pairs: &mut TensorViewMut<'_, u32, B>,
        values: &mut TensorViewMut<'_, T, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.plan.run(Arguments::new(logits.into(), pairs).status(status).values(values), workspace)
    }

    /// Checks the arguments of a step, and runs nothing.
    pub fn check<'a>(
        &self,
        logits: impl Into<Masked<'a, T, B>>,
        status: &impl AsView<u32, B>,
        pairs: &TensorViewMut<'_, u32, B>,
        values: Option<&TensorViewMut<'_, T, B>>,
        workspace: &Workspace<B>,
    ) -> Result<()> {
        self.plan.check(&to_check(logits.into().raw, pairs, values).status(status), workspace)
    }
}

impl<T: Float, B: Backend> SamplePlan<T, B> {
    /// Plans the step for logits with this layout.
    pub fn new<'a>(
        device: &B,
        logits: impl Into<MaskedLayout<'a>>,
        over: impl Into<ReduceOptions>,
    ) -> Result<Self> {
        Self::build(Entry::general(), device, logits.into(), Request::sample_step(over))
    }

    /// Queues one step. `status` has one element.
    pub fn run<'a>(
        &self,
        logits: impl Into<Masked<'a, T, B>>,
        sampling: &Sampling<'_, B>,
        status: &impl AsView<u32, B>,
        pairs: &mut TensorViewMut<'_, u32, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.plan.run(Arguments::new(logits.into(), pairs).sampling(sampling).status(status), workspace)
    }

    /// Queues one step that also writes the logit of each token. It is NaN or infinite if the row is broken.
    pub fn run_with_values<'a>(
        &self,
        logits: impl Into<Masked<'a, T, B>>,
        sampling: &Sampling<'_, B>,
        status: &impl AsView<u32, B>,
        pairs: &mut TensorViewMut<'_, u32, B>,
        values: &mut TensorViewMut<'_, T, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.plan.run(
            Arguments::new(logits.into(), pairs).sampling(sampling).status(status).values(values),
            workspace,
        )
    }

    /// Checks the arguments of a step, and runs nothing.
    pub fn check<'a>(
        &self,
        logits: impl Into<Masked<'a, T, B>>,
        sampling: &Sampling<'_, B>,
        status: &impl AsView<u32, B>,
        pairs: &TensorViewMut<'_, u32, B>,
        values: Option<&TensorViewMut<'_, T, B>>,
        workspace: &Workspace<B>,
    ) -> Result<()> {
        self.plan
            .check(&to_check(logits.into().raw, pairs, values).sampling(sampling).status(status), workspace)
    }
}

impl<T: Element, O: Element, B: Backend> ReducePlan<T, O, B> {
    /// Plans `op`. [`Request::output`] lists the types that `O` can be.
    pub fn new<'a>(
        device: &B,
        input: impl Into<MaskedLayout<'a>>,
        op: ReduceOp,
        over: impl Into<ReduceOptions>,
    ) -> Result<Self> {
        Self::build(Entry::general(), device, input.into(), Request::reduce(op, over))
    }

    /// Plans a reduction of your own.
    pub fn custom<'a>(
        device: &B,
        input: impl Into<MaskedLayout<'a>>,
        reduction: &Reduction<T, O>,
        over: impl Into<ReduceOptions>,
    ) -> Result<Self> {
        Self::build(Entry::general(), device, input.into(), Request::custom(reduction, over))
    }

    /// Queues one run.
    pub fn run<'a>(
        &self,
        input: impl Into<Masked<'a, T, B>>,
        output: &mut TensorViewMut<'_, O, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.plan.run(Arguments::new(input.into(), output), workspace)
    }

    /// Checks the arguments of a run, and runs nothing.
    pub fn check<'a>(
        &self,
        input: impl Into<Masked<'a, T, B>>,
        output: &TensorViewMut<'_, O, B>,
        workspace: &Workspace<B>,
    ) -> Result<()> {
        self.plan.check(&Arguments::raw(input.into().raw, &output.raw), workspace)
    }
}

impl<T: Integer, B: Backend> ElementwisePlan<T, B> {
    /// Plans `op` for a result of `shape`.
    pub fn new(device: &B, shape: &[usize], op: BinaryOp) -> Result<Self> {
        Self::build(Entry::general(), device, Layout::contiguous(shape)?.masked(), Request::elementwise(op))
    }

    /// Queues one run.
    pub fn run<'a>(
        &self,
        lhs: &impl AsView<T, B>,
        rhs: impl Into<Rhs<'a, T, B>>,
        output: &mut TensorViewMut<'_, T, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.plan.run(Arguments::new(lhs.as_view(), output).rhs::<T>(rhs.into()), workspace)
    }

    /// Checks the arguments of a run, and runs nothing.
    pub fn check<'a>(
        &self,
        lhs: &impl AsView<T, B>,
        rhs: impl Into<Rhs<'a, T, B>>,
        output: &TensorViewMut<'_, T, B>,
        workspace: &Workspace<B>,
    ) -> Result<()> {
        self.plan.check(&Arguments::raw(lhs.as_view().input(), &output.raw).rhs::<T>(rhs.into()), workspace)
    }
}

/// Arguments that are only checked, and so need no unique borrow of their outputs.
fn to_check<'a, T, I, B: Backend>(
    input: RawInput<'a, B>,
    indices: &'a TensorViewMut<'_, I, B>,
    values: Option<&'a TensorViewMut<'_, T, B>>,
) -> Arguments<'a, B> {
    Arguments { values: values.map(|values| &values.raw), ..Arguments::raw(input, &indices.raw) }
}
