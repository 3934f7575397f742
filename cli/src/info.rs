//! The command that lists a file's tensors.

use argreduce::{DType, Element};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::args::Info;
use crate::input::Entry;
use crate::output::{Cell, print_table};
use crate::progress::Progress;
use crate::statistics::{Statistics, real_type};
use crate::{Result, complain, compute};

const COLUMNS: [&str; 10] =
    ["name", "dtype", "shape", "min", "max", "mean", "std", "nans", "infinities", "zeros"];
/// How many of them there are without `--stats`.
const LISTED: usize = 3;

pub(crate) fn info(Info { tensors, stats, printing }: &Info) -> Result<()> {
    let entries = compute::list(tensors, &[&tensors.file], None, None)?.entries;
    if !stats {
        return print_table(printing.format, &COLUMNS[..LISTED], entries.len(), &|row| {
            describe(&entries[row])
        });
    }

    // A few tensors of other types, such as an archive's strings, don't keep the rest from being checked.
    let mut unreadable = entries.iter().filter_map(|entry| entry.blame(|| entry.dtype()).err());
    let (first_cause, others) = (unreadable.next(), unreadable.count());
    if others + 1 == entries.len()
        && let Some(cause) = first_cause
    {
        return Err(cause);
    }
    let statistics = measure(&entries)?;
    print_table(printing.format, &COLUMNS, entries.len(), &|row| {
        let mut cells = describe(&entries[row]);
        cells.extend(statistics[row].iter().flat_map(|&(dtype, statistics)| summarise(dtype, statistics)));
        cells.resize_with(COLUMNS.len(), || Cell::Missing);
        cells
    })?;
    if let Some(cause) = first_cause {
        complain(&format!("no statistics for {} of {} tensors: {cause}", others + 1, entries.len()));
    }
    Ok(())
}

/// The type that each tensor is read as, and its statistics, unless its type is unknown or unsupported.
fn measure(entries: &[Entry]) -> Result<Vec<Option<(DType, Statistics)>>> {
    // This comes before any is read, so that it is quick.
    for entry in entries.iter().filter(|entry| entry.dtype().is_ok()) {
        entry.blame(|| entry.check_size())?;
    }
    let bytes =
        |entry: &Entry| entry.dtype().map_or(0, |dtype| entry.len().saturating_mul(dtype.size() as u64));
    let progress = Progress::bytes("reading", Some(entries.iter().map(bytes).fold(0, u64::saturating_add)));
    let measure = |entry: &Entry| {
        let dtype = entry.dtype().ok()?;
        Some(entry.blame(|| Ok((dtype, Statistics::of(entry, dtype, &progress)?))))
    };
    // Rayon's global pool would panic if its threads can't be started.
    let pool = ThreadPoolBuilder::new().build().map_err(|cause| format!("can't start threads: {cause}"))?;
    pool.install(|| entries.par_iter().with_max_len(1).map(|entry| measure(entry).transpose()).collect())
}

fn describe(Entry { name, header, .. }: &Entry) -> Vec<Cell<'_>> {
    vec![
        Cell::text(name.as_deref()),
        Cell::Text(header.stored.to_string().into()),
        Cell::Shape(&header.shape),
    ]
}

fn summarise<'a>(
    dtype: DType,
    Statistics { finite, nans, infinities, zeros }: Statistics,
) -> impl Iterator<Item = Cell<'a>> {
    let real = |value: f64| match real_type(dtype) {
        DType::F32 => Cell::Element(DType::F32, (value as f32).to_raw()),
        _ => Cell::Element(DType::F64, value.to_raw()),
    };
    let finite = finite.map_or([const { Cell::Missing }; 4], |finite| {
        let [min, max] = finite.extremes.map(|bits| Cell::Element(dtype, bits));
        [min, max, real(finite.mean), real(finite.std)]
    });
    finite.into_iter().chain([nans, infinities, zeros].map(|count| Cell::Element(DType::U64, count)))
}
