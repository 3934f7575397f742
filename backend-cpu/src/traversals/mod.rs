//! Traversals: who reads which element, and whether it counts. Each is written once, for every operator.
//!
//! A traversal cuts the slices into *tiles*, and gives each thread a [`Worker`] that folds any span of any tile. This
//! file shares that work out. If there are too few tiles to keep threads busy, each is also cut into [`parts`]. A segment,
//! or a slice, that lies in several parts has its pieces merged in order. For an operator that rounds, the cuts don't depend
//! on the number of threads, so that number never shows in a result.

pub(crate) mod elementwise;
pub(crate) mod exact;
mod grid;
mod parts;
pub(crate) mod rows;
pub(crate) mod search;
pub(crate) mod take;
pub(crate) mod tiles;

use std::ops::Range;

use argreduce_core::Result;

use crate::memory::mask::Exclusions;
use crate::memory::scratch::{Scratch, Table};
use crate::operators::{Counted, Kernels};
use crate::threads::{Sharing, collect, spread};
use crate::tuning::PART_BYTES;
use parts::{Cut, Parts};

/// The most segments that a worker is given at once.
const SEGMENTS: usize = 64;

/// How a traversal has cut up a launch.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub(crate) tiles: usize,
    /// The most slices in a tile.
    pub(crate) widest: usize,
    /// Spans of a tile lie between 0 and this. With segments, they count indices.
    pub(crate) extent: usize,
    /// The spans that are quickest start at multiples of this.
    pub(crate) unit: usize,
    /// The bytes of input in a span of length 1.
    pub(crate) bytes: usize,
    /// The elements of one slice in a span of length 1.
    pub(crate) elements: usize,
}

/// A way to walk one launch, for an operator whose accumulators are `A`.
pub(crate) trait Traversal<A>: Sync {
    fn work(&self) -> Work;

    /// Lends `job` a worker, whose buffers are taken from `scratch`.
    fn with_worker(&self, scratch: Scratch<'_>, job: &mut dyn FnMut(&mut dyn Worker<A>));
}

/// What one thread walks its tiles with.
pub(crate) trait Worker<A> {
    /// Sets `accumulators` to one for each slice of `tile`, of its elements in `span`.
    fn fold(&mut self, tile: usize, span: Range<usize>, accumulators: &mut Table<'_, Counted<A>>);

    /// Writes the results of one segment of each slice of `tile`. There may be more `accumulators` than slices.
    ///
    /// # Safety
    ///
    /// No other thread is writing those results.
    unsafe fn write(&mut self, tile: usize, segment: usize, accumulators: &[Counted<A>]);

    /// Folds and writes the segments from `first` on, which lie between neighbouring `offsets`.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write).
    unsafe fn reduce(
        &mut self,
        tile: usize,
        first: usize,
        offsets: &[usize],
        spare: &mut Table<'_, Counted<A>>,
    );
}

/// One launch of an operator.
pub(crate) struct Pass<'a, A> {
    pub(crate) traversal: &'a dyn Traversal<A>,
    pub(crate) kernels: &'a dyn Kernels<A>,
    pub(crate) exclusions: Exclusions<'a>,
    pub(crate) segments: Option<usize>,
    pub(crate) sharing: Sharing,
    /// How many jobs would keep the threads busy.
    pub(crate) jobs: usize,
}

/// A piece of a segment that lies in several parts.
#[derive(Clone, Copy, PartialEq)]
enum Piece {
    /// The part's first segment, which ends in it.
    Head,
    /// The segment that goes on in the next part.
    Tail,
}

/// The accumulators of one thread: of the span at hand and, if there are parts, of a segment's pieces so far.
pub(crate) fn accumulators<'s, A: Copy>(
    scratch: &mut Scratch<'s>,
    widest: usize,
    sharing: Sharing,
) -> [Table<'s, Counted<A>>; 2] {
    [scratch.table(widest), scratch.table(if sharing == Sharing::Never { 0 } else { widest })]
}

impl<A: Copy + Send + Sync + 'static> Pass<'_, A> {
    /// `scratch` has the [`accumulators`] for `capacity` slices, and then the traversal's buffers.
    ///
    /// # Safety
    ///
    /// The traversal and the kernels are those of one launch, and the caller has sole use of its outputs.
    pub(crate) unsafe fn run(&self, capacity: usize, scratch: Scratch<'_>) -> Result<()> {
        let work = self.traversal.work();
        if self.sharing != Sharing::Never && work.tiles < self.jobs {
            // SAFETY: the caller's contract.
            return unsafe { self.run_parts(work, capacity, scratch) };
        }
        let ends = Parts::ends(work, &self.exclusions, self.segments);
        self.on_threads(self.sharing.threads(), work.tiles, capacity, scratch, &|worker, tile, [own, _]| {
            // SAFETY: each tile comes once.
            unsafe { self.part(worker, tile, true, ends, own, &mut |_, _, _| {}) };
        });
        Ok(())
    }

