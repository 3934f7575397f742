//! Checking a timed answer against plain loops.

use std::cmp::Reverse;
use std::ops::Range;

use argreduce_core::{BinaryOp, Direction, ReduceOp};
use rayon::prelude::*;

use crate::data::{decode, hash};
use crate::{Case, Data, Op, Result, Second, Walks, references};

/// How many results are checked: the first, the last and a seeded sample between, in runs of neighbours.
const SAMPLES: usize = 4096;
const NEIGHBOURS: usize = 64;

/// Checks `answer`: the bits of the indices or values of `case`, in row-major order.
pub fn check(case: &Case, data: &Data, second: Option<&Data>, answer: &dyn Fn(usize) -> u64) -> Result<()> {
    check_samples(case, data, second, answer, false)
}

/// The same for a peer. It need not sum exactly, may work in the input's type, and breaks a top-k's ties as it likes.
pub fn check_peer(
    case: &Case,
    data: &Data,
    second: Option<&Data>,
    answer: &dyn Fn(usize) -> u64,
) -> Result<()> {
    check_samples(case, data, second, answer, true)
}

fn check_samples(
    case: &Case,
    data: &Data,
    second: Option<&Data>,
    answer: &dyn Fn(usize) -> u64,
    is_peer: bool,
) -> Result<()> {
    let (len, segments, results) = (case.reduced_len(), case.segments(), case.results());
    let groups = case.slices() * segments;
    // A sort takes several times as long as a sum.
    let elements = if let Op::TopK(_) = case.op { 1 << 20 } else { 1 << 22 };
    let samples = SAMPLES.min(elements / len.div_ceil(segments) + 2).min(groups);
    let input = Walks::new(case, &case.layout);
    let beside = case.second_layout().filter(|_| matches!(case.second, Second::Rhs(_) | Second::Bools(_)));
    let beside = beside.map(|(_, layout)| Walks::new(case, &layout));
    let of_second = |at: usize| second.map_or(0, |second| second.raw(at));

    for sample in 0..samples {
        let group = match sample {
            0 => 0,
            1 => groups - 1,
            _ => (hash((sample / NEIGHBOURS) as u64) as usize % groups + sample) % groups,
        };
        // Segments cut axis 0.
        let (segment, slice) = (group / case.slices(), group % case.slices());
        let span = match case.second {
            Second::Segments { .. } => of_second(segment) as usize..of_second(segment + 1) as usize,
            Second::Lengths => 0..of_second(slice / (case.slices() / second.map_or(1, Data::len))) as usize,
            _ => 0..len,
        };
        let own_second = |index: usize| beside.as_ref().map(|walks| of_second(walks.at(slice, index)));
        let included = |index: usize| match case.second {
            Second::Bools(_) => own_second(index) != Some(0),
            Second::Bits => of_second(slice * len.div_ceil(32) + index / 32) >> (index % 32) & 1 == 1,
            _ => true,
        };
        let element = |index: usize| included(index).then(|| data.raw(input.at(slice, index)));
        let found: Vec<u64> = (0..results).map(|place| answer(case.place(group, place))).collect();
        if !is_right(case, span, &element, own_second(0), &found, is_peer) {
            let found = &found[..results.min(20)];
            return Err(format!("{}: result {group} has the wrong answer {found:?}", case.name).into());
        }
    }
    Ok(())
}

/// `element` gives the bits at an index of `span`, unless a mask excludes them.
fn is_right(
    case: &Case,
    span: Range<usize>,
    element: &(impl Fn(usize) -> Option<u64> + Sync),
    rhs: Option<u64>,
    found: &[u64],
    is_peer: bool,
) -> bool {
    let (dtype, output, options) = (case.dtype, case.output, case.arg_options());
    let ones = u64::MAX >> (64 - 8 * output.size());
    let elements = || {
        span.clone().into_par_iter().with_min_len(1 << 14).filter_map(|index| Some((index, element(index)?)))
    };
    let ranks = |direction| {
        let order = options.order(direction);
        elements().map(move |(index, bits)| (Reverse(order.key(dtype, bits)), index))
    };
    let best = |direction| ranks(direction).min().map(|(_, index)| index);
    match (case.op, element(span.start.min(case.reduced_len() - 1)).zip(rhs)) {
        (Op::Arg(direction), _) => found == [best(direction).map_or(ones, |index| index as u64)],
        (Op::Iamax, _) => {
            let ranks = elements().map(|(index, bits)| (Reverse(decode(dtype, bits).abs().to_bits()), index));
            found == [ranks.min().map_or(ones, |(_, index)| index as u64)]
        }
        (Op::TopK(k), _) => {
            let mut ranks: Vec<_> = ranks(Direction::Max).collect();
            ranks.select_nth_unstable(k - 1);
            ranks.truncate(k);
            ranks.par_sort_unstable_by_key(|&(key, index)| ((case.sorted || is_peer).then_some(key), index));
            if !is_peer {
                return ranks.iter().map(|&(_, index)| index as u64).eq(found.iter().copied());
            }
            let key = |&index: &u64| {
                let bits = element(Some(index as usize).filter(|index| span.contains(index))?)?;
                Some(Reverse(options.order(Direction::Max).key(dtype, bits)))
            };
            let mut keys: Vec<_> = found.iter().map(key).collect();
            if !case.sorted {
                keys.sort_unstable();
            }
            ranks.iter().map(|&(key, _)| Some(key)).eq(keys)
        }
        (Op::Reduce(ReduceOp::Max), _) => {
            let expected = best(Direction::Max).and_then(element).unwrap_or(Direction::Max.worst(dtype));
            // Argmax takes the two zeros to be equal.
            found == [expected] || dtype.is_float() && decode(dtype, found[0]) == decode(dtype, expected)
        }
        (Op::Reduce(ReduceOp::CountNonzero), _) => {
            found == [elements().filter(|&(_, bits)| decode(dtype, bits) != 0.0).count() as u64]
        }
        (Op::Reduce(op), _) if output.is_float() => {
            let values = || elements().map(|(_, bits)| decode(dtype, bits));
            if case.is_float_sum() && !case.fast && !is_peer {
                return found == [references::exact(op, output, values())];
            }
            let narrowest = if is_peer && dtype.is_float() { dtype.size() } else { output.size() };
            references::are_near(op, output, narrowest == 2, values, found)
        }
        (Op::Reduce(ReduceOp::Sum), _) => {
            let unused = if dtype.is_signed_integer() { 64 - 8 * dtype.size() } else { 0 };
            let values =
                elements().map(|(_, bits)| ((bits << unused).cast_signed() >> unused).cast_unsigned());
            found == [values.reduce(|| 0, u64::wrapping_add) & ones]
        }
        (Op::Binary(BinaryOp::Add), Some((left, right))) => found == [left.wrapping_add(right) & ones],
        // The divisors are positive, so Euclidean division rounds down.
        (Op::Binary(BinaryOp::FloorDivide), Some((left, right))) => {
            found == [(left as i64).div_euclid(right as i64) as u64]
        }
        _ => false,
    }
}
