//! Sampling through its methods and plans. The suite holds the tokens themselves to the oracle.

use argreduce::{
    Arguments, DType, Device, NanPolicy, Plan, ReduceOp, ReduceOptions, Request, Result, SamplePlan,
    Sampling, Tensor, bf16, f16,
};
use safetensors::SafeTensors;

use crate::errors::refused;
use crate::statistics::assert_near;
use crate::{Test, setting, tests};

pub(crate) const TESTS: &[Test] = tests![
    real_logits,
    long_rows_of_ties,
    only_the_row_matters,
    a_mixed_batch_that_varies,
    log_probabilities,
    log_probabilities_of_a_step,
    bad_settings,
];

/// Multiples of 1/8 below 16, which every type of logit holds.
fn logits(len: usize) -> Vec<f32> {
    (0..len as u32).map(|at| (at.wrapping_mul(0x9e37_79b9) >> 25) as f32 / 8.0).collect()
}

/// A batch with mixed settings draws what the CPU does for each row alone.
fn real_logits(device: &Device) -> Result<()> {
    let file = SafeTensors::deserialize(include_bytes!("../../samples/logits-bf16.safetensors")).unwrap();
    let load =
        |device| Tensor::<bf16>::from_bytes(file.tensor("logits").unwrap().data(), &[5, 50_257], device);
    let (cpu, count) = (Device::cpu(), setting("ARGREDUCE_DRAWS", 105_usize).unwrap().next_multiple_of(5));
    let (stored, on_cpu) = (load(device)?, load(&cpu)?);

    // The lengths have no common factor, so the settings meet in every combination.
    fn cycle<T: Copy>(values: &[T], count: usize) -> Vec<T> {
        values.iter().copied().cycle().take(count).collect()
    }
    let temperatures = cycle(&[1.0_f32, 0.7, 2.0, 0.0, 0.3, 1.3, 0.9], count);
    let top_ps = cycle(&[1.0_f32, 0.9, 0.99, 0.3], count);
    let top_ks = cycle(&[0_u32, 50, 0, 2, 0, 1000, 0, 20, 40_000], count);
    let min_ps = cycle(&[0.0_f32, 0.0, 0.05, 0.0, 0.0, 1e-4, 0.0, 0.0, 0.5, 0.0, 0.0], count);
    let seeds: Vec<u64> = (0..count as u64).collect();
    let alone = |row: usize| {
        let sampling = Sampling::new(seeds[row]).step(3).temperature(temperatures[row]).min_p(min_ps[row]);
        on_cpu.select(0, row % 5)?.sample(&sampling.top_k(top_ks[row] as usize).top_p(top_ps[row]), 0)?.item()
    };
    let expected = (0..count).map(alone).collect::<Result<Vec<_>>>()?;

    let shape = [count / 5, 5];
    let [temperatures, min_ps, top_ps] =
        [temperatures, min_ps, top_ps].map(|values| Tensor::from_vec(values, &shape, device).unwrap());
    let (seeds, top_ks) =
        (Tensor::from_vec(seeds, &shape, device)?, Tensor::from_vec(top_ks, &shape, device)?);
    let sampling = Sampling::new(&seeds).step(3).temperature(&temperatures).min_p(&min_ps);
    let batch = stored.broadcast(&[count / 5, 5, 50_257])?;
    assert_eq!(batch.sample(&sampling.top_k(&top_ks).top_p(&top_ps), -1)?.to_vec()?, expected);
    Ok(())
}

/// These take the most passes over a row, and a software adapter silently cuts loops short.
fn long_rows_of_ties(device: &Device) -> Result<()> {
    let len = 1 << 19;
    for row in [vec![1.0; 2 * len], logits(2 * len)] {
        let draws = |device: &Device| -> Result<Vec<_>> {
            let x = Tensor::from_slice(&row, &[2 * len], device)?.slice(0, .., 2)?.broadcast(&[3, len])?;
            let draw = |(temperature, top_p)| {
                let sampling = Sampling::new(7).temperature(temperature).min_p(1e-9);
                x.sample(&sampling.top_k(len - 9).top_p(top_p), 1)?.to_vec()
            };
            [(1e30, 1.0), (1e30, 0.5), (1e30, 1e-5), (1.0, 0.5), (1.0, 1e-5)].into_iter().map(draw).collect()
        };
        assert_eq!(draws(device)?, draws(&Device::cpu())?);
    }
    Ok(())
}

