//! The local socket that requests are forwarded over: one JSON value each way on a connection.
//!
//! A socket's path may be only about 100 bytes long, so it cannot always lie in the repository. It
//! is in a folder that only its user can enter, and a file in the repository says where.

use std::io::{BufReader, BufWriter, Write};
use std::net::Shutdown;
#[cfg(unix)]
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cairn_git::Repository;
use serde::Serialize;
use serde::de::DeserializeOwned;
#[cfg(windows)]
use uds_windows::{UnixListener, UnixStream};

use crate::error::{Error, Result};

const FOLDER_PREFIX: &str = "cairn-socket-";
const REPLY_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(10);

pub(crate) struct Listener {
    folder: tempfile::TempDir,
    closing: Arc<AtomicBool>,
}

fn address_file(repo: &Repository) -> PathBuf {
    repo.private_dir().join("state/socket")
}

impl Listener {
    /// Listens until dropped. The caller must hold the notebook's lock.
    pub(crate) fn start<M: DeserializeOwned, R: Serialize>(
        repo: &Repository,
        answer: impl Fn(serde_json::Result<M>, &dyn Fn(R)) + Send + Sync + 'static,
    ) -> Result<Self> {
        let address = address_file(repo);
        remove_abandoned(&address);
        // Beside the repository if that fits, where a container that mounts it can reach it too.
        let (folder, listener) = bind(repo.private_dir())
            .or_else(|_| bind(std::env::temp_dir()))
            .map_err(Error::at(&address))?;
        let path = folder.path().join("s");
        let relative = path.strip_prefix(repo.private_dir()).unwrap_or(&path);
        std::fs::write(&address, relative.to_string_lossy().as_bytes())
            .map_err(Error::at(&address))?;

        let this = Self { folder, closing: Arc::default() };
        let (closing, answer) = (this.closing.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in
                listener.incoming().take_while(|_| !closing.load(Ordering::SeqCst)).flatten()
            {
                let answer = answer.clone();
                std::thread::spawn(move || {
                    // An asker that is gone, or has stopped reading, must not hold the writer up.
                    let _ = stream.set_write_timeout(Some(REPLY_TIMEOUT));
                    let message = serde_json::from_reader(BufReader::new(&stream));
                    answer(message, &|reply| _ = send(&stream, &reply));
                });
            }
        });
        Ok(this)
    }
}

fn bind(parent: PathBuf) -> std::io::Result<(tempfile::TempDir, UnixListener)> {
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = folder.prefix(FOLDER_PREFIX).tempdir_in(parent)?;
    UnixListener::bind(folder.path().join("s")).map(|listener| (folder, listener))
}

fn socket_path(address: &std::path::Path) -> std::io::Result<PathBuf> {
    let private = address.ancestors().nth(2).unwrap_or(address);
    Ok(private.join(std::fs::read_to_string(address)?))
}

/// Tidies away the socket of a writer that was killed.
fn remove_abandoned(address: &std::path::Path) {
    let Ok(socket) = socket_path(address) else { return };
    let is_ours = |folder: &&std::path::Path| {
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(FOLDER_PREFIX))
    };
    if let Some(folder) = socket.parent().filter(is_ours) {
        let _ = std::fs::remove_file(&socket).and_then(|()| std::fs::remove_dir(folder));
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.closing.store(true, Ordering::SeqCst);
        let _wakes_the_thread = UnixStream::connect(self.folder.path().join("s"));
    }
}

fn send(stream: &UnixStream, value: &impl Serialize) -> std::io::Result<()> {
    let mut writer = BufWriter::new(stream);
    serde_json::to_writer(&mut writer, value)?;
    writer.flush()?;
    stream.shutdown(Shutdown::Write)
}

/// Sends a message to the notebook's writer and waits for the reply.
pub(crate) fn ask<R: DeserializeOwned>(
    repo: &Repository,
    message: &impl Serialize,
) -> std::io::Result<R> {
    let stream = UnixStream::connect(socket_path(&address_file(repo))?)?;
    send(&stream, message)?;
    Ok(serde_json::from_reader(BufReader::new(&stream))?)
}
