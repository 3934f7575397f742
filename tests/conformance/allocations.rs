//! A plan's run allocates nothing, not even its first, and a method keeps nothing.

use std::alloc::{self, GlobalAlloc, System};
use std::cell::Cell;

use argreduce::{
    ArgOptions, ArgPlan, Arguments, Backend, BinaryOp, DType, Device, Direction, ElementwisePlan, GreedyPlan,
    Plan, ReduceOp, ReduceOptions, Request, Result, Tensor, Workspace,
};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static FREES: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it forwards to the system's allocator, and its counters need no allocation.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: alloc::Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: alloc::Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the contract is the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: alloc::Layout) {
        FREES.set(FREES.get() + 1);
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

pub(crate) fn none_on_one_thread(device: &Device) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| none_in_a_run(device))
}

/// The work is small, so all of it stays on this thread, whose allocations are the ones counted.
pub(crate) fn none_kept_by_a_million_calls(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&(0..80).collect::<Vec<i32>>(), &[10, 8], device)?;
    let five_calls = || {
        assert_eq!(x.argmax(0)?.to_vec()?, [9; 8]);
        assert_eq!(x.topk(2, 0)?.1.shape(), [2, 8]);
        assert_eq!(x.add(1)?.sum(ReduceOptions::all())?.item()?, 3240);
        assert!(x.argmax(2).is_err());
        Ok(ALLOCATIONS.get().wrapping_sub(FREES.get()))
    };
    let live = five_calls()?;
    for _ in 0..200_000 {
        assert_eq!(five_calls()?, live);
    }
    Ok(())
}

pub(crate) fn none_in_a_run(device: &Device) -> Result<()> {
    let before = ALLOCATIONS.get();
    let data: Vec<_> = (0..1 << 20).map(|at: i32| at.wrapping_mul(0x3779_b9f1)).collect();
    assert!(ALLOCATIONS.get() > before, "the allocator doesn't count");

    let integers = Tensor::from_slice(&data, &[1 << 20], device)?;
    let floats = Tensor::from_slice(&data.iter().map(|&x| x as f32).collect::<Vec<_>>(), &[1 << 20], device)?;
    let shapes: [(&[usize], usize); 6] = [
        (&[1, 1 << 20], 1),
        (&[256, 4096], 1),
        (&[1 << 17, 8], 1),
        (&[1024, 1024], 0),
        (&[1 << 18, 4], 0),
        (&[4, 8, 16, 8, 16, 16], 2),
    ];
    for (shape, axis) in shapes {
        let (floats, integers) = (floats.reshape(shape)?, integers.reshape(shape)?);
        for floats in [floats.transpose(0, -1)?.slice(0, .., 2)?.flip(axis)?, floats] {
            selections(&floats, axis)?;
            reductions(&floats, axis)?;
            gathers_and_shards(&floats, axis)?;
            draws(&floats, axis)?;
        }
        elementwise(&integers)?;
    }
    batches(&floats.reshape(&[16, 1 << 16])?)?;
    device.synchronize()
}

#[track_caller]
fn counted(plan: &Plan<Device>, run: impl FnOnce(&mut Workspace<Device>) -> Result<()>) -> Result<()> {
    let mut workspace = plan.workspace()?;
    let before = ALLOCATIONS.get();
    run(&mut workspace)?;
    assert_eq!(ALLOCATIONS.get(), before, "{plan:?} allocates");
    Ok(())
}

fn output<T: argreduce::Element>(plan: &Plan<Device>) -> Result<Tensor<T>> {
    Tensor::zeros(plan.output_shape(), plan.device())
}

fn draws(x: &Tensor<f32>, axis: usize) -> Result<()> {
    let (device, options) = (x.device(), ReduceOptions::axis(axis).keepdim(true));
    let plan = Plan::new(device, x.dtype(), x.layout(), &argreduce::Request::sample(options).logprobs(0))?;
    let (mut tokens, mut logprobs) = (output::<i64>(&plan)?, output::<f32>(&plan)?);
    let (mut tokens, mut logprobs) = (tokens.view_mut()?, logprobs.view_mut()?);
    let temperature = Tensor::from_slice(&[1e9_f32], &[], device)?;
    let sampling = argreduce::Sampling::new(7).temperature(&temperature).top_k(3).top_p(0.9);
    counted(&plan, |workspace| {
        plan.run(
            argreduce::Arguments::new(x, &mut tokens).sampling(&sampling).logprobs(&mut logprobs),
            workspace,
        )
    })
}

