//! Random cases. Proptest draws a small [`Recipe`], which it can shrink; the recipe's seed fills in the bulk.

mod custom;
mod exclusions;
mod gathers;
mod hostile;
mod jobs;
mod layouts;
mod lists;
mod random;
mod reductions;
mod samples;
mod shapes;
mod values;

use argreduce_core::{BinaryOp, DType, Direction, NanPolicy, ReduceOp, TieBreak};
use proptest::bool::weighted;
use proptest::prelude::*;
use proptest::sample::select;

use crate::array::Array;
use crate::job::{Call, Family};
use crate::own::AnyOwn;
use exclusions::Exclusions;
pub(crate) use hostile::Hostile;
use layouts::Arrangement;
use shapes::Axis;
pub(crate) use values::Values;

pub(crate) const BINARY_OPS: [BinaryOp; 10] = {
    use BinaryOp::*;
    [Add, Sub, Mul, FloorDivide, Remainder, BitAnd, BitOr, BitXor, Shl, Shr]
};

const INDEX_TYPES: [DType; 5] = [DType::I64, DType::I32, DType::U32, DType::U16, DType::U8];

/// The choices that make a job. Any mix of them is valid: [`job`](Self::job) resolves those that conflict.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    task: Task,
    axes: Vec<Axis>,
    dtype: DType,
    pub(crate) values: Values,
    call: Call,
    input: Arrangement,
    /// That of the outputs, masks and lengths.
    others: Arrangement,
    keepdim: bool,
    nan: NanPolicy,
    seed: u64,
}

#[derive(Clone, Debug)]
enum Task {
    Select(Selection),
    Reduce { op: ReduceOp, exclusions: Exclusions },
    Gather { log_softmax: bool, index: DType, exclusions: Exclusions },
    Sample { index: DType, exclusions: Exclusions },
    Custom { own: AnyOwn, exclusions: Exclusions },
    Elementwise { op: BinaryOp, right: Right },
}

#[derive(Clone, Copy, Debug)]
struct Selection {
    kind: Kind,
    exclusions: Exclusions,
    values: bool,
    index: DType,
    direction: Direction,
    tie: TieBreak,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Index,
    /// `k` is at most this.
    Top(usize, List),
    Greedy,
    Packed,
    Shards,
}

/// What is asked of a top-k.
#[derive(Clone, Copy, Debug, PartialEq)]
enum List {
    Sorted,
    Unsorted,
    Shard,
    Shards,
    Merge,
}

/// The right side of an elementwise operation.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Right {
    SameShape,
    Scalar,
    Broadcast,
}

/// `own` is the reduction of [`Family::Custom`].
pub(crate) fn recipes(family: Family, own: Option<AnyOwn>) -> BoxedStrategy<Recipe> {
    use DType::*;
    let dtypes = match family {
        Family::Elementwise => select(&[I32, I64, I16, I8, U32, U64, U16, U8][..]).boxed(),
        Family::Sample => select(&[F32, Bf16, F16][..]).boxed(),
        _ => prop_oneof![1 => select(&[F32, Bf16, F16][..]), 3 => select(DType::ALL)].boxed(),
    };
    let call = one_of(&[(2, Call::Method), (3, Call::Plan)]);
    let nan = select(&[NanPolicy::Propagate, NanPolicy::Ignore][..]);
    let (input, others, seed) = (Arrangement::any(), Arrangement::any(), any::<u64>().no_shrink());
    (shapes::any(), call, tasks(family, own), input, others, dtypes, Values::any(), weighted(0.3), nan, seed)
        .prop_map(|(axes, call, task, input, others, dtype, values, keepdim, nan, seed)| Recipe {
            task,
            axes,
            dtype,
            values,
            call,
            input,
            others,
            keepdim,
            nan,
            seed,
        })
        .boxed()
}

