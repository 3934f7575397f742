//! The caller's own streams and memory.

use argreduce_core::{ArgOptions, ArgPlan, Backend, Layout, Tensor, bf16, f16};
use argreduce_cuda::Cuda;
use argreduce_cuda::cudarc::driver::{CudaContext, DevicePtr};

use crate::{Outcome, Test, assert_refused, peaked, tests};

pub(crate) const TESTS: &[Test] = tests![
    a_pool_buffer_is_read_and_one_slot_written,
    halves_may_be_held_as_u16,
    raw_pointers_and_streams_work,
    the_default_stream_works,
    another_stream_is_ordered_by_events,
    another_stream_is_refused_without_events,
    short_and_overlapping_memory_is_refused,
    a_workspace_can_be_the_callers_memory,
];

const LEN: usize = 50_257;

fn a_pool_buffer_is_read_and_one_slot_written(cuda: &Cuda) -> Outcome {
    let stream = cuda.stream();
    let pool = stream.clone_htod(&[vec![9.0; 3], peaked(&[0, LEN - 1], LEN), vec![9.0; 100]].concat())?;
    let mut tokens = stream.clone_htod(&[7_u32; 6])?;

    // This view is not aligned to 16 bytes, and is longer than the tensor.
    let window = pool.slice(3..);
    let logits = cuda.view::<f32, _>(&window, Layout::contiguous(&[2, LEN])?)?;
    let plan = ArgPlan::argmax(cuda, logits.layout(), ArgOptions::axis(-1))?;
    let mut slot = cuda.view_mut::<u32, _>(&mut tokens, Layout::new(&[2], &[3], 1)?)?;
    plan.run(&logits, &mut slot, &mut plan.workspace()?)?;
    assert_eq!(stream.clone_dtoh(&tokens)?, [7, 0, 7, 7, LEN as u32 - 1, 7]);
    Ok(())
}

fn halves_may_be_held_as_u16(cuda: &Cuda) -> Outcome {
    // 0x7c01 is a NaN as f16, and a number below 0x7e00 as bf16.
    let bits = cuda.stream().clone_htod(&[0x3c00_u16, 0x7c01, 0x7e00, 0xc000])?;
    let layout = Layout::contiguous(&[4])?;
    assert_eq!(cuda.view::<f16, _>(&bits, layout.clone())?.argmax(0)?.item()?, 1);
    assert_eq!(cuda.view::<bf16, _>(&bits, layout.clone())?.argmax(0)?.item()?, 2);
    assert_eq!(cuda.view::<u16, _>(&bits, layout)?.argmax(0)?.item()?, 3);
    Ok(())
}

fn raw_pointers_and_streams_work(owner: &Cuda) -> Outcome {
    let logits = Tensor::from_slice(&peaked(&[4321], LEN), &[LEN], owner)?;
    let token = Tensor::<i64, _>::zeros(&[], owner)?;
    let (from, to) = (Cuda::address_of(&logits), Cuda::address_of(&token));
    // SAFETY: the stream and both tensors outlive all use of them here, which is on that one stream.
    unsafe {
        let cuda = Cuda::from_raw_stream(0, owner.stream().cu_stream().cast())?;
        let input = cuda.view_raw::<f32>(from, LEN, logits.layout().clone())?;
        let plan = ArgPlan::argmax(&cuda, input.layout(), ArgOptions::all())?;
        plan.run(
            &input,
            &mut cuda.view_raw_mut::<i64>(to, 1, token.layout().clone())?,
            &mut plan.workspace()?,
        )?;
        assert_refused(cuda.view_raw::<f32>(from + 2, 1, Layout::contiguous(&[1])?), "not aligned");
    }
    assert_eq!(token.item()?, 4321);
    Ok(())
}

fn the_default_stream_works(_: &Cuda) -> Outcome {
    let stream = CudaContext::new(0)?.default_stream();
    let (cuda, memory) = (Cuda::from_stream(stream.clone())?, stream.clone_htod(&peaked(&[99], LEN))?);
    assert_eq!(cuda.view::<f32, _>(&memory, Layout::contiguous(&[LEN])?)?.argmax(0)?.item()?, 99);
    assert_refused(cuda.capture(|| Ok(())), "default stream");
    Ok(())
}

