//! Users' own reductions. On CUDA these tests need NVRTC.

use std::marker::PhantomData;

use argreduce::{
    Determinism, Device, Element, NanPolicy, ReduceOptions, ReducePlan, Reducer, Reduction, Result, Tensor,
    bf16, cpu,
};
use argreduce_conformance::{OwnReduction, Suite};

use crate::errors::refused;
use crate::{Test, tests};

pub(crate) const TESTS: &[Test] =
    tests![every_element_comes_once, a_sum_of_logarithms, constants_change, bad_reductions];

/// Adds the versions for the GPUs that this build has.
fn on_gpus<T: Element, O: Element>(reduction: Reduction<T, O>, wgsl: &str, cuda: &str) -> Reduction<T, O> {
    let _ = (wgsl, cuda);
    #[cfg(feature = "wgpu")]
    let reduction = reduction.with(argreduce::wgpu::version(wgsl));
    #[cfg(feature = "cuda")]
    // SAFETY: this file's functors only compute.
    let reduction = reduction.with(unsafe { argreduce::cuda::version(cuda) });
    reduction
}

fn verify<R: Reducer>(device: &Device, own: OwnReduction<R>) {
    let is_software = argreduce::Backend::describe(device).contains("software");
    let report = Suite::new(device).custom(own).cases(if is_software { 20 } else { 300 }).run();
    println!("{}", report.unwrap());
}

/// A checksum of each element's low bits, its index and the count, in a state of `N` words.
struct Checksum<T, const N: usize>(PhantomData<T>);

impl<T: Element, const N: usize> Reducer for Checksum<T, N> {
    type Element = T;
    type State = [u32; N];
    type Output = u32;

    fn identity(&self) -> [u32; N] {
        [0; N]
    }

    fn lift(&self, element: T, index: u64) -> [u32; N] {
        let low = if T::DTYPE.is_float() {
            (element.as_f64() as f32).to_bits() >> 16
        } else {
            element.as_f64() as i64 as u32
        };
        std::array::from_fn(|word| {
            low.wrapping_add(word as u32 + 1).wrapping_mul((index as u32).wrapping_mul(0x9e37_79b9) | 1)
        })
    }

    fn merge(&self, a: [u32; N], b: [u32; N]) -> [u32; N] {
        std::array::from_fn(|word| a[word].wrapping_add(b[word]))
    }

    fn finish(&self, sums: [u32; N], count: u64) -> u32 {
        sums.into_iter().fold(count as u32, |all, sum| all.wrapping_mul(31).wrapping_add(sum))
    }
}

/// `wgsl` and `cuda` are the type of an element in that language, and the expression of its low bits.
fn checksum<T: Element, const N: usize>(wgsl: [&str; 2], cuda: [&str; 2]) -> Reduction<T, u32> {
    let words = |word: &dyn Fn(usize) -> String| (0..N).map(word).collect::<Vec<_>>().join(", ");
    let total = (0..N).fold("count".to_owned(), |all, word| format!("({all} * 31u + sums.at[{word}])"));
    let (lifted, merged) = (
        words(&|word| format!("(low + {}u) * (word(index) | 1u)", word + 1)),
        words(&|word| format!("a.at[{word}] + b.at[{word}]")),
    );
    // `word` and `Place` are names of our own shaders too.
    let wgsl = format!(
        "struct Place {{ at: array<u32, {N}> }}
        fn word(index: u32) -> u32 {{ return index * 0x9e3779b9u; }}
        fn identity() -> Place {{ return Place(); }}
        fn lift(element: {}, index: u32) -> Place {{ let low = {}; return Place(array({lifted})); }}
        fn merge(a: Place, b: Place) -> Place {{ return Place(array({merged})); }}
        fn finish(sums: Place, count: u32) -> u32 {{ return {total}; }}",
        wgsl[0], wgsl[1]
    );
    let cuda = format!(
        "unsigned word(unsigned index) {{ return index * 0x9e3779b9u; }}
        struct Reduction {{
            struct State {{ unsigned at[{N}]; }};
            State identity() const {{ return {{}}; }}
            State lift({} element, unsigned long long index) const {{ const unsigned low = {}; return {{{{{lifted}}}}}; }}
            State merge(State a, State b) const {{ return {{{{{merged}}}}}; }}
            unsigned finish(State sums, unsigned count) const {{ return {total}; }}
        }};",
        cuda[0], cuda[1]
    );
    on_gpus(Reduction::new("checksum").with(cpu::version(Checksum::<T, N>(PhantomData))), &wgsl, &cuda)
}

