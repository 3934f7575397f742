//! Argmax and top-k, as a stable sort of the elements that are left.

use std::cmp::Ordering;

use argreduce_core::{DType, Direction, NanPolicy, TieBreak};

use super::groups::Groups;
use crate::array::{from_float, ones, to_float, to_integer, width};
use crate::job::{Form, Round, Select};

/// The indices, in the selection's form, and the values.
pub(super) fn select(select: &Select, round: &Round) -> [Vec<u64>; 2] {
    let (input, shape) = (&round.input, round.input.shape());
    let k = if let Form::Top(k) = select.form { k } else { 1 };
    let winners = if input.dtype.is_float() {
        winners(select, round, k, |bits| to_float(input.dtype, bits))
    } else {
        winners(select, round, k, |bits| to_integer(input.dtype, bits))
    };

    // Top-k's places run along the reduced axis, so the slices of the axes after it are interleaved.
    let inner = if k > 1 { shape[select.over.axis(shape.len()) + 1..].iter().product() } else { 1 };
    let (mut indices, mut values) = (Vec::new(), Vec::new());
    for at in 0..winners.len() {
        let (outer, place, column) = (at / inner / k, at / inner % k, at % inner);
        let winner = winners[(outer * inner + column) * k + place];
        let winner = winner.map(|(index, bits)| (index as u64, normal(input.dtype, bits)));
        let offset = if let Form::Packed { offset } = select.form { offset } else { 0 };
        indices.push(match winner {
            Some((index, bits)) if select.is_packed() => pack(select, input.dtype, bits, offset + index),
            None if select.is_packed() => i64::MIN.cast_unsigned(),
            Some((index, _)) => index,
            None => ones(round.outputs[0].dtype),
        });
        indices.extend((select.form == Form::Greedy).then_some(round.scalar));
        values.push(winner.map_or(worst(select.direction, input.dtype), |(_, bits)| bits));
    }
    [indices, values]
}

/// For each group, `k` places that hold an index and its element's bits.
fn winners<V: PartialOrd>(
    select: &Select,
    round: &Round,
    k: usize,
    value: impl Fn(u64) -> V,
) -> Vec<Option<(usize, u64)>> {
    let groups = Groups::new(&select.over, round);
    let (mut winners, mut left) = (Vec::new(), Vec::new());
    for group in 0..groups.len() {
        left.clear();
        left.extend(groups.elements(group).map(|element| (element, value(element.1))));
        if select.tie == TieBreak::Last {
            left.reverse();
        }
        let best_first = |a: &(_, V), b: &(_, V)| best_first(select, &a.1, &b.1);
        let winner = |&(element, _): &((usize, u64), V)| element;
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

fn normal(dtype: DType, bits: u64) -> u64 {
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
