//! The top-k of an axis that comes in shards.

use super::once::Further;
use crate::plan::Entry;
use crate::{ArgOptions, Backend, Direction, Element, Error, Request, Result, Tensor};

/// The best `k` elements of some shards of an axis, best first, with their indices in the whole axis.
///
/// Those of different shards [`merge`](Self::merge), in any order and grouping, to exactly the unsharded answer. A place that
/// no element is left for has the index -1 and the [worst value](Direction::worst).
///
/// ```
/// # use argreduce::{Direction, View};
/// let scores = View::from_slice(&[5, 9, 2, 9, 7], &[5])?;
/// let low = scores.slice(0, ..3, 1)?.topk_shard(0, 3, Direction::Max, 0)?;
/// let high = scores.slice(0, 3.., 1)?.topk_shard(3, 3, Direction::Max, 0)?;
/// assert_eq!(high.indices().to_vec()?, [3, 4, -1]);
/// assert_eq!(high.merge(&low)?.indices().to_vec()?, [1, 3, 4]);
/// # Ok::<(), argreduce::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TopK<T: 'static, B: Backend> {
    values: Tensor<T, B>,
    indices: Tensor<i64, B>,
    /// The merge that suits its axis and its order.
    merge: Request,
}

impl<T: Element, B: Backend> TopK<T, B> {
    /// A top-k that was found elsewhere, such as in another process, in this `direction` and with these options.
    ///
    /// # Errors
    ///
    /// The two differ in shape, or the options don't name one of their axes, or are unsorted.
    pub fn new(
        values: Tensor<T, B>,
        indices: Tensor<i64, B>,
        direction: Direction,
        over: impl Into<ArgOptions>,
    ) -> Result<Self> {
        if values.shape() != indices.shape() {
            return Err(Error::shape_mismatch("indices", values.shape(), indices.shape()));
        }
        let options = over.into();
        if options.unsorted {
            return Err(Error::InvalidArgument("the top-k of a shard is always sorted".into()));
        }
        let axis = options.axes.resolve(values.rank())?.single("top-k")?;
        let options = ArgOptions::axis(axis).nan(options.nan).tie(options.tie);
        Ok(Self { values, indices, merge: Request::merge_topk(direction, options) })
    }

    /// The elements' own bits.
    pub fn values(&self) -> &Tensor<T, B> {
        &self.values
    }

    /// Their indices in the whole axis.
    pub fn indices(&self) -> &Tensor<i64, B> {
        &self.indices
    }

    /// The best `k` of both, from one launch on their device. Ties go by the indices. The two are of different elements:
    /// one that is in both comes twice.
    ///
    /// # Errors
    ///
    /// The two differ in shape, axis, direction or policies, or are on different devices.
    pub fn merge(&self, other: &Self) -> Result<Self> {
        if self.merge != other.merge {
            return Err(Error::InvalidArgument(
                "the two top-ks differ in their axis, direction, NaN policy or tie rule".into(),
            ));
        }
        let further = Further {
            indices: Some(&self.indices.raw),
            other: Some([&other.values.raw, &other.indices.raw]),
            sampling: None,
        };
        let (indices, values) = self.values.input().outputs(Entry::general(), &self.merge, true, further)?;
        let values = Tensor::wrap(values.expect("they were asked for"));
        Ok(Self { values, indices: Tensor::wrap(indices), merge: self.merge.clone() })
    }
}

methods! {
    /// The [`TopK`](crate::TopK) of one shard of an axis, which starts at the global index `offset`. The shard may be masked,
    /// shorter than `k`, or empty.
    pub fn topk_shard(&self, offset: u64, k: usize, direction: Direction, over: impl Into<ArgOptions>) -> Result<TopK<T, B>> {
        let options = over.into();
        let request = Request::topk_shard(offset, k, direction, &options);
        let (values, indices) = self.input().run_with_values(Entry::general(), request)?;
        TopK::new(values, indices, direction, options)
    }
}
