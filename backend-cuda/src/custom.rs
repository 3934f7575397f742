//! A user's reduction: a C++ functor, which NVRTC compiles into the traversals that our own operators have.
//!
//! Each kernel is compiled when a plan first needs it, and is kept until the process ends.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

use argreduce_core::backend::{Custom, Problem, Version};
use argreduce_core::{DType, Element, Error, Result};

use crate::archive::{Code, Module};
use crate::choose::Traversal;
use crate::context::lock;
use crate::driver::Driver;
use crate::nvrtc::{Compiled, Nvrtc};
use crate::tuning::LIGHT_ACCUMULATOR;

/// The path and the text of each source in `kernels/`, from `build.rs`.
const HEADERS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));

/// What a user's source is called in the compiler's messages.
const SOURCE_NAME: &str = "your source";

/// CUDA's version of a [`Reduction`](argreduce_core::Reduction): C++ that defines this functor.
///
/// ```cpp
/// struct Reduction {
///     float limit;  // data members, if there are any, are the reduction's constants
///     using State = unsigned long long;
///
///     State identity() const { return 0; }
///     State lift(float element, unsigned long long index) const { return element > limit; }
///     State merge(State a, State b) const { return a + b; }
///     unsigned long long finish(State above, unsigned long long count) const { return above; }
/// };
/// ```
///
/// An element of `f16` or `bf16` comes as a `float`. `lift` may also be given bits that are no element's, and its state is then dropped.
/// The source can include no headers. A plan compiles it, and needs NVRTC for that.
///
/// # Safety
///
/// The functions end for any arguments, and have no undefined behaviour. They touch no memory but their own, and don't
/// synchronise threads.
pub unsafe fn version<T: Element, O: Element>(source: &str) -> Version<T, O> {
    Version::new(Source(source.into()))
}

struct Source(String);

/// A user's source, for the types of one problem.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Functor<'a> {
    custom: &'a Custom,
    source: &'a str,
    types: Types,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Types {
    input: DType,
    output: DType,
    rounds: bool,
}

/// A kernel of a functor for an architecture or, with `None`, the functor alone.
type Key = (String, Types, Option<(&'static str, i32)>);

static COMPILED: LazyLock<Mutex<HashMap<Key, &'static Module>>> = LazyLock::new(Mutex::default);

impl<'a> Functor<'a> {
    pub(crate) fn of(problem: &'a Problem) -> Result<Self> {
        let custom = problem.custom().expect("the operation is a user's");
        let types =
            Types { input: problem.dtype(), output: problem.output_dtype(), rounds: problem.rounds() };
        Ok(Self { custom, source: &custom.version::<Source>("CUDA")?.0, types })
    }

    /// The bytes of its data members.
    pub(crate) fn constants(self) -> [u64; 4] {
        let words = self.custom.constants();
        std::array::from_fn(|pair| u64::from(words[2 * pair + 1]) << 32 | u64::from(words[2 * pair]))
    }

    /// The size of its state in whole words, which a launch is chosen by. It refuses one that is past the limit.
    pub(crate) fn state_bytes(self, driver: &Driver) -> Result<usize> {
        let bytes = self.cached(driver, None)?.accumulator;
        self.custom.check_state(bytes).map(|()| bytes)
    }

    pub(crate) fn module(
        self,
        driver: &Driver,
        traversal: Traversal,
        architecture: i32,
    ) -> Result<&'static Module> {
        self.cached(driver, Some((traversal, architecture)))
    }

    fn cached(self, driver: &Driver, kernel: Option<(Traversal, i32)>) -> Result<&'static Module> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let key = (
            self.source.to_owned(),
            self.types,
            kernel.map(|(traversal, architecture)| (traversal.module(), architecture)),
        );
        if let Some(module) = lock(&COMPILED).get(&key) {
            return Ok(module);
        }
        // Not under the lock, which would make threads wait for each other's compiles.
        let (nvrtc, name) = (
            Nvrtc::load(driver.major_version())?,
            format!("custom_{}", NEXT.fetch_add(1, Ordering::Relaxed)),
        );
        let kernel = kernel.map(|(traversal, architecture)| {
            Ok(KernelSpec {
                name: &name,
                traversal,
                architecture,
                is_large: self.state_bytes(driver)? > LIGHT_ACCUMULATOR,
            })
        });
        let (accumulator, image) =
            compile(nvrtc, self.source, self.types, kernel.transpose()?)?.map_err(|log| {
                Error::InvalidArgument(format!("the CUDA source of {} doesn't compile: {log}", self.custom))
            })?;
        let new =
            || &*Box::leak(Box::new(Module { name: name.leak(), accumulator, code: Code::Compiled(image) }));
        Ok(lock(&COMPILED).entry(key).or_insert_with(new))
    }
}

