//! Showing text that a user or a file has supplied, such as a path or a tensor's name.

/// The most characters of such a text that a message shows.
const MAX_SHOWN: usize = 80;

/// `text` on one line, with an escape such as `\n` or `\u{1b}` for each character that a terminal would obey or hide.
pub(crate) fn printable(text: &str) -> String {
    // `escape_debug` does that, and would escape these too.
    const KEPT: [char; 3] = ['\\', '\'', '"'];
    let mut line = String::new();
    for piece in text.split_inclusive(KEPT) {
        let body = piece.strip_suffix(KEPT).unwrap_or(piece);
        line.extend(body.escape_debug());
        line.push_str(&piece[body.len()..]);
    }
    line
}

/// `text` for a message: if it is long, only its start.
pub(crate) fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_SHOWN) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

/// The same in quotes.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", shortened(text))
}