fn only_the_row_matters(device: &Device) -> Result<()> {
    let (len, row) = (5000, logits(5000));
    let alone = Tensor::from_slice(&row, &[len], device)?;
    // The row is the last column of three, before padding that would break it.
    let mut padded = vec![f32::NAN; 3 * (len + 77)];
    row.iter().enumerate().for_each(|(at, &logit)| padded[3 * at + 2] = logit);
    let padded = Tensor::from_slice(&padded, &[len + 77, 3], device)?;
    let (length, seeds) =
        (Tensor::from_slice(&[len as u32], &[], device)?, Tensor::from_slice(&[1, 2, 7], &[3], device)?);
    let halves = Tensor::from_vec(row.iter().map(|&logit| f16::from_f32(logit)).collect(), &[len], device)?;
    let brains = Tensor::from_vec(row.iter().map(|&logit| bf16::from_f32(logit)).collect(), &[len], device)?;

    let mut tokens = Vec::new();
    for step in 0..8 {
        let filtered = |sampling| {
            Sampling::step(sampling, step).temperature(1.5).top_k(step as usize % 2 * 300).top_p(0.8)
        };
        let (scalar, per_row) = (filtered(Sampling::new(7)), filtered(Sampling::new(&seeds)));
        let token = alone.sample(&scalar, 0)?.item()?;
        assert_eq!(padded.masked().lengths(&length).sample(&per_row, 0)?.to_vec()?[2], token);
        assert_eq!([halves.sample(&scalar, 0)?.item()?, brains.sample(&scalar, 0)?.item()?], [token; 2]);
        // Equal rows draw independently under one seed, of which row 0 has the same token.
        let batch = alone.broadcast(&[2, len])?.sample(&scalar, 1)?.to_vec()?;
        assert!(batch[0] == token && batch[1] != token);
        tokens.push(token);
    }
    tokens.dedup();
    assert_eq!(tokens.len(), 8);
    Ok(())
}

fn a_mixed_batch_that_varies(device: &Device) -> Result<()> {
    let (len, mut data) = (30_000, logits(4 * 30_000));
    data[3 * len + 9] = f32::NAN;
    let (x, status) =
        (Tensor::from_slice(&data, &[4, len], device)?, Tensor::from_slice(&[5_u32], &[], device)?);
    let temperatures = Tensor::from_slice(&[0.0_f32, 0.8, 1.0, 1.0], &[4], device)?;
    let (seeds, ks) = (
        Tensor::from_slice(&[1_u64, 2, 3, 4], &[4], device)?,
        Tensor::from_slice(&[0, 50, -1, 0], &[4], device)?,
    );
    let alone = |row, sampling| x.select(0, row)?.sample(&sampling, 0)?.item().map(|token| token as u32);
    let expected = [
        x.select(0, 0)?.argmax(0)?.item()? as u32,
        alone(1, Sampling::new(2).temperature(0.8).top_k(50))?,
        alone(2, Sampling::new(3))?,
        9,
    ];

    let plan = SamplePlan::<f32>::new(device, x.layout().batched(), -1)?;
    let workspace = &mut plan.workspace()?;
    for rows in [4, 1, 0, 3, 4] {
        let (seeds, temperatures, ks) =
            (seeds.slice(0, ..rows, 1)?, temperatures.slice(0, ..rows, 1)?, ks.slice(0, ..rows, 1)?);
        let sampling = Sampling::new(&seeds).temperature(&temperatures).top_k(&ks);
        let (mut pairs, mut values) =
            (Tensor::zeros(&[rows, 2], device)?, Tensor::<f32>::zeros(&[rows], device)?);
        plan.run_with_values(
            &x.slice(0, ..rows, 1)?,
            &sampling,
            &status,
            &mut pairs.view_mut()?,
            &mut values.view_mut()?,
            workspace,
        )?;
        assert_eq!(
            pairs.to_vec()?,
            expected[..rows].iter().flat_map(|&token| [token, 5]).collect::<Vec<_>>()
        );
        assert_eq!(values.to_vec()?.iter().position(|value| value.is_nan()), (rows == 4).then_some(3));
    }
    Ok(())
}

