//! What can go wrong. A query never does.

/// A failure of the index or of the model.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The index cannot be read or written. Clearing it is the remedy for all but a full disk.
    #[error("the search index failed: {0}")]
    Index(#[from] tantivy::TantivyError),
    /// A cache file cannot be read or written.
    #[error("the search cache failed: {0}")]
    Io(#[from] std::io::Error),
    /// The model cannot be fetched, loaded or run.
    #[error("{0}")]
    Model(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::Model(error.to_string())
    }
}
