//! Times burn's reduce kernels by GPU timestamps, and prints a TSV line for each case that they can run.
//!
//! A case gets the best of the six strategies that burn's autotuner chooses from, with `u32` indices. The sum of
//! a whole tensor may also take its kernel of atomic additions.
//!
//! Most of the time goes to uploading and compiling. So several copies of this program may run at once, on different
//! cases: a lock file gives each the GPU to itself while it measures.

use std::fs::File;
use std::time::{Duration, Instant};

use argreduce_core::{DType, Direction, ReduceOp};
use cubecl::client::Client;
use cubecl::config::autotune::AutotuneLevel;
use cubecl::future::block_on;
use cubecl::ir::{ElemType, FloatKind, IntKind, UIntKind};
use cubecl::server::Handle;
use cubecl::std::tensor::TensorHandle;
use cubek_reduce::components::instructions::ReduceOperationConfig as Config;
use cubek_reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek_reduce::routines::BlueprintStrategy::Inferred;
use cubek_reduce::routines::{cube::CubeStrategy, plane::PlaneStrategy, unit::UnitStrategy};
use cubek_reduce::{
    ReduceDtypes, ReduceStrategy, ReduceWithIndicesDtypes, reduce, reduce_with_indices, shared_sum,
};
use harness::{Args, Case, Data, Op, Result, Size, check_peer};

const INDEX: ElemType = ElemType::UInt(UIntKind::U32);

/// The grids that the atomic sum is tried with.
const SUM_CUBES: [u32; 3] = [64, 1024, 16_384];

fn main() -> Result<()> {
    let args = Args::parse(&[])?;
    let client = cubecl::Device::wgpu(Default::default())?.client();
    let mut cases = args.cases(Size::Gpu);
    cases.retain(|case| {
        !matches!(case.op, Op::Binary(_) | Op::Sample(_)) && (args.has("--sweep") || !case.name.contains('/'))
    });
    // Uploads take longer than timings, so cases with the same data share them.
    let key =
        |case: &Case| (case.dtype.name(), format!("{:?}", case.pattern), case.storage, case.layout.offset());
    cases.sort_by_key(key);
    let gpu = File::create(std::env::temp_dir().join("bench-burn.lock"))?;
    for group in cases.chunk_by(|a, b| key(a) == key(b)) {
        gpu.lock_shared()?;
        let (first, data) = (&group[0], group[0].data());
        let bytes = &data.bytes()[first.layout.offset() * first.dtype.size()..];
        let size = first.input_bytes();
        let copies = if size < 16 << 20 { 1 } else { (200_usize << 20).div_ceil(size) };
        let inputs: Vec<_> = (0..copies).map(|_| client.create_from_slice(bytes)).collect();
        let timers: Vec<_> = group.iter().map(|case| timers(&client, case, &data, &inputs)).collect();

        gpu.unlock()?;
        gpu.lock()?;
        for (case, timers) in group.iter().zip(timers) {
            match timers.and_then(best_time) {
                Ok(microseconds) => println!("{}\tburn\t{microseconds:.3}", case.name),
                Err(error) => eprintln!("burn: {}: {:.200}", case.name, error.to_string()),
            }
        }
    }
    Ok(())
}

/// The element type, and the type that accumulates it.
fn element(dtype: DType) -> Result<(ElemType, ElemType)> {
    let (float, int) = (ElemType::Float(FloatKind::F32), ElemType::Int(IntKind::I32));
    Ok(match dtype {
        DType::F16 => (ElemType::Float(FloatKind::F16), float),
        DType::Bf16 => (ElemType::Float(FloatKind::BF16), float),
        DType::F32 => (float, float),
        DType::F64 => (ElemType::Float(FloatKind::F64), ElemType::Float(FloatKind::F64)),
        DType::I8 => (ElemType::Int(IntKind::I8), int),
        DType::I32 => (int, int),
        DType::I64 => (ElemType::Int(IntKind::I64), ElemType::Int(IntKind::I64)),
        other => return Err(format!("no {other}").into()),
    })
}

enum Kernel {
    Strategy(ReduceStrategy),
    AtomicSum { cubes: u32 },
}

/// The kernels for a case, but for those whose threads would each take seconds.
fn kernels(case: &Case) -> Vec<Kernel> {
    let routines = [
        (RoutineStrategy::Cube(Inferred(CubeStrategy { use_planes: true })), usize::MAX),
        (RoutineStrategy::Plane(Inferred(PlaneStrategy { independent: true })), 1 << 22),
        (RoutineStrategy::Unit(Inferred(UnitStrategy)), 1 << 18),
    ];
    let mut kernels = Vec::new();
    for (routine, _) in routines.into_iter().filter(|&(_, most)| case.reduced_len() <= most) {
        kernels.extend([false, true].map(|parallel_output_vectorization| {
            Kernel::Strategy(ReduceStrategy {
                routine: routine.clone(),
                vectorization: VectorizationStrategy { parallel_output_vectorization },
                autotune_level: AutotuneLevel::Full,
            })
        }));
    }
    if case.op == Op::Reduce(ReduceOp::Sum) && case.reduced_len() == case.layout.len() {
        kernels.extend(SUM_CUBES.map(|cubes| Kernel::AtomicSum { cubes }));
    }
    kernels
}

