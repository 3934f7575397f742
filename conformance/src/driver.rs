//! Runs a job through the public API. This is compiled for each element type and backend, so it is thin.
//!
//! A driver queues all of a job's work at once, and returns a future that only reads the results back.

use std::pin::Pin;

use argreduce_core::{
    ArgPlan, ArgReduce, Backend, BinaryOp, DType, Direction, Element, Elementwise, ElementwisePlan,
    GreedyPlan, Integer, Layout, Masked, MaskedLayout, Partial, Plan, Reduce, ReducePlan, Result, Rhs,
    Tensor, TopK, Workspace, bf16, f16,
};

use crate::array::Array;
use crate::job::{Call, Family, Form, Job, Op, Outcome, Reduction, Round, Select};

/// Calls `then!(before.. [types])`.
macro_rules! with_types {
    (integers, $then:ident!($($before:tt)*)) => { $then! { $($before)* [i8 i16 i32 i64 u8 u16 u32 u64] } };
    (indices, $then:ident!($($before:tt)*)) => { $then! { $($before)* [i64 i32 u32 u16 u8] } };
    (elements, $then:ident!($($before:tt)*)) => {
        $then! { $($before)* [f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool] }
    };
}

/// Evaluates `body` with `alias` naming the type that `dtype` stands for.
macro_rules! dispatch {
    ($alias:ident = $dtype:expr => $body:expr, [$($type:ident)*]) => {
        match $dtype {
            $(<$type>::DTYPE => {
                type $alias = $type;
                $body
            })*
            other => unreachable!("no such job has the type {other}"),
        }
    };
}

macro_rules! every {
    ($name:ident: $family:ident, [$($type:ident)*]) => {
        #[doc = concat!("A backend that has [`", stringify!($family), "`] for every type that it applies to.")]
        pub trait $name: $($family<$type> +)* Backend {}

        impl<B: $($family<$type> +)* Backend> $name for B {}
    };
}

with_types!(elements, every!(EveryArg: ArgReduce,));
with_types!(elements, every!(EveryTopK: TopK,));
with_types!(elements, every!(EveryReduce: Reduce,));
with_types!(integers, every!(EveryElementwise: Elementwise,));

/// A backend that has argmax, top-k, the reductions and the elementwise operations, for every type.
///
/// It will not grow: a later family gets a trait and a method of [`Suite`](crate::Suite) of its own.
pub trait EveryFamily: EveryArg + EveryTopK + EveryReduce + EveryElementwise {}

impl<B: EveryArg + EveryTopK + EveryReduce + EveryElementwise> EveryFamily for B {}

/// A result that has yet to be read from the device.
type Download<T> = Pin<Box<dyn Future<Output = Result<T>>>>;

/// A job whose work is queued.
pub(crate) type Started = Result<Download<Outcome>>;

pub(crate) async fn finish(job: Started) -> Result<Outcome> {
    job?.await
}

pub(crate) type Driver<B> = fn(&B, &Job) -> Started;

pub(crate) fn any<B: EveryFamily>(device: &B, job: &Job) -> Started {
    match job.family() {
        Family::Arg => arg(device, job),
        Family::TopK => topk(device, job),
        Family::Reduce => reduce(device, job),
        Family::Elementwise => elementwise(device, job),
    }
}

pub(crate) fn arg<B: EveryArg>(device: &B, job: &Job) -> Started {
    let Op::Select(select) = &job.op else { unreachable!("the job is of another family") };
    with_types!(elements, dispatch!(T = job.input().dtype => arg_of::<T, B>(device, job, select),))
}

pub(crate) fn topk<B: EveryTopK>(device: &B, job: &Job) -> Started {
    let Op::Select(select @ Select { form: Form::Top(k), .. }) = &job.op else {
        unreachable!("the job is of another family")
    };
    with_types!(elements, dispatch!(T = job.input().dtype => topk_of::<T, B>(device, job, select, *k),))
}

pub(crate) fn reduce<B: EveryReduce>(device: &B, job: &Job) -> Started {
    let Op::Reduce(reduction) = &job.op else { unreachable!("the job is of another family") };
    with_types!(
        elements,
        dispatch!(T = job.input().dtype => match job.output().dtype {
        DType::Bool => reduce_of::<T, bool, B>(device, job, reduction),
        same if same == T::DTYPE => reduce_of::<T, T, B>(device, job, reduction),
        _ => reduce_of::<T, <T as Element>::Wide, B>(device, job, reduction),
    },)
    )
}

