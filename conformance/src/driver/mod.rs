//! Runs a job through the public API.
//!
//! A driver queues all of a job's work at once, and returns a future that only reads the results back.

/// Evaluates `body` with `alias` naming the type, out of a list, that `dtype` stands for.
macro_rules! dispatch {
    ($alias:ident = $dtype:expr, in elements => $body:expr) => {
        dispatch!($alias = $dtype, in [f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool] => $body)
    };
    ($alias:ident = $dtype:expr, in floats => $body:expr) => {
        dispatch!($alias = $dtype, in [f16 bf16 f32 f64] => $body)
    };
    ($alias:ident = $dtype:expr, in integers => $body:expr) => {
        dispatch!($alias = $dtype, in [i8 i16 i32 i64 u8 u16 u32 u64] => $body)
    };
    ($alias:ident = $dtype:expr, in [$($type:ident)*] => $body:expr) => {
        match $dtype {
            $(<$type>::DTYPE => {
                type $alias = $type;
                $body
            })*
            #[allow(unreachable_patterns, reason = "the list may be that of all types")]
            other => unreachable!("no such job has the type {other}"),
        }
    };
}

mod methods;
mod plans;
mod shards;
mod transfer;

use std::ops::Deref;

use argreduce_core::{
    ArgPlan, ArgReduce, Backend, DType, Element, GreedyPlan, MaskedLayout, Plan, Request, Result, bf16, f16,
};

use crate::Suite;
use crate::job::{Call, Family, Form, Job, Op, Outcome, Reduction, Select, Summation};
use transfer::Download;

/// A job whose work is queued.
pub(crate) type Started = Result<Download<Outcome>>;

pub(crate) async fn finish(job: Started) -> Result<Outcome> {
    job?.await
}

pub(crate) type Driver<B> = fn(&B, &Job) -> Started;

/// Any of the plans.
type AnyPlan<B> = Box<dyn Deref<Target = Plan<B>>>;

/// Plans an operation, for an input and an output of these types.
type Planner<B> = fn(&B, &Op, MaskedLayout<'_>, [DType; 2]) -> Result<AnyPlan<B>>;

/// Runs any job with no more than [`Backend`]. An argmax, whose methods need more, always goes through a plan.
pub(crate) fn general<B: Backend>(device: &B, job: &Job) -> Started {
    let methods = job.call == Call::Method && job.family() != Family::Arg;
    run(device, job, dynamic_plan, methods.then_some(methods::general))
}

fn run<B: Backend>(
    device: &B,
    job: &Job,
    planner: Planner<B>,
    method: Option<methods::Method<B>>,
) -> Started {
    match &job.op {
        Op::Select(select @ Select { form: Form::Shards { cuts, packed }, .. }) => {
            shards::arg(device, planner, &job.rounds[0], select, cuts, *packed)
        }
        Op::Select(select @ Select { form: Form::TopShards { cuts, merges, .. }, .. }) => {
            dispatch!(T = job.input().dtype, in elements => shards::topk::<T, B>(device, &job.rounds[0], select, cuts, merges))
        }
        Op::Reduce(reduction @ Reduction { summation: Summation::Shards(cuts), .. }) => {
            shards::sum(device, &job.rounds[0], reduction, cuts)
        }
        _ => plans::run(device, planner, job, method),
    }
}

fn dynamic_plan<B: Backend>(
    device: &B,
    op: &Op,
    input: MaskedLayout<'_>,
    types: [DType; 2],
) -> Result<AnyPlan<B>> {
    let request = match op {
        Op::Select(select) => match (select.direction, select.options(), &select.form) {
            (direction, options, Form::Index | Form::Shards { .. }) => Request::arg(direction, options),
            (direction, options, &(Form::Top(k) | Form::Unsorted(k))) => Request::topk(k, direction, options),
            (direction, options, &(Form::TopShard { k, offset } | Form::TopShards { k, offset, .. })) => {
                Request::topk_shard(offset, k, direction, options)
            }
            (direction, options, Form::Merge) => Request::merge_topk(direction, options),
            (_, options, Form::Greedy) => Request::greedy_step(options),
            (direction, options, &Form::Packed { offset }) => Request::packed(offset, direction, options),
        },
        Op::Reduce(sum) if sum.summation == Summation::Words => Request::sum_shard(sum.options()),
        Op::Reduce(reduction) => Request::reduce(reduction.op, reduction.options()),
        Op::Gather(gather) if gather.log_softmax => {
            Request::log_softmax_at(gather.count, gather.over.options())
        }
        Op::Gather(gather) => Request::take_along_axis(gather.count, gather.axis()),
        Op::Sample(sample) if sample.has_status => Request::sample_step(sample.over.options()),
        Op::Sample(sample) => Request::sample(sample.over.options()),
        Op::Custom(custom) => custom.own.request(custom.over.options()),
        Op::Elementwise(op) => Request::elementwise(*op),
    };
    Ok(Box::new(Box::new(Plan::new(device, types[0], input, &request.output(types[1]))?)))
}

/// A [`Planner`] of argmax and argmin that reaches the backend through [`ArgReduce`].
fn typed_plan<T: Element, B: ArgReduce<T>>(
    device: &B,
    op: &Op,
    input: MaskedLayout<'_>,
    [_, index]: [DType; 2],
) -> Result<AnyPlan<B>> {
    let Op::Select(select) = op else { unreachable!("the job is of another family") };
    let (direction, options) = (select.direction, &select.options());
    Ok(match select.form {
        Form::Greedy => Box::new(GreedyPlan::<T, B>::new(device, input, options)?),
        Form::Packed { offset } => {
            Box::new(ArgPlan::<T, i64, B>::packed(device, input, offset, direction, options)?)
        }
        _ => dispatch!(I = index, in [i64 i32 u32 u16 u8] => {
            Box::new(ArgPlan::<T, I, B>::new(device, input, direction, options)?)
        }),
    })
}

fn typed<T: Element, B: ArgReduce<T>>(device: &B, job: &Job) -> Started {
    let methods = job.call == Call::Method && matches!(job.op, Op::Select(Select { form: Form::Index, .. }));
    run(device, job, typed_plan::<T, B>, methods.then_some(methods::arg::<T, B>))
}

macro_rules! with_arg_reduce {
    ($($type:ident)*) => {
        impl<B: Backend $(+ ArgReduce<$type>)*> Suite<'_, B> {
            /// Tests argmax and argmin, and the masks, lengths, greedy steps and shards that the device
            /// [supports](Backend::supports).
            pub fn arg(self) -> Self {
                self.family(Family::Arg, |device, job| {
                    dispatch!(T = job.input().dtype, in elements => typed::<T, B>(device, job))
                })
            }

            /// Tests every family of built-in operations.
            pub fn all(self) -> Self {
                self.arg().topk().reduce().elementwise().gather().sample()
            }
        }
    };
}

with_arg_reduce!(f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool);
