//! Bad arguments get an error of the right kind, which names the cause.

use argreduce::{
    ArgOptions, ArgPlan, BinaryOp, Device, Direction, ElementwisePlan, Error, GreedyPlan, Layout, ReduceOp,
    ReduceOptions, ReducePlan, Result, Tensor,
};

use crate::{Test, tests};

pub(crate) const TESTS: &[Test] = tests![
    bad_axes,
    narrow_index_types,
    empty_axes,
    bad_types,
    bad_buffers,
    bad_masks,
    second_masks,
    bad_runs,
    bad_workspaces,
    out_of_memory,
];

macro_rules! refused {
    ($result:expr, $kind:ident, $cause:expr) => {
        match $result.map(drop) {
            Err(error @ argreduce::Error::$kind { .. }) => {
                assert!(error.to_string().contains($cause), "{error}")
            }
            other => panic!("{} gave {other:?}", stringify!($result)),
        }
    };
}
pub(crate) use refused;

fn bad_axes(device: &Device) -> Result<()> {
    let x = Tensor::<f32>::zeros(&[2, 3], device)?;
    refused!(x.argmax(2), InvalidAxis, "axis 2 is out of range for rank 2");
    refused!(x.argmin(-3), InvalidAxis, "axis -3");
    refused!(x.sum(usize::MAX), InvalidAxis, "out of range");
    refused!(x.min_max(isize::MIN), InvalidAxis, "out of range");
    refused!(x.argmax(ArgOptions::axes([1, -1])), InvalidAxis, "twice");
    refused!(x.max(ReduceOptions::axes([0; 0])), InvalidAxis, "empty");
    refused!(x.topk(1, ArgOptions::all()), InvalidAxis, "exactly one axis");
    refused!(x.topk(4, 1), InvalidArgument, "k is 4");
    refused!(x.topk(usize::MAX, 1), InvalidArgument, "only 3 elements");
    refused!(Tensor::<f32>::zeros(&[1; 17], device), RankTooHigh, "17");
    Ok(())
}

fn narrow_index_types(device: &Device) -> Result<()> {
    let (row, last) = (|len| Tensor::<u8>::zeros(&[1], device)?.broadcast(&[len]), argreduce::TieBreak::Last);
    let (options, lengths) = (&ArgOptions::axis(0).tie(last), Tensor::from_slice(&[999_u32], &[], device)?);
    assert_eq!(row(256)?.argmax_with::<u8>(options)?.item()?, 255);
    refused!(row(257)?.argmax_with::<u8>(options), IndexTooNarrow, "u8 is too narrow for 257");
    assert_eq!(row(255)?.masked().lengths(&lengths).argmax_with::<u8>(options)?.item()?, 254);
    refused!(row(256)?.masked().lengths(&lengths).argmax_with::<u8>(options), IndexTooNarrow, "256");
    assert_eq!(row(65536)?.argmax_with::<u16>(options)?.item()?, 65535);
    refused!(row(65537)?.topk_with::<u16>(1, Direction::Max, options), IndexTooNarrow, "u16");
    // On a 32-bit target, no axis is this long.
    #[cfg(target_pointer_width = "64")]
    {
        refused!(row((1 << 31) + 1)?.argmax_with::<i32>(options), IndexTooNarrow, "i32");
        refused!(row((1 << 32) + 1)?.argmax_with::<u32>(options), IndexTooNarrow, "u32");
    }
    refused!(
        row(2)?.masked().packed(u64::from(u32::MAX) - 1, Direction::Max, options),
        IndexTooNarrow,
        "u32"
    );
    refused!(row(2)?.masked().packed(u64::MAX, Direction::Max, options), IndexTooNarrow, "u32");
    Ok(())
}