pub(crate) fn elementwise<B: EveryElementwise>(device: &B, job: &Job) -> Started {
    let Op::Elementwise(op) = job.op else { unreachable!("the job is of another family") };
    with_types!(integers, dispatch!(T = job.input().dtype => elementwise_of::<T, B>(device, job, op),))
}

fn arg_of<T: Element, B: ArgReduce<T>>(device: &B, job: &Job, select: &Select) -> Started {
    let (layout, direction, options) = (masked_layout(job), select.direction, &select.options());
    match select.form {
        Form::Greedy => greedy(&GreedyPlan::<T, B>::new(device, layout, options)?, job),
        Form::Shards { ref cuts, packed } => shards::<T, B>(device, &job.rounds[0], select, cuts, packed),
        Form::Packed { offset } => {
            selection(&ArgPlan::<T, i64, B>::packed(device, layout, offset, direction, options)?, job)
        }
        _ if job.call == Call::Plan => with_types!(
            indices,
            dispatch!(I = job.output().dtype => {
            selection(&ArgPlan::<T, I, B>::new(device, layout, direction, options)?, job)
        },)
        ),
        _ => {
            each_round(&*ArgPlan::<T, i64, B>::new(device, layout, direction, options)?, job, &|round, _| {
                let inputs = Inputs::<T, B>::upload(device, round)?;
                let (values, indices) = match (direction == Direction::Max, round.outputs.len()) {
                    (true, 1) => return Ok(vec![fresh(&inputs.masked().argmax(options)?)?]),
                    (false, 1) => return Ok(vec![fresh(&inputs.masked().argmin(options)?)?]),
                    (true, _) => inputs.masked().argmax_with_values::<i64>(options)?,
                    (false, _) => inputs.masked().argmin_with_values::<i64>(options)?,
                };
                Ok(vec![fresh(&indices)?, fresh(&values)?])
            })
        }
    }
}

fn topk_of<T: Element, B: TopK<T>>(device: &B, job: &Job, select: &Select, k: usize) -> Started {
    let (layout, direction, options) = (masked_layout(job), select.direction, &select.options());
    if job.call == Call::Plan {
        return with_types!(
            indices,
            dispatch!(I = job.output().dtype => {
            selection(&ArgPlan::<T, I, B>::topk(device, layout, k, direction, options)?, job)
        },)
        );
    }
    each_round(&*ArgPlan::<T, i64, B>::topk(device, layout, k, direction, options)?, job, &|round, _| {
        let inputs = Inputs::<T, B>::upload(device, round)?;
        let (values, indices) = inputs.masked().topk_with::<i64>(k, direction, options)?;
        Ok(vec![fresh(&indices)?, fresh(&values)?])
    })
}

fn selection<T: Element, I: Element, B: Backend>(plan: &ArgPlan<T, I, B>, job: &Job) -> Started {
    each_round(plan, job, &|round, workspace| {
        let inputs = Inputs::upload(plan.device(), round)?;
        let (mut indices, mut values) = upload_outputs(plan.device(), round)?;
        let to = &mut indices.view_mut()?;
        match &mut values {
            Some(values) => plan.run_with_values(inputs.masked(), to, &mut values.view_mut()?, workspace)?,
            None => plan.run(inputs.masked(), to, workspace)?,
        }
        download_outputs(&indices, values.as_ref(), round)
    })
}

fn greedy<T: Element, B: ArgReduce<T>>(plan: &GreedyPlan<T, B>, job: &Job) -> Started {
    each_round(plan, job, &|round, workspace| {
        let inputs = Inputs::upload(plan.device(), round)?;
        let word = round.scalar as u32;
        let status = Tensor::from_slice(&[!word, word, !word], &[3], plan.device())?.select(0, 1)?;
        let (mut pairs, mut values) = upload_outputs(plan.device(), round)?;
        let (logits, to) = (inputs.masked(), &mut pairs.view_mut()?);
        match &mut values {
            Some(values) => plan.run_with_values(logits, &status, to, &mut values.view_mut()?, workspace)?,
            None => plan.run(logits, &status, to, workspace)?,
        }
        download_outputs(&pairs, values.as_ref(), round)
    })
}

