//! Takes the three versions of `iamax` out of the example, so that what is timed is what users read. The whole example
//! would bring every backend into each benchmark.

const EXAMPLE: &str = "../../examples/own_reduction.rs";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={EXAMPLE}");
    let text = std::fs::read_to_string(EXAMPLE)?;
    let find = |mark: &str| text.find(mark).ok_or(format!("{EXAMPLE} has no `{mark}`"));
    let versions = &text[find("struct Iamax")?..find("/// The three versions as one value")?];
    Ok(std::fs::write(std::env::var("OUT_DIR")? + "/iamax.rs", versions)?)
}
