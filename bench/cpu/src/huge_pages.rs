//! An allocator that puts 4 MiB and more on huge pages, as our backend does, for the floor and every peer in Rust.

use std::alloc::{GlobalAlloc, Layout, System};
use std::mem::MaybeUninit;

const HUGE_PAGE: usize = 2 << 20;

/// How far into a huge page the memory starts. `malloc` starts a large block as far into a page, so the inputs in Rust
/// are aligned no better than NumPy's.
const OFFSET: usize = 16;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

/// The layout of a block with room to start at a huge page, if `layout` is large enough for them.
fn padded(layout: Layout) -> Option<Layout> {
    let suits = layout.size() >= 2 * HUGE_PAGE && layout.align() <= OFFSET;
    suits.then(|| Layout::from_size_align(layout.size() + HUGE_PAGE + OFFSET, OFFSET).ok())?
}

/// Allocates with `system`, so that zeroed memory stays untouched. A padded block's address is kept just before its
/// first huge page.
fn allocate(layout: Layout, system: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
    let Some(padded) = padded(layout) else { return system(layout) };
    let block = system(padded);
    if block.is_null() {
        return block;
    }
    // SAFETY: the block is aligned for an address, so the padding has room for one, and the size fits after it.
    unsafe {
        let page = block.add(HUGE_PAGE - block.addr() % HUGE_PAGE);
        page.cast::<*mut u8>().sub(1).write(block);
        harness::ask_for_huge_pages(std::slice::from_raw_parts_mut(
            page.cast::<MaybeUninit<u8>>(),
            layout.size(),
        ));
        page.add(OFFSET)
    }
}

// SAFETY: the memory is the system's, and `dealloc` finds the block and the layout that `allocate` asked it for.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the size is not zero.
        allocate(layout, |layout| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the size is not zero.
        allocate(layout, |layout| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: `allocate` gave `start` for this layout.
        unsafe {
            match padded(layout) {
                Some(padded) => System.dealloc(start.sub(OFFSET).cast::<*mut u8>().sub(1).read(), padded),
                None => System.dealloc(start, layout),
            }
        }
    }
}
