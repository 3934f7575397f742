//! A test that no shader indexes an array out of bounds. WGSL lets such an access end the thread, but most drivers
//! forgive it, so right answers prove nothing.
//!
//! This crate's unit tests therefore compile shaders that compare every index with its array's length. A thread
//! that has found one too large ends by writing that access's number to each writable binding of words or vectors. One of those is
//! always the device's spare buffer, which nothing else writes, and the test looks there.

use std::sync::Mutex;

use argreduce_conformance::Suite;
use argreduce_core::Layout;
use naga::{AddressSpace, ArraySize, Expression, Module, StorageAccess, TypeInner};

use super::tests::analyse;
use crate::Wgpu;
use crate::sync::lock;

/// The text of each access that has been given a check. Their numbers start at 1.
static ACCESSES: Mutex<Vec<String>> = Mutex::new(Vec::new());

const CHECK: &str = "
var<private> strayed: u32;

fn within(index: u32, len: u32, access: u32) -> u32 {
    strayed = select(strayed, access, index >= len);
    return index;
}
";

/// `source`, which ends with its entry point, with a check on each index that is not a constant.
pub(crate) fn with_checks(source: &str) -> String {
    let (module, info) = analyse(source, naga::valid::Capabilities::all());
    let mut insertions = Vec::new();
    for (handle, function) in module.functions.iter() {
        for (access, expression) in function.expressions.iter() {
            let &Expression::Access { base, .. } = expression else { continue };
            let span =
                function.expressions.get_span(access).to_range().expect("it has a place in the source");
            let array = indexed(&source[span.clone()]);
            let len = length(&module, info[handle][base].ty.inner_with(&module.types), array);
            let mut accesses = lock(&ACCESSES);
            accesses.push(format!("{} in {}", &source[span.clone()], function.name.as_deref().unwrap()));
            insertions.push((span.start + array.len() + 1, "within(u32(".to_owned()));
            insertions.push((span.end - 1, format!("), {len}, {}u)", accesses.len())));
        }
    }
    insertions.push((source.rfind('}').unwrap(), report(&module)));
    insertions.sort();
    let mut checked = source.to_owned();
    insertions.iter().rev().for_each(|(at, text)| checked.insert_str(*at, text));
    checked + CHECK
}

/// The `array` of `array[index]`. Either may have brackets of its own.
fn indexed(access: &str) -> &str {
    let mut depth = 0;
    let opening = access.bytes().rposition(|byte| {
        depth += i32::from(byte == b']') - i32::from(byte == b'[');
        depth == 0
    });
    &access[..opening.expect("its brackets match")]
}

/// WGSL for the length of `array`.
fn length(module: &Module, ty: &TypeInner, array: &str) -> String {
    match *ty {
        TypeInner::Pointer { base, .. } => length(module, &module.types[base].inner, array),
        TypeInner::Array { size: ArraySize::Constant(len), .. } => format!("{len}u"),
        TypeInner::Array { size: ArraySize::Dynamic, .. } => format!("arrayLength(&{array})"),
        TypeInner::Vector { size, .. } => format!("{}u", size as u8),
        _ => panic!("the length of {array}, a {ty:?}, is unknown"),
    }
}

/// The statement that ends the entry point.
fn report(module: &Module) -> String {
    let writes = module.global_variables.iter().filter_map(|(_, global)| {
        let AddressSpace::Storage { access } = global.space else { return None };
        let TypeInner::Array { base, .. } = module.types[global.ty].inner else { return None };
        let name = global.name.as_deref()?;
        match module.types[base].inner {
            _ if !access.contains(StorageAccess::STORE) => None,
            TypeInner::Atomic(_) => Some(format!("atomicStore(&{name}[0], strayed);")),
            TypeInner::Vector { .. } => Some(format!("{name}[0].x = strayed;")),
            _ => None,
        }
    });
    format!("if strayed != 0u {{ {} }}", writes.collect::<String>())
}

#[test]
#[ignore = "it needs an adapter, and compiles shaders of its own; scripts/shaders/check runs it"]
fn no_access_is_out_of_bounds() -> Result<(), Box<dyn std::error::Error>> {
    // Two handles on one device, because a spare buffer can't be an input of the handle that binds it.
    let observer = Wgpu::new()?;
    let gpu = Wgpu::from_device(observer.device().clone(), observer.queue().clone())?;
    let cases = std::env::var("ARGREDUCE_CASES").map_or(Ok(100), |cases| cases.parse())?;
    let report = Suite::new(&gpu).all().cases(cases).run();

    let spare = &gpu.context.spare_writable;
    let words = observer.view::<u32>(spare, Layout::contiguous(&[spare.size() as usize / 4])?)?;
    let stray = (words.max(0)?.item()? as usize).checked_sub(1);
    assert_eq!(stray.map(|number| lock(&ACCESSES)[number].clone()), None, "an index was out of bounds");
    println!("{}", report?);
    Ok(())
}
