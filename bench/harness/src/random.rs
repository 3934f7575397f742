//! The random sweeps: views as users bring them, drawn from a seed.

use argreduce_core::{DType, Layout};

use crate::data::hash;
use crate::{Case, Op, Second};

const VIEWS: usize = 300;
const TOPK_VIEWS: usize = 80;

/// The least bytes of a view's own elements. All views of a type lie in one buffer, which has four times as many. Those of top-k
/// are smaller, since it may sort them whole.
const VIEW_BYTES: usize = 64 << 20;
const TOPK_VIEW_BYTES: usize = 16 << 20;

/// Integers have only those up to `count_nonzero`.
const OPERATIONS: [&str; 16] = [
    "argmax",
    "argmin",
    "sum",
    "sum",
    "max",
    "max",
    "mean",
    "var",
    "std",
    "count_nonzero",
    "sum",
    "mean_var",
    "norm1",
    "norm2",
    "norm_inf",
    "logsumexp",
];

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

    /// From 1 to `most`, with a uniform logarithm.
    fn logarithmic(&mut self, most: usize) -> usize {
        (most as f64).powf(self.below(1001) as f64 / 1000.0).round() as usize
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// Cases named `random/NUMBER` and then what they are.
pub(crate) fn random(seed: u64) -> Vec<Case> {
    drawn(seed, VIEWS, case)
}

/// The same for top-k, as `random-topk/NUMBER`.
pub(crate) fn random_topk(seed: u64) -> Vec<Case> {
    drawn(seed, TOPK_VIEWS, topk)
}

/// Those of one type are neighbours, and have the same data.
fn drawn(seed: u64, count: usize, case: fn(&mut Draws, usize) -> Case) -> Vec<Case> {
    let mut draws = Draws(hash(seed));
    let mut cases: Vec<_> = (0..count).map(|number| case(&mut draws, number)).collect();
    cases.sort_by_key(|case| case.dtype.name());
    cases
}

/// A third are contiguous rows, of any length from 4 to 2^22. The rest are views, along their longest axis or any. The logarithm of `k` is
/// uniform, and an eighth take the whole axis.
fn topk(draws: &mut Draws, number: usize) -> Case {
    let (dtype, rank) = (draws.pick(&DTYPES), 2 + draws.below(3));
    let (layout, axis) = if draws.one_in(3) {
        let (elements, len) = (TOPK_VIEW_BYTES / dtype.size(), 4 * draws.logarithmic(1 << 20));
        (Layout::contiguous(&[elements.div_ceil(len), len]).expect("it fits"), 1)
    } else {
        let layout = fitting_view(draws, rank, dtype.size(), TOPK_VIEW_BYTES);
        let (any, longest) = (draws.below(rank), (0..rank).max_by_key(|&axis| layout.shape()[axis]));
        (layout, draws.pick(&[any, longest.unwrap_or(any)]))
    };
    let (shape, strides) = (layout.shape(), layout.strides());
    let k = if draws.one_in(8) { shape[axis] } else { draws.logarithmic(shape[axis]) };
    let name = format!("random-topk/{number:03} top {k} {dtype} {shape:?} by {strides:?} over {axis}");
    Case {
        storage: 4 * TOPK_VIEW_BYTES / dtype.size(),
        ..Case::new(name, Op::TopK(k), dtype, layout, vec![axis])
    }
}

fn case(draws: &mut Draws, number: usize) -> Case {
    let (dtype, rank) = (draws.pick(&DTYPES), 2 + draws.below(4));
    let layout = fitting_view(draws, rank, dtype.size(), VIEW_BYTES);
    let subset = 1 + draws.below((1 << rank) - 1);
    let axes: Vec<_> = (0..rank).filter(|axis| subset >> axis & 1 == 1).collect();

    let op_name = draws.pick(&OPERATIONS[..if dtype.is_float() { 16 } else { 10 }]);
    let op = Op::named(op_name).expect("it is an operation");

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
    let name =
        format!("random/{number:03} {op_name} {dtype} {shape:?} by {strides:?} over {axes:?}, {exclusion}");
    let case = Case::new(name, op, dtype, layout, axes);
    Case {
        output: if op_name == "sum" { dtype.wide() } else { case.output },
        storage: 4 * VIEW_BYTES / dtype.size(),
        second,
        ..case
    }
}

fn fitting_view(draws: &mut Draws, rank: usize, size: usize, bytes: usize) -> Layout {
    std::iter::repeat_with(|| view(draws, rank, size, bytes)).flatten().next().expect("some view fits")
}

/// A view of at least so many `bytes`, in elements of `size`, unless what was drawn doesn't fit.
fn view(draws: &mut Draws, rank: usize, size: usize, bytes: usize) -> Option<Layout> {
    let (mut shape, long): (Vec<_>, _) =
        ((0..rank).map(|_| draws.pick(&LENGTHS)).collect(), draws.below(rank));
    shape[long] = 1;
    let elements = (bytes + draws.below(bytes / 2)) / size;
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
    (layout.len() * size <= 4 * bytes).then_some(())?;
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
