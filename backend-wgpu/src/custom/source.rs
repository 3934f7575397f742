//! Checking a user's WGSL by itself, and making it fit into our shaders.
//!
//! It is parsed alone, so an error has the user's own line. WGSL has no namespaces, so it is then written out again with other
//! names, which can't be any of ours.

use argreduce_core::DType;
use naga::common::wgsl::TypeContext;
use naga::proc::{Alignment, Layouter};
use naga::valid::{Capabilities, TypeFlags, ValidationFlags, Validator};
use naga::{AddressSpace, Function, Module, SourceLocation};

use super::types::{from_bits, to_bits};

/// What a user's source may take for granted. It comes last, so the lines keep their numbers.
const PRELUDE: &str = "\nvar<private> constants: array<u32, 8>;\n";

/// What lets it use `f64`. It goes on the first line, for the same reason.
const DIRECTIVES: &str = "enable wgpu_f64; ";

/// That of an accumulator in `simple.wgsl`.
const STATE_ALIGNMENT: Alignment = Alignment::SIXTEEN;

/// The names that keep a meaning, after the prefix `users_`.
const KNOWN_NAMES: [&str; 5] = ["identity", "lift", "merge", "finish", "constants"];

pub(super) struct Checked {
    /// The user's declarations, and the functions that `simple.wgsl` calls.
    pub(super) text: String,
    pub(super) state_bytes: usize,
    /// Whether it has 64-bit types.
    pub(super) is_wide: bool,
    pub(super) has_loop: bool,
}

impl Checked {
    /// The error is one line that says what is wrong.
    pub(super) fn new(source: &str, input: DType, output: DType) -> Result<Self, String> {
        let source = [DIRECTIVES, source, PRELUDE].concat();
        let mut module = naga::front::wgsl::parse_str(&source)
            .map_err(|error| located(&source, error.location(&source), &error))?;
        let validate = |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(&module);
        let is_wide = validate(Capabilities::empty()).is_err();
        let info = validate(Capabilities::FLOAT64 | Capabilities::SHADER_INT64).map_err(|error| {
            let innermost =
                std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
            located(
                &source,
                error.spans().last().map(|(span, _)| span.location(&source)),
                &innermost.unwrap_or(&error),
            )
        })?;
        let has_resources =
            module.global_variables.iter().any(|(_, global)| global.space != AddressSpace::Private);
        if has_resources || !module.entry_points.is_empty() || !module.overrides.is_empty() {
            return Err("it may declare no resources, workgroup memory, overrides or entry points".into());
        }

        let state = function(&module, "identity")?.result.as_ref().ok_or("`identity` must give a state")?.ty;
        if !info[state].contains(TypeFlags::HOST_SHAREABLE) {
            return Err("a state is kept in buffers, so it can't have a `bool`".into());
        }
        let mut layouter = Layouter::default();
        layouter.update(module.to_ctx()).map_err(|error| error.to_string())?;
        if layouter[state].alignment > STATE_ALIGNMENT {
            return Err("a state can be aligned to at most 16 bytes; write a long vector of 64-bit numbers as an array".into());
        }
        let (decoded, encoded) =
            check_signatures(&module, &module.to_ctx().type_to_string(state), input, output)?;
        let state_bytes = module.types[state].inner.size(module.to_ctx()) as usize;

        rename(&mut module);
        let written = naga::back::wgsl::write_string(&module, &info, naga::back::wgsl::WriterFlags::empty());
        let written = written.map_err(|error| error.to_string())?;
        // The shader starts with its own directives.
        let own: String = written.split_inclusive('\n').filter(|line| !line.starts_with("enable ")).collect();
        let text = format!(
            "{own}
alias SimpleState = {};
fn simple_identity() -> SimpleState {{ return users_identity(); }}
fn simple_lift(bits: vec2u, index: u32) -> SimpleState {{ return users_lift({decoded}, index); }}
fn simple_merge(a: SimpleState, b: SimpleState) -> SimpleState {{ return users_merge(a, b); }}
fn simple_finish(state: SimpleState, count: u32) -> vec2u {{ let result = users_finish(state, count); return {encoded}; }}
fn is_needed(thread: u32) -> bool {{
    users_constants = array(p.constants[0].x, p.constants[0].y, p.constants[0].z, p.constants[0].w,
                            p.constants[1].x, p.constants[1].y, p.constants[1].z, p.constants[1].w);
    return true;
}}
",
            module.to_ctx().type_to_string(state)
        );
        Ok(Self { text, state_bytes, is_wide, has_loop: own.contains("loop {") })
    }
}

