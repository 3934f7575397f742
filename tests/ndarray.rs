//! The ndarray extension trait, held to plain loops over lanes.

use std::cmp::Reverse;

use argreduce::ndarray::ndarray::{
    Array, Array1, Array2, ArrayD, ArrayView1, ArrayViewD, Axis, Ix3, IxDyn, ShapeBuilder, Slice, arr0,
    array, s,
};
use argreduce::ndarray::{ArrayExt, to_array};
use argreduce::{Device, Error, Norm, Tensor, unravel};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// The indices of a lane, the largest element's first and the lower of a tie first.
fn ranking(lane: ArrayView1<'_, i16>) -> Vec<usize> {
    let mut indices: Vec<_> = (0..lane.len()).collect();
    indices.sort_by_key(|&index| Reverse(lane[index]));
    indices
}

fn check_every_method(view: ArrayViewD<'_, i16>) -> argreduce::Result<()> {
    let negated = -&view;
    for axis in (0..view.ndim()).map(Axis) {
        assert_eq!(view.argmax_along(axis)?, view.map_axis(axis, |lane| ranking(lane)[0]));
        assert_eq!(view.argmin_along(axis)?, negated.map_axis(axis, |lane| ranking(lane)[0]));
        assert_eq!(view.max_along(axis)?, view.fold_axis(axis, i16::MIN, |&a, &b| a.max(b)));
        assert_eq!(view.min_along(axis)?, view.fold_axis(axis, i16::MAX, |&a, &b| a.min(b)));
        assert_eq!(view.sum_along(axis)?, view.fold_axis(axis, 0, |&sum, &x| sum + i64::from(x)));
        assert_eq!(
            view.wrapping_prod_along(axis)?,
            view.fold_axis(axis, 1, |&a: &i16, &b| a.wrapping_mul(b))
        );
        assert_eq!(view.all_along(axis)?, view.fold_axis(axis, true, |&all, &x| all && x != 0));
        assert_eq!(view.count_nonzero_along(axis)?, view.fold_axis(axis, 0, |&n, &x| n + i64::from(x != 0)));

        let k = view.len_of(axis).min(3);
        let (values, indices) = view.topk_along(k, axis)?;
        assert_eq!(view.take_along(&indices, axis)?, values);
        for ((lane, values), indices) in
            view.lanes(axis).into_iter().zip(values.lanes(axis)).zip(indices.lanes(axis))
        {
            assert_eq!(indices.to_vec(), ranking(lane)[..k]);
            assert_eq!(values, indices.map(|&index| lane[index]));
        }
    }
    let best = |array: ArrayViewD<'_, i16>| {
        unravel(ranking(Array::from_iter(array.iter().copied()).view())[0], array.shape())
    };
    assert_eq!(view.argmax_coordinates()?, IxDyn(&best(view.view())?));
    assert_eq!(view.argmin_coordinates()?, IxDyn(&best(negated.view())?));
    assert_eq!(to_array::<_, IxDyn>(&view.tensor_view()?)?, view);
    Ok(())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(200) })]

    #[test]
    fn any_strides_give_the_answers_of_plain_loops(
        axes in prop::collection::vec((1..20_usize, prop::sample::select(&[1, 1, 2, 3, -1, -2][..])), 0..4),
        fortran: bool,
        values in prop::collection::vec(-5..5_i16, 97),
    ) {
        let shape: Vec<_> = axes.iter().map(|&(len, _)| len).collect();
        let mut values = values.into_iter().cycle();
        let array = ArrayD::from_shape_simple_fn(IxDyn(&shape).set_f(fortran), || values.next().unwrap());
        check_every_method(array.slice_each_axis(|axis| Slice::new(0, None, axes[axis.axis.index()].1)))?;
    }
}

#[test]
fn totals_are_wide() -> argreduce::Result<()> {
    let pixels = array![[200_u8, 1], [200, 2], [200, 3]];
    assert_eq!(pixels.sum_along(Axis(0))?, array![600_u64, 6]);
    assert_eq!(pixels.prod_along(Axis(0))?, array![8_000_000_u64, 6]);
    assert_eq!(pixels.wrapping_sum_along(Axis(0))?, array![88, 6]);
    assert_eq!(array![1.0, 2.0].mean_along(Axis(0))?, arr0(1.5));
    Ok(())
}

