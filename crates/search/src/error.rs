//! What can go wrong. A query never does.

/// A failure of the index.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The index cannot be read or written. Clearing it is the remedy for all but a full disk.
    #[error("the search index failed: {0}")]
    Index(#[from] tantivy::TantivyError),
    /// A cache file cannot be read or written.
    #[error("the search cache failed: {0}")]
    Io(#[from] std::io::Error),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl From<Error> for cairn_error::Error {
    fn from(error: Error) -> Self {
        let next = "check the disk; `.git/cairn/cache` can be deleted, and is then rebuilt";
        Self::new(cairn_error::ErrorCode::Internal, error, next)
    }
}
