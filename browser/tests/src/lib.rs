//! The library in a browser. `page.js` runs these tests, one at a time.

mod buffers;
mod errors;
mod suite;
mod sums;
mod support;
mod wasm32;

use std::pin::Pin;

use wasm_bindgen::prelude::*;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Test = (&'static str, fn() -> Pin<Box<dyn Future<Output = Outcome>>>);

/// Lists the async functions of a module as [`Test`]s.
macro_rules! tests {
    ($module:ident: $($test:ident),* $(,)?) => {
        &[$((concat!(stringify!($module), "::", stringify!($test)), || Box::pin($test()))),*]
    };
}
use tests;

fn all_tests() -> impl Iterator<Item = &'static Test> {
    [errors::TESTS, buffers::TESTS, sums::TESTS, wasm32::TESTS].into_iter().flatten()
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = abortRun)]
    fn abort_run(message: &str);
}

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| abort_run(&panic.to_string())));
}

#[wasm_bindgen]
pub fn names() -> Vec<String> {
    let suites = suite::TARGETS.iter().map(|&(name, _)| name);
    all_tests().map(|&(name, _)| name).chain(suites).map(String::from).collect()
}

/// Runs one test, and gives what it has to report. A suite takes `cases` random cases of each family from `seed`.
#[wasm_bindgen]
pub async fn run(name: String, cases: usize, seed: u64) -> Result<String, JsError> {
    let outcome = if let Some((_, test)) = all_tests().find(|test| test.0 == name) {
        test().await.map(|()| String::new())
    } else if let Some(&(_, target)) = suite::TARGETS.iter().find(|target| target.0 == name) {
        suite::run(target, cases, seed).await
    } else {
        Err(format!("there is no test {name}").into())
    };
    outcome.map_err(|error| JsError::new(&error.to_string()))
}
