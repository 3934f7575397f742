//! Showing on a terminal that long work is going on.

use std::io::{self, IsTerminal, Read};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// How long work goes on before it is shown. Most ends sooner, and a bar would only flicker.
const DELAY: Duration = Duration::from_millis(500);
/// The time between two drawings.
const TICK: Duration = Duration::from_millis(100);

/// A line on standard error, if that is a terminal. Dropping this erases it.
pub(crate) struct Progress {
    bar: ProgressBar,
    /// The thread that draws the line, and what stops it by being dropped.
    drawer: Option<(JoinHandle<()>, Sender<()>)>,
}

impl Progress {
    /// For work that can't tell how far it is.
    pub(crate) fn spinner(activity: &'static str) -> Self {
        Self::new(activity, "{spinner} {msg}, {elapsed}", None)
    }

    /// For work on bytes, of which there are `total` if that is known.
    pub(crate) fn bytes(activity: &'static str, total: Option<u64>) -> Self {
        let template = match total {
            Some(_) => "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left",
            None => "{spinner} {msg} {bytes}, {elapsed}",
        };
        Self::new(activity, template, total)
    }

    fn new(activity: &'static str, template: &str, total: Option<u64>) -> Self {
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template).expect("the templates above are valid"))
            .with_message(activity);
        if !io::stderr().is_terminal() {
            return Self { bar, drawer: None };
        }
        let ((stop, stopped), shown) = (mpsc::channel(), bar.clone());
        let drawer = thread::Builder::new().spawn(move || {
            let goes_on_for = |time| stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if goes_on_for(DELAY) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                while goes_on_for(TICK) {
                    shown.tick();
                }
                shown.finish_and_clear();
            }
        });
        // The work can do without it.
        Self { bar, drawer: drawer.ok().map(|drawer| (drawer, stop)) }
    }

    pub(crate) fn advance(&self, bytes: u64) {
        self.bar.inc(bytes);
    }

    /// `reader`, with what it reads counted as progress.
    pub(crate) fn counting(&self, reader: impl Read) -> impl Read {
        self.bar.wrap_read(reader)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((drawer, stop)) = self.drawer.take() {
            drop(stop);
            _ = drawer.join();
        }
    }
}
