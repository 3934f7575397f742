//! Choosing cases, and spreading them over a device's variants.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use argreduce_core::{Backend, Error, Reducer, Result};
use proptest::strategy::{BoxedStrategy, Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::driver::{self, Driver, Started, finish};
use crate::fixed::{self, Fixed, Size};
use crate::generate::{self, Recipe};
use crate::job::{Family, Job};
use crate::judge::{Authority, Verdict, judge};
use crate::own::{AnyOwn, OwnReduction};
use crate::shrink::test_and_shrink;
use crate::{Failure, Report};

type Reference<'a> = Box<dyn Fn(&Job) -> Started + 'a>;

/// The conformance suite for one device. Choose the families that it has, then [`run`](Self::run).
#[must_use]
pub struct Suite<'a, B> {
    device: &'a B,
    families: BTreeMap<Family, Driver<B>>,
    cases: usize,
    seed: u64,
    giants: bool,
    only: Option<String>,
    own: Option<AnyOwn>,
    reference: Option<Reference<'a>>,
    progress: Box<dyn FnMut(usize, usize) + 'a>,
}

impl<'a, B: Backend> Suite<'a, B> {
    /// A suite with no family chosen yet.
    pub fn new(device: &'a B) -> Self {
        let (families, progress) = (BTreeMap::new(), Box::new(|_, _| ()));
        Self {
            device,
            families,
            cases: 1000,
            seed: 0,
            giants: false,
            only: None,
            own: None,
            reference: None,
            progress,
        }
    }

    /// Tests top-k, and its unsorted form, shards and merges if the device [supports](Backend::supports) them.
    pub fn topk(self) -> Self {
        self.family(Family::TopK, driver::general)
    }

    /// Tests the reductions to a value. Only an inexact one with an `f64` result may be unsupported.
    pub fn reduce(self) -> Self {
        self.family(Family::Reduce, driver::general)
    }

    /// Tests `take_along_axis` and `log_softmax_at`.
    pub fn gather(self) -> Self {
        self.family(Family::Gather, driver::general)
    }

    /// Tests sampling.
    pub fn sample(self) -> Self {
        self.family(Family::Sample, driver::general)
    }

    /// Tests the device's version of a reduction of your own, on random layouts, masks, lengths and segments. It also fails a merge that
    /// depends on order or grouping.
    pub fn custom<R: Reducer>(self, own: OwnReduction<R>) -> Self {
        Self { own: Some(Rc::new(own)), ..self.family(Family::Custom, driver::general) }
    }

    /// Tests the elementwise operations.
    pub fn elementwise(self) -> Self {
        self.family(Family::Elementwise, driver::general)
    }

    /// Sets the number of random cases in each family, which the device and its variants share. The default
    /// is 1000. The fixed cases come on top.
    pub fn cases(self, cases: usize) -> Self {
        Self { cases, ..self }
    }

    /// Sets the seed of the random cases. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Adds the largest fixed cases, which need about 1 GiB. One has
    /// 2<sup>32</sup> + 1 bytes, and is reported as skipped if the device can't hold it. The fixed sums and statistics then
    /// run on every variant, and not on one in turn.
    pub fn giants(self, giants: bool) -> Self {
        Self { giants, ..self }
    }

    /// Skips the cases whose description doesn't contain `text`, in any case of letters. A description is what a failure shows
    /// first: a fixed case's name, the operation with its options, and the types, as in `op: LogSumExp` and `bf16 to f32`.
    /// The report says that cases were skipped, and a run with none left fails.
    pub fn only(self, text: &str) -> Self {
        Self { only: Some(text.to_lowercase()).filter(|text| !text.is_empty()), ..self }
    }

    /// Takes the right answers from `reference` instead of the oracle. Inexact results, which
    /// may differ between devices, are still held to the oracle's bounds.
    pub fn against(self, reference: &'a impl Backend) -> Self {
        Self { reference: Some(Box::new(|job| driver::general(reference, job))), ..self }
    }

