//! Nothing panics for lack of threads, a clock, blocking or a 64-bit `usize`.

use argreduce::wgpu::Wgpu;
use argreduce::{ArgPlan, Backend, Device, Error, Layout, Tensor};

use crate::support::{assert_error, baseline, scores};
use crate::{Outcome, Test, tests};

pub(crate) const TESTS: &[Test] =
    tests![wasm32: choosing_a_device, blocking_is_refused, large_inputs, sizes_past_32_bits];

async fn choosing_a_device() -> Outcome {
    assert!(matches!(Device::best()?, Device::Cpu(_)));
    assert_error!(Device::cuda(0), Error::Unavailable(_), "cuda");
    let has_gpu = Wgpu::hardware_async().await.is_ok();
    assert_eq!(matches!(Device::best_async().await?, Device::Wgpu(_)), has_gpu);
    Ok(())
}

async fn blocking_is_refused() -> Outcome {
    let gpu = baseline().await?;
    let peak = scores(&gpu)?.argmax(0)?;
    assert_error!(Device::wgpu(), Error::Unsupported(_), "can't block");
    assert_error!(Wgpu::hardware(), Error::Unsupported(_), "can't block");
    assert_error!(gpu.synchronize(), Error::Unsupported(_), "can't block");
    assert_error!(peak.item(), Error::Unsupported(_), "can't block");
    assert_error!(peak.to_vec(), Error::Unsupported(_), "can't block");
    assert_error!(peak.to_device(&Device::cpu()), Error::Unsupported(_), "can't block");
    assert_eq!(peak.to_vec_async().await?, [1]);
    Ok(())
}

/// Natively the CPU would share these among threads. The upload to the GPU takes two pieces.
async fn large_inputs() -> Outcome {
    let (rows, columns) = (3, 400_001);
    let mut numbers = vec![1_i64; rows * columns];
    numbers[2 * columns + 7] = 9;
    for device in [Device::cpu(), baseline().await?.into()] {
        let tensor = Tensor::from_slice(&numbers, &[rows, columns], &device)?;
        assert_eq!(tensor.argmax(1)?.to_vec_async().await?, [0, 0, 7]);
        assert_eq!(tensor.argmax(0)?.slice(0, 6..9, 1)?.to_vec_async().await?, [0, 2, 0]);
        assert_eq!(tensor.select(0, 2)?.topk(2, 0)?.1.to_vec_async().await?, [7, 0]);
        assert_eq!(tensor.sum(1)?.to_vec_async().await?, [400_001, 400_001, 400_009]);
        assert!(tensor.add(0)?.to_vec_async().await? == numbers);
    }
    Ok(())
}

async fn sizes_past_32_bits() -> Outcome {
    for device in [Device::cpu(), baseline().await?.into()] {
        // The elements can't be counted, then their bytes can't, and then those of a result.
        assert_error!(Tensor::<u8>::zeros(&[1 << 16, 1 << 16], &device), Error::InvalidLayout(_), "");
        assert_error!(
            Tensor::<u64>::zeros(&[1 << 30], &device),
            Error::OutOfMemory { .. },
            "8589934592 bytes"
        );
        let rows = Tensor::from_slice(&[0_u8, 1], &[2], &device)?.broadcast(&[1 << 29, 2])?;
        assert_error!(rows.argmax(1), Error::OutOfMemory { .. }, "4294967296 bytes");

        let many = Tensor::from_slice(&[1_u64], &[1], &device)?.broadcast(&[1 << 30])?;
        assert_error!(many.to_vec_async().await, Error::OutOfMemory { .. }, "8589934592 bytes");
        assert_error!(many.add(1), Error::OutOfMemory { .. }, "8589934592 bytes");
        assert_error!(many.topk(1 << 30, 0), Error::OutOfMemory { .. }, "bytes");
    }
    let spread = Layout::new(&[1 << 15], &[1 << 15], 0)?;
    let plan = ArgPlan::<u64, i64, _>::argmax(&baseline().await?, &spread, 0);
    assert_error!(plan, Error::OutOfMemory { .. }, "8589672456 bytes");
    Ok(())
}
