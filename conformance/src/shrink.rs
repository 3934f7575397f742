//! Shrinking a random case that fails to a simple one. proptest's own runner can't await a test.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use proptest::strategy::ValueTree;

use crate::judge::Verdict;

const MAX_STEPS: usize = 4000;
const MAX_TIME: Duration = Duration::from_secs(20);

/// Tests the case in `tree`. If it fails, this gives the simplest failing case that it finds instead.
pub(crate) async fn test_and_shrink<T>(
    mut tree: impl ValueTree<Value = T>,
    test: impl AsyncFn(&T) -> Verdict,
) -> (T, Verdict) {
    let mut case = tree.current();
    let mut verdict = catching_panics(test(&case)).await;
    if verdict.is_ok() {
        return (case, verdict);
    }
    // The standard library has no clock in a browser.
    let start = cfg!(not(target_family = "wasm")).then(Instant::now);
    let mut failed = true;
    for _ in 0..MAX_STEPS {
        let moved = if failed { tree.simplify() } else { tree.complicate() };
        if !moved || start.is_some_and(|start| start.elapsed() > MAX_TIME) {
            break;
        }
        let candidate = tree.current();
        let candidate_verdict = catching_panics(test(&candidate)).await;
        failed = candidate_verdict.is_err();
        if failed {
            (case, verdict) = (candidate, candidate_verdict);
        }
    }
    (case, verdict)
}

/// Makes a backend's panic a failure like any other, so that its case is shrunk and shown.
async fn catching_panics(test: impl Future<Output = Verdict>) -> Verdict {
    let mut test = pin!(test);
    std::future::poll_fn(|task| {
        catch_unwind(AssertUnwindSafe(|| test.as_mut().poll(task))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str);
            let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Poll::Ready(Err(format!("the call panicked: {message}")))
        })
    })
    .await
}
