//! The CPU's results don't depend on the number of threads.

use argreduce::{ArgOptions, Device, Norm, ReduceOptions, Result, Tensor, TieBreak};

pub(crate) fn change_no_bit(device: &Device) -> Result<()> {
    // Near 1, so that every product is finite; with many ties; and with sums that round.
    let data: Vec<_> =
        (0..3 << 20).map(|at: u32| 1.0 + (at.wrapping_mul(0x9e37_79b9) as i32 >> 20) as f32 / 3e6).collect();
    let flat = Tensor::from_slice(&data, &[data.len()], device)?;
    for (shape, axis) in [([1, 3 << 20], 1), ([3, 1 << 20], 1), ([1 << 20, 3], 0), ([3 << 10, 1 << 10], 0)] {
        let x = flat.reshape(&shape)?;
        for x in [x.flip(axis)?, x.slice(1, .., 2)?, x] {
            let with = |threads| {
                rayon::ThreadPoolBuilder::new()
                    .num_threads(threads)
                    .build()
                    .unwrap()
                    .install(|| results(&x, axis))
            };
            let alone = with(1)?;
            for threads in [2, 3, 16] {
                assert!(with(threads)? == alone, "{threads} threads differ from one on {:?}", x.layout());
            }
        }
    }
    Ok(())
}

fn results(x: &Tensor<f32>, axis: usize) -> Result<Vec<i64>> {
    let mut results = x.argmax(axis)?.to_vec()?;
    results.extend(x.argmin(ArgOptions::all().tie(TieBreak::Last))?.to_vec()?);
    results.extend(x.topk(20, axis)?.1.to_vec()?);
    results.extend(x.topk(x.shape()[axis].min(3000), axis)?.1.to_vec()?);
    let fast = |options: ReduceOptions| x.sum(options.fast(true));
    let sums = [x.sum(axis)?, x.mean(..)?, fast(ReduceOptions::axis(axis))?, fast(ReduceOptions::all())?];
    let others = [x.prod(axis)?, x.var(axis)?, x.vector_norm(Norm::Two, ..)?, x.logsumexp(axis)?];
    for floats in sums.into_iter().chain(others) {
        results.extend(floats.to_vec()?.into_iter().map(|float| i64::from(float.to_bits())));
    }
    Ok(results)
}