fn empty_axes(device: &Device) -> Result<()> {
    let x = Tensor::<f32>::zeros(&[0, 2], device)?;
    refused!(x.argmax(0), EmptyReduction, "empty");
    refused!(x.topk(0, 0), EmptyReduction, "empty");
    refused!(x.min(0), EmptyReduction, "empty");
    refused!(x.min_max(ReduceOptions::all()), EmptyReduction, "empty");
    assert_eq!((x.sum(0)?.to_vec()?, x.prod(0)?.to_vec()?), (vec![0.0; 2], vec![1.0; 2]));
    assert_eq!((x.any(0)?.to_vec()?, x.all(0)?.to_vec()?), (vec![false; 2], vec![true; 2]));
    assert_eq!(x.mean(0)?.to_vec()?.iter().filter(|mean| mean.is_nan()).count(), 2);
    assert_eq!(x.masked().packed(9, Direction::Max, ArgOptions::axis(0))?.to_vec()?, [i64::MIN; 2]);
    assert_eq!((x.argmax(1)?.shape(), x.min_max(1)?.1.shape()), (&[0][..], &[0][..]));
    Ok(())
}

fn bad_types(device: &Device) -> Result<()> {
    let (x, all) = (Tensor::<i64>::zeros(&[2], device)?, &ReduceOptions::all());
    refused!(x.reduce::<i64>(ReduceOp::Mean, all), InvalidArgument, "can't give i64; its default is f64");
    refused!(x.reduce::<f64>(ReduceOp::LogSumExp, all), InvalidArgument, "needs floats, not i64");
    refused!(x.reduce::<f32>(ReduceOp::Sum, all), InvalidArgument, "can't give f32");
    refused!(x.reduce::<i64>(ReduceOp::Any, all), InvalidArgument, "can't give i64");
    refused!(x.masked().packed(0, Direction::Max, ArgOptions::all()), InvalidArgument, "too wide");
    Ok(())
}

fn bad_buffers(device: &Device) -> Result<()> {
    refused!(Tensor::from_slice(&[0; 5], &[2, 3], device), InvalidLayout, "6 elements, not 5");
    refused!(Tensor::<i32>::from_bytes(&[0; 5], &[1], device), InvalidArgument, "5 bytes");
    let mut x = Tensor::<i32>::zeros(&[2, 3], device)?;
    refused!(x.as_strided(Layout::new(&[2, 3], &[3, 1], 1)?), BufferTooShort, "holds 6 elements, but 7");
    refused!(x.as_strided_mut(Layout::contiguous(&[7])?), BufferTooShort, "7");
    refused!(x.as_strided_mut(Layout::new(&[2, 2], &[1, 1], 0)?), Overlap, "overlap");
    refused!(x.view_mut()?.copy_from_slice(&[0; 5]), InvalidLayout, "not 5");
    refused!(x.view_mut()?.flip(0)?.copy_from_slice(&[0; 6]), InvalidLayout, "contiguous");
    refused!(x.item(), ShapeMismatch, "[2, 3]");
    refused!(x.add(&Tensor::zeros(&[2], device)?), Broadcast, "[2, 3] and [2]");

    let row = x.select(0, 1)?;
    refused!(x.view_mut(), SharedStorage, "share");
    drop(row);
    x.view_mut().map(drop)
}

fn bad_masks(device: &Device) -> Result<()> {
    let x = Tensor::<f32>::zeros(&[2, 40], device)?;
    let (words, bools) = (|shape| Tensor::<u32>::zeros(shape, device), Tensor::zeros(&[2], device)?);
    let (two, three, short, tall) = (words(&[2][..])?, words(&[3])?, words(&[2, 1])?, words(&[3, 2])?);
    refused!(x.masked().bools(&bools).argmax(1), Broadcast, "[2] and [2, 40]");
    refused!(x.masked().lengths(&three).argmax(1), Broadcast, "[3] and [2]");
    refused!(x.masked().bits(&short).argmax(1), ShapeMismatch, "[2, 1], but [2, 2]");
    refused!(x.masked().bits(&tall).topk(1, 1), ShapeMismatch, "bit mask");
    refused!(x.masked().bits(&two).argmax(ArgOptions::all()), InvalidAxis, "one axis");
    refused!(x.masked().lengths(&two).argmax(ArgOptions::all()), InvalidAxis, "one axis");

    let plan = ArgPlan::<f32, i64, _>::argmax(device, x.layout().masked().bits(), ArgOptions::axis(1))?;
    let (mut output, workspace) = (Tensor::zeros(&[2], device)?, &mut plan.workspace()?);
    refused!(plan.run(&x, &mut output.view_mut()?, workspace), InvalidArgument, "with BitMask");
    let both = x.masked().bits(&two).lengths(&two);
    refused!(plan.run(both, &mut output.view_mut()?, workspace), InvalidArgument, "without Lengths");
    Ok(())
}

