//! A user's reduction: four functions in WGSL, which become an operator by way of `shaders/operators/simple.wgsl`.

mod source;
mod types;

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, OnceLock};

use argreduce_core::backend::{Custom, Version};
use argreduce_core::{Element, Error, Result};

use crate::operators::{CUSTOM, Operator};
use crate::sync::lock;
use source::Checked;

/// wgpu's version of a [`Reduction`](argreduce_core::Reduction): WGSL that defines these functions, for any type of state.
///
/// ```wgsl
/// fn identity() -> u32 { return 0u; }
/// fn lift(element: f32, index: u32) -> u32 { return u32(element > bitcast<f32>(constants[0])); }
/// fn merge(a: u32, b: u32) -> u32 { return a + b; }
/// fn finish(above: u32, count: u32) -> u32 { return above; }
/// ```
///
/// `constants` is an array of the reduction's constants, as 32-bit words. The source may declare other functions, types and
/// constants, under any names, but no resources. What is wrong with it is reported when a plan is built.
///
/// | Element or result | Type in WGSL |
/// |---|---|
/// | `f32`, and an element of `f16` or `bf16` | `f32` |
/// | `bool` | `bool` |
/// | Integers of up to 32 bits | `i32` if signed, else `u32` |
/// | `f64`, `i64`, `u64` | `vec2u`, the bits with the low word first. Or that type itself, on a device that has `SHADER_F64` and `SHADER_INT64`. |
///
/// An integer result of any width may also be an `i32` or a `u32`.
pub fn version<T: Element, O: Element>(source: &str) -> Version<T, O> {
    Version::new(Code { checked: Checked::new(source, T::DTYPE, O::DTYPE), operators: Default::default() })
}

struct Code {
    /// The error is what is wrong with the source.
    checked: Result<Checked, String>,
    /// Where the merge is exact, and where it rounds.
    operators: [OnceLock<&'static Operator>; 2],
}

/// The operator of a reduction, and whether it has 64-bit types.
pub(crate) fn operator(custom: &Custom, rounds: bool) -> Result<(&'static Operator, bool)> {
    let code = custom.version::<Code>("wgpu")?;
    let checked = code.checked.as_ref();
    let checked = checked
        .map_err(|cause| Error::InvalidArgument(format!("the WGSL of {custom} doesn't compile: {cause}")))?;
    custom.check_state(checked.state_bytes)?;
    Ok((code.operators[usize::from(rounds)].get_or_init(|| interned(checked, rounds)), checked.is_wide))
}

/// One operator for each text, so that equal reductions share their pipelines. It is kept until the process ends.
fn interned(checked: &Checked, rounds: bool) -> &'static Operator {
    static ALL: LazyLock<Mutex<HashMap<&str, &Operator>>> = LazyLock::new(Mutex::default);
    let (mut all, source) =
        (lock(&ALL), format!("const ROUNDS = {rounds};\n{}{}", checked.text, CUSTOM.source));
    if let Some(operator) = all.get(&*source) {
        return operator;
    }
    let operator = Box::leak(Box::new(Operator {
        source: source.leak(),
        constants: format!("const NUMBER = {};", all.len()).leak(),
        accumulator_bytes: [checked.state_bytes.next_multiple_of(16) as u64; 2],
        may_not_end: checked.has_loop,
        ..CUSTOM
    }));
    all.insert(operator.source, operator);
    operator
}
