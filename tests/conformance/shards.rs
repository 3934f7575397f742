//! Results of masked shards merge to the unsharded answer.

use argreduce::{
    ArgOptions, Arguments, DType, Device, Direction, Element, Error, Partial, Plan, Request, Result, Tensor,
    TieBreak, TopK, bf16, f16,
};

use crate::errors::refused;
use crate::{Test, tests};

pub(crate) const TESTS: &[Test] = tests![
    an_unfilled_place_holds_the_worst_value,
    a_filtered_search_merges_by_value,
    the_last_u8_index_is_a_winner,
    several_axes_are_not_packed,
    a_batched_merge,
    bad_top_k_shards,
    top_k_workspaces_are_small,
];

fn an_unfilled_place_holds_the_worst_value(device: &Device) -> Result<()> {
    fn check<T: Element>(device: &Device, kept: T, [least, greatest]: [T; 2]) -> Result<()> {
        let (x, options) = (Tensor::from_slice(&[kept; 2], &[2], device)?, &ArgOptions::axis(0));
        let (none, one) = (Tensor::from_slice(&[0], &[], device)?, Tensor::from_slice(&[1], &[], device)?);
        assert_eq!(x.masked().lengths(&none).argmax_with_values::<i64>(options)?.0.item()?, least);
        assert_eq!(x.masked().lengths(&none).argmin_with_values::<i64>(options)?.0.item()?, greatest);
        for (direction, worst) in [(Direction::Max, least), (Direction::Min, greatest)] {
            let (values, indices) = x.masked().lengths(&one).topk_with::<i64>(2, direction, options)?;
            assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![kept, worst], vec![0, -1]));
        }
        Ok(())
    }
    check(device, -2.0, [f32::NEG_INFINITY, f32::INFINITY])?;
    check(device, -2.0, [f64::NEG_INFINITY, f64::INFINITY])?;
    check(device, f16::ONE, [f16::NEG_INFINITY, f16::INFINITY])?;
    check(device, bf16::ONE, [bf16::NEG_INFINITY, bf16::INFINITY])?;
    check(device, -2, [i8::MIN, i8::MAX])?;
    check(device, -2, [i64::MIN, i64::MAX])?;
    check(device, 2, [0, u32::MAX])?;
    check(device, true, [false, true])
}

/// The nearest 5 of four shards of 50, of which the filter leaves 2, 0, 1 and 50.
fn a_filtered_search_merges_by_value(device: &Device) -> Result<()> {
    let distances: Vec<_> = (1..=200_u8).map(f32::from).collect();
    let allowed: Vec<_> = (0..200).map(|id| matches!(id, 7 | 40 | 120 | 150..)).collect();
    let mut candidates = Vec::new();
    for start in [0, 50, 100, 150] {
        let shard = Tensor::from_slice(&distances[start..start + 50], &[50], device)?;
        let mask = Tensor::from_slice(&allowed[start..start + 50], &[50], device)?;
        let (values, indices) =
            shard.masked().bools(&mask).topk_with::<u32>(5, Direction::Min, &ArgOptions::axis(0))?;
        for (value, index) in values.to_vec()?.into_iter().zip(indices.to_vec()?) {
            candidates.push((value, Partial::new(start as u64..start as u64 + 50, index, value)?.index()));
        }
    }
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    let nearest: Vec<_> = candidates[..5].iter().map(|&(_, id)| id).collect();
    assert_eq!(nearest, [7, 40, 120, 150, 151].map(Some));
    Ok(())
}

fn the_last_u8_index_is_a_winner(device: &Device) -> Result<()> {
    let shard = Tensor::from_slice(&(0..256).collect::<Vec<i32>>(), &[256], device)?;
    let (value, index) = shard.argmax_with_values::<u8>(&ArgOptions::axis(0))?;
    assert_eq!(Partial::new(256..512, index.item()?, value.item()?)?.index(), Some(511));
    Ok(())
}