/// If the second replaced the first, an element that the first forbids would win.
fn second_masks(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&[-3.0_f32, -1.0, -2.0, -7.0], &[4], device)?;
    let bools = Tensor::from_slice(&[true, false, true, false], &[4], device)?;
    let (bits, one) = (Tensor::from_slice(&[0b1011], &[1], device)?, Tensor::from_slice(&[1], &[], device)?);
    let x = x.masked();
    for twice in [
        x.bools(&bools).bits(&bits),
        x.bits(&bits).bools(&bools),
        x.bools(&bools).bools(&bools),
        x.bits(&bits).bits(&bits),
    ] {
        refused!(twice.argmax(0), InvalidArgument, "two masks");
        refused!(twice.lengths(&one).topk(1, 0), InvalidArgument, "two masks");
        refused!(ArgPlan::<f32, i64>::argmax(device, twice.layout(), 0), InvalidArgument, "two masks");
    }
    refused!(x.lengths(&one).bits(&bits).lengths(&one).argmin(0), InvalidArgument, "lengths twice");

    let (plan, mut index) =
        (ArgPlan::<f32, i64>::argmax(device, x.layout().bits(), 0)?, Tensor::zeros(&[], device)?);
    let run = plan.run(x.bits(&bits).bits(&bits), &mut index.view_mut()?, &mut plan.workspace()?);
    refused!(run, InvalidArgument, "two masks");
    Ok(())
}

fn bad_runs(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&[1_u32, 2, 3, 4], &[2, 2], device)?;
    let (mut good, mut bad) = (Tensor::from_slice(&[7_u32; 2], &[2], device)?, Tensor::zeros(&[3], device)?);
    let (good, bad) = (&mut good.view_mut()?, &mut bad.view_mut()?);

    let plan = ArgPlan::argmax(device, x.layout(), ArgOptions::axis(1))?;
    let workspace = &mut plan.workspace()?;
    plan.check(&x, good, None, workspace)?;
    refused!(plan.check(&x, bad, None, workspace), ShapeMismatch, "output is [3], but [2]");
    refused!(plan.run(&x, bad, workspace), ShapeMismatch, "output");
    refused!(plan.run_with_values(&x, good, bad, workspace), ShapeMismatch, "values");
    refused!(plan.run(&x.select(0, 0)?, good, workspace), ShapeMismatch, "input");
    refused!(plan.run(&x.transpose(0, 1)?, good, workspace), InvalidLayout, "strides [1, 2]");

    let plan = GreedyPlan::new(device, &Layout::contiguous(&[2])?, ArgOptions::axis(0))?;
    refused!(plan.run(&x.select(0, 0)?, &x, good, &mut plan.workspace()?), ShapeMismatch, "status word");

    let plan = ReducePlan::new(device, x.layout(), ReduceOp::WrappingSum, 1)?;
    refused!(plan.run(&x, bad, &mut plan.workspace()?), ShapeMismatch, "output");
    refused!(plan.run(&x.flip(0)?, good, &mut plan.workspace()?), InvalidLayout, "strides");

    let plan = ElementwisePlan::new(device, &[2], BinaryOp::Add)?;
    refused!(plan.run(&x, 1, good, &mut plan.workspace()?), Broadcast, "[2, 2] and [2]");
    refused!(plan.run(&x.select(0, 0)?, 1, bad, &mut plan.workspace()?), ShapeMismatch, "output");

    assert_eq!(good.view().to_vec()?, [7, 7], "a run that was refused wrote its output");
    Ok(())
}

