//! The random sweep: views as users bring them, drawn from a seed.

use argreduce_core::{DType, Direction, Layout, ReduceOp};

use crate::data::hash;
use crate::{Case, Op, Second};

const VIEWS: usize = 300;

/// The least bytes of a view's own elements, and the bytes of the buffer that all views of a type lie in.
const VIEW_BYTES: usize = 64 << 20;
const BUFFER_BYTES: usize = 256 << 20;

/// One axis is as long as it takes to reach the size. The others have these lengths, each as often.
const LENGTHS: [usize; 12] = [2, 3, 4, 7, 16, 33, 56, 64, 100, 256, 1000, 4096];

const DTYPES: [DType; 8] =
    [DType::F32, DType::F32, DType::F16, DType::Bf16, DType::F64, DType::U8, DType::I32, DType::I64];

struct Draws(u64);

impl Draws {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(1);
        (hash(self.0) % end as u64) as usize
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// Cases named `random/NUMBER` and then what they are. Those of one type are neighbours, and have the same data.
pub(crate) fn random(seed: u64) -> Vec<Case> {
    let mut draws = Draws(hash(seed));
    let mut cases: Vec<_> = (0..VIEWS).map(|number| case(&mut draws, number)).collect();
    cases.sort_by_key(|case| case.dtype.name());
    cases
}

fn case(draws: &mut Draws, number: usize) -> Case {
    let (dtype, rank) = (draws.pick(&DTYPES), 2 + draws.below(4));
    let layout =
        std::iter::repeat_with(|| view(draws, rank, dtype.size())).flatten().next().expect("some view fits");
    let subset = 1 + draws.below((1 << rank) - 1);
    let axes: Vec<_> = (0..rank).filter(|axis| subset >> axis & 1 == 1).collect();

    let [argmax, argmin] = [Direction::Max, Direction::Min].map(Op::Arg);
    let [sum, max, mean, mean_var] =
        [ReduceOp::Sum, ReduceOp::Max, ReduceOp::Mean, ReduceOp::MeanVar].map(Op::Reduce);
    let ops = [argmax, argmin, sum, sum, max, max, mean, mean_var];
    let op = draws.pick(&ops[..if dtype.is_float() { 8 } else { 6 }]);

    let (second, exclusion) = match draws.below(10) {
        0 => (Second::Bools(Layout::contiguous(layout.shape()).expect("it fits")), "bools"),
        1 if axes.len() == 1 => (Second::Lengths, "lengths"),
        1 => {
            let shape: Vec<_> =
                layout.shape().iter().map(|&len| if draws.one_in(2) { 1 } else { len }).collect();
            let mask = Layout::contiguous(&shape).and_then(|mask| mask.broadcast(layout.shape()));
            (Second::Bools(mask.expect("it fits")), "broadcast bools")
        }
        _ => (Second::None, "no mask"),
    };
    let (shape, strides) = (layout.shape(), layout.strides());
    let op_name = match op {
        Op::Reduce(op) => format!("{op:?}").to_lowercase(),
        _ => if op == argmax { "argmax" } else { "argmin" }.into(),
    };
    let name =
        format!("random/{number:03} {op_name} {dtype} {shape:?} by {strides:?} over {axes:?}, {exclusion}");
    let case = Case::new(name, op, dtype, layout, axes);
    Case {
        output: if op == sum { dtype.wide() } else { case.output },
        storage: BUFFER_BYTES / dtype.size(),
        second,
        ..case
    }
}

/// A view of elements of `size` bytes, unless what was drawn doesn't fit.
fn view(draws: &mut Draws, rank: usize, size: usize) -> Option<Layout> {
    let (mut shape, long): (Vec<_>, _) =
        ((0..rank).map(|_| draws.pick(&LENGTHS)).collect(), draws.below(rank));
    shape[long] = 1;
    let elements = (VIEW_BYTES + draws.below(VIEW_BYTES / 2)) / size;
    shape[long] = Some(elements.div_ceil(shape.iter().product())).filter(|&len| len > 2)?;

    // Each axis is taken from a longer one, as its start, its step, and the length of that.
    let taken = |&len: &usize| match draws.below(8) {
        0 => (0, 2, 2 * len),
        1 => {
            let margin = 1 + draws.below(len.div_ceil(3));
            (draws.below(margin + 1), 1, len + margin)
        }
        _ => (0, 1, len),
    };
    let taken: Vec<_> = shape.iter().map(taken).collect();
    let mut layout = Layout::contiguous(&taken.iter().map(|&(.., whole)| whole).collect::<Vec<_>>()).ok()?;
    (layout.len() * size <= BUFFER_BYTES).then_some(())?;
    for (axis, (&len, &(start, step, _))) in shape.iter().zip(&taken).enumerate() {
        layout = layout.slice(axis, start..start + len * step, step).ok()?;
        layout = if draws.one_in(20) { layout.flip(axis).ok()? } else { layout };
    }
    if draws.one_in(2) {
        layout = layout.transpose(draws.below(rank), draws.below(rank)).ok()?;
        layout = layout.transpose(draws.below(rank), draws.below(rank)).ok()?;
    }
    Some(layout)
}
