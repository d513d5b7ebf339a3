//! The local socket that requests are forwarded over: one JSON value each way on a connection.
//!
//! A socket's path may be only about 100 bytes long, so it cannot always lie in the repository. It
//! is in a folder that only its user can enter, and a file in the repository says where.
//!
//! A reply may take any time. So that a slow writer can be told from a suspended one, whoever waits
//! pings it: on a connection that carries no message, which the listener answers by itself.

use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::net::Shutdown;
#[cfg(unix)]
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use cairn_error::{Error, Result};
use cairn_git::Repository;
use cairn_note::ETag;
use serde::Serialize;
use serde::de::DeserializeOwned;
#[cfg(windows)]
use uds_windows::{UnixListener, UnixStream};

use crate::writer_lock::WriterLock;

const FOLDER_PREFIX: &str = "cairn-socket-";
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a connection may be idle before the writer is pinged.
const PING_AFTER: Duration = Duration::from_secs(1);

/// A ping needs no lock and no disk, so a writer that runs at all answers well within this.
pub(crate) const SILENCE: Duration = Duration::from_secs(7);

pub(crate) struct Listener {
    folder: tempfile::TempDir,
    closing: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

/// Why there is no reply.
#[derive(Debug, thiserror::Error)]
pub enum NoReply {
    /// The writer may still carry the request out, once it runs again.
    #[error("the writer gives no sign of life")]
    Silent,
    /// Nobody listens, or the writer died meanwhile.
    #[error(transparent)]
    Absent(io::Error),
}

impl From<io::Error> for NoReply {
    fn from(error: io::Error) -> Self {
        if is_timeout(&error) { Self::Silent } else { Self::Absent(error) }
    }
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

/// `home` is the repository's private folder, here and below.
fn address_file(home: &Path) -> PathBuf {
    home.join("state/socket")
}

/// How the name of a socket's folder starts when it lies outside the repository. A copy of the
/// repository has the original's address, and must know that it is not its own.
fn outside_prefix(home: &Path) -> String {
    let digest = ETag::of(home.as_os_str().as_encoded_bytes()).hex();
    format!("{FOLDER_PREFIX}{}-", &digest[..12])
}

fn socket_path(home: &Path) -> io::Result<PathBuf> {
    let address = PathBuf::from(std::fs::read_to_string(address_file(home))?);
    let prefix = if address.is_absolute() { outside_prefix(home) } else { FOLDER_PREFIX.into() };
    let folder = address.parent().and_then(Path::file_name).unwrap_or_default();
    match folder.to_string_lossy().starts_with(&prefix) {
        true => Ok(home.join(address)),
        false => Err(io::Error::other("the address is not of this notebook's socket")),
    }
}

impl Listener {
    /// Listens until dropped.
    pub(crate) fn start<M: DeserializeOwned, R: Serialize>(
        repo: &Repository,
        _: &WriterLock,
        answer: impl Fn(serde_json::Result<M>, &dyn Fn(R)) + Send + Sync + 'static,
    ) -> Result<Self> {
        let home = &repo.dirs.private_dir();
        let address = address_file(home);
        remove_abandoned(home);
        // Beside the repository if that fits, where a container that mounts it can reach it too.
        let (folder, listener) = bind(home.clone(), FOLDER_PREFIX)
            .or_else(|_| bind(std::env::temp_dir(), &outside_prefix(home)))
            .map_err(Error::at(&address))?;
        let path = folder.path().join("s");
        let relative = path.strip_prefix(home).unwrap_or(&path);
        std::fs::write(&address, relative.to_string_lossy().as_bytes())
            .map_err(Error::at(&address))?;

        let (closing, answer) = (Arc::new(AtomicBool::new(false)), Arc::new(answer));
        let is_closing = closing.clone();
        let accept = move || {
            let streams = listener.incoming().take_while(|_| !is_closing.load(Ordering::SeqCst));
            for stream in streams.flatten() {
                let answer = answer.clone();
                std::thread::spawn(move || serve(&stream, &*answer));
            }
        };
        let thread = std::thread::Builder::new().name("socket".into()).spawn(accept);
        Ok(Self { folder, closing, thread: Some(thread.map_err(Error::internal)?) })
    }