fn selections(x: &Tensor<f32>, axis: usize) -> Result<()> {
    let (device, options, len) = (x.device(), &ArgOptions::axis(axis), x.shape()[axis]);
    let (word, bools) =
        (Tensor::from_slice(&[!1_u32], &[], device)?, Tensor::from_slice(&[true], &[], device)?);
    let words = word.broadcast(x.shape())?;
    for input in [x.masked(), x.masked().bools(&bools), x.masked().bits(&words).lengths(&word)] {
        let mut plans = vec![ArgPlan::<f32, u32, _>::argmin(device, input.layout(), options)?];
        for k in [2, 50, 5000] {
            plans.push(ArgPlan::topk(device, input.layout(), k.min(len), Direction::Max, options)?);
        }
        let unsorted = options.clone().sorted(false);
        plans.push(ArgPlan::topk(device, input.layout(), len.min(2000), Direction::Max, unsorted)?);
        for plan in &plans {
            let (mut indices, mut values) = (output(plan)?, output(plan)?);
            let (indices, values) = (&mut indices.view_mut()?, &mut values.view_mut()?);
            counted(plan, |workspace| plan.run_with_values(input, indices, values, workspace))?;
        }

        let plan = ArgPlan::packed(device, input.layout(), 7, Direction::Max, options)?;
        let mut packed = output(&plan)?;
        let packed = &mut packed.view_mut()?;
        counted(&plan, |workspace| plan.run(input, packed, workspace))?;

        let plan = GreedyPlan::new(device, input.layout(), options)?;
        let mut pairs = output(&plan)?;
        let pairs = &mut pairs.view_mut()?;
        counted(&plan, |workspace| plan.run(input, &word, pairs, workspace))?;
    }
    Ok(())
}

fn batches(x: &Tensor<f32>) -> Result<()> {
    let plan = ArgPlan::<f32, u32>::topk(x.device(), x.layout().batched(), 5, Direction::Max, 1)?;
    let mut indices = output(&plan)?;
    for rows in [16, 3, 1, 0] {
        counted(&plan, |workspace| {
            plan.run(&x.slice(0, ..rows, 1)?, &mut indices.view_mut()?.slice(0, ..rows, 1)?, workspace)
        })?;
    }
    Ok(())
}

fn reductions(x: &Tensor<f32>, axis: usize) -> Result<()> {
    let (dtype, one_axis) = (DType::F32, ReduceOptions::axis(axis));
    let mut requests =
        vec![Request::reduce(ReduceOp::Sum, one_axis.clone().fast(true)), Request::sum_shard(..)];
    for &op in ReduceOp::ALL.iter().filter(|op| !matches!(op, ReduceOp::WrappingSum | ReduceOp::WrappingProd))
    {
        requests.extend([Request::reduce(op, &one_axis), Request::reduce(op, ..)]);
    }
    for request in requests {
        let plan = Plan::new(x.device(), dtype, x.layout(), &request)?;
        let mut result = Tensor::zeros_as(plan.output_dtype(), plan.output_shape(), x.device())?;
        let result = &mut result.view_mut()?;
        counted(&plan, |workspace| plan.run(Arguments::new(x, result), workspace))?;
    }
    Ok(())
}

fn gathers_and_shards(x: &Tensor<f32>, axis: usize) -> Result<()> {
    let (device, k) = (x.device(), x.shape()[axis].min(3));
    let plan = ArgPlan::topk_shard(device, x.layout(), 1 << 40, k, Direction::Max, axis)?;
    let mut indices = output::<i64>(&plan)?;
    let to = &mut indices.view_mut()?;
    counted(&plan, |workspace| plan.run(x, to, workspace))?;

    let (values, listed) = &x.topk(k, axis)?;
    let plan = Plan::new(device, DType::F32, values.layout(), &Request::merge_topk(Direction::Max, axis))?;
    counted(&plan, |workspace| {
        plan.run(Arguments::new(values, to).indices(listed).other(values, listed), workspace)
    })?;

    for request in [Request::take_along_axis(k, axis), Request::log_softmax_at(k, axis)] {
        let plan = Plan::new(device, DType::F32, x.layout(), &request)?;
        let mut result = output::<f32>(&plan)?;
        let result = &mut result.view_mut()?;
        counted(&plan, |workspace| plan.run(Arguments::new(x, result).indices(listed), workspace))?;
    }
    Ok(())
}

fn elementwise(x: &Tensor<i32>) -> Result<()> {
    let plan = ElementwisePlan::new(x.device(), x.shape(), BinaryOp::FloorDivide)?;
    let (mut result, row) = (output(&plan)?, x.select(0, 0)?.flip(-1)?);
    let result = &mut result.view_mut()?;
    counted(&plan, |workspace| plan.run(x, x, result, workspace))?;
    counted(&plan, |workspace| plan.run(x, &row, result, workspace))?;
    counted(&plan, |workspace| plan.run(x, 7, result, workspace))
}