    #[inline(never)]
    unsafe fn run_parts(&self, work: Work, capacity: usize, mut scratch: Scratch<'_>) -> Result<()> {
        let parts = Parts::new(work, &self.exclusions, self.segments, self.sharing, self.jobs);
        let (count, threads, empty) = (parts.count(), self.sharing.threads(), self.kernels.empty());
        if count == 1 || threads == 1 {
            self.on_threads(threads, work.tiles, capacity, scratch, &|worker, tile, [own, pieces]| {
                pieces.clear();
                for number in 0..count {
                    let cuts = parts.get(number);
                    // SAFETY: each tile comes once.
                    unsafe {
                        self.part(
                            worker,
                            tile,
                            number == 0,
                            cuts,
                            own,
                            &mut |worker, piece, accumulators| {
                                self.join(worker, tile, (piece, cuts[0]), accumulators, pieces);
                            },
                        );
                    }
                }
            });
            return Ok(());
        }

        // Without segments, a part has a head or a tail but never both.
        let place = |piece| if piece == Piece::Head && self.segments.is_some() { work.widest } else { 0 };
        let each = place(Piece::Head) + work.widest;
        let kept =
            collect(threads, (work.tiles * count, each), empty, scratch.lend(), |job, kept, mut scratch| {
                let [mut own, _] = accumulators(&mut scratch, capacity, self.sharing);
                self.traversal.with_worker(scratch, &mut |worker| {
                    let keep = &mut |_: &mut dyn Worker<A>, piece, accumulators: &[Counted<A>]| {
                        kept[place(piece)..][..accumulators.len()].copy_from_slice(accumulators);
                    };
                    // SAFETY: each part of each tile comes once, and no segment is whole in two.
                    unsafe {
                        self.part(
                            worker,
                            job / count,
                            job % count == 0,
                            parts.get(job % count),
                            &mut own,
                            keep,
                        )
                    };
                });
            })?;
        // A few accumulators are merged sooner than helpers are called again.
        let threads = threads.min(size_of_val(&kept[..]) / PART_BYTES);
        self.on_threads(threads, work.tiles, capacity, scratch, &|worker, tile, [_, pieces]| {
            pieces.clear();
            for (number, kept) in kept.chunks(each).skip(tile * count).take(count).enumerate() {
                let cuts = parts.get(number);
                for piece in self.pieces(number == 0, cuts).into_iter().flatten() {
                    // SAFETY: each tile comes once.
                    unsafe {
                        self.join(
                            worker,
                            tile,
                            (piece, cuts[0]),
                            &kept[place(piece)..][..work.widest],
                            pieces,
                        )
                    };
                }
            }
        });
        Ok(())
    }

    /// Calls `job` once for each of some tiles, with a worker and its thread's [`accumulators`].
    fn on_threads(
        &self,
        threads: usize,
        tiles: usize,
        capacity: usize,
        scratch: Scratch<'_>,
        job: &TileJob<'_, A>,
    ) {
        spread(threads, tiles, scratch, &|tiles, mut scratch| {
            let mut tables = accumulators(&mut scratch, capacity, self.sharing);
            self.traversal.with_worker(scratch, &mut |worker| {
                for tile in (&mut *tiles).flatten() {
                    job(worker, tile, &mut tables);
                }
            });
        });
    }

    /// The pieces that a part has, in order.
    fn pieces(&self, is_first: bool, [from, to]: [Cut; 2]) -> [Option<Piece>; 2] {
        let (head, tail) = (!is_first && from.segment < to.segment, to.segment < self.segments.unwrap_or(1));
        [head.then_some(Piece::Head), tail.then_some(Piece::Tail)]
    }

    /// Writes the segments that are whole in a part of a tile, and gives `keep` the pieces of others.
    ///
    /// # Safety
    ///
    /// No other thread is writing those segments.
    unsafe fn part(
        &self,
        worker: &mut dyn Worker<A>,
        tile: usize,
        is_first: bool,
        [from, to]: [Cut; 2],
        own: &mut Table<'_, Counted<A>>,
        keep: &mut Keep<'_, A>,
    ) {
        let ([head, tail], Cut { mut segment, mut position }) = (self.pieces(is_first, [from, to]), from);
        // Offsets that descend are raised, so that no element is read twice.
        let end_of = |segment: usize, start: usize| match self.segments {
            Some(_) => self.exclusions.offset(segment + 1).clamp(start, to.position),
            None => to.position,
        };
        if let Some(head) = head {
            let end = end_of(segment, position);
            worker.fold(tile, position..end, own);
            keep(worker, head, own);
            (segment, position) = (segment + 1, end);
        }
        let mut memory = [std::mem::MaybeUninit::uninit(); SEGMENTS + 1];
        while segment < to.segment {
            let (mut offsets, count) = (Table::new(&mut memory), SEGMENTS.min(to.segment - segment));
            offsets.push(position);
            match self.segments {
                Some(_) => self.exclusions.offsets(segment + 1..segment + 1 + count, &mut offsets),
                None => offsets.push(to.position),
            }
            for offset in &mut offsets[1..] {
                position = position.max(to.position.min(*offset));
                *offset = position;
            }
            // SAFETY: the caller's contract.
            unsafe { worker.reduce(tile, segment, &offsets, own) };
            segment += count;
        }
        if let Some(tail) = tail {
            worker.fold(tile, position..to.position, own);
            keep(worker, tail, own);
        }
    }

    /// Adds a piece of the part that starts at `cut` to the `pieces` before it, and writes them once they are all there.
    ///
    /// # Safety
    ///
    /// No other thread is writing that segment.
    unsafe fn join(
        &self,
        worker: &mut dyn Worker<A>,
        tile: usize,
        (piece, cut): (Piece, Cut),
        accumulators: &[Counted<A>],
        pieces: &mut Table<'_, Counted<A>>,
    ) {
        pieces.fill_to(accumulators.len(), self.kernels.empty());
        self.kernels.merge_each(pieces, accumulators);
        if piece == Piece::Head {
            // SAFETY: the caller's contract.
            unsafe { worker.write(tile, cut.segment, pieces) };
            pieces.clear();
        }
    }
}

type TileJob<'a, A> = dyn Fn(&mut dyn Worker<A>, usize, &mut [Table<'_, Counted<A>>; 2]) + Sync + 'a;
type Keep<'a, A> = dyn FnMut(&mut dyn Worker<A>, Piece, &[Counted<A>]) + 'a;
