//! Views that programs make every day and that `cases.tsv` lacks: steps, crops, and tiny axes.

use argreduce::{DType, Direction, Layout, NanPolicy, ReduceOp};
use harness::{Case, Op, Pattern};

/// The elements behind each view, which are 64 MiB of `f32`.
const STORAGE: usize = 1 << 24;

/// Cases named `view/NAME`. The comments give each as NumPy writes it, where `x` has the shape [4096, 4096].
pub fn views() -> Vec<Case> {
    let (sum, max, argmax) = (Op::Reduce(ReduceOp::Sum), Op::Reduce(ReduceOp::Max), Op::Arg(Direction::Max));
    let view = |name: &str, op, shape: &[usize], strides: &[isize], axes: &[usize]| Case {
        name: format!("view/{name}"),
        op,
        dtype: DType::F32,
        layout: Layout::new(shape, strides, 0).expect("it fits"),
        storage: STORAGE,
        axes: axes.to_vec(),
        nan: NanPolicy::Propagate,
        pattern: Pattern::Random,
    };
    vec![
        // x[:, ::2].sum(0), and so on.
        view("step-sum-columns", sum, &[4096, 2048], &[4096, 2], &[0]),
        view("step-max-columns", max, &[4096, 2048], &[4096, 2], &[0]),
        view("step-sum-rows", sum, &[4096, 2048], &[4096, 2], &[1]),
        view("step-argmax-rows", argmax, &[4096, 2048], &[4096, 2], &[1]),
        // x.reshape(2048, 2048, 4)[..., 0].sum(0): one channel of an image.
        view("channel-sum-columns", sum, &[2048, 2048], &[8192, 4], &[0]),
        // x.reshape(-1, 128)[:, :120].max()
        view("crop-max", max, &[131_072, 120], &[128, 1], &[0, 1]),
        // x.reshape(-1, 4)[:, :3].max(1)
        view("rgb-of-rgba-max", max, &[4_194_304, 3], &[4, 1], &[1]),
        // x.reshape(8192, 512, 2, 2).sum((0, 2, 3))
        view("batch-norm-2x2", sum, &[8192, 512, 2, 2], &[2048, 4, 2, 1], &[0, 2, 3]),
        // x.reshape(128, 1024, 32, 4).max((1, 3))
        view("tiny-inner-max", max, &[128, 1024, 32, 4], &[131_072, 128, 4, 1], &[1, 3]),
        // The greatest of each coordinate, in clouds of 64 points of 3.
        view("point-cloud-max", max, &[87_381, 64, 3], &[192, 3, 1], &[1]),
    ]
}
