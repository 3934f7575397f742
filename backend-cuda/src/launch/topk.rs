//! The launches of a top-k by radix selection and a sort. Each stage reads what the one before has left as its input.

use argreduce_core::Result;
use cudarc::driver::sys;

use super::Run;
use crate::choose::{Radix, Selection, Sort, Survivors};
use crate::driver::{LaunchShape, Raw};
use crate::params::{Fields, Lists, Located, flag};

/// `RadixStep` of `kernels/topk/radix.cuh`.
const CLEAR: u32 = 0;
const COPY: u32 = 1;
const FIRST_DIGIT: u32 = 2;

impl Run<'_> {
    /// The input's elements have `size` bytes.
    ///
    /// # Safety
    ///
    /// The functions and `radix` were prepared for a problem, and `fields` and `lists` have the operands of a launch of that.
    pub(super) unsafe fn radix(
        &mut self,
        functions: [Option<Raw<sys::CUfunction>>; 2],
        radix: &Radix,
        size: usize,
        mut fields: Fields,
        mut lists: Lists,
    ) -> Result<()> {
        let [selects, sorts] = functions.map(|function| function.map(|function| function.0));
        let mut last = radix.selection;
        if let (Some(function), Some(selection), Some(survivors)) = (selects, last, radix.survivors) {
            let Survivors { room, index_size, .. } = survivors;
            let at = |start: usize| fields.workspace + start as u64;
            let (counts, values) = (at(survivors.counts), Located::lists(at(survivors.values), room, size));
            let indices = Located::lists(at(survivors.indices), room, index_size);
            let to_workspace =
                Fields { output: indices, other: values, output_size: index_size as u32, ..fields };
            // SAFETY: the caller's contract, and the workspace has room for those lists.
            unsafe {
                self.select(
                    function,
                    selection,
                    to_workspace,
                    Lists { room: room as u64, counts, offset: 0, ..lists },
                )
            }?;

            (fields.input, fields.len, fields.mask) = (values, room as u64, Located::default());
            (fields.lengths, fields.flags) =
                (Located::lists(counts, 1, 8), fields.flags | flag::WIDE_LENGTHS);
            (lists.indices, lists.index_size, last) = (indices, index_size as u64, radix.second);
        }
        // SAFETY: the caller's contract.
        unsafe {
            match (selects.zip(last), sorts.zip(radix.sort)) {
                (Some((function, selection)), _) => {
                    self.select(function, selection, fields, Lists { room: lists.k, ..lists })
                }
                (_, Some((function, sort))) => self.sort(function, sort, fields, lists),
                _ => unreachable!("a top-k ends in one of the two"),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`radix`](Self::radix).
    unsafe fn select(
        &mut self,
        function: sys::CUfunction,
        selection: Selection,
        fields: Fields,
        lists: Lists,
    ) -> Result<()> {
        let Selection { block, parts, part_len, digits } = selection;
        let shape = LaunchShape::split(fields.slices as usize, parts, block, selection.shared_bytes());
        let before =
            [CLEAR].into_iter().chain(FIRST_DIGIT..=FIRST_DIGIT + digits as u32).filter(|_| parts > 1);
        before.chain([COPY]).try_for_each(|step| {
            let fields = Fields { parts: parts as u32, part_len: part_len as u64, step, ..fields };
            // SAFETY: the caller's contract.
            unsafe { self.launch(function, shape, false, &fields, Some(&lists)) }
        })
    }

    /// # Safety
    ///
    /// As for [`radix`](Self::radix).
    unsafe fn sort(
        &mut self,
        function: sys::CUfunction,
        sort: Sort,
        mut fields: Fields,
        mut lists: Lists,
    ) -> Result<()> {
        let (slices, passes) = (fields.slices as usize, sort.runs.next_power_of_two().ilog2() as usize);
        fields.team = sort.team as u32;
        fields.flags |= if sort.abreast { flag::ABREAST } else { 0 };
        for pass in 0..=passes {
            let to = if pass < passes { fields.workspace + sort.halves[pass % 2] as u64 } else { 0 };
            // The last merge makes only the k entries that are wanted.
            let parts =
                if pass == passes && pass > 0 { (lists.k as usize).div_ceil(sort.run()) } else { sort.runs };
            (fields.parts, lists.from, lists.to, lists.run) =
                (parts as u32, lists.to, to, ((sort.run() << pass) / 2) as u64);
            let blocks = (slices * parts).div_ceil(sort.block / sort.team);
            // SAFETY: the caller's contract.
            unsafe {
                self.launch(
                    function,
                    LaunchShape::split(blocks, 1, sort.block, sort.shared_bytes),
                    false,
                    &fields,
                    Some(&lists),
                )
            }?;
        }
        Ok(())
    }
}
