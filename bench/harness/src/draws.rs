//! The run of a plan that samples, as an engine makes it: with a tensor for each setting.

use argreduce_core::{Arguments, Backend, Dyn, Element, Plan, Sampling, Tensor, Workspace};

use crate::data::hash;
use crate::{Draw, Result};

/// A draw's time depends on its luck, so the runs go round so many steps.
pub const STEPS: usize = 20;

pub(crate) struct Draws<B: Backend> {
    seeds: Tensor<u64, B>,
    steps: Vec<Tensor<u64, B>>,
    temperature: Tensor<f32, B>,
    min_p: Tensor<f32, B>,
    top_k: Tensor<u32, B>,
    top_p: Tensor<f32, B>,
    status: Tensor<u32, B>,
    logprobs: Option<Tensor<f32, B>>,
    top: Option<(Tensor<u32, B>, Tensor<f32, B>)>,
}

/// What a run wrote.
#[derive(Debug)]
pub(crate) struct Drawn {
    /// The pairs of a token and a status, and then the best tokens.
    words: Vec<u32>,
    logprobs: Vec<f32>,
}

impl<B: Backend> Draws<B> {
    pub(crate) fn new(device: &B, rows: usize, draw: Draw) -> argreduce_core::Result<Self> {
        let seeds: Vec<_> = (0..rows as u64).map(hash).collect();
        let steps = (0..STEPS as u64).map(|step| filled(step, &[rows], device));
        let top = |count| Ok((filled(0, &[rows, count], device)?, filled(0.0, &[rows, count], device)?));
        let top: Option<argreduce_core::Result<_>> = draw.logprobs.filter(|&count| count > 0).map(top);
        Ok(Self {
            seeds: Tensor::from_slice(&seeds, &[rows], device)?,
            steps: steps.collect::<argreduce_core::Result<_>>()?,
            temperature: filled(draw.temperature, &[rows], device)?,
            min_p: filled(0.0, &[rows], device)?,
            top_k: filled(draw.top_k as u32, &[rows], device)?,
            top_p: filled(draw.top_p, &[rows], device)?,
            status: filled(0, &[], device)?,
            logprobs: draw.logprobs.map(|_| filled(0.0, &[rows], device)).transpose()?,
            top: top.transpose()?,
        })
    }

    /// Queues the step `number`, counted round.
    pub(crate) fn run(
        &mut self,
        plan: &Plan<B>,
        number: usize,
        logits: &Tensor<Dyn, B>,
        pairs: &mut Tensor<Dyn, B>,
        workspace: &mut Workspace<B>,
    ) -> argreduce_core::Result<()> {
        let sampling = Sampling::new(&self.seeds)
            .step(&self.steps[number % STEPS])
            .temperature(&self.temperature)
            .min_p(&self.min_p)
            .top_k(&self.top_k)
            .top_p(&self.top_p);
        let (mut pairs, mut logprobs) =
            (pairs.view_mut()?, self.logprobs.as_mut().map(Tensor::view_mut).transpose()?);
        let mut top = match &mut self.top {
            Some((tokens, logprobs)) => Some((tokens.view_mut()?, logprobs.view_mut()?)),
            None => None,
        };
        let mut arguments = Arguments::new(logits, &mut pairs).sampling(&sampling).status(&self.status);
        if let Some(logprobs) = &mut logprobs {
            arguments = arguments.logprobs(logprobs);
        }
        if let Some((tokens, logprobs)) = &mut top {
            arguments = arguments.top(tokens, logprobs);
        }
        plan.run(arguments, workspace)
    }

    /// Reads back what the last run wrote, there and to `pairs`.
    pub(crate) fn read(&self, pairs: &Tensor<Dyn, B>) -> Result<Drawn> {
        let mut words: Vec<_> = pairs.to_bytes()?.chunks(4).map(bytemuck::pod_read_unaligned).collect();
        let mut logprobs = self.logprobs.as_ref().map(|it| it.to_vec()).transpose()?.unwrap_or_default();
        if let Some((tokens, theirs)) = &self.top {
            words.extend(tokens.to_vec()?);
            logprobs.extend(theirs.to_vec()?);
        }
        Ok(Drawn { words, logprobs })
    }
}

impl Drawn {
    /// The tokens must be the same. Each log-probability may be as far from the truth as the manual allows.
    pub(crate) fn check(&self, case: &str, expected: &Self) -> Result<()> {
        let is_near = |a: f32, b: f32| (a - b).abs() <= 2.0 * (1e-5 + b.abs() / (1 << 22) as f32);
        if let Some((found, right)) = self.words.iter().zip(&expected.words).find(|(a, b)| a != b) {
            return Err(format!("{case}: the answer has {found} where the CPU's has {right}").into());
        }
        match self.logprobs.iter().zip(&expected.logprobs).find(|(a, b)| !is_near(**a, **b)) {
            Some((found, right)) => {
                Err(format!("{case}: a log-probability is {found}, and the CPU's is {right}").into())
            }
            None => Ok(()),
        }
    }
}

fn filled<T: Element, B: Backend>(
    value: T,
    shape: &[usize],
    device: &B,
) -> argreduce_core::Result<Tensor<T, B>> {
    Tensor::from_slice(&vec![value; shape.iter().product()], shape, device)
}
