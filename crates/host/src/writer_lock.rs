//! The lock that makes a process the writer. It holds that process's id, so that it can be named.

use std::fs::{File, TryLockError};
use std::io::Write;

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::Repository;

const FILE: &str = "lock";

/// While one exists, this process is the writer.
pub struct WriterLock {
    _file: File,
}

/// The notebook's lock, unless another process has it. The system frees it when its holder dies.
pub fn try_lock(repo: &Repository) -> Result<Option<WriterLock>> {
    repo.dirs.private_folder("state")?;
    let path = repo.dirs.private_dir().join(FILE);
    let mut file =
        File::options().create(true).append(true).open(&path).map_err(Error::at(&path))?;
    // Whoever waits for the lock must not make it again in a notebook that is being deleted.
    repo.dirs.pin("state").and_then(|()| repo.dirs.pin(FILE))?;
    match file.try_lock() {
        Ok(()) => {
            let id = format!("{}\n", std::process::id());
            let _a_full_disk_only_costs_the_name =
                file.set_len(0).and_then(|()| file.write_all(id.as_bytes()));
            Ok(Some(WriterLock { _file: file }))
        }
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(Error::at(&path)(error)),
    }
}

/// The process that took the lock last.
pub fn holder(repo: &Repository) -> Option<u32> {
    std::fs::read_to_string(repo.dirs.private_dir().join(FILE)).ok()?.trim().parse().ok()
}

/// The error for a holder that gives no sign of life.
pub fn no_answer(repo: &Repository) -> Error {
    let (who, next) = match holder(repo) {
        Some(id) => (
            format!("process {id}"),
            format!(
                "if it is suspended, resume it with `fg` or `kill -CONT {id}`; \
                 or end it with `kill -KILL {id}`, which loses nothing"
            ),
        ),
        None => (
            "another process".into(),
            format!("resume or end the Cairn that has .git/cairn/{FILE} open"),
        ),
    };
    Error::new(ErrorCode::Busy, format!("{who} writes this notebook, and does not answer"), next)
}