#[derive(Clone, Copy)]
struct KernelSpec<'a> {
    name: &'a str,
    traversal: Traversal,
    architecture: i32,
    /// Whether the state is large, and so gets more registers for fewer blocks.
    is_large: bool,
}

impl KernelSpec<'_> {
    /// The traversal's file and its launch bounds. They follow `kernels/compile.py`, and leave a large state more room.
    fn header_and_bounds(self) -> (&'static str, &'static str) {
        let (header, bounds) = match self.traversal {
            Traversal::Rows => ("rows", ["1024,1"; 2]),
            Traversal::Scan => ("scan", ["256,5", "256,4"]),
            Traversal::Columns => ("columns", ["256,4", "256,2"]),
            Traversal::Planes => ("planes", ["256,4", "256,3"]),
            Traversal::Tiles => ("tiles", ["128,4", "128,3"]),
            Traversal::MaskedTiles => ("tiles", ["128,3"; 2]),
            Traversal::Segments => ("segments", ["128,3"; 2]),
            other => unreachable!("no reduction goes by {other:?}"),
        };
        (header, bounds[usize::from(self.is_large)])
    }
}

/// The size of the accumulator and the image of a `kernel`, or of the functor alone. The inner error is what the compiler has against it.
fn compile(
    nvrtc: &Nvrtc,
    source: &str,
    types: Types,
    kernel: Option<KernelSpec<'_>>,
) -> Result<Result<(usize, Vec<u8>), String>> {
    let (input, output) = (type_name(types.input, true), type_name(types.output, false));
    let (header, bounds) = kernel.map_or(("scan", ""), KernelSpec::header_and_bounds);
    // Our headers come first, so that the user's macros can't reach them.
    let mut text = format!(
        "#include \"operators/simple.cuh\"\n#include \"traversals/{header}.cuh\"\n\
         namespace user {{\n#include \"{SOURCE_NAME}\"\n}}\n\
         using Custom = Simple<WithConstants<user::Reduction>, {input}, {output}, {}>;\n",
        types.rounds
    );
    let mut architecture = "compute_75".to_owned();
    match kernel {
        None => text += "extern \"C\" __device__ const u32 accumulator_size = sizeof(Custom::Accumulator);\n",
        Some(KernelSpec { name, traversal, architecture: own, .. }) => {
            text += &format!(
                "#define NAME {name}\n#define TRAVERSAL {}\n#define OPERATOR Custom\n#define BOUNDS {bounds}\n\
                 #define OPERATOR_HEADER \"base.cuh\"\n#define TRAVERSAL_HEADER \"base.cuh\"\n#include \"kernel.cu\"\n",
                traversal.module()
            );
            // A driver refuses the PTX of a later NVRTC, but takes its machine code.
            if nvrtc.supports(own)? {
                architecture = format!("sm_{own}");
            }
        }
    }
    let options = [&format!("-arch={architecture}"), "-std=c++17", "-default-device", "-fmad=false", "-w"]
        .map(String::from);
    let outcome = nvrtc.compile(&text, &[HEADERS, &[(SOURCE_NAME, source)]].concat(), &options)?;
    Ok(outcome.map_err(|log| first_error(&log, source)).and_then(|Compiled { ptx, machine_code }| {
        let accumulator = accumulator_size(&String::from_utf8_lossy(&ptx)).ok_or("its state has no size")?;
        Ok((accumulator, if machine_code.is_empty() { ptx } else { machine_code }))
    }))
}

