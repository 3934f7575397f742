//! The CUDA backend beside the floor and its peers. `--alone` leaves those out, and needs only the driver.
//! `--floor` leaves out only the peers, and `--eager` only those that take seconds to compile: torch.compile and JAX.
//!
//! FlashInfer is timed if `FLASHINFER_INCLUDE` names the folder `flashinfer/data/include` of its wheel. `PEERS_CACHE` may name
//! a folder that keeps what nvcc has compiled; see `libraries.py`.

mod clock;
mod lead_in;
mod peers;
mod serving;

use argreduce_core::{Backend, Direction};
use argreduce_cuda::Cuda;
use harness::{Args, Case, Op, Pattern, Report, Result, Size};
use rayon::prelude::*;

fn main() -> Result<()> {
    // SAFETY: the functor has no loop, and touches no memory.
    let iamax = unsafe { argreduce_cuda::version(harness::iamax::CUDA_SOURCE) };
    let (args, cuda) = (Args::parse(&["--alone", "--floor", "--eager"])?.with_iamax(iamax), Cuda::new(0)?);
    eprintln!("{}", cuda.describe());
    let cases = args.cases(Size::Gpu);

    let mut report = Report::default();
    // Several threads can compile kernels at once.
    let forms: Vec<_> = cases.iter().flat_map(Case::forms).collect();
    forms.par_iter().with_max_len(1).try_for_each(|(_, case)| harness::plan(&cuda, case).map(drop))?;
    for group in cases.chunk_by(Case::shares_data) {
        time(&cuda, group, &mut report)?;
    }
    drop(cuda);

    let wanted = |name: &&str| match *name {
        "floor" => true,
        "torch.compile" | "jax" if args.has("--eager") => false,
        _ => !args.has("--floor"),
    };
    let requests: Vec<_> =
        cases.iter().map(|case| (case, implementations(case).into_iter().filter(wanted).collect())).collect();
    let peers = if args.has("--alone") { Ok(()) } else { peers::time(&requests, &mut report) };
    report.finish(args.tsv.as_deref()).and(peers)
}

/// Times cases that have the same data.
fn time(cuda: &Cuda, cases: &[Case], report: &mut Report) -> Result<()> {
    let copies = cases.iter().map(clock::copies).max().unwrap_or(1);
    let on = |cuda: &Cuda, suffix: &str, report: &mut Report| -> Result<()> {
        let inputs = harness::Inputs::new(cuda, &cases[0], copies)?;
        for (form, case) in cases.iter().flat_map(Case::forms) {
            let (implementation, case) = (&format!("{form}{suffix}"), &case);
            let mut job = inputs.job(case, clock::copies(case))?;
            let time = clock::replayed(cuda, |call| job.run(call))?;
            eprintln!("{}\t{implementation}\t{time:.3}\t{}", case.name, job.plan.kernel());
            report.add(&case.name, implementation, time);
            if is_timed_behind(case) {
                let time = clock::behind(cuda, |call| job.run(call))?;
                report.add(&format!("behind/{}", case.name), implementation, time);
            }
            job.check(&inputs.data)?;
        }
        Ok(())
    };
    on(cuda, "", report)?;
    if is_decode(&cases[0]) {
        serving::time(cuda, &cases[0], report)?;
        if let Some((_, older)) = cuda.variants().iter().find(|(name, _)| name == "sm_75") {
            on(older, "-sm75", report)?;
        }
    }
    Ok(())
}

fn is_decode(case: &Case) -> bool {
    case.name.starts_with("decode")
}

/// Whether a case is also timed behind another kernel.
fn is_timed_behind(case: &Case) -> bool {
    is_decode(case) || case.pattern == Pattern::Logits && case.slices() == 1
}

/// Whom `peers.py` times on a case. Variations are compared with the floor alone.
fn implementations(case: &Case) -> Vec<&'static str> {
    if case.op == Op::Iamax {
        return vec!["pytorch"];
    }
    let mut names = vec!["floor"];
    let is_workload = !case.name.contains('/');
    if is_workload || case.name.contains("/f32/plain/") {
        names.push("pytorch");
        names.extend((is_workload && !matches!(case.op, Op::TopK(_))).then_some("torch.compile"));
        if case.op == Op::Arg(Direction::Max) {
            names.extend(["cub", "cub-fixed", "jax"]);
        }
        names.extend(is_decode(case).then_some("step"));
    } else if case.name.starts_with("view/") || case.name.starts_with("random") {
        names.push("pytorch");
    }
    if case.name.starts_with("random/") {
        names.push("argreduce-python");
    }
    if matches!(case.op, Op::TopK(_)) && names.contains(&"pytorch") {
        names.push("flashinfer");
    }
    if case.draw().is_some() {
        names.extend(["flashinfer", "flashinfer-unstable"]);
    }
    names
}