fn another_stream_is_ordered_by_events(cuda: &Cuda) -> Outcome {
    const LONG: usize = 1 << 26;
    let other = cuda.stream().context().new_stream()?;
    let (source, mut memory) =
        (other.clone_htod(&peaked(&[LONG - 5], LONG))?, other.alloc_zeros::<f32>(LONG)?);
    let mut first = other.alloc_zeros::<f32>(1)?;
    for _ in 0..20 {
        // We must wait for the copy, and the clearing must wait for us, although another read comes between.
        other.memcpy_dtod(&source, &mut memory)?;
        let token = cuda.view::<f32, _>(&memory, Layout::contiguous(&[LONG])?)?.argmax(0)?;
        other.memcpy_dtod(&memory.slice(..1), &mut first)?;
        other.memset_zeros(&mut memory)?;
        assert_eq!(token.item()?, LONG as i64 - 5);
    }
    Ok(())
}

fn another_stream_is_refused_without_events(cuda: &Cuda) -> Outcome {
    let context = cuda.stream().context();
    // SAFETY: the memory is used by its own stream alone.
    unsafe { context.disable_event_tracking() };
    let memory = context.new_stream()?.alloc_zeros::<f32>(8)?;
    assert_refused(cuda.view::<f32, _>(&memory, Layout::contiguous(&[8])?), "another stream");

    let theirs = Tensor::<f32, _>::zeros(&[8], &Cuda::new(0)?)?;
    let plan = ArgPlan::<f32, i64, _>::argmax(cuda, theirs.layout(), ArgOptions::all())?;
    let refused = plan.run(&theirs, &mut Tensor::zeros(&[], cuda)?.view_mut()?, &mut plan.workspace()?);
    assert!(matches!(refused, Err(argreduce_core::Error::WrongDevice(_))), "{refused:?}");
    Ok(())
}

fn short_and_overlapping_memory_is_refused(cuda: &Cuda) -> Outcome {
    let memory = cuda.stream().alloc_zeros::<u32>(8)?;
    let short = cuda.view::<u32, _>(&memory, Layout::contiguous(&[9])?);
    assert!(matches!(short, Err(argreduce_core::Error::BufferTooShort { .. })), "{short:?}");

    let input = cuda.view::<u32, _>(&memory, Layout::contiguous(&[8])?)?;
    let plan = ArgPlan::<u32, u32, _>::argmax(cuda, input.layout(), ArgOptions::all())?;
    let address = memory.device_ptr(cuda.stream()).0;
    // SAFETY: the memory is live, and the run is refused before anything is written.
    let mut inside = unsafe { cuda.view_raw_mut(address + 28, 1, Layout::contiguous(&[])?) }?;
    assert_refused(plan.run(&input, &mut inside, &mut plan.workspace()?), "share memory");
    Ok(())
}

fn a_workspace_can_be_the_callers_memory(cuda: &Cuda) -> Outcome {
    let logits = Tensor::from_slice(&peaked(&[150_000], 151_936), &[151_936], cuda)?;
    let plan = ArgPlan::<f32, i64, _>::argmax(cuda, logits.layout(), ArgOptions::all())?;
    let size = plan.workspace_size();
    assert!(size > 0, "{plan:?}");
    let mut dirty = cuda.stream().clone_htod(&vec![0xff_u8; size])?;
    // SAFETY: an allocation is aligned, and `dirty` is left alone until the stream is idle.
    let mut workspace =
        unsafe { plan.adopt_workspace(cuda.view_mut(&mut dirty, Layout::contiguous(&[size])?)?) }?;
    for _ in 0..3 {
        let mut token = Tensor::zeros(&[], cuda)?;
        plan.run(&logits, &mut token.view_mut()?, &mut workspace)?;
        assert_eq!(token.item()?, 150_000);
    }
    Ok(cuda.synchronize()?)
}