fn several_axes_are_not_packed(device: &Device) -> Result<()> {
    let packed = Tensor::<f32>::zeros(&[2, 3], device)?.packed(3, Direction::Max, ArgOptions::all());
    assert!(matches!(packed, Err(Error::InvalidAxis(why)) if why.contains("exactly one axis, not 2")));
    Ok(())
}

fn a_batched_merge(device: &Device) -> Result<()> {
    let top = |scores: [i32; 6], offset| {
        Tensor::from_slice(&scores, &[3, 2], device)?.topk_shard(offset, 2, Direction::Max, 1)
    };
    let (low, high) = (top([1, 2, 9, 8, 5, 5], 0)?, top([3, 0, 7, 7, 5, 6], 2)?);
    let plan = Plan::new(
        device,
        DType::I32,
        low.values().layout().batched(),
        &Request::merge_topk(Direction::Max, 1),
    )?;
    let (mut merged, workspace) = (Tensor::<i64>::zeros(&[3, 2], device)?, &mut plan.workspace()?);
    for (rows, expected) in [(1, [2, 1, 0, 0, 0, 0]), (3, [2, 1, 0, 1, 3, 0])] {
        let [values, other_values] = [&low, &high].map(|top| top.values().slice(0, ..rows, 1));
        let [indices, other_indices] = [&low, &high].map(|top| top.indices().slice(0, ..rows, 1));
        let to = &mut merged.view_mut()?.slice(0, ..rows, 1)?;
        plan.run(
            Arguments::new(&values?, to).indices(&indices?).other(&other_values?, &other_indices?),
            workspace,
        )?;
        assert_eq!(merged.to_vec()?, expected);
    }
    Ok(())
}

fn bad_top_k_shards(device: &Device) -> Result<()> {
    let (x, along) = (Tensor::<f32>::zeros(&[2, 2], device)?, ArgOptions::axis(1));
    let top = |k, direction, options: &ArgOptions| x.topk_shard(0, k, direction, options);
    let usual = top(2, Direction::Max, &along)?;
    usual.merge(&top(2, Direction::Max, &ArgOptions::axis(-1))?)?;
    refused!(usual.merge(&top(3, Direction::Max, &along)?), ShapeMismatch, "[2, 3]");
    refused!(usual.merge(&top(2, Direction::Min, &along)?), InvalidArgument, "differ");
    refused!(usual.merge(&top(2, Direction::Max, &ArgOptions::axis(0))?), InvalidArgument, "differ");
    refused!(
        usual.merge(&top(2, Direction::Max, &along.clone().tie(TieBreak::Last))?),
        InvalidArgument,
        "differ"
    );
    refused!(top(2, Direction::Max, &along.clone().sorted(false)), InvalidArgument, "always sorted");
    refused!(top(2, Direction::Max, &ArgOptions::all()), InvalidAxis, "exactly one axis");
    refused!(x.topk_shard(u64::MAX, 1, Direction::Max, 1), IndexTooNarrow, "i64");
    refused!(TopK::new(x.clone(), Tensor::zeros(&[2], device)?, Direction::Max, 1), ShapeMismatch, "indices");
    let (indices, unsorted) = (Tensor::zeros(x.shape(), device)?, along.clone().sorted(false));
    refused!(TopK::new(x.clone(), indices, Direction::Max, unsorted), InvalidArgument, "always sorted");
    Ok(())
}

/// At most a small multiple of the output, plus a constant.
fn top_k_workspaces_are_small(device: &Device) -> Result<()> {
    for (shape, k) in
        [([1, 30_000_000], 5000), ([64, 131_072], 2048), ([200_000, 100], 3), ([2, 3_000_000], 3_000_000)]
    {
        let layout = argreduce::Layout::contiguous(&shape)?;
        let plan = Plan::new(device, DType::F32, &layout, &Request::topk(k, Direction::Max, 1))?;
        assert!(plan.workspace_size() <= 4 * shape[0] * k * 12 + (32 << 20), "{plan:?}");
    }
    Ok(())
}