fn every_element_comes_once(device: &Device) -> Result<()> {
    let bytes = checksum::<i8, 12>(["i32", "u32(element)"], ["signed char", "element"]).assume_exact();
    verify(device, OwnReduction::new(&bytes, Checksum::<i8, 12>(PhantomData)));
    let brains = checksum::<bf16, 5>(
        ["f32", "bitcast<u32>(element) >> 16u"],
        ["float", "__float_as_uint(element) >> 16"],
    );
    verify(device, OwnReduction::new(&brains, Checksum::<bf16, 5>(PhantomData)));
    let wide = checksum::<i64, 1>(["vec2u", "element.x"], ["long long", "element"]).assume_exact();
    verify(
        device,
        OwnReduction::new(&wide, Checksum::<i64, 1>(PhantomData)).elements(|element| element % (1 << 40)),
    );
    Ok(())
}

/// The mean of the logarithms, to some base.
struct LogMean(f32);

impl Reducer for LogMean {
    type Element = f32;
    type State = f32;
    type Output = f32;

    fn identity(&self) -> f32 {
        0.0
    }

    fn lift(&self, element: f32, _: u64) -> f32 {
        element.ln()
    }

    fn merge(&self, a: f32, b: f32) -> f32 {
        a + b
    }

    fn finish(&self, sum: f32, count: u64) -> f32 {
        sum / (count.max(1) as f32 * self.0.ln())
    }
}

const LOG_MEAN_WGSL: &str = "
fn identity() -> f32 { return 0.0; }
fn lift(element: f32, index: u32) -> f32 { return log(element); }
fn merge(a: f32, b: f32) -> f32 { return a + b; }
fn finish(sum: f32, count: u32) -> f32 { return sum / (f32(max(count, 1u)) * log(bitcast<f32>(constants[0]))); }";

const LOG_MEAN_CUDA: &str = "struct Reduction {
    float base;
    using State = float;
    float identity() const { return 0; }
    float lift(float element, unsigned long long) const { return logf(element); }
    float merge(float a, float b) const { return a + b; }
    float finish(float sum, unsigned long long count) const { return sum / (max(count, 1ull) * logf(base)); }
};";

fn log_mean(base: f32) -> Reduction<f32, f32> {
    on_gpus(
        Reduction::new("log mean").with(cpu::version(LogMean(base))).constant(base),
        LOG_MEAN_WGSL,
        LOG_MEAN_CUDA,
    )
}

fn a_sum_of_logarithms(device: &Device) -> Result<()> {
    verify(
        device,
        OwnReduction::new(&log_mean(2.0), LogMean(2.0))
            .tolerance(1e-4)
            .elements(|element| element.abs() + 1e-3),
    );
    Ok(())
}

fn constants_change(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&[4.0_f32, 64.0], &[2], device)?;
    for (base, expected) in [(2.0, 4.0), (4.0, 2.0)] {
        let (plan, mut result) =
            (ReducePlan::custom(device, x.layout(), &log_mean(base), 0)?, Tensor::zeros(&[], device)?);
        plan.run(&x, &mut result.view_mut()?, &mut plan.workspace()?)?;
        assert!((result.item()? - expected).abs() < 1e-5 && plan.determinism() == Determinism::PerDevice);
    }
    Ok(())
}

fn bad_reductions(device: &Device) -> Result<()> {
    let (x, bytes) = (Tensor::<f32>::zeros(&[3], device)?, Tensor::<i8>::zeros(&[3], device)?);
    refused!(
        x.reduce_with(&Reduction::<f32, f32>::new("bare"), 0),
        Unsupported,
        "\"bare\" has no version for"
    );
    refused!(x.reduce_with(&Reduction::<f32, bf16>::new("narrow"), 0), InvalidArgument, "have it give f32");
    refused!(
        x.reduce_with(&log_mean(2.0), ReduceOptions::all().nan(NanPolicy::Ignore)),
        InvalidArgument,
        "no NaN policy"
    );
    refused!(x.reduce_with(&log_mean(2.0).constant(1_u8), 0), InvalidArgument, "32 or 64 bits");
    refused!(
        x.reduce_with(&(0..4).fold(log_mean(2.0), |all, each| all.constant(each as u64)), 0),
        InvalidArgument,
        "40 bytes"
    );
    let large = checksum::<i8, 13>(["i32", "u32(element)"], ["signed char", "element"]);
    refused!(bytes.reduce_with(&large, 0), InvalidArgument, "has 52 bytes, but the limit is 48");
    Ok(())
}

