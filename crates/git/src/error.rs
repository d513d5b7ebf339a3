use std::path::{Path, PathBuf};

use cairn_error::ErrorCode;
use gix::ObjectId as Id;

/// The result of anything that touches the repository.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the repository could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Neither the folder nor any above it is a git repository.
    #[error("{} is not in a git repository", .0.display())]
    NoRepository(PathBuf),
    /// The repository uses something that Cairn cannot work with.
    #[error("{what}")]
    Unsupported {
        /// The feature, by name.
        what: String,
        /// How to do without it.
        next: String,
    },
    /// The repository is no longer where it was opened.
    #[error("the notebook's folder, or its .git, was deleted, moved or replaced while in use")]
    Displaced,
    /// Another program holds one of git's locks.
    #[error("{} is held by another program", .0.display())]
    Locked(PathBuf),
    /// An object that history names is not in the store.
    #[error("git object {0} is missing")]
    Missing(Id),
    /// The file system refused.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file or folder in question.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// git, gix or a program that they run refused, in its own words.
    #[error("{0}")]
    Git(String),
}

impl From<Error> for cairn_error::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Unsupported { what, next } => Self::new(ErrorCode::Unsupported, what, next),
            Error::Displaced => Self::new(
                ErrorCode::Internal,
                error,
                "start Cairn, or the agent's session, again where the notebook is now; \
                 an edit that was under way may have been made",
            ),
            Error::Locked(_) => Self::busy(error),
            Error::Io { path, source } => Self::at(&path)(source),
            _ => Self::internal(error),
        }
    }
}

/// Attaches the path that `std::io::Error` leaves out.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for std::io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}

/// Keeps gix's error types out of this crate's interface.
pub(crate) fn from_gix(error: impl std::error::Error) -> Error {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    Error::Git(causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")))
}
