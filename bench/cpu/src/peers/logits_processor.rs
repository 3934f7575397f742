//! candle's sampler, which takes one row at a time on one thread. Its noise is its own, so its tokens can't be compared with ours.

use candle_core::Tensor;
use candle_transformers::generation::{LogitsProcessor, Sampling};
use harness::{Draw, Result};

use crate::Input;
use crate::timing::Timer;

/// The microseconds of one step of all rows.
pub fn time(timer: Timer, input: &Input<'_>, draw: Draw) -> Result<f64> {
    let logits = super::candle::tensor(input.case, input.data).ok_or("candle can't view the logits")?;
    let rows =
        (0..input.case.slices()).map(|row| logits.get(row)).collect::<candle_core::Result<Vec<Tensor>>>()?;
    let (temperature, p) = (draw.temperature.into(), draw.top_p.into());
    let sampling = match (draw.top_k, draw.top_p < 1.0) {
        (0, false) => Sampling::All { temperature },
        (0, true) => Sampling::TopP { p, temperature },
        (k, false) => Sampling::TopK { k, temperature },
        (k, true) => Sampling::TopKThenTopP { k, p, temperature },
    };
    let (mut processor, steps) =
        (LogitsProcessor::from_sampling(1, sampling), crate::sampling::steps(input.case));
    let (microseconds, outcome) = timer.time(|| {
        std::iter::repeat_n(&rows, steps).flatten().try_for_each(|row| processor.sample(row).map(drop))
    });
    outcome?;
    Ok(microseconds / steps as f64)
}
