//! The `sample` command.

mod setting;

use argreduce::{Arguments, DType, Device, Plan, ReduceOptions, Request, Sampling, Tensor};

use crate::Result;
use crate::args::Sample;
use crate::compute::open;
use crate::exclusions::Exclusions;
use crate::output::{Answer, Format, Output, deliver};
use crate::progress::Progress;
use setting::{COUNT, SHARE, TEMPERATURE, file};

pub(crate) fn sample(args: &Sample) -> Result<()> {
    let Sample { tensors, kept, target, .. } = args;
    let (path, logprobs_path) = (target.output.as_deref(), args.logprobs.as_deref());
    let settings = [&args.seed, &args.step, &args.temperature, &args.min_p, &args.top_k, &args.top_p];
    let files = [&*tensors.file]
        .into_iter()
        .chain(kept.files())
        .chain(settings.into_iter().filter_map(|it| file(it)));
    let input = open(tensors, &Vec::from_iter(files), path, logprobs_path.map(|path| ("--logprobs", path)))?;

    let device = Device::open(&target.backend)?;
    let seed = COUNT.read("--seed", &args.seed, &device)?;
    let step = COUNT.read("--step", &args.step, &device)?;
    let temperature = TEMPERATURE.read("--temperature", &args.temperature, &device)?;
    let min_p = SHARE.read("--min-p", &args.min_p, &device)?;
    let top_k = COUNT.read("--top-k", &args.top_k, &device)?;
    let top_p = SHARE.read("--top-p", &args.top_p, &device)?;
    let sampling = Sampling::new(seed.setting(u64::from))
        .step(step.setting(u64::from))
        .temperature(temperature.setting(f32::from))
        .min_p(min_p.setting(f32::from))
        .top_k(top_k.setting(|k| usize::try_from(k).unwrap_or(usize::MAX)))
        .top_p(top_p.setting(f32::from));

    let exclusions = Exclusions::read(kept, None, &device)?;
    let progress = Progress::spinner("computing");
    let (view, format) = (input.view(&device)?, target.printing.format);
    let masked = exclusions.apply(&view);
    let request = Request::sample(ReduceOptions::axis(-1).nan(kept.nan.into()));
    let with_logprobs = logprobs_path.is_some() || format != Format::Text;
    let request = if with_logprobs { request.logprobs(0) } else { request };

    let plan = Plan::new(&device, view.dtype(), masked.layout(), &request)?;
    let blank = |dtype| Tensor::zeros_as(dtype, plan.output_shape(), &device);
    let (mut tokens, mut logprobs) = (blank(plan.output_dtype())?, blank(DType::F32)?);
    {
        let (mut tokens, mut logprobs) = (tokens.view_mut()?, logprobs.view_mut()?);
        let arguments = Arguments::new(masked, &mut tokens).sampling(&sampling);
        let arguments = if with_logprobs { arguments.logprobs(&mut logprobs) } else { arguments };
        plan.run(arguments, &mut plan.workspace()?)?;
    }
    let (tokens, logprobs) = (Output::fetch(&tokens)?, Output::fetch(&logprobs)?);
    drop(progress);
    let answer = if with_logprobs {
        Answer { indices: Some(&tokens), values: &logprobs }
    } else {
        Answer::of(&tokens)
    };
    deliver(answer, format, path, logprobs_path)
}
