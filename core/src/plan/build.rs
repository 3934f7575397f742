//! Building a plan: a problem and a kernel for each number of rows, and one workspace for them all.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Batch, OutputForm, Plan};
use crate::backend::{Contents, Operands, Prepared, Problem};
use crate::{ArgReduce, Backend, DType, Element, Error, Layout, MaskedLayout, Request, Result};

/// The most rows of a batched plan. It keeps a kernel of about 1 KiB for each number of rows.
const MAX_BATCH: usize = 4096;

/// What each kernel's part of a workspace is aligned to, in bytes.
const WORKSPACE_ALIGNMENT: usize = 16;

type Prepare<B> = fn(&B, &Problem) -> Result<Prepared<<B as Backend>::Kernel>>;
type Launch<B> =
    unsafe fn(&B, &Problem, &<B as Backend>::Kernel, &Operands<'_, <B as Backend>::Handle>) -> Result<()>;

/// The way into a backend: a prepare, and the launch that belongs to it.
pub(crate) struct Entry<B: Backend> {
    prepare: Prepare<B>,
    pub(super) launch: Launch<B>,
}

impl<B: Backend> Entry<B> {
    /// For any problem.
    #[inline]
    pub(crate) fn general() -> Self {
        Self { prepare: B::prepare, launch: B::launch }
    }

    /// For an argmax or argmin of `T`.
    #[inline]
    pub(crate) fn arg<T: Element>() -> Self
    where
        B: ArgReduce<T>,
    {
        Self { prepare: B::prepare_arg, launch: B::launch_arg }
    }
}

impl<B: Backend> Plan<B> {
    pub(crate) fn build(
        entry: Entry<B>,
        device: &B,
        dtype: DType,
        input: MaskedLayout<'_>,
        request: &Request,
    ) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);

        let axes = request.axes(input.data.rank())?;
        let problem = request.problem(device, dtype, input, axes)?;
        let (form, shape) = OutputForm::of(&problem, input.data.shape(), axes, request.keepdim);
        let output = Layout::contiguous(&shape)?;
        let rows = if input.batched { Some(batch_rows(input.data, axes.contains(0))?) } else { None };

        let prepare = |problem: Problem| {
            let is_empty = output.is_empty() || problem.geometry.slices() == 0;
            let prepared = if is_empty { None } else { Some((entry.prepare)(device, &problem)?) };
            Ok(Batch { problem, prepared, workspace_start: 0 })
        };
        let mut whole = prepare(problem)?;
        let with_rows = |rows| {
            let data = &input.data.slice(0, ..rows, 1)?;
            prepare(request.problem(device, dtype, MaskedLayout { data, ..input }, axes)?)
        };
        let mut smaller =
            rows.map(|rows| (0..rows).map(with_rows).collect::<Result<Vec<_>>>()).transpose()?;

        let workspace_size = match &mut smaller {
            Some(smaller) => share_workspace(&mut smaller.iter_mut().chain([&mut whole]).collect::<Vec<_>>()),
            None => whole.prepared.as_ref().map_or(0, |prepared| prepared.workspace),
        };
        let normalizer = request.normalizer().filter(|_| !output.is_empty());
        let normalizer =
            normalizer.map(|first| Self::new(device, dtype, input, &first).map(Box::new)).transpose()?;
        let followers = request.followers(whole.problem.output).into_iter();
        let mut followers =
            followers.map(|later| Self::new(device, dtype, input, &later)).collect::<Result<Vec<_>>>()?;
        if let Some(of_drawn) = followers.first_mut() {
            // It reads the drawn tokens where they lie, and its results have their shape.
            of_drawn.form = OutputForm { last: None, ..form };
        }
        let id = if workspace_size > 0 || normalizer.is_some() {
            NEXT_ID.fetch_add(1, Ordering::Relaxed)
        } else {
            0
        };
        let (device, input) = (device.clone(), input.data.clone());
        Ok(Self {
            device,
            entry,
            input,
            axes,
            output,
            form,
            whole,
            smaller,
            normalizer,
            followers,
            workspace_size,
            id,
        })
    }
}

/// The most rows that a batched plan of this input takes.
fn batch_rows(input: &Layout, reduces_rows: bool) -> Result<usize> {
    match input.shape().first() {
        Some(&rows) if !reduces_rows && rows <= MAX_BATCH => Ok(rows),
        Some(rows) if !reduces_rows => {
            Err(Error::InvalidArgument(format!("a batched plan has at most {MAX_BATCH} rows, not {rows}")))
        }
        _ => Err(Error::InvalidAxis("a batched plan needs an axis 0 that is not reduced".into())),
    }
}

/// Gives each batch its part of one workspace, and returns the size of that. Kernels that need the same contents
/// share a part. A size past any memory saturates.
fn share_workspace<B: Backend>(batches: &mut [&mut Batch<B>]) -> usize {
    let mut total = 0_usize;
    for contents in [Contents::Anything, Contents::Zeros, Contents::Own] {
        let shared_start = total;
        for batch in &mut *batches {
            let Some(prepared) = batch.prepared.as_ref().filter(|prepared| prepared.contents == contents)
            else {
                continue;
            };
            let size = prepared.workspace.checked_next_multiple_of(WORKSPACE_ALIGNMENT).unwrap_or(usize::MAX);
            batch.workspace_start = if contents == Contents::Own { total } else { shared_start };
            total = total.max(batch.workspace_start.saturating_add(size));
        }
    }
    total
}
