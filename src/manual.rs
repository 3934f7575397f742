//! Makes a doctest of every Rust snippet in the manual. `scripts/lint` fails if a page with one is missing.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    backends: "docs/backends.md",
    cpu: "docs/cpu.md",
    cuda: "docs/cuda.md",
    own_reductions: "docs/own-reductions.md",
    sampling: "docs/sampling.md",
    serving: "docs/serving.md",
    semantics: "docs/semantics.md",
    tensors: "docs/tensors.md",
    wgpu: "docs/wgpu.md",
    writing_a_backend: "docs/writing-a-backend.md",
}