pub(crate) fn wgsl_errors(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&[1.0_f32, 4.0], &[2], device)?;
    let with = |old, new| x.reduce_with(&on_gpus(log_mean(2.0), &LOG_MEAN_WGSL.replace(old, new), ""), 0);
    refused!(
        with("log(element)", "log(elemnt)"),
        InvalidArgument,
        "line 3: no definition in scope for identifier: `elemnt`, in: fn lift("
    );
    refused!(with("a + b", "u32(a + b)"), InvalidArgument, "line 4");
    refused!(with("fn merge", "fn join"), InvalidArgument, "no function `merge`");
    refused!(with("index: u32", "index: i32"), InvalidArgument, "`lift` must be fn(f32, u32) -> f32");
    refused!(
        with("element: f32, index: u32) -> f32 { return log(element)", "e: u32, i: u32) -> f32 { return 0.0"),
        InvalidArgument,
        "as `u32`"
    );
    refused!(with("fn identity", "var<workgroup> all: u32; fn identity"), InvalidArgument, "no resources");
    let aligned = "fn identity() -> vec3<f64> { return vec3<f64>(); }";
    refused!(with("fn identity() -> f32 { return 0.0; }", aligned), InvalidArgument, "at most 16 bytes");
    match with("return a + b;", "return f32(f64(a) + f64(b));") {
        Ok(doubled) => assert!((doubled.item()? - 1.0).abs() < 1e-5),
        lacking => refused!(lacking, Unsupported, "SHADER_F64"),
    }
    let padded = "struct Sum { @align(32) all: f32 }
        fn identity() -> Sum { return Sum(); }
        fn lift(element: f32, index: u32) -> Sum { return Sum(element); }
        fn merge(a: Sum, b: Sum) -> Sum { return Sum(a.all + b.all); }
        fn finish(sum: Sum, count: u32) -> f32 { return sum.all; }";
    assert_eq!(with(LOG_MEAN_WGSL, padded)?.item()?, 5.0);
    let looped =
        with("return a + b;", "var sum = a; for (var i = 0; i < 2; i++) { sum += b / 2.0; } return sum;")?;
    assert!((looped.item()? - 1.0).abs() < 1e-5);
    Ok(())
}

pub(crate) fn cuda_errors(device: &Device) -> Result<()> {
    let wrong = on_gpus(log_mean(2.0), "", &LOG_MEAN_CUDA.replace("logf(element)", "logf(elemnt)"));
    refused!(
        Tensor::<f32>::zeros(&[3], device)?.reduce_with(&wrong, 0),
        InvalidArgument,
        "your source(5): error"
    );
    Ok(())
}

/// A reduction of integers by any `merge`, whose identity is 0.
struct Merging(fn(i64, i64) -> i64);

impl Reducer for Merging {
    type Element = i16;
    type State = i64;
    type Output = i64;

    fn identity(&self) -> i64 {
        0
    }

    fn lift(&self, element: i16, _: u64) -> i64 {
        element.into()
    }

    fn merge(&self, a: i64, b: i64) -> i64 {
        self.0(a, b)
    }

    fn finish(&self, state: i64, _: u64) -> i64 {
        state
    }
}

pub(crate) fn faulty_merges_are_reported(device: &Device) -> Result<()> {
    let failure = |version, reference| {
        let own = OwnReduction::new(
            &Reduction::new("faulty").with(cpu::version(Merging(version))),
            Merging(reference),
        );
        Suite::new(device).custom(own).cases(50).run().unwrap_err().to_string()
    };
    type Merge = fn(i64, i64) -> i64;
    let faults: [(Merge, _); 3] = [
        (|a, b| if a == 0 { b } else { a }, "depends on the order"),
        (|a, b| if a == 0 || b == 0 { a + b } else { (a + b) / 2 }, "how the states are grouped"),
        (|a, b| a.min(b), "the identity changes"),
    ];
    for (merge, fault) in faults {
        assert!(failure(merge, merge).contains(fault), "{}", failure(merge, merge));
    }
    assert!(failure(|a, b| a ^ b, |a, b| a + b).contains("expected"));
    Ok(())
}
