//! A user's reduction, as the suite tests it.

use std::fmt;
use std::rc::Rc;

use argreduce_core::{DType, Element, ReduceOptions, Reducer, Reduction, Request};

/// A reduction of your own, for [`Suite::custom`](crate::Suite::custom), with the scalar functions that define its answers.
#[must_use]
pub struct OwnReduction<R: Reducer> {
    reduction: Reduction<R::Element, R::Output>,
    reducer: R,
    tolerance: f64,
    special_values: bool,
    element: Box<dyn Fn(R::Element) -> R::Element>,
}

impl<R: Reducer> OwnReduction<R> {
    /// Holds every version of `reduction` to `reducer`, bit for bit, on finite elements that are not subnormal.
    pub fn new(reduction: &Reduction<R::Element, R::Output>, reducer: R) -> Self {
        Self {
            reduction: reduction.clone(),
            reducer,
            tolerance: 0.0,
            special_values: false,
            element: Box::new(|any| any),
        }
    }

    /// Lets a float result be off by `tolerance · (1 + |result|)`, for a reduction that rounds. One that
    /// [assumes to be exact](Reduction::assume_exact) is still held to its bits.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Tests NaNs, infinities and subnormals too. WGSL promises nothing of arithmetic on those, so only a reduction that works on their
    /// bits is likely to pass.
    pub fn special_values(self) -> Self {
        Self { special_values: true, ..self }
    }

    /// Passes each random element through `map`, to bring it into the reduction's domain.
    pub fn elements(self, map: impl Fn(R::Element) -> R::Element + 'static) -> Self {
        Self { element: Box::new(map), ..self }
    }

    fn state(&self, elements: &[(usize, u64)], grouping: Grouping) -> R::State {
        let reducer = &self.reducer;
        match (elements, grouping) {
            ([], _) => reducer.identity(),
            (&[(index, bits)], Grouping::WithIdentities) => {
                reducer.merge(reducer.identity(), reducer.lift(Element::from_raw(bits), index as u64))
            }
            (&[(index, bits)], _) => reducer.lift(Element::from_raw(bits), index as u64),
            _ => {
                let cut = elements.len().div_ceil(if grouping == Grouping::Uneven { 3 } else { 2 });
                let [a, b] = [&elements[..cut], &elements[cut..]].map(|side| self.state(side, grouping));
                if grouping == Grouping::Swapped { reducer.merge(b, a) } else { reducer.merge(a, b) }
            }
        }
    }
}

impl<R: Reducer> fmt::Debug for OwnReduction<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OwnReduction").field(&self.reduction.name()).finish()
    }
}

/// A way to merge the states of some elements, as a tree.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Grouping {
    /// In halves, and in the order of the indices.
    Plain,
    Swapped,
    Uneven,
    WithIdentities,
}

/// An [`OwnReduction`] with no static types. Elements and results are bits.
pub(crate) trait Own: fmt::Debug {
    /// Those of the input and of the output.
    fn types(&self) -> [DType; 2];
    fn request(&self, options: ReduceOptions) -> Request;
    fn tolerance(&self) -> f64;
    fn has_special_values(&self) -> bool;
    fn element(&self, bits: u64) -> u64;

    /// The result of some elements, each after its index.
    fn result(&self, elements: &[(usize, u64)], grouping: Grouping) -> u64;
}

pub(crate) type AnyOwn = Rc<dyn Own>;

impl<R: Reducer> Own for OwnReduction<R> {
    fn types(&self) -> [DType; 2] {
        [R::Element::DTYPE, R::Output::DTYPE]
    }

    fn request(&self, options: ReduceOptions) -> Request {
        Request::custom(&self.reduction, options)
    }

    fn tolerance(&self) -> f64 {
        if self.reduction.is_exact() { 0.0 } else { self.tolerance }
    }

    fn has_special_values(&self) -> bool {
        self.special_values
    }

    fn element(&self, bits: u64) -> u64 {
        (self.element)(Element::from_raw(bits)).to_raw()
    }

    fn result(&self, elements: &[(usize, u64)], grouping: Grouping) -> u64 {
        self.reducer.finish(self.state(elements, grouping), elements.len() as u64).to_raw()
    }
}
