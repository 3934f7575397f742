//! The operations that are given indices, such as those of an argmax or a top-k.

use super::once::Further;
use crate::layout::PerAxis;
use crate::masked::RawInput;
use crate::plan::Entry;
use crate::tensor::RawView;
use crate::{AsView, Axis, Backend, Element, Error, IndexType, ReduceOptions, Request, Result, Tensor};

methods! {
    /// The elements at `indices` along one axis, as NumPy's function of this name gives them.
    ///
    /// The indices have the input's rank, and the two broadcast along the other axes. A negative index doesn't count from the
    /// end: like any other that is out of range, it gives NaN, false, or an integer with all bits set.
    ///
    /// ```
    /// # use argreduce::View;
    /// let (scores, ids) = (View::from_slice(&[0.1, 0.9, 0.5], &[3])?, View::from_slice(&[70, 80, 90], &[3])?);
    /// assert_eq!(ids.take_along_axis(&scores.topk(2, 0)?.1, 0)?.to_vec()?, [80, 90]);
    /// # Ok::<(), argreduce::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The axis is out of range, the shapes don't fit, or the input has a mask, lengths or segments.
    pub fn take_along_axis<I: IndexType>(&self, indices: &impl AsView<I, B>, axis: impl Axis) -> Result<Tensor<T, B>> {
        self.input().gather(&indices.as_view().raw, &|count| Request::take_along_axis(count, axis))
    }

    /// The log-softmax along one axis, at `indices` alone: the log-probabilities of some tokens.
    ///
    /// The indices are as for [`take_along_axis`](Self::take_along_axis), and one that is out of range gives NaN. An element
    /// that a mask or lengths exclude has the log-probability -∞.
    ///
    /// ```
    /// # use argreduce::View;
    /// let (logits, token) = (View::from_slice(&[1e8_f32, 1e8], &[1, 2])?, View::from_slice(&[1], &[1, 1])?);
    /// assert!((logits.log_softmax_at(&token, -1)?.item()? - 0.5_f32.ln()).abs() < 1e-6);
    /// # Ok::<(), argreduce::Error>(())
    /// ```
    pub fn log_softmax_at<I: IndexType>(
        &self,
        indices: &impl AsView<I, B>,
        over: impl Into<ReduceOptions>,
    ) -> Result<Tensor<T::Real, B>>
    where
        T: crate::Float,
    {
        let options = over.into();
        self.input().gather(&indices.as_view().raw, &|count| Request::log_softmax_at(count, &options))
    }
}

impl<B: Backend> RawInput<'_, B> {
    /// Runs the request that `with_count` makes for so many indices in each slice.
    fn gather<O: Element>(
        self,
        indices: &RawView<B>,
        with_count: &dyn Fn(usize) -> Request,
    ) -> Result<Tensor<O, B>> {
        let (layout, listed, request) = (&self.data.layout, indices.layout.shape(), with_count(0));
        let (rank, axis) = (layout.rank().max(1), request.axes(layout.rank())?.single(request.operation)?);
        if listed.len() != rank {
            return Err(Error::InvalidArgument(format!(
                "the indices have shape {listed:?}, but need the {rank} axes of the input; an argmax keeps them with `keepdim`"
            )));
        }
        let repeated =
            |(number, &len): (usize, &usize)| if len == 1 && number != axis { listed[number] } else { len };
        let shape: PerAxis<_> = layout.shape().iter().enumerate().map(repeated).collect();
        let input = RawInput { data: &self.data.relaid(layout.broadcast(&shape)?), ..self };
        let (request, further) =
            (with_count(listed[axis]).output(O::DTYPE), Further { indices: Some(indices), ..Further::NONE });
        input.outputs(Entry::general(), &request, false, further).map(|(output, _)| Tensor::wrap(output))
    }
}
