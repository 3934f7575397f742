// The *pool*: room for `POOL` candidates in the workgroup's memory, with only those words of each that its width uses.

const POOL_WORDS = select(WIDTH / 4u + 1u, 1u, NARROW);

// First the low words of all keys, then any high words, and last any tags.
var<workgroup> pool_words: array<u32, POOL_WORDS * POOL>;

fn pooled(at: u32) -> Partial {
    var partial = Partial(pool_words[at], 0u, 0u, 0u);
    if WIDTH == 8u {
        partial.y = pool_words[POOL + at];
    }
    if !NARROW {
        partial.z = pool_words[(POOL_WORDS - 1u) * POOL + at];
    }
    return partial;
}

fn pool(at: u32, partial: Partial) {
    pool_words[at] = partial.x;
    if WIDTH == 8u {
        pool_words[POOL + at] = partial.y;
    }
    if !NARROW {
        pool_words[(POOL_WORDS - 1u) * POOL + at] = partial.z;
    }
}