    /// For when `repo` is no longer in place: what lies at its path now is not ours to tidy.
    pub(crate) fn abandon(&mut self, repo: &Repository) {
        self.folder.disable_cleanup(self.folder.path().starts_with(repo.dirs.private_dir()));
    }
}

/// Answers one connection. A ping, or a message that timed out, is answered with `null`.
fn serve<M: DeserializeOwned, R: Serialize>(
    stream: &UnixStream,
    answer: &impl Fn(serde_json::Result<M>, &dyn Fn(R)),
) {
    // An asker that is gone, or has stopped reading, must not hold the writer up.
    let _ = stream.set_write_timeout(Some(REPLY_TIMEOUT));
    let _ = stream.set_read_timeout(Some(REPLY_TIMEOUT));
    let mut reader = BufReader::new(stream);
    let reply = |reply: Option<R>| _ = send(stream, &reply);
    match reader.fill_buf() {
        Ok([]) => reply(None),
        _ => match serde_json::from_reader(reader) {
            Err(error) if error.is_io() => reply(None),
            message => answer(message, &|answer| reply(Some(answer))),
        },
    }
}

fn bind(parent: PathBuf, prefix: &str) -> io::Result<(tempfile::TempDir, UnixListener)> {
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = folder.prefix(prefix).tempdir_in(parent)?;
    UnixListener::bind(folder.path().join("s")).map(|listener| (folder, listener))
}

/// Tidies away the socket of a writer that was killed.
fn remove_abandoned(home: &Path) {
    let Ok(socket) = socket_path(home) else { return };
    // Most ways of copying a folder leave its sockets out.
    let _ = std::fs::remove_file(&socket);
    let _ = socket.parent().map(std::fs::remove_dir);
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.closing.store(true, Ordering::SeqCst);
        // Only a connection wakes the thread. If the socket was deleted, none can come any more.
        if connect(&self.folder.path().join("s"), PING_AFTER).is_ok() {
            let _it_only_accepts_connections = self.thread.take().map(JoinHandle::join);
        }
    }
}

fn send(stream: &UnixStream, value: &impl Serialize) -> io::Result<()> {
    let mut writer = BufWriter::new(stream);
    serde_json::to_writer(&mut writer, value)?;
    writer.flush()?;
    stream.shutdown(Shutdown::Write)
}

/// Opens a connection on which nothing blocks for longer than `timeout`.
fn connect(socket: &Path, timeout: Duration) -> io::Result<UnixStream> {
    // Connecting blocks too, once enough others have queued up at a suspended writer.
    #[cfg(unix)]
    let stream = {
        let stream = socket2::Socket::new(socket2::Domain::UNIX, socket2::Type::STREAM, None)?;
        stream.set_write_timeout(Some(SILENCE))?;
        stream.connect(&socket2::SockAddr::unix(socket)?)?;
        UnixStream::from(std::os::fd::OwnedFd::from(stream))
    };
    #[cfg(windows)]
    let stream = UnixStream::connect(socket)?;
    stream.set_read_timeout(Some(timeout))?;
    stream.set_write_timeout(Some(timeout))?;
    Ok(stream)
}

fn ping_at(socket: &Path) -> io::Result<()> {
    let mut stream = connect(socket, SILENCE)?;
    stream.shutdown(Shutdown::Write)?;
    stream.read_exact(&mut [0])
}

/// Asks the notebook's writer for a sign of life.
pub fn ping(repo: &Repository) -> Result<(), NoReply> {
    Ok(ping_at(&socket_path(&repo.dirs.private_dir())?)?)
}

/// A connection that waits for as long as the writer answers pings.
struct Watched<'a> {
    stream: UnixStream,
    socket: &'a Path,
}

impl Watched<'_> {
    fn wait<T>(&self, mut step: impl FnMut(&UnixStream) -> io::Result<T>) -> io::Result<T> {
        // A writer that is leaving stops listening a moment before its last reply.
        let mut unheard = Duration::ZERO;
        loop {
            match step(&self.stream) {
                Err(error) if is_timeout(&error) && unheard < SILENCE => {}
                outcome => return outcome,
            }
            unheard = match ping_at(self.socket) {
                Ok(()) => Duration::ZERO,
                Err(error) if is_timeout(&error) => return Err(error),
                Err(_) => unheard + PING_AFTER,
            };
        }
    }
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.wait(|mut stream| stream.read(buffer))
    }
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.wait(|mut stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sends a message to the notebook's writer and waits for the reply.
pub(crate) fn ask<R: DeserializeOwned>(
    home: &Path,
    message: &impl Serialize,
) -> Result<R, NoReply> {
    let socket = socket_path(home)?;
    let mut watched = Watched { stream: connect(&socket, PING_AFTER)?, socket: &socket };
    watched.write_all(&serde_json::to_vec(message).map_err(io::Error::from)?)?;
    watched.stream.shutdown(Shutdown::Write)?;
    Ok(serde_json::from_reader(BufReader::new(watched)).map_err(io::Error::from)?)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::writer_lock::try_lock;

    fn repository(folder: &Path) -> Repository {
        let repo = Repository::create(folder, "main").unwrap();
        repo.dirs.private_folder("state").unwrap();
        repo
    }

    fn echo(repo: &Repository) -> Listener {
        let echo = |word: serde_json::Result<String>, reply: &dyn Fn(String)| reply(word.unwrap());
        Listener::start(repo, &try_lock(repo).unwrap().unwrap(), echo).unwrap()
    }

    #[test]
    fn a_copy_neither_reaches_nor_removes_a_socket_in_the_temporary_folder() {
        let top = tempfile::tempdir().unwrap();
        let deep = top.path().join("a long name ".repeat(10));
        let (original, copy) = (repository(&deep.join("a")), repository(&deep.join("b")));
        let _listener = echo(&original);
        assert!(!socket_path(&original.dirs.private_dir()).unwrap().starts_with(&deep));
        std::fs::copy(
            address_file(&original.dirs.private_dir()),
            address_file(&copy.dirs.private_dir()),
        )
        .unwrap();

        assert!(matches!(
            ask::<String>(&copy.dirs.private_dir(), &"hello"),
            Err(NoReply::Absent(_))
        ));
        drop(echo(&copy));
        assert_eq!(ask::<String>(&original.dirs.private_dir(), &"hello").unwrap(), "hello");
    }

    #[test]
    fn a_slow_writer_is_waited_for_past_the_limit_on_silence() {
        let folder = tempfile::tempdir().unwrap();
        let repo = repository(folder.path());
        let slow = |_: serde_json::Result<()>, reply: &dyn Fn(bool)| {
            let (_nobody, work) = mpsc::channel::<()>();
            reply(work.recv_timeout(SILENCE + 2 * PING_AFTER).is_err());
        };
        let _listener = Listener::start(&repo, &try_lock(&repo).unwrap().unwrap(), slow).unwrap();

        assert!(ask::<bool>(&repo.dirs.private_dir(), &()).unwrap());
    }
}
