//! Our extension trait beside the peers'. It is tested here because they never enter the product's build.

use argminmax::ArgMinMax;
use argreduce::ndarray::ArrayExt;
use ndarray::{Array1, Axis, arr0, array};
use ndarray_stats::QuantileExt;

#[test]
fn no_name_collides_when_all_are_imported() -> argreduce::Result<()> {
    let (row, matrix): (Array1<i32>, _) = (array![2, 9, 1], array![[2, 9], [4, 1]]);
    assert_eq!(row.argmax_along(Axis(0))?, arr0(1));
    assert_eq!(row.argmin_along(Axis(0))?, arr0(2));
    assert_eq!(row.max_along(Axis(0))?, arr0(9));
    assert_eq!(row.min_along(Axis(0))?, arr0(1));
    assert_eq!(row.topk_along(1, Axis(0))?, (array![9], array![1]));
    assert_eq!(row.tensor_view()?.shape(), [3]);
    assert_eq!((row.argmin_coordinates()?, row.argmax_coordinates()?), row.argminmax());
    assert_eq!(matrix.argmax_coordinates().ok(), matrix.argmax().ok());
    Ok(())
}
