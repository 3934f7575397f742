//! The public API, as its users write it.

use argreduce::backend::Capability;
use argreduce::{
    ArgOptions, ArgPlan, ArgReduce, Backend, Determinism, Device, Direction, Dyn, ElementwisePlan, Error,
    GreedyPlan, Layout, Masked, NanPolicy, Plan, ReduceOp, ReduceOptions, ReducePlan, Result, Tensor,
    TieBreak, View, ViewMut, Workspace, f16, unravel,
};

use crate::{Test, tests};

pub(crate) const TESTS: &[Test] = tests![
    greedy_decoding,
    named_methods,
    transforms,
    plans_describe_themselves,
    threads_share_a_plan,
    no_option_is_lacking
];

const _: () = {
    const fn shared<T: Send + Sync>() {}
    shared::<(Device, Error, Tensor<f32>, View<'_, f32>, ViewMut<'_, f32>, Masked<'_, f32>)>();
    shared::<(ArgPlan<f32, i64>, GreedyPlan<f32>, Workspace)>();
    shared::<(ReducePlan<f32, f32>, ElementwisePlan<i32>, Plan, Tensor<Dyn>)>();
};

/// Views are covariant in their lifetime.
const _: for<'a> fn(View<'static, f32>, &'a ()) -> View<'a, f32> = |view, _| view;
const _: for<'a> fn(ViewMut<'static, f32>, &'a ()) -> ViewMut<'a, f32> = |view, _| view;

fn greedy_decoding(device: &Device) -> Result<()> {
    fn greedy<B: ArgReduce<f32>>(x: &Tensor<f32, B>) -> argreduce::Result<Tensor<i64, B>> {
        x.argmax(-1)
    }

    let mut data = vec![0.0_f32; 8 * 151_936];
    for (number, row) in data.chunks_mut(151_936).enumerate() {
        (row[number], row[100_000 + number]) = (1.0, 1.0);
    }
    data[77] = f32::NAN;
    let first = [77, 1, 2, 3, 4, 5, 6, 7];

    let logits = Tensor::from_slice(&data, &[8, 151_936], device)?;
    let tokens: Vec<i64> = logits.argmax(-1)?.to_vec()?;
    assert_eq!(tokens, first);

    let options = ArgOptions::axis(-1).nan(NanPolicy::Ignore).tie(TieBreak::Last).keepdim(true);
    let tokens: Vec<u32> = logits.argmax_with::<u32>(&options)?.to_vec()?;
    assert_eq!(tokens, (100_000..100_008).collect::<Vec<_>>());

    let borrowed = View::from_slice(&data, &[8, 151_936])?;
    let tokens: Vec<i64> = borrowed.argmax(-1)?.to_vec()?;
    assert_eq!(tokens, first);

    assert_eq!(greedy(&logits)?.to_vec()?, first);
    Ok(())
}

/// The suite goes through the general methods, so each shorthand is checked here.
fn named_methods(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&[100_i8, -3, 100, 0, 7, -128], &[2, 3], device)?;
    assert_eq!(x.argmax(1_usize)?.to_vec()?, [0, 1]);
    assert_eq!(x.argmin(-1_isize)?.to_vec()?, [1, 2]);
    assert_eq!(unravel(x.argmin_with::<u8>(&ArgOptions::all())?.item()?, x.shape())?, [1, 2]);
    let (values, indices) = x.topk(2, -1)?;
    assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![100, 100, 7, 0], vec![0, 2, 1, 0]));
    let (values, indices) = x.argmin_with_values::<u16>(&ArgOptions::axis(0))?;
    assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![0, -3, -128], vec![1, 0, 1]));

    assert_eq!((x.wrapping_sum(1)?.to_vec()?, x.sum(1)?.to_vec()?), (vec![-59, -121], vec![197, -121]));
    assert_eq!((x.wrapping_prod(1)?.to_vec()?, x.prod(1)?.to_vec()?), (vec![-48, 0], vec![-30000, 0]));
    assert_eq!((x.min(1)?.to_vec()?, x.max(1)?.to_vec()?), (vec![-3, -128], vec![100, 7]));
    assert_eq!((x.any(1)?.to_vec()?, x.all(1)?.to_vec()?), (vec![true, true], vec![true, false]));
    let (least, greatest) = x.min_max(ReduceOptions::axis(1).keepdim(true))?;
    assert_eq!(
        (least.shape(), least.to_vec()?, greatest.to_vec()?),
        (&[2, 1][..], vec![-3, -128], vec![100, 7])
    );
    let halves = Tensor::from_slice(&[f16::ONE, f16::ZERO], &[2], device)?;
    assert_eq!((halves.mean(0)?.item()?, halves.mean_widened(0)?.item()?), (f16::from_f32(0.5), 0.5));

    let y = Tensor::from_slice(&[-7_i32], &[], device)?;
    let results = [y.add(3), y.sub(3), y.mul(3), y.floor_divide(3), y.remainder(3), y.neg()];
    assert_eq!(results.map(|result| result?.item()), [-4, -10, -21, -3, 2, 7].map(Ok));
    let results = [y.bitand(3), y.bitor(3), y.bitxor(3), y.shl(3), y.shr(1), y.bitnot()];
    assert_eq!(results.map(|result| result?.item()), [1, -5, -6, -56, -4, 6].map(Ok));
    Ok(())
}

