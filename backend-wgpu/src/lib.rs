//! The wgpu backend of argreduce: Vulkan, Metal, DX12 and WebGPU.
