//! Making, reshaping, reading and printing tensors.

use argreduce::{
    ArgOptions, Backend, DType, Device, Direction, Element, Layout, ReduceOptions, Result, Tensor, View,
    ViewMut, bf16, f16,
};

use crate::errors::refused;
use crate::{Test, tests};

pub(crate) const TESTS: &[Test] =
    tests![ways_to_name_axes, rank_0, reshaping, contiguous_copies, printing, from_a_vec];

fn ways_to_name_axes(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&[1_i32, 8, 2, 3, 5, 4, 0, 6], &[2, 2, 2], device)?;
    let (dim, list): (i64, Vec<usize>) = (-1, vec![0, 2]);
    assert_eq!(x.argmax(dim)?.to_vec()?, [1, 1, 0, 1]);
    for maxima in
        [x.max([0, 2])?, x.max(&list)?, x.max(&list[..])?, x.max(list)?, x.max(ReduceOptions::axes([-1, 0]))?]
    {
        assert_eq!(maxima.to_vec()?, [8, 6]);
    }
    assert_eq!((x.sum(..)?.item()?, x.argmin(..)?.item()?), (29, 6));
    let (values, indices) = x.min_indexed([1, 2])?;
    assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![1, 0], vec![0, 2]));

    let words = Tensor::from_slice(&[0b01, 0b10, 0b11], &[3, 1, 1], device)?;
    assert_eq!(x.masked().bits(&words.slice(0, ..2, 1)?).max_indexed(2)?.0.to_vec()?, [1, 2, 4, 6]);
    Ok(())
}

fn rank_0(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&[-7_i16], &[], device)?;
    let (none, kept) = (Tensor::from_slice(&[0], &[], device)?, Tensor::from_slice(&[1], &[1], device)?);
    for axis in [0, -1] {
        assert_eq!((x.argmax(axis)?.item()?, x.sum(axis)?.item()?, x.min_max(axis)?.1.item()?), (0, -7, -7));
        assert_eq!(x.max(ReduceOptions::axis(axis).keepdim(true))?.shape(), [0; 0]);
        let (value, index) = x.topk(1, axis)?;
        assert_eq!((value.rank(), value.item()?, index.item()?), (0, -7, 0));
        assert_eq!(x.topk(0, axis)?.0.shape(), [0]);
        assert_eq!(x.masked().lengths(&none).argmax(axis)?.item()?, -1);
        assert_eq!(x.masked().bits(&none).argmax(axis)?.item()?, -1);
        assert_eq!(x.masked().bits(&kept).topk(1, axis)?.1.item()?, 0);
        let packed = x.packed(5, Direction::Max, axis)?.item()?;
        assert_eq!(ArgOptions::axis(axis).order(Direction::Max).unpack(packed), Some(5));
    }
    refused!(x.argmax(1), InvalidAxis, "axis 1 is out of range for rank 0");
    refused!(x.sum([0, -1]), InvalidAxis, "twice");
    refused!(x.topk(2, 0), InvalidArgument, "only 1 elements");
    Ok(())
}

fn reshaping(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&(0..12).collect::<Vec<u8>>(), &[2, 6], device)?;
    assert_eq!(x.slice(1, 2.., 1)?.reshape(&[2, 2, 2])?.max(2)?.to_vec()?, [3, 5, 9, 11]);
    assert_eq!(x.slice(1, .., 2)?.reshape(&[6])?.to_vec()?, [0, 2, 4, 6, 8, 10]);
    refused!(x.transpose(0, 1)?.reshape(&[12]), InvalidLayout, "needs a copy");
    refused!(x.reshape(&[5]), InvalidLayout, "numbers of elements differ");

    assert_eq!((x.unsqueeze(0)?.shape(), x.unsqueeze(-1)?.shape()), (&[1, 2, 6][..], &[2, 6, 1][..]));
    assert_eq!(x.slice(0, 1.., 1)?.squeeze(0)?.unsqueeze(1)?.sum(0)?.to_vec()?, [51]);
    refused!(x.squeeze(-1), InvalidAxis, "axis 1 has length 6");
    refused!(x.unsqueeze(3), InvalidAxis, "out of range");
    Ok(())
}

