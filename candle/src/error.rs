//! The errors of both libraries, as candle's.

/// The result of a step that calls both libraries.
pub(crate) type Result<T> = std::result::Result<T, Error>;

/// An error of candle's, which one of argreduce's converts into as well.
#[derive(Debug)]
pub(crate) struct Error(candle_core::Error);

impl Error {
    pub(crate) fn new(cause: impl std::fmt::Display) -> Self {
        Self(candle_core::Error::msg(format_args!("argreduce: {cause}")))
    }
}

impl From<argreduce::Error> for Error {
    fn from(error: argreduce::Error) -> Self {
        Self::new(error)
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self(error)
    }
}

impl From<Error> for candle_core::Error {
    fn from(error: Error) -> Self {
        error.0
    }
}
