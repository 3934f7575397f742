//! A device's limits are the backend's problem, or else a clear error.

use argreduce_conformance::Suite;
use argreduce_core::{ArgOptions, ArgPlan, BinaryOp, Direction, ElementwisePlan, Error, Layout, Tensor};
use argreduce_wgpu::{Wgpu, wgpu};

use crate::support::{USUAL, assert_error, baseline, buffer, open, with_limits};
use crate::{Outcome, Test, tests};

pub(crate) const TESTS: &[Test] = tests![
    arg_conforms_with_defaults,
    topk_conforms_with_defaults,
    reduce_conforms_with_defaults,
    elementwise_conforms_with_defaults,
    buffers_of_many_bindings,
    survivors_of_many_bindings,
    a_buffer_that_ends_inside_a_vector,
    workspaces_stop_growing,
    plans_that_no_buffer_can_serve,
    what_is_missing_is_named,
];

/// The suite in the facade's tests runs on the adapter's own limits and features, and gives WebGPU's defaults
/// only a share of its cases. Here they get them all, with each kernel forced in turn.
fn conforms(choose: fn(Suite<'_, Wgpu>) -> Suite<'_, Wgpu>) -> Outcome {
    let cases = std::env::var("ARGREDUCE_CASES").map_or(Ok(42), |cases| cases.parse())?;
    let seed = std::env::var("ARGREDUCE_SEED").map_or(Ok(1), |seed| seed.parse())?;
    println!("{}", choose(Suite::new(&baseline()?)).cases(cases).seed(seed).run()?);
    Ok(())
}

fn arg_conforms_with_defaults() -> Outcome {
    conforms(|suite| suite.arg())
}

fn topk_conforms_with_defaults() -> Outcome {
    conforms(|suite| suite.topk())
}

fn reduce_conforms_with_defaults() -> Outcome {
    conforms(|suite| suite.reduce())
}

fn elementwise_conforms_with_defaults() -> Outcome {
    conforms(|suite| suite.elementwise())
}

/// wgpu itself checks every binding against this limit, which the suite's variants only pretend to have.
fn buffers_of_many_bindings() -> Outcome {
    let gpu =
        with_limits(wgpu::Limits { max_storage_buffer_binding_size: 1 << 16, ..wgpu::Limits::defaults() })?;
    // A permutation, so there are no ties.
    let (rows, columns) = (40_001, 3);
    let numbers: Vec<i32> = (0..rows * columns).map(|at| (at * 7919 % (rows * columns)) as i32).collect();
    let tensor = Tensor::from_slice(&numbers, &[rows, columns], &gpu)?;
    let peak = |numbers: &mut dyn Iterator<Item = &i32>| {
        (0_i64..).zip(numbers).max_by_key(|&(_, number)| number).map_or(-1, |(index, _)| index)
    };

    let of_rows: Vec<_> = numbers.chunks(columns).map(|row| peak(&mut row.iter())).collect();
    assert_eq!(tensor.argmax(1)?.to_vec()?, of_rows);
    let of_columns: Vec<_> =
        (0..columns).map(|at| peak(&mut numbers[at..].iter().step_by(columns))).collect();
    assert_eq!(tensor.argmax(0)?.to_vec()?, of_columns);
    let flat = tensor.reshape(&[numbers.len()])?;
    assert_eq!(flat.argmax(0)?.item()?, peak(&mut numbers.iter()));
    assert_eq!(flat.topk(3, 0)?.0.to_vec()?, [120_002, 120_001, 120_000]);
    assert_eq!(
        flat.wrapping_sum(0)?.item()?,
        numbers.iter().fold(0_i32, |sum, &number| sum.wrapping_add(number))
    );
    assert_eq!(flat.add(1)?.to_vec()?, numbers.iter().map(|number| number + 1).collect::<Vec<_>>());
    Ok(())
}

fn survivors_of_many_bindings() -> Outcome {
    let gpu =
        with_limits(wgpu::Limits { max_storage_buffer_binding_size: 1 << 16, ..wgpu::Limits::defaults() })?;
    // Each value comes 40 times, so ties reach from one round into the next.
    let (numbers, k): (Vec<i32>, _) = ((0..40_000).map(|at| at * 7919 % 1000).collect(), 9001);
    let tensor = Tensor::from_slice(&numbers, &[numbers.len()], &gpu)?;
    let mut best: Vec<i64> = (0..numbers.len() as i64).collect();
    best.sort_by_key(|&index| -numbers[index as usize]);
    best.truncate(k);
    assert_eq!(tensor.topk(k, 0)?.1.to_vec()?, best);
    best.sort_unstable();
    assert_eq!(tensor.topk(k, ArgOptions::axis(0).sorted(false))?.1.to_vec()?, best);

    let shard = tensor.topk_shard(0, k, Direction::Max, 0)?;
    assert_error!(shard.merge(&shard), Error::Unsupported(_), "up to 2032, not 9001");
    Ok(())
}

/// Our own buffers are padded to whole vectors, so the suite never sees one like this.
fn a_buffer_that_ends_inside_a_vector() -> Outcome {
    let gpu = baseline()?;
    for (rows, columns) in [(1, 3), (3, 3), (7, 5), (1, 1027), (3, 65)] {
        let rising: Vec<u32> = (0..(rows * columns) as u32).collect();
        let buffer = buffer(&gpu, &rising, USUAL);
        let view = gpu.view::<u32>(&buffer, Layout::contiguous(&[rows, columns])?)?;
        assert_eq!(view.argmax(1)?.to_vec()?, vec![columns as i64 - 1; rows]);
        assert_eq!(view.argmax(0)?.to_vec()?, vec![rows as i64 - 1; columns]);
        assert_eq!(view.topk(2, 1)?.1.to_vec()?, [columns as i64 - 1, columns as i64 - 2].repeat(rows));
        assert_eq!(view.add(&view)?.to_vec()?, rising.iter().map(|number| 2 * number).collect::<Vec<_>>());
    }
    Ok(())
}

fn workspaces_stop_growing() -> Outcome {
    let gpu = with_limits(wgpu::Limits { max_buffer_size: (1 << 31) - 1, ..wgpu::Limits::defaults() })?;
    let options = ArgOptions::axis(0);
    for k in [1, 50, 1024] {
        for len in [1 << 20, 1 << 26, (1 << 31) - 1] {
            let plan =
                ArgPlan::<u8, i64, _>::topk(&gpu, &Layout::contiguous(&[len])?, k, Direction::Max, &options)?;
            assert!(plan.workspace_size() <= 1 << 20, "k = {k} of {len}: {plan:?}");
        }
    }
    Ok(())
}

fn plans_that_no_buffer_can_serve() -> Outcome {
    let argmax = |gpu: &Wgpu, shape: &[usize], strides: &[isize]| {
        ArgPlan::<u8, i64, _>::argmax(gpu, &Layout::new(shape, strides, 0)?, ArgOptions::axis(-1))
    };
    for gpu in [Wgpu::new()?, baseline()?] {
        assert_error!(
            argmax(&gpu, &[1 << 31], &[1 << 30]),
            Error::OutOfMemory { .. },
            "2305843008139952129 bytes"
        );
    }

    // Buffers have up to 2^28 bytes here.
    let gpu = baseline()?;
    argmax(&gpu, &[2, 1 << 27], &[1 << 27, 1])?;
    assert_error!(
        argmax(&gpu, &[2, 1 << 27], &[(1 << 27) + 1, 1]),
        Error::OutOfMemory { .. },
        "268435457 bytes"
    );

    // The inputs repeat one row, and it is the results that don't fit.
    argmax(&gpu, &[1 << 25, 4], &[0, 1])?;
    assert_error!(argmax(&gpu, &[1 << 26, 4], &[0, 1]), Error::OutOfMemory { .. }, "536870912 bytes");
    let rows = Layout::new(&[1 << 25, 4], &[0, 1], 0)?;
    let top = ArgPlan::<u8, i64, _>::topk(&gpu, &rows, 3, Direction::Max, ArgOptions::axis(-1));
    assert_error!(top, Error::OutOfMemory { .. }, "805306368 bytes");
    let sums = ElementwisePlan::<u32, _>::new(&gpu, &[1 << 40], BinaryOp::Add);
    assert_error!(sums, Error::OutOfMemory { .. }, "4398046511104 bytes");

    // This fits in a buffer, but a binding holds hardly any two of its 2^30 elements.
    let gpu =
        with_limits(wgpu::Limits { max_storage_buffer_binding_size: 1 << 16, ..wgpu::Limits::defaults() })?;
    let scattered = Layout::new(&[1 << 10; 3], &[70_003, 70_002, 70_001], 0)?;
    let plan = ArgPlan::<u8, i64, _>::argmax(&gpu, &scattered, ArgOptions::all())?;
    assert!(plan.workspace_size() <= 1 << 20, "{plan:?}");
    Ok(())
}

fn what_is_missing_is_named() -> Outcome {
    let gpu = baseline()?;
    let doubles = Tensor::from_slice(&[1.0_f64, 2.0], &[2], &gpu)?;
    assert_error!(doubles.prod(0), Error::Unsupported(_), "SHADER_F64");
    assert_error!(
        Tensor::from_slice(&[1_u8, 2], &[2], &gpu)?.mean(0),
        Error::Unsupported(_),
        "ask for an f32"
    );
    assert_eq!(doubles.sum(0)?.item()?, 3.0);
    assert_eq!(doubles.max(0)?.item()?, 2.0);
    let endless = doubles.slice(0, ..1, 1)?.broadcast(&[1 << 32])?;
    assert_error!(endless.argmax(0), Error::Unsupported(_), "fewer than 2^32");

    let few = wgpu::Limits { max_compute_workgroup_storage_size: 4096, ..wgpu::Limits::defaults() };
    let (device, queue) = open(few, Default::default())?;
    assert_error!(
        Wgpu::from_device(device, queue),
        Error::Unsupported(_),
        "max_compute_workgroup_storage_size is 4096"
    );
    Ok(())
}
