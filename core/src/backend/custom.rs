//! A user's reduction, as a backend sees it.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::{DType, Element, Error, Result};

/// The code of a [`Reduction`](crate::Reduction) from `T` to `O`, for one backend. Each backend has a function
/// `version` that makes one.
#[must_use]
pub struct Version<T, O> {
    pub(crate) code: Arc<dyn Any + Send + Sync>,
    types: PhantomData<fn(T) -> O>,
}

impl<T, O> Version<T, O> {
    /// Wraps a value of a type of the backend's own, which it gets back from [`Custom::version`].
    pub fn new(code: impl Any + Send + Sync) -> Self {
        Self { code: Arc::new(code), types: PhantomData }
    }
}

impl<T, O> fmt::Debug for Version<T, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Version").finish_non_exhaustive()
    }
}

/// What a problem of [`Operation::Custom`](super::Operation::Custom) computes: a [`Reduction`](crate::Reduction) with no
/// static types.
#[derive(Clone, Debug)]
pub struct Custom {
    pub(crate) name: String,
    pub(crate) input: DType,
    pub(crate) output: DType,
    pub(crate) versions: Vec<Arc<dyn Any + Send + Sync>>,
    /// The type and the bits of each.
    pub(crate) constants: Vec<(DType, u64)>,
    pub(crate) is_exact: bool,
}

impl Custom {
    /// The most bytes of a state.
    pub const STATE_BYTES: usize = 48;

    /// The most 32-bit words of the constants.
    pub const CONSTANT_WORDS: usize = 8;

    pub(crate) fn new<T: Element, O: Element>(name: String) -> Self {
        let (input, output) = (T::DTYPE, O::DTYPE);
        Self { name, input, output, versions: Vec::new(), constants: Vec::new(), is_exact: false }
    }

    /// The last version that has the type `V`, or else the error for a reduction with none for `backend`.
    pub fn version<V: Any>(&self, backend: &str) -> Result<&V> {
        let found = self.versions.iter().rev().find_map(|code| code.downcast_ref());
        found.ok_or_else(|| Error::Unsupported(format!("{self} has no version for {backend}")))
    }

    /// Refuses a state of more than [`STATE_BYTES`](Self::STATE_BYTES).
    pub fn check_state(&self, bytes: usize) -> Result<()> {
        if bytes <= Self::STATE_BYTES {
            return Ok(());
        }
        let limit = Self::STATE_BYTES;
        Err(Error::InvalidArgument(format!(
            "the state of {self} has {bytes} bytes, but the limit is {limit}"
        )))
    }

    /// The constants, laid out as the members of a C struct are, and then zeros. The low word of 64 bits comes first.
    pub fn constants(&self) -> [u32; Self::CONSTANT_WORDS] {
        let mut words = [0; _];
        words.iter_mut().zip(self.constant_words()).for_each(|(to, word)| *to = word);
        words
    }

    fn constant_words(&self) -> Vec<u32> {
        let mut words = Vec::new();
        for &(dtype, bits) in &self.constants {
            let count = dtype.size().div_ceil(4);
            words.resize(words.len().next_multiple_of(count), 0);
            words.extend(&[bits as u32, (bits >> 32) as u32][..count]);
        }
        words
    }

    /// Refuses what is past a limit that every backend has, and an `input` of another type than the reduction's.
    pub(crate) fn check(&self, input: DType) -> Result<()> {
        let refuse = |cause: fmt::Arguments<'_>| Err(Error::InvalidArgument(format!("{self} {cause}")));
        if input != self.input {
            return Err(Error::TypeMismatch { what: "input", expected: self.input, found: input });
        }
        if matches!(self.output, DType::F16 | DType::Bf16) {
            return refuse(format_args!("can't give {}; have it give f32", self.output));
        }
        if let Some((dtype, _)) = self.constants.iter().find(|(dtype, _)| dtype.size() < 4) {
            return refuse(format_args!("has a constant of type {dtype}, but each needs 32 or 64 bits"));
        }
        let (bytes, limit) = (4 * self.constant_words().len(), 4 * Self::CONSTANT_WORDS);
        if bytes > limit {
            return refuse(format_args!("has {bytes} bytes of constants, but the limit is {limit}"));
        }
        Ok(())
    }
}

/// The reduction's name in messages.
impl fmt::Display for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the reduction {:?}", self.name)
    }
}

/// Code can't be compared, so a reduction equals only itself.
impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Custom {}
