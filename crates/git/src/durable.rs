//! File operations that are meant to survive a power cut.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use crate::error::{At, Result, from_gix};
use crate::{Repository, Stat};

const SYNC_THREADS: usize = 8;

/// Fewer are not worth a thread.
const FILES_PER_THREAD: usize = 16;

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

/// Makes what [`Files::put`](crate::Files::put) did to these paths durable.
pub fn sync_files_of<'a>(
    repo: &Repository,
    paths: impl IntoIterator<Item = &'a BString>,
) -> Result<()> {
    let Some(root) = repo.dirs.root() else { return Ok(()) };
    let (mut files, mut folders) = (Vec::new(), BTreeSet::new());
    for path in paths {
        let full = root.join(gix::path::from_bstr(path.as_bstr()).map_err(from_gix)?);
        let above = full.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
        folders.extend(above.map(Path::to_owned));
        if Stat::of(&full).is_some_and(|stat| stat.is_file) {
            files.push(full);
        }
    }
    sync_files(&files)?;
    folders.iter().try_for_each(|folder| sync_folder(folder))
}

/// Syncs that wait at the same time share the file system's commit and the disk's flush.
fn sync_files(paths: &[PathBuf]) -> Result<()> {
    let sync = |share: &[PathBuf]| share.iter().try_for_each(|path| sync_file(path));
    let mut shares = paths.chunks(paths.len().div_ceil(SYNC_THREADS).max(FILES_PER_THREAD));
    let own = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let start = |share| std::thread::Builder::new().spawn_scoped(scope, move || sync(share));
        let others = shares.map(|share| start(share).at(&share[0])).collect::<Result<Vec<_>>>()?;
        sync(own)?;
        let mut ends = others.into_iter().map(|other| other.join());
        ends.try_for_each(|end| end.unwrap_or_else(|bug| resume_unwind(bug)))
    })
}

/// Replaces a private file so that a crash leaves either its old bytes or its new ones.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::NamedTempFile::new_in(folder).at(folder)?;
    file.write_all(bytes).and_then(|()| file.as_file().sync_all()).at(path)?;
    file.persist(path).map_err(|failure| failure.error).at(path)?;
    sync_folder(folder)
}

/// Makes a folder, and those above it, for this user alone.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).at(folder)
}

/// A temporary file with the permissions of an ordinary one, for git and people to read.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn shared_temporary(folder: &Path, executable: bool) -> Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".cairn-");
    let mode = if executable { 0o777 } else { 0o666 };
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    builder.tempfile_in(folder).at(folder)
}

/// Whether `found` is what a power cut can leave of `whole`. A disk keeps whole sectors, so a file
/// that is cut anywhere else was cut by a person.
pub fn is_torn(found: &[u8], whole: &[u8]) -> bool {
    const SECTOR: usize = 512;
    let kept = found.trim_end_with(|c| c == '\0');
    kept.len() % SECTOR == 0 && whole.starts_with(kept)
}

/// The files with one of these extensions. A folder that is not there has none.
pub(crate) fn files_in(folder: &Path, extensions: &[&str]) -> std::io::Result<Vec<PathBuf>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if is_absent(&error) => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| extensions.iter().any(|end| file.extension() == Some(end.as_ref())));
    Ok(files)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_synced_is_reported_whichever_thread_has_it() {
        let folder = tempfile::tempdir().unwrap();
        let paths = Vec::from_iter((0..50).map(|n| folder.path().join(n.to_string())));
        sync_files(&paths).unwrap();
        for unlucky in 0..paths.len() {
            let mut paths = paths.clone();
            paths[unlucky].push("no name has a \0");
            assert!(sync_files(&paths).is_err(), "{unlucky}");
        }
    }
}