    /// Calls `progress(done, total)` after each case.
    pub fn progress(self, progress: impl FnMut(usize, usize) + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Runs the cases, up to the first that fails.
    pub fn run(self) -> Result<Report, Failure> {
        pollster::block_on(self.run_async())
    }

    /// [`run`](Self::run) for where nothing may block, such as a browser.
    pub async fn run_async(mut self) -> Result<Report, Failure> {
        if self.families.is_empty() {
            return Err(Failure("no family of operations was chosen, so there is nothing to test".into()));
        }
        let (variants, devices): (Vec<_>, Vec<_>) =
            [("default".into(), self.device.clone())].into_iter().chain(self.device.variants()).unzip();
        let (device, seed, only) = (self.device.describe(), self.seed, self.only.take());
        let mut report =
            Report { device, seed, variants, counts: BTreeMap::new(), skipped: Vec::new(), only };
        let authority = self.reference.as_deref().map_or(Authority::Oracle, Authority::Reference);

        let mut fixed: Vec<_> = self.families.keys().map(|&family| fixed::cases(family)).collect();
        fixed.iter_mut().for_each(|cases| cases.retain(|case| self.giants || case.size.is_small()));
        let total =
            fixed.iter().fold(0, |total, cases| self.cases.saturating_add(total).saturating_add(cases.len()));
        let mut done = 0;
        let mut step = || {
            done += 1;
            (self.progress)(done, total);
        };
        for ((&family, &driver), fixed) in self.families.iter().zip(fixed) {
            let mut run = Run { family, driver, devices: &devices, authority, report: &mut report };
            for (number, case) in fixed.iter().enumerate() {
                let turn = 1 + number % (devices.len() - 1).max(1);
                let runs_on = |variant| match case.size {
                    Size::Costly if !self.giants => variant == 0 || variant == turn,
                    Size::Small | Size::Costly | Size::Giant => true,
                    Size::GiantOnce | Size::IfItFits => variant == 0,
                };
                run.fixed(case, runs_on).await?;
                step();
            }
            let recipes = generate::recipes(family, self.own.clone());
            for number in 0..self.cases {
                run.random(&recipes, number).await?;
                step();
            }
        }
        match &report.only {
            Some(text) if report.passed() == 0 => {
                Err(Failure(format!("no case's description contains {text:?}")))
            }
            _ => Ok(report),
        }
    }

    pub(crate) fn family(mut self, family: Family, driver: Driver<B>) -> Self {
        self.families.insert(family, driver);
        self
    }
}

impl<B: fmt::Debug> fmt::Debug for Suite<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Suite")
            .field("device", self.device)
            .field("families", &self.families.keys())
            .field("cases", &self.cases)
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}

/// The cases of one family, under way.
struct Run<'a, B> {
    family: Family,
    driver: Driver<B>,
    devices: &'a [B],
    authority: Authority<'a>,
    report: &'a mut Report,
}

impl<B: Backend> Run<'_, B> {
    async fn fixed(&mut self, case: &Fixed, runs_on: impl Fn(usize) -> bool) -> Result<(), Failure> {
        let (job, answer) = (case.build)();
        if self.skips(|| format!("{}: {}", case.name, job.summary())) {
            return Ok(());
        }
        let authority = answer.as_deref().map_or(self.authority, Authority::Known);
        for (variant, device) in self.devices.iter().enumerate().filter(|&(variant, _)| runs_on(variant)) {
            let verdict = match finish((self.driver)(device, &job)).await {
                Err(error @ (Error::OutOfMemory { .. } | Error::Unsupported(_)))
                    if case.size == Size::IfItFits =>
                {
                    self.report.skipped.push(format!("{}: {error}", case.name));
                    continue;
                }
                outcome => judge(&job, outcome, &|capability| device.supports(capability), authority).await,
            };
            self.record(variant, verdict, &|| format!("the fixed case \"{}\":\n{job}", case.name))?;
        }
        Ok(())
    }

    /// A case depends on the seed, its family and its number alone, so a shorter run repeats a longer's start.
    async fn random(&mut self, recipes: &BoxedStrategy<Recipe>, number: usize) -> Result<(), Failure> {
        let (variant, seed) = (number % self.devices.len(), self.report.seed);
        let key = [seed, self.family as u64, number as u64, 0].map(u64::to_le_bytes);
        let config = Config { failure_persistence: None, ..Config::default() };
        let mut runner =
            TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, key.as_flattened()));
        let tree = recipes.new_tree(&mut runner).expect("no strategy rejects a value");
        if self.skips(|| tree.current().job().summary()) {
            return Ok(());
        }

        let device = &self.devices[variant];
        let test = async |recipe: &Recipe| {
            let job = recipe.job();
            let outcome = finish((self.driver)(device, &job)).await;
            judge(&job, outcome, &|needed| device.supports(needed), self.authority).await
        };
        let (recipe, verdict) = test_and_shrink(tree, test).await;
        self.record(variant, verdict, &|| {
            format!(
                "case {number} of seed {seed}, shrunk to {:?} values and:\n{}",
                recipe.values,
                recipe.job()
            )
        })
    }

    fn skips(&self, description: impl FnOnce() -> String) -> bool {
        self.report.only.as_ref().is_some_and(|text| !description().to_lowercase().contains(text))
    }

    fn record(&mut self, variant: usize, verdict: Verdict, case: &dyn Fn() -> String) -> Result<(), Failure> {
        let (family, Report { device, variants, counts, .. }) = (self.family, &mut *self.report);
        let kernel = verdict.map_err(|fault| {
            Failure(format!(
                "{family} failed on {device}, variant {}\n{fault}\nin {}",
                variants[variant],
                case()
            ))
        })?;
        *counts.entry((family, variant)).or_default().entry(kernel).or_default() += 1;
        Ok(())
    }
}
