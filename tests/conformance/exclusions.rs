//! Masks, lengths and segments serve every reduction, and repeats along a broadcast axis are not walked.

use argreduce::{ArgOptions, Device, Error, ReduceOptions, Result, Tensor, TieBreak};

use crate::errors::refused;
use crate::{Test, tests};

pub(crate) const TESTS: &[Test] =
    tests![padded_means, nothing_left, segments, uneven_segments, bad_segments, repeats_are_not_walked];

fn padded_means(device: &Device) -> Result<()> {
    // Two sequences of three tokens, with two features each.
    let tokens = [1.0_f32, 10.0, 3.0, 30.0, f32::NAN, f32::NAN, 5.0, 50.0, 7.0, 70.0, 9.0, 90.0];
    let x = Tensor::from_slice(&tokens, &[2, 3, 2], device)?;
    let expected = [2.0, 20.0, 7.0, 70.0];
    assert_eq!(
        x.masked().lengths(&Tensor::from_slice(&[2_i32, 3], &[2, 1], device)?).mean(1)?.to_vec()?,
        expected
    );
    let lengths = Tensor::from_slice(&[2, u64::MAX], &[2, 1], device)?;
    assert_eq!(x.masked().lengths(&lengths).mean(1)?.to_vec()?, expected);
    let mask = Tensor::from_slice(&[true, true, false, true, true, true], &[2, 3, 1], device)?;
    let (means, variances) = x.masked().bools(&mask).mean_var(ReduceOptions::axis(1).correction(1))?;
    assert_eq!((means.to_vec()?, variances.to_vec()?), (expected.to_vec(), vec![2.0, 200.0, 4.0, 400.0]));
    Ok(())
}

fn nothing_left(device: &Device) -> Result<()> {
    let none = Tensor::from_slice(&[-1_i64], &[], device)?;
    let (floats, bytes) =
        (Tensor::from_slice(&[2.0_f32], &[1], device)?, Tensor::from_slice(&[2_i8], &[1], device)?);
    let (floats, bytes) = (floats.masked().lengths(&none), bytes.masked().lengths(&none));
    assert_eq!((floats.max(0)?.item()?, floats.min(0)?.item()?), (f32::NEG_INFINITY, f32::INFINITY));
    assert_eq!((bytes.max(0)?.item()?, bytes.min(0)?.item()?), (i8::MIN, i8::MAX));
    assert_eq!((bytes.sum(0)?.item()?, bytes.prod(0)?.item()?), (0, 1));
    assert_eq!((bytes.any(0)?.item()?, bytes.all(0)?.item()?), (false, true));
    assert!(floats.mean(0)?.item()?.is_nan());
    Ok(())
}

fn segments(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&[1, 2, 3], &[3], device)?;
    let offsets = Tensor::from_slice(&[0_u32, 0, 2, 3, 3], &[5], device)?;
    let cut = x.masked().segments(&offsets);
    assert_eq!(cut.sum(0)?.to_vec()?, [0_i64, 3, 3, 0]);
    // An index counts from the start of the axis.
    assert_eq!(cut.argmax(0)?.to_vec()?, [-1, 1, 2, -1]);
    let mask = Tensor::from_slice(&[true, false, true], &[3], device)?;
    assert_eq!(cut.bools(&mask).max(0)?.to_vec()?, [i32::MIN, 1, 3, i32::MIN]);
    Ok(())
}

/// One segment that is long enough to be shared out, between many of length 1.
fn uneven_segments(device: &Device) -> Result<()> {
    let (short, long) = (3000, 1_500_000);
    let values: Vec<u32> = (0..2 * short + long).collect();
    let offsets: Vec<i64> = (0..=short).chain(short + long..=2 * short + long).map(i64::from).collect();
    let expected: Vec<u64> = offsets.windows(2).map(|ends| (ends[0] as u64..ends[1] as u64).sum()).collect();
    let (x, offsets) = (
        Tensor::from_slice(&values, &[values.len()], device)?,
        Tensor::from_slice(&offsets, &[offsets.len()], device)?,
    );
    assert_eq!(x.masked().segments(&offsets).sum(0)?.to_vec()?, expected);
    Ok(())
}

fn bad_segments(device: &Device) -> Result<()> {
    let (x, offsets) =
        (Tensor::<f32>::zeros(&[2, 3], device)?, Tensor::from_slice(&[0_u32, 2], &[2], device)?);
    let cut = x.masked().segments(&offsets);
    refused!(cut.sum([0, 1]), InvalidAxis, "one axis");
    refused!(cut.lengths(&offsets).sum(1), InvalidArgument, "lengths");
    refused!(cut.topk(1, 1), InvalidArgument, "segments");
    Ok(())
}

fn repeats_are_not_walked(device: &Device) -> Result<()> {
    let Ok(len) = usize::try_from(1_u64 << 40) else { return Ok(()) };
    let x = Tensor::from_slice(&[7.5_f32], &[1], device)?.broadcast(&[len])?;
    assert_eq!((x.max(0)?.item()?, x.min(0)?.item()?, x.all(0)?.item()?), (7.5, 7.5, true));
    match x.argmax(ArgOptions::axis(0).tie(TieBreak::Last)) {
        // wgpu's indices have 32 bits.
        Err(Error::Unsupported(cause)) => assert!(cause.contains("wgpu reduces fewer than 2^32"), "{cause}"),
        last => assert_eq!((x.argmax(0)?.item()?, last?.item()?), (0, (1 << 40) - 1)),
    }
    Ok(())
}
