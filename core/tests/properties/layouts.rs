//! Making and transforming layouts.

use argreduce_core::{Error, Layout, MAX_RANK, unravel};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{axis, config, layout, parts, place, resolve, size, some_element};

const LIMIT: i128 = isize::MAX as i128;

fn addressable(shape: &[usize]) -> bool {
    shape.len() <= MAX_RANK
        && shape.iter().fold(1_i128, |count, &len| count.saturating_mul(len.max(1) as i128)) <= LIMIT
}

/// Asserts that `after` has `shape`, and that its element at `at` is that of `before` at `source(at)`.
fn assert_maps(
    before: &Layout,
    after: &Layout,
    shape: &[usize],
    pick: usize,
    source: impl Fn(&mut Vec<usize>),
) {
    assert_eq!(after.shape(), shape);
    let Some(mut at) = some_element(shape, pick) else { return assert_eq!(after.span(), 0..0) };
    let found = place(after, &at);
    source(&mut at);
    assert_eq!(found, place(before, &at));
    assert!(before.span().start <= after.span().start && after.span().end <= before.span().end);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_layout_exists_if_all_of_it_is_addressable((shape, strides, offset) in parts()) {
        let made = Layout::new(&shape, &strides, offset);
        prop_assert_eq!(Layout::contiguous(&shape).is_ok(), addressable(&shape));
        if !addressable(&shape) {
            prop_assert_eq!(matches!(made.unwrap_err(), Error::RankTooHigh { .. }), shape.len() > MAX_RANK);
        } else if shape.contains(&0) {
            prop_assert_eq!(made.map(|layout| (layout.len(), layout.span())), Ok((0, 0..0)));
        } else {
            let reaches = || shape.iter().zip(&strides).map(|(&len, &stride)| (len - 1) as i128 * stride as i128);
            let first = offset as i128 + reaches().filter(|&reach| reach < 0).sum::<i128>();
            let last = offset as i128 + reaches().filter(|&reach| reach > 0).sum::<i128>();
            let span = (first >= 0 && last < LIMIT).then(|| first as usize..last as usize + 1);
            prop_assert_eq!(made.ok().map(|layout| layout.span()), span);
        }
        prop_assert!(Layout::new(&shape, &[&strides[..], &[1]].concat(), offset).is_err());
    }

    #[test]
    fn slice(before in layout(), axis in axis(), ends in [size(), size()], step in size(), pick: usize) {
        let [start, end] = [ends[0].wrapping_sub(1), ends[1]];
        let after = before.slice(axis, start..end, step);
        let axis = resolve(axis, before.rank()).filter(|&axis| start <= end && end <= before.shape()[axis] && step > 0);
        prop_assert_eq!(after.is_ok(), axis.is_some());
        if let (Ok(after), Some(axis)) = (after, axis) {
            let mut shape = before.shape().to_vec();
            shape[axis] = ((end - start) as u128).div_ceil(step as u128) as usize;
            assert_maps(&before, &after, &shape, pick, |at| at[axis] = start + at[axis] * step);
        }
    }

    #[test]
    fn select(before in layout(), axis in axis(), index in size(), pick: usize) {
        let index = index.wrapping_sub(1);
        let after = before.select(axis, index);
        let axis = resolve(axis, before.rank()).filter(|&axis| index < before.shape()[axis]);
        prop_assert_eq!(after.is_ok(), axis.is_some());
        if let (Ok(after), Some(axis)) = (after, axis) {
            let mut shape = before.shape().to_vec();
            shape.remove(axis);
            assert_maps(&before, &after, &shape, pick, |at| at.insert(axis, index));
        }
    }

    #[test]
    fn flip(before in layout(), axis in axis(), pick: usize) {
        let (after, axis, shape) = (before.flip(axis), resolve(axis, before.rank()), before.shape());
        prop_assert_eq!(after.is_ok(), axis.is_some());
        if let (Ok(after), Some(axis)) = (after, axis) {
            assert_maps(&before, &after, shape, pick, |at| at[axis] = shape[axis] - 1 - at[axis]);
        }
    }

    #[test]
    fn transpose_and_permute(before in layout(), a in axis(), b in axis(), pick: usize) {
        let (after, rank) = (before.transpose(a, b), before.rank());
        let axes = resolve(a, rank).zip(resolve(b, rank));
        prop_assert_eq!(after.is_ok(), axes.is_some());
        if let (Ok(after), Some((a, b))) = (after, axes) {
            let (mut shape, mut order) = (before.shape().to_vec(), (0..rank).collect::<Vec<_>>());
            shape.swap(a, b);
            assert_maps(&before, &after, &shape, pick, |at| at.swap(a, b));

            order.rotate_left(a);
            let shape: Vec<_> = order.iter().map(|&axis| before.shape()[axis]).collect();
            assert_maps(&before, &before.permute(&order)?, &shape, pick, |at| at.rotate_right(a));
            prop_assert!(before.permute(&order[1..]).is_err());
            order[a] = order[b];
            prop_assert_eq!(before.permute(&order).is_ok(), a == b);
        }
    }

    #[test]
    fn broadcast(before in layout(), outer in vec(size(), 0..3), changed in (0..6_usize, size()), pick: usize) {
        let mut inner = before.shape().to_vec();
        let fits = inner.get_mut(changed.0).is_none_or(|len| [1, changed.1].contains(&std::mem::replace(len, changed.1)));
        let shape = [&outer[..], &inner].concat();
        let after = before.broadcast(&shape);
        prop_assert_eq!(after.is_ok(), fits && addressable(&shape));
        if let Ok(after) = after {
            assert_maps(&before, &after, &shape, pick, |at| {
                *at = at[outer.len()..].iter().zip(before.shape()).map(|(at, len)| at % len).collect();
            });
        }
    }

    #[test]
    fn reshape(before in layout(), pick: usize) {
        let (shape, flat) = (before.shape(), [before.len()]);
        let row_major = Layout::contiguous(shape)?;
        let contiguous = (0..shape.len()).all(|axis| shape[axis] == 1 || before.strides()[axis] == row_major.strides()[axis]);
        prop_assert_eq!((before.is_contiguous(), before.reshape(&flat).is_ok()), (contiguous, contiguous));
        prop_assert!(before.reshape(&[before.len() + 1]).is_err());
        if contiguous {
            assert_maps(&before, &before.reshape(&flat)?, &flat, pick, |at| *at = unravel(at[0], shape).unwrap());
        }
    }

    #[test]
    fn unravel_inverts_row_major_order(shape in vec(size(), 0..5), index in crate::stride(), pick: usize) {
        let Ok(layout) = Layout::contiguous(&shape) else {
            prop_assert!(unravel(0, &shape).is_err());
            return Ok(());
        };
        prop_assert_eq!(unravel(index, &shape).is_ok(), (0..layout.len() as isize).contains(&index));
        if let Some(at) = some_element(&shape, pick) {
            prop_assert_eq!(unravel(place(&layout, &at), &shape)?, at);
        }
    }
}
