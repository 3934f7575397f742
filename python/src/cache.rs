//! The plans of recent calls, with their workspaces.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use argreduce_core::{Backend, DType, Layout, Plan, Request, Result, Workspace};

use crate::call::Call;
use crate::masks::MaskKinds;

/// The bounds of one cache. The plan that was used longest ago goes first.
const MOST_PLANS: usize = 128;
const MOST_BYTES: usize = 64 << 20;

/// What `Plan::workspace_size` leaves out for each slice of a plan with log-probabilities: two floats of up to 64 bits.
const NORMALIZER_BYTES: usize = 16;

/// All that a plan is built from.
pub(crate) struct Key {
    layout: Layout,
    dtype: DType,
    masks: MaskKinds,
    request: Request,
    /// Whether the plan may have a normalizer.
    normalizes: bool,
}

impl Key {
    pub(crate) fn of(call: &Call<'_, '_>) -> Self {
        let input = &call.input.array.elements;
        Self {
            layout: input.layout.clone(),
            dtype: input.dtype,
            masks: mask_kinds(call),
            request: call.request.clone(),
            normalizes: call.indices.is_some() || call.settings.is_some(),
        }
    }

    fn serves(&self, call: &Call<'_, '_>) -> bool {
        let input = &call.input.array.elements;
        self.dtype == input.dtype
            && self.layout == input.layout
            && self.request == call.request
            && self.masks == mask_kinds(call)
    }
}

fn mask_kinds(call: &Call<'_, '_>) -> MaskKinds {
    call.masks.map(|masks| masks.kinds()).unwrap_or_default()
}

/// A plan that is ready to run.
pub(crate) struct Entry<B: Backend> {
    pub(crate) plan: Plan<B>,
    pub(crate) workspace: Workspace<B>,
    key: Key,
    /// About how much of the device's memory it holds.
    bytes: usize,
}

impl<B: Backend> Entry<B> {
    pub(crate) fn new(device: &B, key: Key) -> Result<Box<Self>> {
        let plan = Plan::new(device, key.dtype, key.masks.on(&key.layout), &key.request)?;
        let results: usize = if key.normalizes { plan.output_shape().iter().product() } else { 0 };
        let bytes = plan.workspace_size().saturating_add(results.saturating_mul(NORMALIZER_BYTES));
        Ok(Box::new(Self { workspace: plan.workspace()?, plan, key, bytes }))
    }
}

/// The plans of the CPU or of one stream. A call takes its entry out while it runs, so no two threads share a workspace.
pub(crate) struct Cache<B: Backend>(Mutex<Entries<B>>);

struct Entries<B: Backend> {
    /// The latest first. A loop's few plans are found sooner so than by a hash.
    by_use: VecDeque<Box<Entry<B>>>,
    bytes: usize,
}

impl<B: Backend> Cache<B> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Entries { by_use: VecDeque::new(), bytes: 0 }))
    }

    pub(crate) fn take(&self, call: &Call<'_, '_>) -> Option<Box<Entry<B>>> {
        let mut entries = self.lock();
        let place = entries.by_use.iter().position(|entry| entry.key.serves(call))?;
        entries.by_use.remove(place).inspect(|entry| entries.bytes -= entry.bytes)
    }

    pub(crate) fn put(&self, entry: Box<Entry<B>>) {
        if entry.bytes > MOST_BYTES {
            return;
        }
        let mut entries = self.lock();
        entries.bytes += entry.bytes;
        entries.by_use.push_front(entry);
        while entries.by_use.len() > MOST_PLANS || entries.bytes > MOST_BYTES {
            entries.bytes -= entries.by_use.pop_back().map_or(0, |oldest| oldest.bytes);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.lock().by_use.len()
    }

    fn lock(&self) -> MutexGuard<'_, Entries<B>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
