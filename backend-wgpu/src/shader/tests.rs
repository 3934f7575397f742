//! Every shader is valid, and translates for every platform. None of this needs a GPU.

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::*;
use crate::operator::REAL64;
use crate::params::{Binding, Params};
use crate::tuning::{DEEP_BURST, THREADS};

fn every_shader() -> Vec<Shader> {
    use {Operator::*, Traversal::*};
    let reductions = [
        Scan,
        Rows { masked: false },
        ShortRows { rows: 2 },
        Columns { count: 2 },
        General { merging: false },
        General { merging: true },
    ];
    let selections = [
        Rows { masked: true },
        Insert { kept: 5 },
        Sort { merging: false },
        Sort { merging: true },
        MergeSort,
    ];
    let mut shaders = Vec::new();
    let mut add = |operator, traversals: &[Traversal], widths: &[u64]| {
        for &traversal in traversals {
            shaders.extend(widths.iter().map(|&width| Shader {
                operator,
                traversal,
                width,
                bools: width == 1,
                threads: THREADS,
                burst: DEEP_BURST,
            }));
        }
    };
    add(Arg, &[&reductions[..], &selections].concat(), &[1, 2, 4, 8]);
    for on in [false, true] {
        add(Extrema { both: on }, &reductions, &[1, 2, 4, 8]);
        add(Integer { product: on }, &reductions, &[1, 2, 4, 8]);
        add(Float { product: on, brain: false, may_skip: on }, &reductions, &[2, 4, 8]);
        add(Float { product: on, brain: true, may_skip: !on }, &reductions, &[2]);
        add(Binary { divides: on }, &[Elementwise], &[1, 2, 4, 8]);
    }
    shaders
}

fn needs_f64(shader: Shader) -> bool {
    matches!(shader.operator, Operator::Float { .. }) && shader.width == 8
}

fn parse(shader: Shader, features: Features) -> naga::Module {
    let source = shader.source(features);
    naga::front::wgsl::parse_str(&source)
        .unwrap_or_else(|error| panic!("{shader:?}: {}", error.emit_to_string(&source)))
}

fn translate(shader: Shader, features: Features, capabilities: Capabilities) {
    let module = parse(shader, features);
    let info = Validator::new(ValidationFlags::all(), capabilities)
        .validate(&module)
        .unwrap_or_else(|error| panic!("{shader:?}: {}", error.emit_to_string(&shader.source(features))));

    let options = spv::Options { lang_version: (1, 3), ..Default::default() };
    let words =
        spv::write_vec(&module, &info, &options, None).unwrap_or_else(|error| panic!("{shader:?}: {error}"));
    assert_eq!(words[0], 0x0723_0203);
    // Of wgpu's backends, only Vulkan has f64.
    if needs_f64(shader) {
        return;
    }

    let options = msl::Options { lang_version: (2, 4), ..Default::default() };
    let (metal, _) = msl::write_string(&module, &info, &options, &Default::default())
        .unwrap_or_else(|error| panic!("{shader:?}: {error}"));
    assert!(metal.contains("kernel void"));

    let shader_model = if features.is_empty() { hlsl::ShaderModel::V5_1 } else { hlsl::ShaderModel::V6_0 };
    let (mut text, options) = (String::new(), hlsl::Options { shader_model, ..Default::default() });
    hlsl::Writer::new(&mut text, &options, &Default::default())
        .write(&module, &info, None)
        .unwrap_or_else(|error| panic!("{shader:?}: {error}"));
    assert!(text.contains("[numthreads(256, 1, 1)]"));
}

#[test]
fn every_shader_translates_with_no_features() {
    for shader in every_shader().into_iter().filter(|&shader| !needs_f64(shader)) {
        translate(shader, Features::empty(), Capabilities::empty());
    }
}

#[test]
fn every_shader_translates_with_all_features() {
    let capabilities = Capabilities::SHADER_INT64 | Capabilities::FLOAT64;
    for shader in every_shader() {
        translate(shader, REAL64, capabilities);
    }
}

#[test]
fn params_are_laid_out_as_in_wgsl() {
    let module = parse(every_shader()[0], Features::empty());
    let (_, params) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some("Params")).unwrap();
    let naga::TypeInner::Struct { members, .. } = &params.inner else { panic!("not a struct") };
    let found: Vec<_> =
        members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset as usize)).collect();
    macro_rules! offsets {
        ($($field:ident)*) => { [$((stringify!($field), std::mem::offset_of!(Params, $field))),*] };
    }
    let expected = offsets! {
        origin across along column slots keying second_keying
        inner_across inner_along items len lanes_log2 gap_log2 chunk first_slot
        spills spill_at merge_at part_stride slice_stride k old_ceilings new_ceilings
        options output_size tie word_stride status_at sign code total_len
        scalar shard_offset infinity inner
    };
    assert_eq!(found, expected);
}

#[test]
fn bindings_are_declared_as_the_layout_has_them() {
    let module = parse(every_shader()[0], Features::empty());
    let declared: Vec<_> = Binding::ALL
        .iter()
        .filter_map(|binding| {
            let mut globals = module.global_variables.iter().map(|(_, global)| global);
            let global =
                globals.find(|global| global.binding.is_some_and(|at| at.binding == binding.number()))?;
            let naga::AddressSpace::Storage { access } = global.space else { return None };
            Some(access.contains(naga::StorageAccess::STORE))
        })
        .collect();
    assert_eq!(declared, Binding::ALL.map(Binding::is_written));
}