#[test]
fn statistics_agree_with_ndarray() -> argreduce::Result<()> {
    let x = array![[3.0_f64, -4.0], [1.0, 1.0], [2.0, 9.0]];
    let assert_near = |ours: Array1<f64>, theirs: Array1<f64>| {
        assert!((&ours - &theirs).iter().all(|error| error.abs() < 1e-11), "{ours} is not {theirs}");
    };
    assert_near(x.var_along(Axis(0))?, x.var_axis(Axis(0), 0.0));
    assert_near(x.mapv(|x| x as i8).std_along(Axis(1))?, x.std_axis(Axis(1), 0.0));
    assert_near(x.vector_norm_along(Norm::Two, Axis(1))?, x.pow2().sum_axis(Axis(1)).sqrt());
    let logsumexp = x.exp().sum_axis(Axis(1)).ln();
    assert_near(x.logsumexp_along(Axis(1))?, logsumexp.clone());
    assert_near(
        x.log_softmax_at_along(&array![[1]], Axis(1))?.remove_axis(Axis(1)),
        &x.column(1) - logsumexp,
    );
    assert!(x.take_along(&array![[usize::MAX]], Axis(0))?.iter().all(|x| x.is_nan()));
    Ok(())
}

#[test]
fn broadcast_axes_tie() -> argreduce::Result<()> {
    check_every_method(array![3_i16, 9, 9, 1].broadcast((40, 4)).unwrap().into_dyn())
}

#[test]
fn fixed_ranks_give_their_own_types() -> argreduce::Result<()> {
    let array = array![[1.0, f64::NAN], [4.0, 2.0]];
    assert_eq!(array.argmax_coordinates()?, (0, 1));
    assert_eq!(array.column(0).argmax_coordinates()?, 1);
    assert_eq!(array.row(1).argmin_along(Axis(0))?, arr0(1));
    assert_eq!(array.into_shared().argmax_along(Axis(0))?, array![1, 0]);
    Ok(())
}

#[test]
fn the_gaps_of_a_stepped_view_stay_writable() -> argreduce::Result<()> {
    let mut array = Array1::from_iter(0..1000);
    let (even, mut odd) = array.multi_slice_mut((s![..;2], s![1..;2]));
    let view = even.tensor_view()?;
    odd.fill(i32::MAX);
    assert_eq!(view.argmax(0)?.item()?, 499);
    Ok(())
}

#[test]
fn tensors_convert_both_ways() -> argreduce::Result<()> {
    let array = array![[1_u8, 2, 3], [4, 5, 6]];
    let tensor: Tensor<u8> = array.t().tensor_view()?.to_device(&Device::cpu())?;
    assert_eq!(tensor.to_vec()?, [1, 4, 2, 5, 3, 6]);
    assert_eq!(to_array(&*tensor.transpose(0, 1)?), Ok(array));
    let error = to_array::<_, Ix3>(&tensor).unwrap_err();
    assert_eq!(error.to_string(), "shape [3, 2] doesn't fit an array of rank 3");
    Ok(())
}

#[test]
fn bad_input_is_an_error() -> argreduce::Result<()> {
    let empty = Array2::<f32>::zeros((0, 3));
    assert_eq!(empty.argmax_along(Axis(1))?.len(), 0);
    assert_eq!(empty.argmax_along(Axis(0)), Err(Error::EmptyReduction));
    assert_eq!(empty.argmax_coordinates(), Err(Error::EmptyReduction));
    assert!(matches!(empty.max_along(Axis(2)), Err(Error::InvalidAxis(_))));
    assert!(matches!(empty.topk_along(4, Axis(1)), Err(Error::InvalidArgument(_))));
    assert!(matches!(ArrayD::<u8>::zeros(vec![1; 17]).argmax_coordinates(), Err(Error::RankTooHigh { .. })));
    Ok(())
}
