//! The packed format is stable: these values never change.

use argreduce_core::{ArgOptions, Direction, Element, Error, NanPolicy, Order, Partial, TieBreak, bf16, f16};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::config;

fn order(direction: Direction, nan: NanPolicy, tie: TieBreak) -> Order {
    ArgOptions::all().nan(nan).tie(tie).order(direction)
}

/// The packed forms of `value` at index 5, for an argmax and an argmin.
fn packed<T: Element>(value: T, nan: NanPolicy) -> [i64; 2] {
    let partial = Partial::new(3..6, 2, value).unwrap();
    [Direction::Max, Direction::Min]
        .map(|direction| partial.pack(order(direction, nan, TieBreak::First)).unwrap())
}

#[test]
fn keys_are_pinned() {
    fn keys<T: Element>(value: T) -> [i64; 2] {
        packed(value, NanPolicy::Propagate).map(|packed| (packed >> 32) + (1 << 31))
    }
    assert_eq!(keys(1.0_f32), [0xbf80_0000, 0x4080_0000]);
    assert_eq!(keys(f32::NEG_INFINITY), [0x0080_0000, 0xff80_0000]);
    assert_eq!((keys(0.0_f32), keys(-0.0_f32)), ([0x8000_0000; 2], [0x8000_0000; 2]));
    assert_eq!(keys(-f32::NAN), [0xffff_ffff; 2]);
    assert_eq!(packed(f32::NAN, NanPolicy::Ignore), [i64::MIN + 0xffff_fffa; 2]);
    assert_eq!((keys(f16::ONE), keys(f16::NAN)), ([0xbc00, 0x4400], [0xffff; 2]));
    assert_eq!(keys(bf16::NEG_ONE), [0x4080, 0xbf80]);
    assert_eq!((keys(-1_i8), keys(i16::MIN)), ([0x7f, 0x80], [0, 0xffff]));
    assert_eq!((keys(5_i32), keys(5_u32)), ([0x8000_0005, 0x7fff_fffa], [5, 0xffff_fffa]));
    assert_eq!((keys(true), keys(false)), ([1, 0xfe], [0, 0xff]));
}

#[test]
fn words_of_both_versions_are_pinned() {
    use TieBreak::{First, Last};
    // The tie rule, the index and the value, and then their words in version 1 and in version 2.
    let words: [(_, u32, f32, u64, i64); 6] = [
        (First, 0, 5.0, 0xc0a0_0000_ffff_ffff, 0x40a0_0000_ffff_ffff),
        (Last, 0, 5.0, 0xc0a0_0000_0000_0001, 0x40a0_0000_0000_0001),
        (First, 1, -3.0, 0x3fc0_0000_ffff_fffe, -0x403f_ffff_0000_0002),
        (Last, 1, -3.0, 0x3fc0_0000_0000_0002, -0x403f_ffff_ffff_fffe),
        (First, 0xffff_fffe, 0.0, 0x8000_0000_0000_0001, 1),
        (Last, 0xffff_fffe, f32::NAN, u64::MAX, i64::MAX),
    ];
    for (tie, index, value, old, new) in words {
        let (order, start) = (order(Direction::Max, NanPolicy::Propagate, tie), u64::from(index));
        assert_eq!(Partial::new(start..start + 1, 0, value).unwrap().pack(order), Ok(new));
        assert_eq!((order.unpack(old.cast_signed()), order.unpack(new)), (Some(index), Some(index)));
        assert_eq!(old.cast_signed() ^ i64::MIN, new, "the manual's conversion");

        assert_eq!(Partial::<f32>::EMPTY.pack(order), Ok(i64::MIN));
        assert_eq!((order.unpack(0), order.unpack(i64::MIN)), (None, None));
    }
}

#[test]
fn what_does_not_fit_is_not_packed() {
    let order = order(Direction::Max, NanPolicy::Propagate, TieBreak::First);
    let far = Partial::new(0xffff_ffff..1 << 32, 0, 7_u8).unwrap();
    assert!(matches!(far.pack(order), Err(Error::IndexTooNarrow { .. })));
    assert!(matches!(Partial::new(0..1, 0, 0_i64).unwrap().pack(order), Err(Error::InvalidArgument(_))));
}

#[test]
fn all_bits_set_is_an_index_only_inside_the_shard() {
    assert_eq!(Partial::new(1000..1256, 255_u8, 1.0).unwrap().index(), Some(1255));
    assert_eq!(Partial::new(2..2 + (1 << 32), u32::MAX, 1.0).unwrap().index(), Some(4_294_967_297));
    for empty in [
        Partial::new(1000..1255, 255_u8, 1.0),
        Partial::new(2..4, u32::MAX, 1.0),
        Partial::new(2..2, u16::MAX, 1.0),
        Partial::new(0..u64::MAX, -1_i64, 1.0),
    ] {
        assert_eq!(empty, Ok(Partial::EMPTY));
    }
}

#[test]
fn any_other_index_outside_the_shard_is_an_error() {
    let backwards = std::ops::Range { start: 4, end: 2 };
    for (shard, index) in [(2..4, 2), (2..4, -2), (2..2, 0), (u64::MAX - 1..u64::MAX, 5), (backwards, -1)] {
        assert!(matches!(Partial::new(shard, index, 1.0), Err(Error::InvalidArgument(_))));
    }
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
        let partials = shards.iter().map(|&(index, value)| Partial::new(index..index + 1, 0, value).unwrap());
        let maximum = partials.clone().map(|partial| partial.pack(order).unwrap()).max().unwrap();
        prop_assert_eq!(partials.fold(Partial::EMPTY, |a, b| a.merge(b, order)).index(), winner);
        prop_assert_eq!(order.unpack(maximum).map(u64::from), winner);
    }
}
