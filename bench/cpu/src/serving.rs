//! The cases that are about overhead: a tiny call, and decoding under a packed mask.

use std::hint::black_box;

use argminmax::ArgMinMax;
use argreduce::{ArgPlan, DType, Device, Direction, Element, View, ViewMut, bf16, f16};
use harness::{Args, Case, Data, Pattern, Result, Size, workloads};

use crate::on;
use crate::setting::Timings;
use crate::timing::Timer;

pub fn time(timer: Timer, device: &Device, args: &Args, report: &mut Timings) -> Result<()> {
    if args.wants("tiny-64") {
        tiny(timer, device, report)?;
    }
    for case in workloads(Size::Cpu).iter().filter(|case| case.name.starts_with("decode")) {
        let name = format!("masked-{}", case.name);
        match case.dtype {
            _ if !args.wants(&name) => {}
            DType::F16 => masked::<f16>(timer, device, case, &name, report)?,
            DType::Bf16 => masked::<bf16>(timer, device, case, &name, report)?,
            _ => masked::<f32>(timer, device, case, &name, report)?,
        }
    }
    Ok(())
}

fn tiny(timer: Timer, device: &Device, report: &mut Timings) -> Result<()> {
    let data = Data::new(DType::F32, 64, Pattern::Random, 1);
    let row: &[f32] = bytemuck::cast_slice(data.bytes());
    let expected = (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b]));
    let view = on(device, View::from_slice(row, &[64])?)?;
    let timings = [
        (
            "argreduce",
            timer.time(|| black_box(&view).argmax(-1).ok()?.item().ok().map(|index| index as usize)),
        ),
        // This one takes no device, so it has the widest vectors whatever the flags.
        ("argreduce-slice", timer.time(|| argreduce::cpu::argmax(black_box(row)))),
        ("argminmax", timer.time(|| Some(black_box(row).argmax()))),
    ];
    for (implementation, (microseconds, answer)) in timings {
        if answer != expected {
            return Err(format!("tiny-64: {implementation} has the wrong answer {answer:?}").into());
        }
        report.add("tiny-64", implementation, microseconds);
    }
    Ok(())
}

/// A plan under a mask with a random half of its bits set, beside the same plan with none.
fn masked<T: Element>(
    timer: Timer,
    device: &Device,
    case: &Case,
    name: &str,
    report: &mut Timings,
) -> Result<()> {
    let (options, data) = (case.arg_options(), case.data());
    let (rows, len) = (case.layout.shape()[0], case.reduced_len());
    let words = Data::new(DType::U32, rows * len.div_ceil(32), Pattern::Random, 3);
    let logits = View::<T>::from_bytes(data.bytes(), case.layout.clone())?;
    let mask = View::<u32>::from_slice(bytemuck::cast_slice(words.bytes()), &[rows, len.div_ceil(32)])?;
    let mut tokens = vec![0_i64; rows];
    for (implementation, input) in
        [("argreduce-unmasked", logits.masked()), ("argreduce-plan", logits.masked().bits(&mask))]
    {
        let plan = ArgPlan::<T, i64, _>::argmax(device, input.layout(), &options)?;
        let (mut output, mut workspace) = (ViewMut::from_slice(&mut tokens, &[rows])?, plan.workspace()?);
        let (microseconds, outcome) = timer.time(|| plan.run(input, &mut output, &mut workspace));
        outcome?;
        report.add(name, implementation, microseconds);
    }

    let order = options.order(Direction::Max);
    for row in [0, rows - 1] {
        let allowed = |index: &usize| words.raw(row * len.div_ceil(32) + index / 32) >> (index % 32) & 1 == 1;
        let best = (0..len)
            .rev()
            .filter(allowed)
            .max_by_key(|index| order.key(T::DTYPE, data.raw(row * len + index)));
        if best != Some(tokens[row] as usize) {
            return Err(format!("{name}: row {row} has the wrong answer {}", tokens[row]).into());
        }
    }
    Ok(())
}
