//! File operations that are meant to survive a power cut.

use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::error::{At, Result};

/// Makes the names in a folder durable. A folder that is gone has none.
pub fn sync_folder(folder: &Path) -> Result<()> {
    // Windows cannot open a folder as a file, and NTFS journals its names anyway.
    if cfg!(unix) { sync_file(folder) } else { Ok(()) }
}

pub(crate) fn sync_file(path: &Path) -> Result<()> {
    let file = std::fs::File::options().read(true).write(cfg!(windows)).open(path);
    match file.and_then(|file| file.sync_all()) {
        Err(error) if is_absent(&error) => Ok(()),
        result => result.at(path),
    }
}

/// Replaces a private file so that a crash leaves either its old bytes or its new ones.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::NamedTempFile::new_in(folder).at(folder)?;
    file.write_all(bytes).and_then(|()| file.as_file().sync_all()).at(path)?;
    file.persist(path).map_err(|failure| failure.error).at(path)?;
    sync_folder(folder)
}

/// A temporary file with the permissions of an ordinary one, for git and people to read.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn shared_temporary(folder: &Path, executable: bool) -> Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".cairn-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if executable {
        0o777
    } else {
        0o666
    }));
    builder.tempfile_in(folder).at(folder)
}

pub(crate) fn remove_if_present(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if is_absent(&error) => Ok(()),
        result => result.at(path),
    }
}

pub(crate) fn is_absent(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
