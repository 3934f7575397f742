//! Generates text with a small language model, with argreduce's sampler and with candle's, and times both:
//! `cargo run --release --features generate --example generate -- FOLDER [PROMPT]`.
//!
//! The folder has the `config.json`, `tokenizer.json` and `model.safetensors` of HuggingFaceTB/SmolLM2-135M-Instruct.
//! With the feature `cuda` it runs on the first GPU.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use argreduce_candle::{Sampling, TensorExt};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::generation::{self, LogitsProcessor};
use candle_transformers::models::llama::{Cache, Config, Llama, LlamaConfig};
use tokenizers::Tokenizer;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const PROMPT: &str = "Why is the sky blue?";
const END_OF_TURN: &str = "<|im_end|>";
const MAX_TOKENS: u64 = 64;
const SEED: u64 = 7;
const TEMPERATURE: f32 = 0.8;

/// The top-k and the top-p of each comparison. A top-k of 0 and a top-p of 1 are off.
const FILTERS: [(usize, f32); 3] = [(50, 0.9), (0, 0.9), (0, 1.0)];

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let folder = arguments.next().ok_or("usage: generate FOLDER [PROMPT]")?;
    let prompt = arguments.next().unwrap_or_else(|| PROMPT.into());
    let model = Model::load(Path::new(&folder))?;

    for (top_k, top_p) in FILTERS {
        println!("== temperature {TEMPERATURE}, top-k {top_k}, top-p {top_p}\n");
        let sampling = Sampling::new(SEED).temperature(TEMPERATURE).top_k(top_k).top_p(top_p);
        let ours = model.answer("argreduce", &prompt, |logits, step| {
            logits.sample_along(&sampling.step(step), -1)?.to_scalar()
        })?;

        let mut processor = candle_sampler(top_k, top_p);
        let candles = model.answer("candle", &prompt, |logits, _| processor.sample(logits))?;
        println!("candle's sampler takes {:.1} times as long\n", candles.div_duration_f64(ours));
    }
    Ok(())
}

fn candle_sampler(k: usize, top_p: f32) -> LogitsProcessor {
    let (temperature, p) = (TEMPERATURE.into(), top_p.into());
    let sampling = match k {
        0 => generation::Sampling::TopP { p, temperature },
        _ => generation::Sampling::TopKThenTopP { k, p, temperature },
    };
    LogitsProcessor::from_sampling(SEED, sampling)
}

struct Model {
    llama: Llama,
    config: Config,
    tokenizer: Tokenizer,
    device: Device,
}

impl Model {
    fn load(folder: &Path) -> Result<Self> {
        let read = |name: &str| {
            let path = folder.join(name);
            fs::read(&path).map_err(|error| format!("can't read {}: {error}", path.display()))
        };
        let device = Device::cuda_if_available(0)?;
        let config = serde_json::from_slice::<LlamaConfig>(&read("config.json")?)?.into_config(false);
        let tokenizer = Tokenizer::from_bytes(read("tokenizer.json")?)?;
        let weights = VarBuilder::from_buffered_safetensors(read("model.safetensors")?, DType::F32, &device)?;
        Ok(Self { llama: Llama::load(weights, &config)?, config, tokenizer, device })
    }

    /// Prints the answer to `prompt` whose tokens `sample` draws, from the logits and the step. Gives the median time
    /// of a draw, which ends with the token on the host.
    fn answer(
        &self,
        sampler: &str,
        prompt: &str,
        mut sample: impl FnMut(&Tensor, u64) -> candle_core::Result<u32>,
    ) -> Result<Duration> {
        let chat = format!("<|im_start|>user\n{prompt}{END_OF_TURN}\n<|im_start|>assistant\n");
        let mut tokens = self.tokenizer.encode(chat, false)?.get_ids().to_vec();
        let (prompt_len, end) = (tokens.len(), self.tokenizer.token_to_id(END_OF_TURN));
        let mut cache = Cache::new(true, DType::F32, &self.config, &self.device)?;
        let (mut cached, mut model_times, mut sampler_times) = (0, Vec::new(), Vec::new());

        for step in 0..MAX_TOKENS {
            let start = Instant::now();
            let unseen = Tensor::new(&tokens[cached..], &self.device)?.unsqueeze(0)?;
            let logits = self.llama.forward(&unseen, cached, &mut cache)?.squeeze(0)?;
            self.device.synchronize()?;
            model_times.push(start.elapsed());

            let start = Instant::now();
            let token = sample(&logits, step)?;
            sampler_times.push(start.elapsed());

            cached = tokens.len();
            tokens.push(token);
            if Some(token) == end {
                break;
            }
        }
        let (count, model_time, sampler_time) =
            (model_times.len(), median(model_times), median(sampler_times));
        println!("{sampler}: {}", self.tokenizer.decode(&tokens[prompt_len..], true)?);
        println!(
            "[{count} tokens; for each, {model_time:.1?} in the model and {sampler_time:.1?} in the sampler]\n"
        );
        Ok(sampler_time)
    }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
