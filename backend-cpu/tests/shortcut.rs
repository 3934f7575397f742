//! A view that is one contiguous slice skips the plan. It must give what the plan gives, errors too.

use argreduce_core::{ArgOptions, Backend, Layout, Result, Tensor, TieBreak};
use argreduce_cpu::Cpu;

fn outcome(result: Result<Tensor<u8, Cpu>>) -> Result<(Layout, Vec<u8>)> {
    result.and_then(|tensor| Ok((tensor.layout().clone(), tensor.to_vec()?)))
}

#[test]
fn it_agrees_with_the_plan() -> Result<()> {
    let data: Vec<f32> = (0..1000).map(|at| (at * 37 % 101) as f32).collect();
    let options = [ArgOptions::all(), ArgOptions::axis(-1), ArgOptions::axis(0), ArgOptions::axes([0, 1])];
    for cpu in Cpu::new().variants().into_iter().map(|(_, cpu)| cpu).chain([Cpu::new()]) {
        let storage = Tensor::from_slice(&data, &[data.len()], &cpu)?;
        for n in 0..=257 {
            let row = n as isize;
            for layout in [
                Layout::new(&[], &[], n),
                Layout::new(&[n], &[1], 3),
                Layout::new(&[n], &[2], 0),
                Layout::new(&[n], &[-1], 300),
                Layout::new(&[1, n], &[7, 1], 5),
                Layout::new(&[2, n], &[row, 1], 0),
                Layout::new(&[2, n], &[row + 1, 1], 0),
                Layout::new(&[n, 2], &[1, row], 0),
                Layout::new(&[1, n, 1, 1, 1, 1], &[0, 1, 0, 0, 0, 0], 0),
            ] {
                let x = storage.as_strided(layout?)?;
                for options in &options {
                    let other = options.clone().keepdim(true).tie(TieBreak::Last);
                    assert_eq!(outcome(x.argmax_with(options)), outcome(x.masked().argmax_with(options)));
                    assert_eq!(outcome(x.argmin_with(&other)), outcome(x.masked().argmin_with(&other)));
                }
            }
        }
    }
    Ok(())
}