/// Gives the microseconds of one run of a kernel, out of so many back to back, unless burn lost the timestamps.
type Timer<'a> = Box<dyn Fn(usize) -> Result<Option<f64>> + 'a>;

/// A timer for each kernel that gives the right answer.
fn timers<'a>(client: &'a Client, case: &Case, data: &Data, inputs: &[Handle]) -> Result<Vec<Timer<'a>>> {
    let (input_type, accumulation) = element(case.dtype)?;
    let (config, k, output_type) = match case.op {
        Op::Arg(Direction::Max) => (Config::ArgMax, 1, INDEX),
        Op::Arg(_) => (Config::ArgMin, 1, INDEX),
        // Its kernels are compiled for each k, and are not tried with a large one.
        Op::TopK(k @ ..=100) => (Config::ArgTopK(k), k, INDEX),
        Op::Reduce(ReduceOp::Sum) => (Config::Sum, 1, input_type),
        Op::Reduce(ReduceOp::Max) => (Config::Max, 1, input_type),
        _ => return Err("it has no such reduction".into()),
    };
    // It reduces one axis. Those of a case with several are contiguous, and become one.
    let (mut shape, axis) = (case.layout.shape().to_vec(), case.axes[0]);
    let mut strides: Vec<_> = case.layout.strides().iter().map(|&stride| stride as usize).collect();
    shape.splice(axis..axis + case.axes.len(), [case.reduced_len()]);
    strides.drain(axis..axis + case.axes.len() - 1);
    let view = |memory| TensorHandle::new(memory, shape.clone(), strides.clone(), input_type);
    let inputs: Vec<_> = inputs.iter().cloned().map(view).collect();
    shape[axis] = k;
    let result = |dtype: ElemType| {
        let size = (shape.iter().product::<usize>() * dtype.size()).next_multiple_of(16);
        // The atomic sum adds to its output, so a small one starts as zeros.
        let memory = if size == 16 { client.create_from_slice(&[0; 16]) } else { client.empty(size) };
        TensorHandle::new_contiguous(shape.clone(), memory, dtype)
    };

    let mut timers = Vec::<Timer>::new();
    for (number, kernel) in kernels(case).into_iter().enumerate() {
        let (inputs, output, values) = (inputs.clone(), result(output_type), result(input_type));
        let answer = output.handle.clone();
        let launch = move |number: usize| {
            let input = inputs[number % inputs.len()].clone().binding();
            let (output, values) = (output.clone().binding(), values.clone().binding());
            match &kernel {
                Kernel::AtomicSum { cubes } => shared_sum(client, input, output, *cubes, input_type),
                Kernel::Strategy(strategy) if k > 1 => {
                    let dtypes = ReduceWithIndicesDtypes {
                        input: input_type,
                        values: input_type,
                        indices: INDEX,
                        accumulation,
                    };
                    reduce_with_indices(client, input, values, output, axis, strategy.clone(), config, dtypes)
                }
                Kernel::Strategy(strategy) => {
                    let dtypes = ReduceDtypes { input: input_type, output: output_type, accumulation };
                    reduce(client, input, output, axis, strategy.clone(), config, dtypes)
                }
            }
        };
        let timer = move |runs: usize| -> Result<Option<f64>> {
            let (launched, span) =
                client.profile(|| (0..runs).try_for_each(&launch).map_err(|e| e.to_string()), "reduce")?;
            launched?;
            Ok(block_on(span.resolve()).map(|span| span.duration().as_secs_f64() * 1e6 / runs as f64))
        };
        let checked = timer(1).and_then(|_| {
            let (answer, size) = (client.read_one(answer)?, output_type.size());
            let element = |at: usize| {
                answer[at * size..][..size].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
            };
            check_peer(case, data, None, &element)
        });
        match checked {
            Ok(()) => timers.push(Box::new(timer)),
            Err(error) => eprintln!("burn: {}, kernel {number}: {:.120}", case.name, error.to_string()),
        }
    }
    Ok(timers)
}

/// The best sample of the best kernel. A sample has up to 20 runs, as in our own timings.
fn best_time(timers: Vec<Timer>) -> Result<f64> {
    // The driver needs work to raise the GPU's clock rate, and time to wipe the memory that was freed.
    let (first, start) = (timers.first().ok_or("no kernel can run it")?, Instant::now());
    let runs = first(1)?.map_or(1, |once| ((20_000.0 / once) as usize).clamp(1, 200));
    while start.elapsed() < Duration::from_millis(400) {
        first(runs)?;
    }

    let mut samples = Vec::new();
    for timer in timers {
        let once = timer(1)?;
        let runs = once.map_or(1, |once| ((8000.0 / once) as usize).min(20));
        samples.extend(once);
        if runs > 0 {
            samples.extend([timer(runs)?, timer(runs)?].into_iter().flatten());
        }
    }
    Ok(samples.into_iter().min_by(f64::total_cmp).ok_or("no timestamps")?)
}
