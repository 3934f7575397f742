//! The named cases, from `cases.tsv` and `views.tsv`.
//!
//! A top-k is `topkK` or `unsortedK`. An operation may have a second operand after a `+`: `bools`, `bits`, `lengths`, a number of segments, or a right side that
//! is `transposed` or one `column`. A view is `-`, `transpose`, or an index as NumPy writes it.

use argreduce_core::{DType, Layout};

use crate::{Case, Op, Second, Size};

/// The cases of `cases.tsv`.
pub fn workloads(size: Size) -> Vec<Case> {
    table(include_str!("../../cases.tsv"), "", size)
}

/// The cases of `views.tsv`, named `view/NAME`: steps, crops, tiny axes, masks and segments.
pub(crate) fn views(size: Size) -> Vec<Case> {
    table(include_str!("../../views.tsv"), "view/", size)
}

fn table(text: &str, prefix: &str, size: Size) -> Vec<Case> {
    text.lines()
        .skip(1)
        .map(|row| parse(row, prefix, size).unwrap_or_else(|| panic!("a bad row of cases: {row}")))
        .collect()
}

fn parse(row: &str, prefix: &str, size: Size) -> Option<Case> {
    let [name, op, dtype, gpu_shape, axes, view, cpu_shape, _why] = row.split('\t').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let numbers =
        |list: &str| list.split(',').map(|number| number.parse().ok()).collect::<Option<Vec<usize>>>();
    let (op, second) = op.split_once('+').unwrap_or((op, ""));
    let k = || op.strip_prefix("topk").or(op.strip_prefix("unsorted"))?.parse().ok();
    let (sorted, op) = (!op.starts_with("unsorted"), Op::named(op).or(k().map(Op::TopK))?);
    let whole = Layout::contiguous(&numbers(if size == Size::Gpu { gpu_shape } else { cpu_shape })?).ok()?;
    let layout = match view {
        "-" => whole.clone(),
        "transpose" => whole.transpose(0, 1).ok()?,
        _ => indexed(&whole, view.strip_prefix('[')?.strip_suffix(']')?)?,
    };
    let second = match second {
        "" if matches!(op, Op::Binary(_)) => Second::Rhs(whole.clone()),
        "" => Second::None,
        "transposed" => Second::Rhs(whole.transpose(0, 1).ok()?),
        "column" => {
            Second::Rhs(Layout::contiguous(&[whole.shape()[0], 1]).ok()?.broadcast(whole.shape()).ok()?)
        }
        "bools" => Second::Bools(whole.clone()),
        "bits" => Second::Bits,
        "lengths" => Second::Lengths,
        _ => Second::Segments {
            count: second.trim_end_matches("-giant").parse().ok()?,
            giant: second.ends_with("-giant"),
        },
    };
    let dtype = *DType::ALL.iter().find(|known| known.name() == dtype)?;
    let axes = if axes == "-" { Vec::new() } else { numbers(axes)? };
    Some(Case {
        storage: whole.len(),
        second,
        sorted,
        ..Case::new(format!("{prefix}{name}"), op, dtype, layout, axes)
    })
}

/// The view that an index such as `:,100:900,::2,0` takes.
fn indexed(whole: &Layout, index: &str) -> Option<Layout> {
    // From the last axis on, since a number drops its axis.
    index.split(',').collect::<Vec<_>>().into_iter().enumerate().try_rfold(
        whole.clone(),
        |layout, (axis, item)| {
            let part = |number: usize, default: usize| match item.split(':').nth(number) {
                None | Some("") => Some(default),
                Some(text) => text.parse().ok(),
            };
            match item.contains(':') {
                true => layout.slice(axis, part(0, 0)?..part(1, whole.shape()[axis])?, part(2, 1)?).ok(),
                false => layout.select(axis, part(0, 0)?).ok(),
            }
        },
    )
}
