//! The reduction of `examples/own_reduction.rs`, on the random sweep's `f32` views.

use argreduce_core::backend::Version;
use argreduce_core::{DType, Reducer, Reduction};

use crate::random::random;
use crate::{Case, Op};

include!(concat!(env!("OUT_DIR"), "/iamax.rs"));

/// The source of the example's version for CUDA.
pub const CUDA_SOURCE: &str = CUDA;

/// The source of its version for wgpu.
pub const WGSL_SOURCE: &str = WGSL;

/// Its version for the CPU, and the one of a GPU if there is one.
pub(crate) fn reduction(gpu: Option<Version<f32, i64>>) -> Reduction<f32, i64> {
    let reduction = Reduction::new("iamax").with(argreduce_cpu::version(Iamax)).assume_exact();
    gpu.into_iter().fold(reduction, Reduction::with)
}

/// Cases named `random-iamax/NUMBER`, which have the view and the mask of `random/NUMBER`.
pub(crate) fn cases(seed: u64, reduction: &Reduction<f32, i64>) -> Vec<Case> {
    let of_view = |case: Case| {
        let (number, rest) = case.name["random/".len()..].split_once(' ').expect("a name has several words");
        let name = format!("random-iamax/{number} {}", rest.split_once(' ').map_or(rest, |(_op, view)| view));
        Case { name, op: Op::Iamax, output: DType::I64, own: Some(reduction.clone()), ..case }
    };
    random(seed).into_iter().filter(|case| case.dtype == DType::F32).map(of_view).collect()
}
