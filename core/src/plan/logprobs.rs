//! The log-probabilities of a draw. They come from plans of their own, which *follow* it.
//!
//! The first follower takes those of the drawn tokens. If the best tokens are wanted too, the second is their top-k, and the third
//! takes their log-probabilities. All share the draw's normalizer.

use super::bind::Pairs;
use super::check::at_least_one_axis;
use super::{Arguments, OutputForm, Plan, Workspace};
use crate::{Backend, Layout, Result};

impl<B: Backend> Plan<B> {
    /// The layout of `count` best tokens for each row.
    pub(crate) fn top_layout(&self, count: usize) -> Result<Layout> {
        Layout::contiguous(&OutputForm::resized(self.input.shape(), self.axes.first(), count).1)
    }

    /// # Safety
    ///
    /// As for [`launch`](Self::launch), which has launched the normalizer and the draw. `workspaces` are those of the followers.
    #[inline(never)]
    pub(super) unsafe fn launch_followers(
        &self,
        arguments: &Arguments<'_, B>,
        pairs: Option<Pairs<'_, B>>,
        workspaces: &[Workspace<B>],
    ) -> Result<()> {
        let (input, Some(logprobs)) = (arguments.input, arguments.logprobs) else { return Ok(()) };
        let drawn = (Some(arguments.output), logprobs);
        let top = arguments.top.map(|[tokens, logprobs]| [(None, tokens), (Some(tokens), logprobs)]);
        let runs = [drawn].into_iter().chain(top.into_iter().flatten());
        for ((plan, workspace), (indices, output)) in self.followers.iter().zip(workspaces).zip(runs) {
            let batch = plan.batch(at_least_one_axis(self.shape_of(arguments)))?.0;
            let arguments = Arguments { indices, ..Arguments::raw(input, output) };
            // SAFETY: the plan is of the same input, and the draw's checks covered these outputs.
            unsafe { plan.launch_own(batch, &arguments, workspace, pairs) }?;
        }
        Ok(())
    }
}