fn transforms(device: &Device) -> Result<()> {
    let mut x = Tensor::from_slice(&(0..12).collect::<Vec<u8>>(), &[3, 4], device)?;
    assert_eq!(x.permute(&[1, 0])?.slice(0, 1.., 2)?.flip(1)?.to_vec()?, [9, 5, 1, 11, 7, 3]);
    assert_eq!(
        x.select(0, 2)?.reshape(&[2, 1, 2])?.broadcast(&[2, 2, 2])?.to_vec()?,
        [8, 9, 8, 9, 10, 11, 10, 11]
    );
    assert_eq!(x.transpose(0, 1)?.to_device(&Device::cpu())?.select(0, 1)?.to_vec()?, [1, 5, 9]);

    x.view_mut()?.select(0, 1)?.slice(0, 1..3, 1)?.copy_from_slice(&[50, 60])?;
    assert_eq!(x.to_vec()?, [0, 1, 2, 3, 4, 50, 60, 7, 8, 9, 10, 11]);
    assert_eq!(Tensor::<bool>::from_bytes(&[0, 2, 255], &[3], device)?.to_vec()?, [false, true, true]);
    device.synchronize()
}

fn plans_describe_themselves(device: &Device) -> Result<()> {
    let (layout, options) = (Layout::contiguous(&[4, 100])?, ArgOptions::axis(-1));
    let topk = ArgPlan::<f32, u8, _>::topk(device, &layout, 5, Direction::Max, &options)?;
    assert_eq!((topk.output_shape(), topk.determinism()), (&[4, 5][..], Determinism::Exact));
    assert_ne!(topk.kernel(), "none");
    assert_eq!(GreedyPlan::<f32, _>::new(device, &layout, &options)?.output_shape(), [4, 2]);
    let sum = |options| ReducePlan::<f32, f32, _>::new(device, &layout, ReduceOp::Sum, options);
    let (exact, fast) = (sum(ReduceOptions::all())?, sum(ReduceOptions::all().fast(true))?);
    assert_eq!((exact.output_shape(), exact.determinism()), (&[][..], Determinism::Exact));
    assert_eq!(fast.determinism(), Determinism::PerDevice);
    let empty = ArgPlan::<f32, i64, _>::argmax(device, &Layout::contiguous(&[0, 100])?, &options)?;
    assert_eq!((empty.kernel(), empty.workspace_size()), ("none", 0));
    Ok(())
}

/// The suite lets a backend refuse an option that it doesn't claim. Ours may not.
fn no_option_is_lacking(device: &Device) -> Result<()> {
    use Capability::*;
    let exclusions = [Lengths, LengthTypes, BoolMask, BitMask, Segments, MaskedReduce];
    for capability in exclusions.into_iter().chain([
        Status,
        Packed,
        Unsorted,
        TopKShard,
        SplitLogSumExp,
        ExactSum,
        SumShard,
    ]) {
        assert!(device.supports(capability), "{capability:?}");
    }
    Ok(())
}

fn threads_share_a_plan(device: &Device) -> Result<()> {
    const LEN: usize = 300_000;
    let plan = &ArgPlan::argmax(device, &Layout::contiguous(&[LEN])?, ArgOptions::all())?;
    let work = move |thread: usize| {
        let (mut input, mut index) =
            (Tensor::<i32>::zeros(&[LEN], device)?, Tensor::<u32>::zeros(&[], device)?);
        let mut workspace = plan.workspace()?;
        for step in 1..10 {
            let peak = (step * 70_001 + thread) % LEN;
            input.view_mut()?.select(0, peak)?.copy_from_slice(&[step as i32])?;
            plan.run(&input, &mut index.view_mut()?, &mut workspace)?;
            assert_eq!(index.item()?, peak as u32);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        [0, 1, 2, 3]
            .map(|thread| scope.spawn(move || work(thread)))
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })
}

pub(crate) fn host_views(device: &Device) -> Result<()> {
    let data = [9, 1, 9, 5, 9, 3, 9];
    let odd = View::from_strided(&data, Layout::new(&[3], &[-2], 5)?)?;
    let mut slots = [7_u8; 3];
    let plan = ArgPlan::argmax(device, odd.layout(), ArgOptions::axis(0))?;
    plan.run(&odd, &mut ViewMut::from_slice(&mut slots, &[3])?.select(0, 1)?, &mut plan.workspace()?)?;
    assert_eq!((odd.to_vec()?, slots), (vec![3, 5, 1], [7, 1, 7]));

    let layout = || Layout::contiguous(&[1]);
    let bytes = [0; 8];
    let unaligned = &bytes[usize::from(bytes.as_ptr().cast::<u32>().is_aligned())..][..4];
    assert!(matches!(View::<u32>::from_bytes(unaligned, layout()?), Err(Error::InvalidArgument(_))));
    assert!(matches!(View::from_strided(&data[..0], layout()?), Err(Error::BufferTooShort { .. })));
    assert!(matches!(ViewMut::from_strided(&mut slots, layout()?.broadcast(&[2])?), Err(Error::Overlap(_))));
    Ok(())
}
