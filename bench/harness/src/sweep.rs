//! The search for cliffs: argmax at a fixed total size, over every kind of shape.

use argreduce_core::{DType, Direction, Layout, NanPolicy};

use crate::{Case, Op, Pattern, Size};

/// Powers of two, one off them, and primes.
const LENGTHS: &[usize] = &[
    2, 3, 4, 7, 8, 13, 16, 17, 31, 32, 33, 64, 65, 127, 128, 251, 256, 513, 1024, 1031, 4095, 4096, 16_384,
    65_537, 262_144, 1_048_573, 4_194_305, 16_777_216,
];

/// The lengths at which the other variations are tried.
const FEW_LENGTHS: &[usize] = &[3, 64, 1031, 16_384, 4_194_305];

/// Cases named `axis/type/variation/length`, each of which reads about the same number of bytes.
pub fn sweep(size: Size) -> Vec<Case> {
    let bytes = if size == Size::Gpu { 256 << 20 } else { 128 << 20 };
    let mut cases = Vec::new();
    let mut series = |dtype: DType, variation: &str, lengths: &[usize], vary: &dyn Fn(&mut Case)| {
        for axis in ["last", "first", "middle"] {
            for &len in lengths {
                let Some(mut case) = point(axis, dtype, len, bytes / dtype.size()) else { continue };
                case.name = format!("{axis}/{dtype}/{variation}/{len}");
                vary(&mut case);
                cases.push(case);
            }
        }
    };
    for dtype in [DType::I8, DType::Bf16, DType::F64, DType::F32] {
        series(dtype, "plain", LENGTHS, &|_| {});
        series(dtype, "unaligned", FEW_LENGTHS, &|case| {
            case.layout = Layout::new(case.layout.shape(), case.layout.strides(), 1).expect("it fits");
        });
    }
    series(DType::F32, "argmin", FEW_LENGTHS, &|case| case.op = Op::Arg(Direction::Min));
    series(DType::F32, "ignore", FEW_LENGTHS, &|case| case.nan = NanPolicy::Ignore);
    series(DType::F32, "ascending", FEW_LENGTHS, &|case| case.pattern = Pattern::Ascending);
    series(DType::F32, "constant", FEW_LENGTHS, &|case| case.pattern = Pattern::Constant);
    series(DType::F32, "nans", FEW_LENGTHS, &|case| case.pattern = Pattern::NanHeavy);
    series(DType::F32, "nans-ignore", FEW_LENGTHS, &|case| {
        (case.pattern, case.nan) = (Pattern::NanHeavy, NanPolicy::Ignore);
    });
    cases
}

/// All points of a type have the same storage, so that a benchmark can make the data once.
fn point(axis: &str, dtype: DType, len: usize, elements: usize) -> Option<Case> {
    let slices = elements / len;
    let outer = slices.isqrt().next_power_of_two();
    let (shape, axis) = match axis {
        "last" => (vec![slices, len], 1),
        "first" if slices > 1 => (vec![len, slices], 0),
        "middle" if slices > 3 => (vec![outer, len, slices / outer], 1),
        _ => return None,
    };
    let case = Case::new(
        String::new(),
        Op::Arg(Direction::Max),
        dtype,
        Layout::contiguous(&shape).ok()?,
        vec![axis],
    );
    Some(Case { storage: elements + 1, ..case })
}
