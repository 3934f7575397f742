//! Bringing an error to the results that it spoiled.
//!
//! A browser reports an error after the call that caused it has returned, and skips the work, which leaves zeros
//! or old contents in the outputs. So each call notes what it reads and writes, and joins a queue. One task takes
//! the calls in order, awaits the browser's answer for each, and marks what the call wrote as spoiled if it failed
//! or read something spoiled. A read-back is a call too, and returns the error that it meets.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::pin::Pin;

use argreduce_core::{Error, Result};

use super::Id;
use super::owner::lend_by_id;
use crate::failure::{Loss, Scopes, translate};
use crate::platform::Access;
use crate::sync::Signal;

thread_local! {
    /// The calls that the browser has yet to answer, oldest first, and whether a task is taking them.
    static UNANSWERED: RefCell<VecDeque<Call>> = RefCell::default();
    static TASK_IS_RUNNING: Cell<bool> = const { Cell::new(false) };
    /// The buffers and pipelines that the calls answered so far have left spoiled, and why.
    static SPOILED: RefCell<HashMap<Id, Error>> = RefCell::default();
}

/// The work of one call. If any of it fails, all that it writes is spoiled.
#[derive(Default)]
pub(crate) struct Call {
    answers: Vec<Pin<Box<dyn Future<Output = Option<Error>>>>>,
    /// In the order of the work.
    accesses: Vec<(Id, Access)>,
    outcome: Option<Signal<Result<()>>>,
}

impl Call {
    /// Closes `scopes`, which are around calls that allocate about `bytes`.
    pub(crate) fn check(
        &mut self,
        _device: &wgpu::Device,
        _loss: &Loss,
        scopes: Scopes,
        bytes: u64,
    ) -> Result<()> {
        let answer = scopes.pop();
        self.answers.push(Box::pin(async move { answer.await.map(|error| translate(&error, bytes)) }));
        Ok(())
    }

    pub(crate) fn note(&mut self, resource: &impl Hash, access: Access) {
        self.accesses.push((Id::of(resource), access));
    }

    /// Adds work that will go into the caller's encoder, in one pass with the rest.
    pub(crate) fn append_recorded(&mut self, later: Self) {
        later.accesses.iter().for_each(|&(id, _)| lend_by_id(id));
        self.answers.extend(later.answers);
        self.accesses.extend(later.accesses);
    }

    pub(crate) fn end(self) {
        UNANSWERED.with_borrow_mut(|calls| calls.push_back(self));
        if !TASK_IS_RUNNING.replace(true) {
            wasm_bindgen_futures::spawn_local(async {
                while let Some(call) = UNANSWERED.with_borrow_mut(VecDeque::pop_front) {
                    call.settle().await;
                }
                TASK_IS_RUNNING.set(false);
            });
        }
    }

    /// [`end`](Self::end)s the call now. The future tells whether it failed or read something spoiled.
    pub(crate) fn outcome(self) -> impl Future<Output = Result<()>> {
        let outcome = Signal::default();
        Self { outcome: Some(outcome.clone()), ..self }.end();
        async move { outcome.get().await }
    }

    async fn settle(self) {
        let mut error = None;
        for answer in self.answers {
            error = error.or(answer.await);
        }
        SPOILED.with_borrow_mut(|spoiled| {
            // The use of what could not be made fails too, with a message that doesn't name the cause.
            if error.is_some() {
                error = self.accesses.iter().find_map(|(id, _)| spoiled.get(id).cloned()).or(error.take());
            }
            for &(id, access) in &self.accesses {
                match (access, &error) {
                    (Access::Read, None) => error = spoiled.get(&id).cloned(),
                    (Access::Write | Access::Overwrite, Some(error)) => _ = spoiled.insert(id, error.clone()),
                    (Access::Overwrite, None) => _ = spoiled.remove(&id),
                    _ => {}
                }
            }
        });
        if let Some(outcome) = self.outcome {
            outcome.set(error.map_or(Ok(()), Err));
        }
    }
}

/// Whether the browser has said by now that `resource` is spoiled. A cache then makes it again.
pub(crate) fn has_failed(resource: &impl Hash) -> bool {
    SPOILED.with_borrow(|spoiled| spoiled.contains_key(&Id::of(resource)))
}