/// The type in C++. An element of a float type is named by its format.
fn type_name(dtype: DType, is_element: bool) -> &'static str {
    match dtype {
        DType::F16 => "F16",
        DType::Bf16 => "Bf16",
        DType::F32 => {
            if is_element {
                "F32"
            } else {
                "float"
            }
        }
        DType::F64 => {
            if is_element {
                "F64"
            } else {
                "double"
            }
        }
        DType::I8 => "signed char",
        DType::I16 => "short",
        other => other.name(),
    }
}

fn accumulator_size(ptx: &str) -> Option<usize> {
    ptx.split_once("accumulator_size = ")?.1.split_once(';')?.0.parse().ok()
}

/// The first message of a log, with the line of the user's `source` that it names.
fn first_error(log: &str, source: &str) -> String {
    let message = log.lines().next().unwrap_or_default();
    let place = message.strip_prefix(SOURCE_NAME).and_then(|rest| rest.strip_prefix('(')?.split_once(')'));
    let line =
        place.and_then(|(number, _)| source.lines().nth(number.parse::<usize>().ok()?.checked_sub(1)?));
    line.map_or_else(|| message.to_owned(), |line| format!("{message}, in: {}", line.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPREAD: &str = "struct Reduction {
        float scale;
        struct State { double low, high; unsigned long long first; bool any; };
        State identity() const { return {1e300, -1e300, ~0ull, false}; }
        State lift(double element, unsigned long long index) const { return {element, element, index, true}; }
        State merge(State a, State b) const { return {min(a.low, b.low), max(a.high, b.high), min(a.first, b.first), a.any || b.any}; }
        float finish(State state, unsigned long long count) const { return scale * (state.high - state.low) + state.first; }
    };";

    fn compiled(
        source: &str,
        input: DType,
        traversal: Option<Traversal>,
    ) -> Result<(usize, Vec<u8>), String> {
        let kernel = traversal.map(|traversal| KernelSpec {
            name: "test",
            traversal,
            architecture: 90,
            is_large: true,
        });
        compile(Nvrtc::load(13).unwrap(), source, Types { input, output: DType::F32, rounds: true }, kernel)
            .unwrap()
    }

    #[test]
    #[ignore = "needs NVRTC on the library path"]
    fn a_functor_compiles_for_every_traversal_and_type() {
        use Traversal::*;
        let traversals = [Rows, Scan, Columns, Planes, Tiles, MaskedTiles, Segments].into_iter().cycle();
        for (&input, traversal) in DType::ALL.iter().zip(traversals) {
            let (bytes, image) = compiled(SPREAD, input, Some(traversal)).unwrap();
            assert_eq!((bytes, &image[..4]), (32, &b"\x7fELF"[..]), "{input} by {traversal:?}");
        }
        assert_eq!(compiled(SPREAD, DType::F32, None).unwrap().0, 32);
    }

    #[test]
    #[ignore = "needs NVRTC on the library path"]
    fn a_compile_error_shows_the_users_own_line() {
        let error = compiled(&SPREAD.replace("index, true", "indx, true"), DType::F32, None).unwrap_err();
        assert!(
            error.starts_with("your source(5): error") && error.contains("State lift(double element"),
            "{error}"
        );
        let error = compiled(
            &SPREAD.replace("float scale;", "double scale, more[4];"),
            DType::F32,
            Some(Traversal::Scan),
        )
        .unwrap_err();
        assert!(error.contains("at most 32 bytes"), "{error}");
    }
}
