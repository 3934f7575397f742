//! A reduction of your own on all three backends: the index of the largest magnitude, which BLAS calls `iamax`.
//!
//! `cargo run --release --example own_reduction --features cuda,wgpu` verifies it on each backend that this machine has.

use argreduce::{Backend, Device, Error, Reducer, Reduction, Tensor, cpu, cuda, wgpu};
use argreduce_conformance::{OwnReduction, Suite};

struct Iamax;

impl Reducer for Iamax {
    type Element = f32;
    /// The bits of a magnitude, which have its order with the NaNs on top, and its index.
    type State = (u32, u64);
    type Output = i64;

    /// Its index loses every tie, and becomes -1.
    fn identity(&self) -> (u32, u64) {
        (0, u64::MAX)
    }

    fn lift(&self, element: f32, index: u64) -> (u32, u64) {
        (element.abs().to_bits(), index)
    }

    fn merge(&self, a: (u32, u64), b: (u32, u64)) -> (u32, u64) {
        std::hint::select_unpredictable((b.0 > a.0) | (b.0 == a.0) & (b.1 < a.1), b, a)
    }

    fn finish(&self, (_, index): (u32, u64), _count: u64) -> i64 {
        index.cast_signed()
    }
}

const WGSL: &str = "
fn identity() -> vec2u { return vec2(0u, 0xffffffffu); }
fn lift(element: f32, index: u32) -> vec2u { return vec2(bitcast<u32>(element) & 0x7fffffffu, index); }
fn merge(a: vec2u, b: vec2u) -> vec2u { return select(a, b, (b.x > a.x) | ((b.x == a.x) & (b.y < a.y))); }
fn finish(best: vec2u, count: u32) -> vec2u { return vec2(best.y, select(0u, best.y, count == 0u)); }
";

const CUDA: &str = "
struct Reduction {
    using Index = unsigned long long;
    struct State { unsigned magnitude; Index index; };

    State identity() const { return {0, ~0ull}; }
    State lift(float element, Index index) const { return {__float_as_uint(element) & 0x7fffffff, index}; }
    State merge(State a, State b) const {
        return b.magnitude > a.magnitude | b.magnitude == a.magnitude & b.index < a.index ? b : a;
    }
    long long finish(State best, Index count) const { return best.index; }
};
";

/// The three versions as one value.
pub fn iamax() -> Reduction<f32, i64> {
    // SAFETY: the functor has no loop, and touches no memory.
    let on_cuda = unsafe { cuda::version(CUDA) };
    Reduction::new("iamax").with(cpu::version(Iamax)).with(wgpu::version(WGSL)).with(on_cuda).assume_exact()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for backend in ["cpu", "cuda", "wgpu"] {
        let device = match Device::open(backend) {
            Err(Error::Unavailable(_)) => continue,
            device => device?,
        };
        let x = Tensor::from_slice(&[1.0_f32, -7.0, 3.0, 2.0, 0.5, -2.0], &[2, 3], &device)?;
        assert_eq!(x.reduce_with(&iamax(), 1)?.to_vec()?, [1, 0]);
        assert_eq!(x.reduce_with(&iamax(), 0)?.to_vec()?, [1, 0, 0]);

        let own = OwnReduction::new(&iamax(), Iamax).special_values();
        let report = Suite::new(&device).custom(own).cases(if cfg!(test) { 40 } else { 500 }).run()?;
        println!("{} cases passed on {}", report.passed(), device.describe());
    }
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