/// The settings change between the replays of one graph.
pub(crate) fn in_a_graph(device: &Device) -> Result<()> {
    #[cfg(feature = "cuda")]
    if let Device::Cuda(cuda) = device {
        let (x, status) =
            (Tensor::from_slice(&logits(80_000), &[2, 40_000], device)?, Tensor::zeros(&[], device)?);
        let (mut steps, mut shares) =
            (Tensor::<u64>::zeros(&[2], device)?, Tensor::<f32>::zeros(&[2], device)?);
        let (plan, mut pairs) =
            (SamplePlan::<f32>::new(device, x.layout(), -1)?, Tensor::zeros(&[2, 2], device)?);
        let workspace = &mut plan.workspace()?;
        let graph = cuda.capture(|| {
            plan.run(
                &x,
                &Sampling::new(7).step(&steps).top_p(&shares),
                &status,
                &mut pairs.view_mut()?,
                workspace,
            )
        })?;
        for (step, share) in [(0, 1.0), (1, 0.5), (2, 1.0), (3, 0.01)] {
            steps.view_mut()?.copy_from_slice(&[step; 2])?;
            shares.view_mut()?.copy_from_slice(&[share; 2])?;
            graph.launch()?;
            let expected = x.sample(&Sampling::new(7).step(step).top_p(share), -1)?.to_vec()?;
            assert_eq!(pairs.to_vec()?, [expected[0] as u32, 0, expected[1] as u32, 0]);
        }
        return Ok(());
    }
    unreachable!("{device:?} has no graphs")
}

/// They are the model's own: after the mask, and before the temperature and the filters.
fn log_probabilities(device: &Device) -> Result<()> {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    let rows = [[1.0, 9.0, 3.0, 4.0].map(f32::ln), [nan, 0.0, 0.0, nan], [nan; 4], [0.0, 0.0, inf, 0.0]];
    let x = Tensor::from_slice(rows.as_flattened(), &[4, 4], device)?;
    let mask = Tensor::from_slice(&[true, false, true, true], &[4], device)?;
    let (sampling, options) =
        (Sampling::new(7).temperature(0.3).top_k(1), ReduceOptions::axis(-1).nan(NanPolicy::Ignore));
    let drawn = x.masked().bools(&mask).sample_with_logprobs(&sampling, 2, options)?;
    assert_eq!(drawn.tokens.to_vec()?, [3, 2, 0, 2]);
    assert_near(drawn.logprobs, &[0.5_f64.ln(), 0.0, f64::NAN, f64::NAN])?;
    assert_eq!(drawn.top_tokens.to_vec()?, [3, 2, 2, 0, 0, 2, 2, 0]);
    assert_near(drawn.top_logprobs.slice(0, ..2, 1)?, &[0.5, 0.375, 1.0, 0.0].map(f64::ln))?;

    let drawn = x.select(0, 0)?.select(0, 1)?.sample_with_logprobs(&sampling, 0, 0)?;
    assert_eq!((drawn.tokens.item()?, drawn.logprobs.item()?, drawn.top_tokens.shape()), (0, 0.0, &[0][..]));
    Ok(())
}

