//! Every shader is valid, and translates for every platform. None of this needs a GPU.

use std::path::Path;

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use super::*;
use crate::operation::REAL64;
use crate::params::{Binding, Params};

pub(super) fn analyse(source: &str, capabilities: Capabilities) -> (naga::Module, ModuleInfo) {
    let module = naga::front::wgsl::parse_str(source)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let info = Validator::new(ValidationFlags::all(), capabilities)
        .validate(&module)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    (module, info)
}

/// The HLSL that wgpu's DX12 backend makes with the options of `Context::compile`.
fn to_hlsl(module: &naga::Module, info: &ModuleInfo, shader_model: hlsl::ShaderModel) -> String {
    let options = hlsl::Options {
        shader_model,
        special_constants_binding: Some(hlsl::BindTarget { register: 1, ..Default::default() }),
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let entry_point = Some((naga::ShaderStage::Compute, "main"));
    let (module, info) =
        naga::back::pipeline_constants::process_overrides(module, info, entry_point, &Default::default())
            .unwrap();
    let mut text = String::new();
    hlsl::Writer::new(&mut text, &options, &Default::default()).write(&module, &info, None).unwrap();
    text
}

/// Translates a shader for each backend that can have `features`. Returns what the compilers that
/// `scripts/shaders/check` runs would be given, by the file's extension.
fn translate(shader: Shader, features: Features) -> Vec<(&'static str, String)> {
    let mut capabilities = Capabilities::empty();
    capabilities.set(Capabilities::SHADER_INT64, features.contains(Features::SHADER_INT64));
    capabilities.set(Capabilities::FLOAT64, features.contains(Features::SHADER_F64));
    let source = shader.source(features);
    let (module, info) = analyse(&source, capabilities);

    let words = spv::write_vec(&module, &info, &Default::default(), None).unwrap();
    assert_eq!(words[0], 0x0723_0203);
    // Only Vulkan has f64.
    if features.contains(Features::SHADER_F64) {
        return Vec::new();
    }

    let options = msl::Options { lang_version: (2, 4), ..Default::default() };
    let (metal, _) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    assert!(metal.contains("kernel void"));

    let mut texts = vec![("dxc", to_hlsl(&module, &info, hlsl::ShaderModel::V6_0))];
    // Browsers and FXC have no 64-bit integers.
    if features.is_empty() {
        texts.extend([("fxc", to_hlsl(&module, &info, hlsl::ShaderModel::V5_1)), ("tint", source)]);
    }
    texts
}

/// The sets of features that give `shader` a source of its own.
fn feature_sets(shader: Shader) -> Vec<Features> {
    if shader.element.real64 {
        return vec![REAL64];
    }
    let mut sets = vec![Features::empty(), Features::SHADER_INT64];
    sets.dedup_by_key(|features| shader.source(*features));
    sets
}

/// If `ARGREDUCE_SHADERS` names a folder, the translations are left there. A file's name lists what sets it apart.
/// `ARGREDUCE_SHADERS_NAMED` keeps only those that have its text in their names.
#[test]
fn every_shader_translates() {
    let folder = std::env::var_os("ARGREDUCE_SHADERS");
    let only = std::env::var("ARGREDUCE_SHADERS_NAMED").unwrap_or_default();
    for &shader in catalog() {
        for features in feature_sets(shader) {
            let Shader { operator, traversal, element, may_skip, threads, burst } = shader;
            let Element { width, bools, brain, real64 } = element;
            let int64 = features.contains(Features::SHADER_INT64);
            let switches = [
                (bools, ",bools"),
                (brain, ",brain"),
                (real64, ",f64"),
                (!may_skip, ",no-skip"),
                (int64, ",int64"),
            ];
            let switches = switches.map(|(on, name)| if on { name } else { "" }).concat();
            let name =
                format!("{operator:?}-{traversal:?}-width={width}{switches}-threads={threads}-burst={burst}");
            let name = name.replace(" { ", ",").replace(": ", "=").replace([' ', '}'], "");
            if !name.contains(&only) {
                continue;
            }
            println!("{name}");
            let texts = translate(shader, features);
            let Some(folder) = &folder else { continue };
            for (extension, text) in texts {
                std::fs::write(Path::new(folder).join(&name).with_extension(extension), text).unwrap();
            }
        }
    }
}

fn any_reduction() -> naga::Module {
    analyse(&catalog()[0].source(Features::empty()), Capabilities::empty()).0
}

#[test]
fn params_are_laid_out_as_in_wgsl() {
    let module = any_reduction();
    let (_, params) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some("Params")).unwrap();
    let naga::TypeInner::Struct { members, .. } = &params.inner else { panic!("not a struct") };
    let found: Vec<_> =
        members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset as usize)).collect();
    macro_rules! offsets {
        ($($field:ident)*) => { [$((stringify!($field), std::mem::offset_of!(Params, $field))),*] };
    }
    let expected = offsets! {
        origin across along column slots keying second_keying
        inner_across live_slices items len lanes_log2 gap_log2 chunk first_slot
        spills spill_at read_at part_stride slice_stride k wanted notes_at
        options output_size tie word_stride status_at sign code total_len
        scalar shard_offset infinity fraction_bits correction index_size
        length_words length_sign zero turns reading_sides writing_sides reduced_cuts all_cuts
        shares tile_slices regroups live_steps parts cells cell_shift sources constants inner sides cuts steps
    };
    assert_eq!(found, expected);
}

#[test]
fn bindings_are_declared_as_the_layout_has_them() {
    let module = any_reduction();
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