/// Workspaces with no bytes are all alike, so a backend that never asks for one takes any.
fn bad_workspaces(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&(0..1 << 20).collect::<Vec<i32>>(), &[1 << 20], device)?;
    let plan = || ArgPlan::<i32, i64, _>::argmax(device, x.layout(), ArgOptions::all());
    let (plan, other, mut index) = (plan()?, plan()?, Tensor::zeros(&[], device)?);
    let size = plan.workspace_size();
    let mut memory = Tensor::from_slice(&vec![0xff_u8; size + 16], &[size + 16], device)?;
    if size > 0 {
        refused!(plan.run(&x, &mut index.view_mut()?, &mut other.workspace()?), WrongDevice, "another plan");
        // SAFETY: the memory is aligned, and no workspace is made.
        let adopted = unsafe { plan.adopt_workspace(memory.view_mut()?.slice(0, ..size - 1, 1)?) };
        refused!(adopted, BufferTooShort, "needed");
        let mut gaps = Tensor::<u8>::zeros(&[2 * size], device)?;
        // SAFETY: as above.
        let adopted = unsafe { plan.adopt_workspace(gaps.view_mut()?.slice(0, .., 2)?) };
        refused!(adopted, InvalidLayout, "contiguous");
    }
    // SAFETY: the memory is aligned, and is left alone until the result has been read.
    let mut workspace = unsafe { plan.adopt_workspace(memory.view_mut()?.slice(0, 16.., 1)?) }?;
    plan.run(&x, &mut index.view_mut()?, &mut workspace)?;
    assert_eq!(index.item()?, (1 << 20) - 1);
    Ok(())
}

fn out_of_memory(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&[1_i64, 2], &[2], device)?;
    let (len, rows) =
        (1 << (usize::BITS - 2), if usize::BITS == 64 { (1_u64 << 56) as usize } else { 1 << 29 });
    refused!(Tensor::<f64>::zeros(&[len], device), OutOfMemory, &format!("{} bytes", 8 * len as u128));
    #[cfg(target_pointer_width = "64")]
    refused!(Tensor::<u8>::zeros(&[1 << 60], device), OutOfMemory, "1152921504606846976 bytes");
    refused!(x.broadcast(&[rows, 2])?.to_vec(), OutOfMemory, "bytes");
    let vast = x.broadcast(&[rows, 2])?.argmax(1);
    assert!(matches!(vast, Err(Error::OutOfMemory { .. } | Error::Unsupported(_))), "{vast:?}");
    assert_eq!(x.argmax(0)?.item()?, 1, "the device works after the errors");
    Ok(())
}

pub(crate) fn foreign_devices(device: &Device) -> Result<()> {
    let cpu = &Device::cpu();
    for (here, there) in [(device, cpu), (cpu, device)] {
        let (own, foreign) = (Tensor::<u32>::zeros(&[1], here)?, Tensor::<u32>::zeros(&[1], there)?);
        refused!(own.add(&foreign), WrongDevice, "right side");
        refused!(own.masked().bits(&foreign).argmax(0), WrongDevice, "bit mask");
        let plan = ArgPlan::<u32, i64, _>::argmax(here, own.layout(), ArgOptions::all())?;
        let workspace = &mut plan.workspace()?;
        refused!(
            plan.run(&foreign, &mut Tensor::zeros(&[], here)?.view_mut()?, workspace),
            WrongDevice,
            "input"
        );
        refused!(
            plan.run(&own, &mut Tensor::zeros(&[], there)?.view_mut()?, workspace),
            WrongDevice,
            "output"
        );
    }
    Ok(())
}
