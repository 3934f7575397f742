//! A kernel that is not ours, to stand before a timed call as a model's last kernel would.
//!
//! In a row of our own launches, each may start while the one before it runs, because that one allows it. An
//! engine's kernel doesn't.

use argreduce_core::Tensor;
use argreduce_cuda::Cuda;
use argreduce_cuda::cudarc::driver::{CudaFunction, LaunchConfig, PushKernelArg};
use argreduce_cuda::cudarc::nvrtc::Ptx;
use harness::Result;

/// `lead_in_kernel` of `peers.cu`: one warp writes a word.
const PTX: &str = ".version 8.0
.target sm_75
.address_size 64
.visible .entry lead_in(.param .u64 word) {
    .reg .b64 address;
    ld.param.u64 address, [word];
    st.global.u32 [address], 1;
    ret;
}";

pub struct LeadIn {
    function: CudaFunction,
    word: Tensor<u32, Cuda>,
}

impl LeadIn {
    pub fn new(cuda: &Cuda) -> Result<Self> {
        let function = cuda.stream().context().load_module(Ptx::from_src(PTX))?.load_function("lead_in")?;
        Ok(Self { function, word: Tensor::zeros(&[], cuda)? })
    }

    pub fn launch(&self) -> Result<()> {
        let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (32, 1, 1), shared_mem_bytes: 0 };
        let address = Cuda::address_of(&self.word);
        // SAFETY: the kernel takes one address, and writes the word there, which nothing reads.
        unsafe { self.word.device().stream().launch_builder(&self.function).arg(&address).launch(config) }?;
        Ok(())
    }
}