/// Reduces each shard alone, and merges the results as a caller would.
fn shards<T: Element, B: ArgReduce<T>>(
    device: &B,
    round: &Round,
    select: &Select,
    cuts: &[usize],
    packed: bool,
) -> Started {
    let (input, options) = (upload::<T, B>(device, &round.input)?, &select.options());
    let (axis, order) = (select.over.axis(input.rank()), options.order(select.direction));
    let (shape, slices) = (round.outputs[0].shape().to_vec(), round.outputs[0].layout.len());
    let mask = round.mask.as_ref().map(|mask| upload::<bool, B>(device, mask)?.broadcast(input.shape()));
    let (mask, worst) = (mask.transpose()?, select.direction.worst(T::DTYPE));
    let bounds = [&[0], cuts, &[input.shape()[axis]]].concat();
    let (mut words, mut winners) = (Vec::new(), Vec::new());
    for number in (0..=cuts.len()).cycle().skip(1).take(cuts.len() + 1) {
        let (start, end) = (bounds[number], bounds[number + 1]);
        let data = input.slice(axis, start..end, 1)?;
        let mask = mask.as_ref().map(|mask| mask.slice(axis, start..end, 1)).transpose()?;
        let shard = mask.as_ref().map_or(data.masked(), |mask| data.masked().bools(mask));
        if packed {
            words.push(shard.packed(start as u64, select.direction, options)?);
        } else if !data.is_empty() {
            let (values, indices) = match select.direction {
                Direction::Max => shard.argmax_with_values::<i64>(options)?,
                _ => shard.argmin_with_values::<i64>(options)?,
            };
            winners.push((start as u64..end as u64, fresh(&values)?, indices));
        }
    }
    Ok(Box::pin(async move {
        let (mut maxima, mut partials) = (vec![i64::MIN; slices], vec![Partial::EMPTY; slices]);
        for words in words {
            let words = words.to_vec_async().await?;
            maxima.iter_mut().zip(words).for_each(|(maximum, word)| *maximum = word.max(*maximum));
        }
        for (shard, values, indices) in winners {
            let (values, indices) = (values.await?, indices.to_vec_async().await?);
            for (at, partial) in partials.iter_mut().enumerate() {
                let own = Partial::new(shard.clone(), indices[at], T::from_raw(values.get(at)))?;
                *partial = partial.merge(own, order);
            }
        }
        let outputs = if packed {
            vec![Array::of(&shape, &maxima)]
        } else {
            vec![
                Array::from_fn(DType::I64, &shape, |at| partials[at].index().unwrap_or(!0)),
                Array::from_fn(T::DTYPE, &shape, |at| partials[at].value().map_or(worst, T::to_raw)),
            ]
        };
        Ok(Outcome { kernel: "(shards)", rounds: vec![outputs] })
    }))
}

fn reduce_of<T: Element, O: Element, B: Reduce<T>>(device: &B, job: &Job, reduction: &Reduction) -> Started {
    let options = &reduction.options();
    let plan = ReducePlan::<T, O, B>::new(device, &job.input().layout, reduction.op, options)?;
    each_round(&plan, job, &|round, workspace| {
        let input = upload::<T, B>(device, &round.input)?;
        if job.call == Call::Method {
            return Ok(vec![fresh(&input.reduce::<O>(reduction.op, options)?)?]);
        }
        let mut output = upload(device, &round.outputs[0])?;
        plan.run(&input, &mut output.view_mut()?, workspace)?;
        download_outputs::<O, O, B>(&output, None, round)
    })
}

fn elementwise_of<T: Integer, B: Elementwise<T>>(device: &B, job: &Job, op: BinaryOp) -> Started {
    let plan = ElementwisePlan::<T, B>::new(device, job.output().shape(), op)?;
    each_round(&plan, job, &|round, workspace| {
        let lhs = upload::<T, B>(device, &round.input)?;
        let rhs = round.rhs.as_ref().map(|rhs| upload::<T, B>(device, rhs)).transpose()?;
        let rhs = rhs.as_ref().map_or(Rhs::from(T::from_raw(round.scalar)), Rhs::from);
        if job.call == Call::Method {
            return Ok(vec![fresh(&lhs.elementwise(op, rhs)?)?]);
        }
        let mut output = upload(device, &round.outputs[0])?;
        plan.run(&lhs, rhs, &mut output.view_mut()?, workspace)?;
        download_outputs::<T, T, B>(&output, None, round)
    })
}

type Run<'a, B> = &'a dyn Fn(&Round, &mut Workspace<B>) -> Result<Vec<Download<Array>>>;

#[inline(never)]
fn each_round<B: Backend>(plan: &Plan<B>, job: &Job, run: Run<'_, B>) -> Started {
    let mut workspace = plan.workspace()?;
    let rounds = job.rounds.iter().map(|round| run(round, &mut workspace)).collect::<Result<_>>()?;
    Ok(download_rounds(plan.kernel(), rounds))
}

