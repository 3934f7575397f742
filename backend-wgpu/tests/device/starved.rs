//! Running out of memory halfway through a call, on Linux with a software adapter. Its memory is the process's, so
//! a cap on the address space makes the driver's allocations fail.

use std::process::Command;

use argreduce_core::{ArgOptions, ArgPlan, Error, Layout, Tensor};
use argreduce_wgpu::wgpu::{self, BufferUsages};

use crate::support::{assert_error, baseline, small_argmax};
use crate::{Outcome, Test};

pub(crate) const TEST: Test = ("starved::the_device_survives", the_device_survives);

pub(crate) fn can_run() -> bool {
    baseline().is_ok_and(|gpu| gpu.device().adapter_info().device_type == wgpu::DeviceType::Cpu)
}

fn the_device_survives() -> Outcome {
    // The cap would starve the other tests too, so this one gets a process of its own.
    const IS_CHILD: &str = "ARGREDUCE_STARVED";
    if std::env::var_os(IS_CHILD).is_none() {
        let child =
            Command::new(std::env::current_exe()?).args(["--exact", TEST.0]).env(IS_CHILD, "1").output()?;
        assert!(
            child.status.success() && String::from_utf8_lossy(&child.stdout).contains("1 passed"),
            "{child:?}"
        );
        return Ok(());
    }

    let gpu = baseline()?;
    let mut scores = Tensor::from_slice(&[0.5_f32, 2.0, 1.0, 0.0], &[4], &gpu)?;
    let plan = ArgPlan::<f32, u32, _>::argmax(&gpu, &Layout::contiguous(&[4])?, ArgOptions::axis(0))?;
    let (mut peak, mut workspace) = (Tensor::zeros(&[], &gpu)?, plan.workspace()?);
    gpu.device().poll(wgpu::PollType::wait_indefinitely())?;

    // There is room for the heap to grow, but not for another of wgpu's blocks of 64 MiB.
    let uncapped = cap_address_space(address_space_in_use()? + (48 << 20));
    let hoard = use_up_buffers(gpu.device());
    assert_error!(scores.view_mut()?.copy_from_slice(&[9.0; 4]), Error::OutOfMemory { .. }, "16 bytes");
    assert_error!(
        plan.run(&scores, &mut peak.view_mut()?, &mut workspace),
        Error::OutOfMemory { .. },
        "bytes"
    );
    assert_error!(scores.to_vec(), Error::OutOfMemory { .. }, "65536 bytes");
    drop(hoard);
    cap_address_space(uncapped);

    plan.run(&scores, &mut peak.view_mut()?, &mut workspace)?;
    assert_eq!((peak.item()?, small_argmax(&gpu)?), (1, 1));
    Ok(())
}

/// Buffers of every kind of memory, until there is no room for the smallest.
fn use_up_buffers(device: &wgpu::Device) -> Vec<wgpu::Buffer> {
    let mut hoard = Vec::new();
    for usage in [BufferUsages::STORAGE, BufferUsages::MAP_WRITE, BufferUsages::MAP_READ] {
        for size in (2..26).rev().map(|power| 1 << power) {
            hoard.extend(std::iter::from_fn(|| {
                let scope = device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
                let buffer = device.create_buffer(&wgpu::BufferDescriptor {
                    label: None,
                    size,
                    usage,
                    mapped_at_creation: false,
                });
                pollster::block_on(scope.pop()).is_none().then_some(buffer)
            }));
        }
    }
    hoard
}

fn address_space_in_use() -> Result<libc::rlim_t, libtest_mimic::Failed> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")).ok_or("no VmSize")?;
    Ok(size.trim_end_matches("kB").trim().parse::<libc::rlim_t>()? << 10)
}

/// Returns the cap that held before.
fn cap_address_space(bytes: libc::rlim_t) -> libc::rlim_t {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get a pointer to a live `rlimit`.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_AS, &mut limit), 0);
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: bytes, ..limit }), 0);
    }
    limit.rlim_cur
}
