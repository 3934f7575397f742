//! In an optimised build, every operation runs on threads with 32 KiB of stack: the caller's, and the pool's.
//!
//! An overflow aborts this test's process. With `--nocapture`, the last line printed then names the call.

use argreduce_core::{
    ArgOptions, Backend, BinaryOp, Element, Float, Integer, NanPolicy, Norm, ReduceOp, Result, Tensor,
    TensorView, bf16, f16,
};
use argreduce_cpu::Cpu;

const STACK: usize = 32 << 10;

/// Shapes and an axis of each. Between them, they reach every traversal with every size of element.
const SHAPES: [(&[usize], usize); 7] = [
    (&[1, 9000], 1),
    (&[4, 4200], 1),
    (&[8, 128], 1),
    (&[128, 4], 1),
    (&[128, 3, 2], 1),
    (&[3, 200], 0),
    (&[600, 4], 0),
];

#[test]
fn every_call_fits() {
    rayon::ThreadPoolBuilder::new().num_threads(3).stack_size(STACK).build_global().unwrap();
    // Each instruction set, alone and with small work shared among threads. Then each traversal, forced.
    let mut devices = Cpu::new().variants();
    let shared = devices.iter().find(|(name, _)| name == "threads").unwrap().1.clone();
    let narrower = shared.variants().into_iter().take_while(|(name, _)| name != "rows");
    devices.extend(narrower.map(|(name, cpu)| (format!("{name} threads"), cpu)));
    devices.push(("default".into(), Cpu::new()));

    for (name, cpu) in devices {
        println!("{name}");
        macro_rules! each {
            ($test:ident: $($type:ty),*) => {$(on_a_small_stack(&cpu, $test::<$type>);)*};
        }
        each!(reductions: bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64);
        each!(statistics: f16, bf16, f32, f64);
        each!(elementwise: u8, i8, u16, i16, u32, i32, u64, i64);
    }
}

fn on_a_small_stack(cpu: &Cpu, test: fn(&Cpu) -> Result<()>) {
    let cpu = cpu.clone();
    std::thread::Builder::new().stack_size(STACK).spawn(move || test(&cpu)).unwrap().join().unwrap().unwrap();
}

/// All zeros, but for a one at the end.
fn input<T: Element>(shape: &[usize], cpu: &Cpu) -> Result<Tensor<T, Cpu>> {
    let mut elements = vec![T::default(); shape.iter().product::<usize>() - 1];
    elements.push(T::from_raw(1));
    Tensor::from_slice(&elements, shape, cpu)
}

fn reductions<T: Element>(cpu: &Cpu) -> Result<()> {
    let bools = Tensor::from_slice(&[true], &[], cpu)?;
    let word = Tensor::from_slice(&[u32::MAX], &[], cpu)?;
    for (shape, axis) in SHAPES {
        let x = input::<T>(shape, cpu)?;
        // A step that keeps the last element leaves no stride of 1.
        for x in [x.slice(-1, 1.., 2)?, x] {
            println!("{} {:?} over {axis}", T::DTYPE, x.layout());
            selections(&x, axis, &bools, &*word.broadcast(x.shape())?)?;
            totals(&x, axis)?;
        }
    }
    Ok(())
}

#[inline(never)]
fn selections<T: Element>(
    x: &TensorView<'_, T, Cpu>,
    axis: usize,
    bools: &TensorView<'_, bool, Cpu>,
    words: &TensorView<'_, u32, Cpu>,
) -> Result<()> {
    let (options, len) = (&ArgOptions::axis(axis).nan(NanPolicy::Ignore), x.shape()[axis]);
    let winner = Some(len as i64 - 1);
    for input in [x.masked(), x.masked().bools(bools), x.masked().bits(words)] {
        assert_eq!(input.argmax_with_values::<i64>(options)?.1.to_vec()?.pop(), winner);
        for k in [1, len.min(100)] {
            assert_eq!(input.topk(k, options)?.1.select(axis, 0)?.to_vec()?.pop(), winner);
        }
    }
    assert_eq!(x.argmax(axis)?.to_vec()?.pop(), winner);
    // Over all axes of a transposed view, the indices are scattered.
    assert_eq!(x.transpose(0, -1)?.argmax(ArgOptions::all())?.item()?, x.len() as i64 - 1);
    Ok(())
}

#[inline(never)]
fn totals<T: Element>(x: &TensorView<'_, T, Cpu>, axis: usize) -> Result<()> {
    assert_eq!(x.max(axis)?.to_vec()?.pop().map(T::to_raw), Some(1));
    assert_eq!(x.min_max(axis)?.0.to_vec()?.pop().map(T::to_raw), Some(0));
    assert_eq!(x.any(axis)?.to_vec()?.pop(), Some(true));
    assert_ne!(x.sum(axis)?.to_vec()?.pop().map(Element::to_raw), Some(0));
    assert_eq!(x.reduce::<i64>(ReduceOp::CountNonzero, axis)?.to_vec()?.pop(), Some(1));
    assert!(x.reduce::<T::Real>(ReduceOp::Std, axis)?.to_vec()?.pop().is_some_and(|std| std.as_f64() < 1.0));
    assert_eq!(x.prod(axis)?.to_vec()?.pop().map(Element::to_raw), Some(0));
    Ok(())
}

fn statistics<T: Float>(cpu: &Cpu) -> Result<()> {
    let bools = Tensor::from_slice(&[true], &[], cpu)?;
    for (shape, axis) in SHAPES.into_iter().chain([(&[300, 40][..], 0)]) {
        let x = input::<T>(shape, cpu)?;
        println!("{} {:?} over {axis}", T::DTYPE, x.layout());
        for x in [x.masked(), x.masked().bools(&bools)] {
            assert_ne!(x.vector_norm(Norm::Two, axis)?.to_vec()?.pop().map(Element::to_raw), Some(0));
            let terms = x.sum_shard(axis)?.to_vec()?.into_iter().nth_back(4);
            assert_eq!(terms, Some(shape[axis] as i64));
            let first = Tensor::<u8, _>::zeros(&[1; 3][..shape.len()], cpu)?;
            let log = x.log_softmax_at(&first, axis)?.to_vec()?[0].as_f64();
            assert!((log + (shape[axis] as f64).ln()).abs() < 1e-4, "{log}");
        }
    }
    Ok(())
}

fn elementwise<T: Integer>(cpu: &Cpu) -> Result<()> {
    let (x, one) = (input::<T>(&[1000, 4], cpu)?, T::from_raw(1));
    for x in [x.transpose(0, 1)?, x] {
        for op in [BinaryOp::Mul, BinaryOp::FloorDivide] {
            println!("{} {:?} {op:?}", T::DTYPE, x.layout());
            assert_eq!(x.elementwise(op, &x)?.to_vec()?.pop().map(T::to_raw), Some(1));
            assert_eq!(x.elementwise(op, one)?.to_vec()?.pop().map(T::to_raw), Some(1));
        }
    }
    Ok(())
}
