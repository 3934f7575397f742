//! Argmax and top-k, as a stable sort of the elements that are left.

use std::cmp::Ordering;

use argreduce_core::{DType, Direction, NanPolicy, TieBreak};

use super::groups::Groups;
use crate::array::{Array, from_float, ones, to_float, to_integer, width};
use crate::job::{Form, Round, Select};

/// The indices, in the selection's form, and the values.
pub(super) fn select(select: &Select, round: &Round) -> [Vec<u64>; 2] {
    let (input, shape) = (&round.input, round.input.shape());
    let (k, offset) = (select.k(shape), select.offset());
    let mut winners = match select.form {
        Form::Merge => merged(select, round),
        _ if input.dtype.is_float() => {
            winners(select, round, k.unwrap_or(1), |bits| to_float(input.dtype, bits))
        }
        _ => winners(select, round, k.unwrap_or(1), |bits| to_integer(input.dtype, bits)),
    };
    if let Form::Unsorted(k @ 1..) = select.form {
        for list in winners.chunks_mut(k) {
            list.sort_by_key(|winner| winner.map_or(u64::MAX, |(index, _)| index));
        }
    }
    if let Some(k) = k {
        let places = interleaved(round.outputs[0].shape(), select.over.axis(shape.len()));
        winners = places.map(|(slice, place)| winners[slice * k + place]).collect();
    }

    let (mut indices, mut values) = (Vec::new(), Vec::new());
    for winner in winners {
        let winner = winner.map(|(index, bits)| (offset + index, normal(input.dtype, bits)));
        indices.push(match winner {
            Some((index, bits)) if select.is_packed() => pack(select, input.dtype, bits, index),
            None if select.is_packed() => i64::MIN.cast_unsigned(),
            Some((index, _)) => index,
            None => ones(round.outputs[0].dtype),
        });
        indices.extend((select.form == Form::Greedy).then_some(round.scalar));
        values.push(winner.map_or(worst(select.direction, input.dtype), |(_, bits)| bits));
    }
    [indices, values]
}

/// For each element of `shape` in row-major order: its slice along `axis`, and its place in that.
pub(super) fn interleaved(shape: &[usize], axis: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
    let (len, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
    (0..shape.iter().product()).map(move |at| (at / inner / len * inner + at % inner, at / inner % len))
}

/// An index, and its element's bits.
type Winner = (u64, u64);

/// For each slice, the best of the two lists of a merge.
fn merged(select: &Select, round: &Round) -> Vec<Option<Winner>> {
    let (input, shape) = (&round.input, round.input.shape());
    let (reduced, k) = (select.over.reduced(shape.len()), select.over.len(shape));
    let sides = [round.indices.as_ref(), Some(input), round.rhs_indices.as_ref(), round.rhs.as_ref()];
    let sides = sides.map(|array| array.expect("a merge has two lists"));
    let sides = sides.map(|array: &Array| (array, array.slices(shape, &reduced)));
    let mut winners = Vec::new();
    for slice in 0..sides[0].1.starts.len() {
        let get = |side: usize, place| sides[side].0.get(sides[side].1.at(slice, place));
        let both = (0..k).flat_map(|place| [0, 2].map(|side| (get(side, place), get(side + 1, place))));
        let mut list: Vec<_> = both.filter(|(index, _)| index.cast_signed() >= 0).collect();
        sort_list(select, input.dtype, &mut list);
        winners.extend((0..k).map(|place| list.get(place).copied()));
    }
    winners
}

/// Puts the best first.
pub(crate) fn sort_list(select: &Select, dtype: DType, list: &mut [Winner]) {
    list.sort_unstable_by_key(|&(index, _)| if select.tie == TieBreak::First { index } else { !index });
    list.sort_by(|&(_, a), &(_, b)| match dtype.is_float() {
        true => best_first(select, &to_float(dtype, a), &to_float(dtype, b)),
        false => best_first(select, &to_integer(dtype, a), &to_integer(dtype, b)),
    });
}

/// For each group, `k` places.
fn winners<V: PartialOrd>(
    select: &Select,
    round: &Round,
    k: usize,
    value: impl Fn(u64) -> V,
) -> Vec<Option<Winner>> {
    let groups = Groups::new(&select.over, round);
    let (mut winners, mut left) = (Vec::new(), Vec::new());
    for group in 0..groups.len() {
        left.clear();
        left.extend(groups.elements(group).map(|element| (element, value(element.1))));
        if select.tie == TieBreak::Last {
            left.reverse();
        }
        let best_first = |a: &(_, V), b: &(_, V)| best_first(select, &a.1, &b.1);
        let winner = |&((index, bits), _): &((usize, u64), V)| (index as u64, bits);
        if k == 1 {
            winners.push(left.iter().min_by(|a, b| best_first(a, b)).map(winner));
        } else {
            left.sort_by(best_first);
            winners.extend((0..k).map(|place| left.get(place).map(winner)));
        }
    }
    winners
}

#[inline]
fn best_first<V: PartialOrd>(select: &Select, a: &V, b: &V) -> Ordering {
    let is_nan = |value: &V| value.partial_cmp(value).is_none();
    match a.partial_cmp(b) {
        Some(order) if select.direction == Direction::Min => order,
        Some(order) => order.reverse(),
        None if select.over.nan == NanPolicy::Ignore => is_nan(a).cmp(&is_nan(b)),
        None => is_nan(b).cmp(&is_nan(a)),
    }
}

/// The value of a place that no element is left for.
pub(super) fn worst(direction: Direction, dtype: DType) -> u64 {
    let ends = [0, ones(dtype) / 2, ones(dtype) / 2 + 1, ones(dtype)].map(|bits| normal(dtype, bits));
    let value = |&bits: &u64| to_integer(dtype, bits);
    match direction {
        Direction::Max if dtype.is_float() => from_float(dtype, f64::NEG_INFINITY),
        _ if dtype.is_float() => from_float(dtype, f64::INFINITY),
        Direction::Max => ends.into_iter().min_by_key(value).expect("there are four"),
        _ => ends.into_iter().max_by_key(value).expect("there are four"),
    }
}

/// An element as it is written: a `bool` is 0 or 1.
pub(super) fn normal(dtype: DType, bits: u64) -> u64 {
    if dtype == DType::Bool { bits.min(1) } else { bits }
}

/// The packed format, from its documentation.
fn pack(select: &Select, dtype: DType, bits: u64, index: u64) -> u64 {
    let (half, top) = (1_i128 << (width(dtype) - 1), i128::from(ones(dtype)));
    let smallest = select.direction == Direction::Min;
    let key = if !dtype.is_float() {
        let key = to_integer(dtype, bits) + if dtype.is_signed_integer() { half } else { 0 };
        if smallest { top - key } else { key }
    } else if to_float(dtype, bits).is_nan() {
        if select.over.nan == NanPolicy::Ignore { 0 } else { top }
    } else {
        let value = if smallest { -to_float(dtype, bits) } else { to_float(dtype, bits) };
        half + value.signum() as i128 * (i128::from(bits) % half)
    };
    let rank = if select.tie == TieBreak::First { u64::from(u32::MAX) - index } else { index + 1 };
    ((key << 32) + i128::from(rank) - (1 << 63)) as u64
}