fn download_rounds(kernel: &'static str, downloads: Vec<Vec<Download<Array>>>) -> Download<Outcome> {
    Box::pin(async move {
        let mut rounds = Vec::new();
        for round in downloads {
            let mut outputs = Vec::new();
            for output in round {
                outputs.push(output.await?);
            }
            rounds.push(outputs);
        }
        Ok(Outcome { kernel, rounds })
    })
}

fn masked_layout(job: &Job) -> MaskedLayout<'_> {
    let Round { input, lengths, mask, .. } = &job.rounds[0];
    let layout = if lengths.is_some() { input.layout.masked().lengths() } else { input.layout.masked() };
    match mask {
        Some(mask) if mask.dtype == DType::Bool => layout.bools(),
        Some(_) => layout.bits(),
        None => layout,
    }
}

/// What a selection reads, on the device.
struct Inputs<T: Element, B: Backend> {
    data: Tensor<T, B>,
    lengths: Option<Tensor<u32, B>>,
    bools: Option<Tensor<bool, B>>,
    bits: Option<Tensor<u32, B>>,
}

impl<T: Element, B: Backend> Inputs<T, B> {
    #[inline(never)]
    fn upload(device: &B, round: &Round) -> Result<Self> {
        Ok(Self {
            data: upload(device, &round.input)?,
            lengths: upload_if_typed(device, round.lengths.as_ref())?,
            bools: upload_if_typed(device, round.mask.as_ref())?,
            bits: upload_if_typed(device, round.mask.as_ref())?,
        })
    }

    fn masked(&self) -> Masked<'_, T, B> {
        let masked = self.lengths.iter().fold(self.data.masked(), |masked, lengths| masked.lengths(lengths));
        let masked = self.bools.iter().fold(masked, |masked, bools| masked.bools(bools));
        self.bits.iter().fold(masked, |masked, bits| masked.bits(bits))
    }
}

#[inline(never)]
fn upload<T: Element, B: Backend>(device: &B, array: &Array) -> Result<Tensor<T, B>> {
    let shape = &[array.capacity()];
    if array.zeros == 0 {
        return Tensor::from_bytes(&array.bytes, shape, device)?.as_strided(array.layout.clone());
    }
    let buffer = Tensor::zeros(shape, device)?;
    // SAFETY: the buffer is new, and the bytes are its last ones.
    unsafe { device.write(buffer.handle(), array.zeros * size_of::<T>(), &array.bytes) }?;
    buffer.as_strided(array.layout.clone())
}

#[inline(never)]
fn upload_if_typed<T: Element, B: Backend>(
    device: &B,
    array: Option<&Array>,
) -> Result<Option<Tensor<T, B>>> {
    array.filter(|array| array.dtype == T::DTYPE).map(|array| upload(device, array)).transpose()
}

type Outputs<I, T, B> = (Tensor<I, B>, Option<Tensor<T, B>>);

fn upload_outputs<I: Element, T: Element, B: Backend>(device: &B, round: &Round) -> Result<Outputs<I, T, B>> {
    Ok((upload(device, &round.outputs[0])?, upload_if_typed(device, round.outputs.get(1))?))
}

/// The whole buffers that were uploaded from the outputs of `round`.
fn download_outputs<I: Element, T: Element, B: Backend>(
    first: &Tensor<I, B>,
    values: Option<&Tensor<T, B>>,
    round: &Round,
) -> Result<Vec<Download<Array>>> {
    let mut arrays = vec![download(first, round.outputs[0].capacity())?];
    if let Some(values) = values {
        arrays.push(download(values, round.outputs[1].capacity())?);
    }
    Ok(arrays)
}

/// Reads back a tensor that a method made.
fn fresh<T: Element, B: Backend>(tensor: &Tensor<T, B>) -> Result<Download<Array>> {
    download(tensor, tensor.len())
}

/// Reads the first `len` elements of a tensor's buffer as bytes: `to_vec` would hide a `bool` that is 2.
#[inline(never)]
fn download<T: Element, B: Backend>(tensor: &Tensor<T, B>, len: usize) -> Result<Download<Array>> {
    let (buffer, layout) = (tensor.as_strided(Layout::contiguous(&[len])?)?, tensor.layout().clone());
    Ok(Box::pin(async move {
        let size = len * size_of::<T>();
        let mut bytes = Vec::with_capacity(size);
        if size > 0 {
            // SAFETY: `as_strided` has checked that the buffer is so long, and `read_async` fills what it is given.
            unsafe {
                buffer
                    .device()
                    .read_async(buffer.handle(), 0, &mut bytes.spare_capacity_mut()[..size])
                    .await?;
                bytes.set_len(size);
            }
        }
        Ok(Array { dtype: T::DTYPE, layout, zeros: 0, bytes })
    }))
}