fn tasks(family: Family, own: Option<AnyOwn>) -> BoxedStrategy<Task> {
    match family {
        Family::Arg => {
            selections(one_of(&[(14, Kind::Index), (2, Kind::Greedy), (2, Kind::Packed), (1, Kind::Shards)]))
        }
        Family::TopK => {
            let limits = [(3, 8), (4, 64), (2, 256), (2, 1025), (1, 5000), (1, usize::MAX)];
            let lists = [
                (9, List::Sorted),
                (4, List::Unsorted),
                (1, List::Shard),
                (2, List::Shards),
                (1, List::Merge),
            ];
            selections(
                (one_of(&limits), one_of(&lists)).prop_map(|(most, list)| Kind::Top(most, list)).boxed(),
            )
        }
        Family::Reduce => {
            // A sum and a mean have several forms.
            let weight = |op| match op {
                ReduceOp::Sum => 8,
                ReduceOp::Mean => 5,
                _ => 1,
            };
            let ops: Vec<_> = ReduceOp::ALL.iter().map(|&op| (weight(op), op)).collect();
            (one_of(&ops), Exclusions::any())
                .prop_map(|(op, exclusions)| Task::Reduce { op, exclusions })
                .boxed()
        }
        Family::Gather => (weighted(0.5), select(&INDEX_TYPES[..]), Exclusions::any())
            .prop_map(|(log_softmax, index, exclusions)| Task::Gather { log_softmax, index, exclusions })
            .boxed(),
        Family::Sample => (select(&INDEX_TYPES[..]), Exclusions::any())
            .prop_map(|(index, exclusions)| Task::Sample { index, exclusions })
            .boxed(),
        Family::Custom => {
            let own = own.expect("this family has a reduction");
            Exclusions::any()
                .prop_map(move |exclusions| Task::Custom { own: own.clone(), exclusions })
                .boxed()
        }
        Family::Elementwise => {
            let right = one_of(&[(2, Right::SameShape), (1, Right::Scalar), (1, Right::Broadcast)]);
            (select(&BINARY_OPS[..]), right).prop_map(|(op, right)| Task::Elementwise { op, right }).boxed()
        }
    }
}

fn selections(kinds: BoxedStrategy<Kind>) -> BoxedStrategy<Task> {
    let index = select(&INDEX_TYPES[..]);
    let direction = select(&[Direction::Max, Direction::Min][..]);
    let tie = select(&[TieBreak::First, TieBreak::Last][..]);
    (kinds, Exclusions::any(), weighted(0.6), index, direction, tie)
        .prop_map(|(kind, exclusions, values, index, direction, tie)| {
            Task::Select(Selection { kind, exclusions, values, index, direction, tie })
        })
        .boxed()
}

/// One of the choices, by weight. It shrinks toward the first.
fn one_of<T: Copy + std::fmt::Debug + 'static>(choices: &[(usize, T)]) -> BoxedStrategy<T> {
    let repeated = choices.iter().flat_map(|&(weight, choice)| std::iter::repeat_n(choice, weight));
    select(repeated.collect::<Vec<_>>()).boxed()
}

/// Random bits, less the one below the sign, so that a float lies between -2 and 2.
pub(crate) fn noise(dtype: DType, shape: &[usize]) -> Array {
    let (mut random, width) = (random::Random(0), 8 * dtype.size());
    Array::from_fn(dtype, shape, |_| (random.bits() & !(1 << 62)) >> (64 - width))
}

/// Contiguous rows of such values, the same each time.
pub(crate) fn rows(values: Values, dtype: DType, shape: [usize; 2]) -> Array {
    let mut array = Array::from_fn(dtype, &shape, |_| 0);
    values.fill(&mut array, &[false, true], &mut random::Random(0));
    array
}

#[cfg(test)]
mod tests {
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;

    use super::*;
    use crate::oracle::{Accept, Expected, expected};

    /// A case that accepts anything, or has a NaN for every result, tests little.
    #[test]
    fn most_inexact_cases_have_a_number_to_get_right() {
        let (mut runner, mut cases, mut telling) = (TestRunner::deterministic(), 0, 0);
        for recipes in [Family::Reduce, Family::Gather].map(|family| recipes(family, None)) {
            for _ in 0..300 {
                let job = recipes.new_tree(&mut runner).unwrap().current().job();
                let Expected::Floats(floats) = &expected(&job.op, &job.rounds[0])[0] else { continue };
                assert_eq!(floats.len(), job.output().layout.len());
                let bounds = floats.iter().filter(|accept| !matches!(accept, Accept::Nan | Accept::Anything));
                assert!(bounds.clone().all(|accept| !matches!(accept, Accept::Between(low, high) if low.partial_cmp(high).is_none_or(|order| order.is_gt()))), "{job}");
                (cases, telling) = (cases + 1, telling + usize::from(bounds.count() > 0));
            }
        }
        assert!(cases > 150 && 10 * telling > 7 * cases, "{telling} of {cases}");
    }
}
