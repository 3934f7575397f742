//! A backend of your own, on the public API alone: byte vectors, and one loop for argmax and argmin.
//!
//! Run it with `cargo run --example custom_backend`.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::rc::Rc;

use argreduce::backend::{ArgProblem, Operands, Prepared};
use argreduce::{ArgReduce, Backend, DType, Element, Error, Result, Tensor, TieBreak};
use argreduce_conformance::Suite;

/// The device. A real one would hold a context and a queue.
#[derive(Clone, Debug)]
struct Simple;

/// Its memory. Operands count elements, so these two take an offset in elements.
#[derive(Clone)]
struct Memory(Rc<RefCell<Vec<u8>>>);

impl Memory {
    fn load(&self, dtype: DType, at: usize) -> u64 {
        let mut bits = [0; 8];
        bits[..dtype.size()].copy_from_slice(&self.0.borrow()[at * dtype.size()..][..dtype.size()]);
        u64::from_le_bytes(bits)
    }

    fn store(&self, dtype: DType, at: usize, bits: u64) {
        let bytes = &bits.to_le_bytes()[..dtype.size()];
        self.0.borrow_mut()[at * dtype.size()..][..dtype.size()].copy_from_slice(bytes);
    }
}

// SAFETY: `read` fills its destination, `launch_arg` writes each output element and nothing else, and all
// work is done before the call that asks for it returns.
unsafe impl Backend for Simple {
    type Buffer = Memory;
    type Handle = Memory;
    type Kernel = ();

    fn describe(&self) -> String {
        "a simple backend".into()
    }

    fn same_device(&self, _: &Self) -> bool {
        true
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        let mut memory = Vec::new();
        memory.try_reserve_exact(bytes).map_err(|_| Error::out_of_memory(bytes as u128, None))?;
        memory.resize(bytes, 0);
        Ok(Memory(Rc::new(RefCell::new(memory))))
    }

    fn handle(buffer: &Memory) -> Memory {
        buffer.clone()
    }

    unsafe fn write(&self, to: &Memory, offset: usize, bytes: &[u8]) -> Result<()> {
        to.0.borrow_mut()[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    unsafe fn read(&self, from: &Memory, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        for (to, &from) in bytes.iter_mut().zip(&from.0.borrow()[offset..]) {
            to.write(from);
        }
        Ok(())
    }
}

/// The typed impl is thin: the problem names its types, so the kernel is compiled once.
impl<T: Element> ArgReduce<T> for Simple {
    fn prepare_arg(&self, _: &ArgProblem) -> Result<Prepared<()>> {
        // A faster backend would choose between kernels here, by `problem.geometry().class()`.
        Ok(Prepared::new("scan", ()))
    }

    unsafe fn launch_arg(&self, problem: &ArgProblem, _: &(), operands: &Operands<'_, Memory>) -> Result<()> {
        for slice in 0..problem.geometry().slices() {
            scan(problem, operands, slice);
        }
        Ok(())
    }
}

/// Finds the winner of one slice. Core has dealt with axes and strides, and has checked everything.
fn scan(problem: &ArgProblem, operands: &Operands<'_, Memory>, slice: usize) {
    let (geometry, dtype, order) = (problem.geometry(), problem.dtype(), problem.order());
    let (input, output) = (operands.input(), operands.output());

    // Positions follow memory, and indices the caller's axes. Ties go by index.
    let (index, bits) = (0..geometry.len())
        .map(|position| (geometry.index(position), input.handle().load(dtype, input.at(slice, position))))
        .max_by_key(|&(index, bits)| {
            let rank = if order.tie() == TieBreak::First { !index } else { index };
            (order.key(dtype, bits), rank)
        })
        .expect("core refuses an empty slice");

    output.handle().store(problem.output_dtype(), output.at(slice, 0), index as u64);
    if let Some(values) = operands.values() {
        let bits = if dtype == DType::Bool { bits.min(1) } else { bits };
        values.handle().store(dtype, values.at(slice, 0), bits);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let scores = Tensor::from_slice(&[0.5_f32, 2.0, 2.0, 7.0, 1.0, -1.0], &[2, 3], &Simple)?;
    assert_eq!(scores.argmax(-1)?.to_vec()?, [1, 0]);

    // It has not opted into masks, so it is never asked to honour one.
    let mask = Tensor::from_slice(&[true, false, true], &[3], &Simple)?;
    assert!(matches!(scores.masked().bools(&mask).argmax(-1), Err(Error::Unsupported(_))));

    println!("{}", Suite::new(&Simple).arg().cases(300).run()?);
    Ok(())
}

#[test]
fn it_conforms() {
    main().unwrap();
}
