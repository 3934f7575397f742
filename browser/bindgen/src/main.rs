//! `wasm-bindgen --target web --out-dir DIRECTORY MODULE..`, in the version that the lock file has.
//!
//! The tool must match the library exactly, and this builds in a fraction of the time of `wasm-bindgen-cli`.

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (directory, modules) = arguments.split_first().ok_or("the arguments are DIRECTORY MODULE..")?;
    for module in modules {
        Bindgen::new().input_path(module).web(true)?.omit_default_module_path(false).generate(directory)?;
    }
    Ok(())
}
