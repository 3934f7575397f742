//! Columns are folded a few rows at a time, and what one band or chunk leaves must suit the next.

use argreduce_core::{Backend, ReduceOptions, Result, Tensor};
use argreduce_cpu::Cpu;

fn devices() -> impl Iterator<Item = Cpu> {
    Cpu::new().variants().into_iter().map(|(_, device)| device).chain([Cpu::new()])
}

/// Only the chunks that exclude an element are masked, so a column's count comes from two kinds of chunk.
#[test]
fn a_mask_of_a_few_rows_leaves_the_right_counts() -> Result<()> {
    const ROWS: usize = 300;
    for columns in [70, 1100] {
        let data: Vec<_> = (0..ROWS * columns).map(|n| (n * 7_919 % 251) as u8).collect();
        for hidden in [&[][..], &[0], &[130], &[ROWS - 1], &[3, 200, 251, 252]] {
            let includes = |n: usize| !hidden.contains(&(n / columns)) || (n % columns).is_multiple_of(3);
            let included: Vec<_> = (0..data.len()).map(includes).collect();
            let expected: Vec<_> = (0..columns)
                .map(|column| {
                    let counted = || (column..data.len()).step_by(columns).filter(|&n| included[n]);
                    counted().map(|n| f64::from(data[n])).sum::<f64>() / counted().count() as f64
                })
                .collect();
            for device in devices() {
                let mask = Tensor::from_slice(&included, &[ROWS, columns], &device)?;
                let bytes = Tensor::from_slice(&data, &[ROWS, columns], &device)?;
                let floats: Vec<_> = data.iter().map(|&byte| f64::from(byte)).collect();
                let floats = Tensor::from_slice(&floats, &[ROWS, columns], &device)?;
                let case = format!("{columns} columns, rows {hidden:?}, {device:?}");
                assert_eq!(bytes.masked().bools(&mask).mean(0)?.to_vec()?, expected, "{case}");
                assert_eq!(floats.masked().bools(&mask).mean(0)?.to_vec()?, expected, "{case}");
            }
        }
    }
    Ok(())
}

/// A band is measured from one of its elements, or from the mean so far. An outlier is the worst that either can be.
#[test]
fn a_variance_keeps_its_bound_wherever_an_outlier_is() -> Result<()> {
    for (rows, device) in
        [2, 8, 16, 17, 33, 253].into_iter().flat_map(|rows| devices().map(move |each| (rows, each)))
    {
        // Each column has its outlier in another row, and other digits.
        let columns = 8 * rows;
        let usual = |column: usize| 1.0 / (column + 3) as f32;
        let element = |row: usize, column: usize| if row == column % rows { -777.7 } else { usual(column) };
        let by_rows: Vec<_> = (0..rows * columns).map(|n| element(n / columns, n % columns)).collect();
        let by_columns: Vec<_> = (0..rows * columns).map(|n| element(n % rows, n / rows)).collect();
        let in_place = Tensor::from_slice(&by_rows, &[rows, columns], &device)?
            .var(ReduceOptions::axis(0).correction(0))?;
        let gathered = Tensor::from_slice(&by_columns, &[columns, rows], &device)?
            .var(ReduceOptions::axis(1).correction(0))?;
        for (column, found) in
            [in_place.to_vec()?, gathered.to_vec()?].iter().flat_map(|all| all.iter().enumerate())
        {
            let (apart, n) = (f64::from(usual(column)) - f64::from(-777.7_f32), rows as f64);
            let error = f64::from(*found) / (apart * apart * (n - 1.0) / (n * n)) - 1.0;
            let roundings = error.abs() / f64::from(f32::EPSILON / 2.0);
            assert!(
                roundings <= 1024.0,
                "{roundings} roundings in column {column} of {rows} rows, {device:?}"
            );
        }
    }
    Ok(())
}
