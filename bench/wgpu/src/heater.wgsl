// A long chain of arithmetic, whose time depends on the GPU's clock rate alone.

@group(0) @binding(0) var<storage, read_write> word: u32;

@compute @workgroup_size(1)
fn main() {
    var x = word;
    for (var step = 0u; step < 30000u; step++) {
        x = x * 747796405u + (x >> 7u) + 1u;
    }
    word = x;
}
