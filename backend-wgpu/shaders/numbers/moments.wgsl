// The results of mean, var, std and mean_var, for floats and integers alike.

// Writes those that are asked for. `mean` is the output's bits, and `squares * 2^exponent` the sum of the squared differences
// from it. The exponent is even. With a `count` of 0, all are NaN.
fn put_moments(place: Place, mean: vec2u, squares: Real, exponent: i32, count: u32) {
    if has(MEAN) {
        put(place, 0u, select(mean, output_nan(), count == 0u));
    }
    if !has(VARIANCE) {
        return;
    }
    // The correction is `p.correction` less `p.scalar`, so that nothing cancels in floats.
    let divisor = Real(count - p.correction) + from_words(p.scalar);
    let size = max(exponent_of(squares), -126) & -2;
    var result = pinned(squares * power_of_two(-size)) / divisor;
    if has(ROOT) && result > Real(0) {
        result = sqrt(result);
    }
    let defined = count > 0u && count >= p.correction && divisor > Real(0);
    put(place, u32(has(MEAN)), select(output_nan(), scaled_output(result, (size + exponent) >> u32(has(ROOT))), defined));
}