fn log_probabilities_of_a_step(device: &Device) -> Result<()> {
    let (x, status) =
        (Tensor::from_slice(&logits(60_000), &[3, 20_000], device)?, Tensor::from_slice(&[5], &[], device)?);
    let plan = Plan::new(device, DType::F32, x.layout().batched(), &Request::sample_step(-1).logprobs(4))?;
    let (workspace, sampling) = (&mut plan.workspace()?, Sampling::new(7).top_p(0.9));
    for rows in [3, 1, 2] {
        let x = x.slice(0, ..rows, 1)?;
        let [mut pairs, mut top] = [2, 4].map(|len| Tensor::<u32>::zeros(&[rows, len], device).unwrap());
        let [mut logprobs, mut top_logprobs] =
            [&[rows][..], &[rows, 4]].map(|shape| Tensor::<f32>::zeros(shape, device).unwrap());
        plan.run(
            Arguments::new(&x, &mut pairs.view_mut()?)
                .sampling(&sampling)
                .status(&status)
                .logprobs(&mut logprobs.view_mut()?)
                .top(&mut top.view_mut()?, &mut top_logprobs.view_mut()?),
            workspace,
        )?;
        assert_eq!(logprobs.to_vec()?, x.log_softmax_at(&pairs.slice(1, ..1, 1)?, -1)?.to_vec()?);
        assert_eq!(top.to_vec()?, x.topk_with::<u32>(4, argreduce::Direction::Max, -1)?.1.to_vec()?);
        assert_eq!(top_logprobs.to_vec()?, x.log_softmax_at(&top, -1)?.to_vec()?);
    }
    Ok(())
}

fn bad_settings(device: &Device) -> Result<()> {
    let (x, seven) = (Tensor::<f32>::zeros(&[2, 3], device)?, || Sampling::new(7));
    let (three, bytes) = (Tensor::<i64>::zeros(&[3], device)?, Tensor::<u8>::zeros(&[2], device)?);
    refused!(x.sample(&seven().temperature(-1.0), 1), InvalidArgument, "the temperature is -1");
    refused!(x.sample(&seven().temperature(f32::INFINITY), 1), InvalidArgument, "finite");
    refused!(x.sample(&seven().top_p(f32::NAN), 1), InvalidArgument, "top-p is NaN");
    refused!(x.sample(&seven().min_p(1.5), 1), InvalidArgument, "min-p is 1.5");
    refused!(x.sample(&seven().step(&three), 1), ShapeMismatch, "step");
    refused!(x.sample(&seven().top_k(&bytes), 1), InvalidArgument, "top-k is u8");
    refused!(x.sample(&seven().top_p(&bytes), 1), TypeMismatch, "top-p");
    refused!(x.sample(&seven(), ..), InvalidAxis, "sampling");
    refused!(x.masked().segments(&three).sample(&seven(), 1), InvalidArgument, "takes no segments");
    refused!(x.sample_with_logprobs(&seven(), 4, 1), InvalidArgument, "the best 4 tokens");
    refused!(Tensor::<f64>::zeros(&[3], device)?.sample(&seven(), 0), InvalidArgument, "f16, bf16 or f32");
    refused!(
        x.slice(1, ..1, 1)?.broadcast(&[2, (1 << 24) + 1])?.sample(&seven(), 1),
        InvalidArgument,
        "at most 16777216"
    );
    refused!(
        Plan::new(device, DType::F32, x.layout(), &Request::reduce(ReduceOp::Sum, 1).logprobs(0)),
        InvalidArgument,
        "only sampling"
    );

    let (plan, mut tokens) =
        (Plan::new(device, DType::F32, x.layout(), &Request::sample(1).logprobs(0))?, x.argmax(1)?);
    let (workspace, mut tokens) = (&mut plan.workspace()?, tokens.view_mut()?);
    refused!(plan.run(Arguments::new(&x, &mut tokens), workspace), InvalidArgument, "needs a `Sampling`");
    refused!(
        plan.run(Arguments::new(&x, &mut tokens).sampling(&seven()), workspace),
        InvalidArgument,
        "log-probabilities"
    );
    Ok(())
}
