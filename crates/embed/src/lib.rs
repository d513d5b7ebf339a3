//! What notes and queries mean. A [`Model`] from a [`Hub`] fills [`Vectors`], which say how close a
//! note is to a query. The crate knows nothing of paths or of ranking.

mod bert;
mod download;
mod embedding;
mod files;
mod hub;
mod language;
mod layer;
mod model;
mod modern_bert;
mod scale;
mod usage;
mod vectors;
mod weights;

pub use embedding::Embedding;
pub use hub::{DEFAULT_MODEL, Hub};
pub use model::Model;
pub use vectors::{Closest, Target, Vectors, Version};

/// A failure of the model or of its cache.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A cache file cannot be read or written.
    #[error("the search cache failed: {0}")]
    Io(#[from] std::io::Error),
    /// The model cannot be fetched, loaded or run.
    #[error("{0}")]
    Model(String),
}

type Result<T, E = Error> = std::result::Result<T, E>;

impl From<Error> for cairn_error::Error {
    fn from(error: Error) -> Self {
        Self::internal(error)
    }
}
