// Whether the dispatch has anything to do. The whole workgroup calls it, and must get one answer. An operator may replace it.
fn is_needed(thread: u32) -> bool {
    return true;
}