fn located(source: &str, location: Option<SourceLocation>, cause: &dyn std::fmt::Display) -> String {
    let Some(SourceLocation { line_number, .. }) = location else { return cause.to_string() };
    let line = source.lines().nth(line_number as usize - 1).unwrap_or_default();
    format!("line {line_number}: {cause}, in: {}", line.trim_start_matches(DIRECTIVES).trim())
}

fn function<'m>(module: &'m Module, name: &str) -> Result<&'m Function, String> {
    let mut functions = module.functions.iter().map(|(_, function)| function);
    functions
        .find(|function| function.name.as_deref() == Some(name))
        .ok_or_else(|| format!("it has no function `{name}`"))
}

/// Checks the four functions against the type of their `state`. It gives the expressions that make an element of `bits`, and bits of a `result`.
fn check_signatures(
    module: &Module,
    state: &str,
    input: DType,
    output: DType,
) -> Result<(&'static str, &'static str), String> {
    let name_of = |ty| module.to_ctx().type_to_string(ty);
    let types = |name| {
        let function = function(module, name)?;
        let arguments: Vec<_> = function.arguments.iter().map(|argument| name_of(argument.ty)).collect();
        Ok::<_, String>((
            arguments,
            function.result.as_ref().map(|result| name_of(result.ty)).unwrap_or_default(),
        ))
    };
    let (element, result) = (types("lift")?.0.into_iter().next().unwrap_or_default(), types("finish")?.1);
    let signatures: [(_, &[&str], _); 4] = [
        ("identity", &[], state),
        ("lift", &[&element, "u32"], state),
        ("merge", &[state, state], state),
        ("finish", &[state, "u32"], &result),
    ];
    for (name, arguments, result) in signatures {
        let found = types(name)?;
        if found.0 != arguments || found.1 != result {
            return Err(format!("`{name}` must be fn({}) -> {result}", arguments.join(", ")));
        }
    }
    let decoded = from_bits(input, &element)
        .ok_or_else(|| format!("`lift` can't take an element of {input} as `{element}`"))?;
    let encoded = to_bits(output, &result)
        .ok_or_else(|| format!("`finish` can't give a result of {output} as `{result}`"))?;
    Ok((decoded, encoded))
}

/// Gives everything that the module declares a name that starts with `users_`, and that naga writes as it is.
fn rename(module: &mut Module) {
    let mut count = 0;
    let mut rename = |name: &mut Option<String>| {
        let Some(name) = name.as_mut().filter(|name| !name.starts_with("__")) else { return };
        count += 1;
        *name = if KNOWN_NAMES.contains(&name.as_str()) {
            format!("users_{name}")
        } else {
            format!("users_{count}_own")
        };
    };
    module.functions.iter_mut().for_each(|(_, function)| rename(&mut function.name));
    module.constants.iter_mut().for_each(|(_, constant)| rename(&mut constant.name));
    module.global_variables.iter_mut().for_each(|(_, global)| rename(&mut global.name));
    let named =
        module.types.iter().filter(|(_, ty)| ty.name.as_ref().is_some_and(|name| !name.starts_with("__")));
    for (handle, mut ty) in named.map(|(handle, ty)| (handle, ty.clone())).collect::<Vec<_>>() {
        rename(&mut ty.name);
        module.types.replace(handle, ty);
    }
}
