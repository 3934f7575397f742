//! The packed format is stable: these values never change.

use argreduce_core::{ArgOptions, Direction, Element, Error, NanPolicy, Order, Partial, TieBreak, bf16, f16};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::config;

fn order(direction: Direction, nan: NanPolicy, tie: TieBreak) -> Order {
    ArgOptions::all().nan(nan).tie(tie).order(direction)
}

/// The packed forms of `value` at index 5, for an argmax and an argmin.
fn packed<T: Element>(value: T, nan: NanPolicy) -> [u64; 2] {
    let partial = Partial::new(3, 2, value).unwrap();
    [Direction::Max, Direction::Min]
        .map(|direction| partial.pack(order(direction, nan, TieBreak::First)).unwrap())
}

#[test]
fn keys_are_pinned() {
    fn keys<T: Element>(value: T) -> [u64; 2] {
        packed(value, NanPolicy::Propagate).map(|packed| packed >> 32)
    }
    assert_eq!(keys(1.0_f32), [0xbf80_0000, 0x4080_0000]);
    assert_eq!(keys(f32::NEG_INFINITY), [0x0080_0000, 0xff80_0000]);
    assert_eq!((keys(0.0_f32), keys(-0.0_f32)), ([0x8000_0000; 2], [0x8000_0000; 2]));
    assert_eq!(keys(-f32::NAN), [0xffff_ffff; 2]);
    assert_eq!(packed(f32::NAN, NanPolicy::Ignore), [0xffff_fffa; 2]);
    assert_eq!((keys(f16::ONE), keys(f16::NAN)), ([0xbc00, 0x4400], [0xffff; 2]));
    assert_eq!(keys(bf16::NEG_ONE), [0x4080, 0xbf80]);
    assert_eq!((keys(-1_i8), keys(i16::MIN)), ([0x7f, 0x80], [0, 0xffff]));
    assert_eq!((keys(5_i32), keys(5_u32)), ([0x8000_0005, 0x7fff_fffa], [5, 0xffff_fffa]));
    assert_eq!((keys(true), keys(false)), ([1, 0xfe], [0, 0xff]));
}

#[test]
fn a_shard_that_a_mask_left_empty_loses() {
    let order = order(Direction::Max, NanPolicy::Propagate, TieBreak::First);
    let other = Partial::masked(1000, 3_u32, -1.5_f32).unwrap();
    for empty in [Partial::masked(0, u32::MAX, 0.0), Partial::masked(0, -1_i64, 0.0)] {
        assert_eq!(empty.unwrap().merge(other, order).index(), Some(1003));
    }
}

#[test]
fn indices_are_pinned() {
    let [first, last] =
        [TieBreak::First, TieBreak::Last].map(|tie| order(Direction::Max, NanPolicy::Propagate, tie));
    let at = |offset| Partial::new(offset, 0, 7_u8).unwrap();
    assert_eq!((at(0).pack(first), at(0).pack(last)), (Ok(0x7_ffff_ffff), Ok(0x7_0000_0001)));
    assert_eq!(
        (at(0xffff_fffe).pack(first), at(0xffff_fffe).pack(last)),
        (Ok(0x7_0000_0001), Ok(0x7_ffff_ffff))
    );
    assert_eq!((Partial::<u8>::EMPTY.pack(first), first.unpack(0), last.unpack(0)), (Ok(0), None, None));

    assert!(matches!(at(0xffff_ffff).pack(first), Err(Error::IndexTooNarrow { .. })));
    assert!(matches!(Partial::new(0, 0, 0_i64).unwrap().pack(first), Err(Error::InvalidArgument(_))));
    assert!(Partial::new(0, -1, 0_u8).is_err() && Partial::new(u64::MAX, 1, 0_u8).is_err());
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn merging_and_the_packed_maximum_agree_in_any_order(
        shards in vec(prop::sample::select(&[f32::NAN, -f32::NAN, f32::NEG_INFINITY, -1.0, -0.0, 0.0, 1e-45][..]), 1..8)
            .prop_map(|values| (0_u64..).zip(values).collect::<Vec<_>>())
            .prop_shuffle(),
        direction in prop_oneof![Just(Direction::Max), Just(Direction::Min)],
        nan in prop_oneof![Just(NanPolicy::Propagate), Just(NanPolicy::Ignore)],
        tie in prop_oneof![Just(TieBreak::First), Just(TieBreak::Last)],
    ) {
        let beats = |(i, a): (u64, f32), (j, b): (u64, f32)| match (a.is_nan(), b.is_nan()) {
            (false, false) if a != b => (a > b) == (direction == Direction::Max),
            (a, b) if a != b => a == (nan == NanPolicy::Propagate),
            _ => i == j || (i < j) == (tie == TieBreak::First),
        };
        let winner = shards.iter().find(|&&a| shards.iter().all(|&b| beats(a, b))).map(|&(index, _)| index);

        let order = order(direction, nan, tie);
        let partials = shards.iter().map(|&(index, value)| Partial::new(index, 0, value).unwrap());
        let maximum = partials.clone().map(|partial| partial.pack(order).unwrap()).max().unwrap();
        prop_assert_eq!(partials.fold(Partial::EMPTY, |a, b| a.merge(b, order)).index(), winner);
        prop_assert_eq!(order.unpack(maximum).map(u64::from), winner);
    }
}
