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
        prop_assert_eq!(before.is_contiguous(), contiguous);
        prop_assert!(before.reshape(&[before.len() + 1]).is_err());
        match before.reshape(&flat) {
            Ok(after) => assert_maps(&before, &after, &flat, pick, |at| *at = unravel(at[0], shape).unwrap()),
            Err(_) => prop_assert!(!contiguous),
        }
    }

    #[test]
    fn reshape_succeeds_whenever_strides_exist(
        (factors, order) in vec((1..4_usize, any::<bool>()), 0..5).prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle())),
        strides in vec(prop::sample::select(&[0, 1, 2, 3, 4, 6, 9, 12, -1, -2, -3, -6][..]), 5),
    ) {
        let before = Layout::new(&factors.iter().map(|factor| factor.0).collect::<Vec<_>>(), &strides[..factors.len()], 100)?;
        // The same factors in another order, some of them multiplied together.
        let shape: Vec<usize> = order.chunk_by(|_, next| next.1).map(|run| run.iter().map(|factor| factor.0).product()).collect();
        let places = |layout: &Layout| -> Vec<_> { (0..layout.len()).map(|at| place(layout, &unravel(at, layout.shape()).unwrap())).collect() };

        // The only strides that can work are the distances to the first element's neighbours.
        let (wanted, steps) = (places(&before), Layout::contiguous(&shape)?);
        let distance = |&step: &isize| wanted.get(step as usize).map_or(0, |next| (next - wanted[0]) as isize);
        let only = Layout::new(&shape, &steps.strides().iter().map(distance).collect::<Vec<_>>(), 100);
        let possible = only.is_ok_and(|only| places(&only) == wanted);
        prop_assert_eq!(before.reshape(&shape).ok().map(|after| places(&after)), possible.then_some(wanted));
    }

    #[test]
    fn unsqueeze_and_squeeze(before in layout(), axis in axis(), pick: usize) {
        let (after, at) = (before.unsqueeze(axis), resolve(axis, before.rank() + 1).filter(|_| before.rank() < MAX_RANK));
        prop_assert_eq!(after.is_ok(), at.is_some());
        if let (Ok(after), Some(at)) = (after, at) {
            let shape = [&before.shape()[..at], &[1], &before.shape()[at..]].concat();
            assert_maps(&before, &after, &shape, pick, |coordinates| _ = coordinates.remove(at));
            assert_maps(&before, &after.squeeze(axis)?, before.shape(), pick, |_| ());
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