fn contiguous_copies(device: &Device) -> Result<()> {
    fn check<T: Element>(device: &Device, bits: [u64; 6]) -> Result<()> {
        let x = Tensor::from_slice(&bits.map(T::from_raw), &[2, 3], device)?;
        let copy = x.transpose(0, 1)?.flip(0)?.contiguous()?;
        assert!(copy.layout().is_contiguous() && copy.device().same_device(device) && copy.shape() == [3, 2]);
        assert_eq!(
            copy.to_vec()?.into_iter().map(T::to_raw).collect::<Vec<_>>(),
            [2, 5, 1, 4, 0, 3].map(|at| bits[at])
        );
        Ok(())
    }
    check::<bool>(device, [1, 0, 0, 1, 1, 0])?;
    check::<f16>(device, [1, 0x8000, 0x7e01, 3, 0xffff, 5])?;
    check::<f32>(device, [1, 0x8000_0000, 0x7fa0_0001, 3, 4, 5])?;
    check::<f64>(device, [1, 1 << 63, 0x7ff0_0000_0000_0001, 3, 4, 5])?;

    // A tensor that is contiguous already shares its storage, and a view is always copied.
    let mut x = Tensor::<u8>::zeros(&[2], device)?;
    let (same, _copy) = (x.contiguous()?, x.view().contiguous()?);
    refused!(x.view_mut(), SharedStorage, "share");
    drop(same);
    x.view_mut().map(drop)
}

fn printing(device: &Device) -> Result<()> {
    let x = Tensor::from_slice(&[1.0_f32, -0.5, f32::NAN, 2.25], &[2, 1, 2], device)?;
    assert_eq!(x.to_string(), "[[[1.0, -0.5]],\n [[NaN, 2.25]]]");
    assert_eq!(format!("{:5.1}", x.select(0, 0)?.select(0, 0)?.flip(0)?), "[ -0.5,   1.0]");
    assert_eq!(x.argmax(..)?.to_string(), "2");
    assert_eq!(x.slice(2, ..0, 1)?.to_string(), "[]");

    let long = Tensor::from_slice(&(0..2002).collect::<Vec<i32>>(), &[2, 1001], device)?;
    assert_eq!(
        long.to_string(),
        "[[0, 1, 2, ..., 998, 999, 1000],\n [1001, 1002, 1003, ..., 1999, 2000, 2001]]"
    );
    let tall = long.reshape(&[2002, 1])?.to_string();
    assert_eq!(tall, "[[0],\n [1],\n [2],\n ...,\n [1999],\n [2000],\n [2001]]");

    let numbers = [bf16::ONE.as_f64(), u64::MAX.as_f64(), (-3_i8).as_f64(), true.as_f64()];
    assert_eq!(numbers, [1.0, 2_f64.powi(64), -3.0, 1.0]);
    Ok(())
}

fn from_a_vec(device: &Device) -> Result<()> {
    let data = vec![4_u16, 9, 1, 7];
    let address = data.as_ptr();
    let mut x = Tensor::from_vec(data, &[2, 2], device)?;
    x.view_mut()?.select(0, 1)?.copy_from_slice(&[5, 6])?;
    if device.is_host() {
        assert_eq!((x.as_slice()?, x.as_slice()?.as_ptr()), (&[4, 9, 5, 6][..], address));
        refused!(x.flip(0)?.as_slice(), InvalidLayout, "only contiguous");
    } else {
        refused!(x.as_slice(), WrongDevice, "copied to the host");
    }
    let row = x.select(0, 1)?;
    drop(x);
    assert_eq!(row.sum(0)?.item()?, 11);
    assert_eq!(Tensor::<f64>::from_vec(vec![], &[0], device)?.to_vec()?, [0.0; 0]);
    refused!(Tensor::from_vec(vec![0; 3], &[2], device), InvalidLayout, "2 elements, not 3");
    Ok(())
}

pub(crate) fn host_bytes(device: &Device) -> Result<()> {
    let mut words = [0_u32; 3];
    let bytes = bytemuck::cast_slice_mut::<_, u8>(&mut words);
    ViewMut::from_bytes(bytes, Layout::new(&[2], &[1], 1)?)?.copy_from_slice(&[5_u32, 6])?;
    refused!(
        ViewMut::<u32>::from_bytes(&mut bytes[1..5], Layout::contiguous(&[1])?),
        InvalidArgument,
        "aligned"
    );
    refused!(ViewMut::from_bytes_as(DType::U32, bytes, Layout::new(&[2], &[0], 0)?), Overlap, "overlap");
    refused!(
        View::from_bytes_as(DType::F32, &bytes[..6], Layout::contiguous(&[1])?),
        InvalidArgument,
        "6 bytes"
    );
    assert_eq!(View::from_bytes_as(DType::U32, bytes, Layout::new(&[2], &[1], 1)?)?.as_bytes()?, &bytes[4..]);
    assert_eq!(words, [0, 5, 6]);

    assert_eq!(Tensor::<bool>::from_bytes(&[1, 0], &[2], device)?.as_slice()?, [true, false]);
    refused!(Tensor::<bool>::from_bytes(&[1, 2], &[2], device)?.as_slice(), InvalidArgument, "above 1");
    Ok(())
}
