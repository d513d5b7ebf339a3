//! Git's smart HTTP on loopback: `git http-backend` behind a server that can misbehave.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use super::{Machine, Remote, eventually};

/// `ana:secret`, as git sends it.
const CREDENTIALS: &str = "Basic YW5hOnNlY3JldA==";

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Mode {
    #[default]
    Working,
    /// Every request takes this much longer.
    Slow(Duration),
    /// Requests get no answer until the mode changes.
    Silent,
    /// Fetches work, while pushes wait until the mode changes.
    HoldingPushes,
    /// Takes the next push, closes the connection without a word, and then works again.
    CuttingNextPush,
    /// Takes the next push, closes the connection without a word, and stays down.
    DyingAfterNextPush,
    /// Closes every connection at once.
    Down,
    /// Wants the user `ana` with the password `secret`.
    Private,
}

#[derive(Default)]
struct State {
    mode: Mode,
    waiting: usize,
    pushes: usize,
    stopped: bool,
}

struct Shared {
    host: Machine,
    state: Mutex<State>,
    changed: Condvar,
}

pub(crate) struct HttpServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl HttpServer {
    pub(crate) fn start(remote: &Remote) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = remote.host.clone();
        let shared = Arc::new(Shared { host, state: Mutex::default(), changed: Condvar::new() });
        let server = Self { address: listener.local_addr().unwrap(), shared: Arc::clone(&shared) };
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                if shared.state.lock().unwrap().stopped {
                    break;
                }
                let shared = Arc::clone(&shared);
                // An error means that the client went away, which some tests bring about.
                thread::spawn(move || shared.answer(connection));
            }
        });
        server
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}/remote.git", self.address)
    }

    pub(crate) fn set(&self, mode: Mode) {
        self.shared.state.lock().unwrap().mode = mode;
        self.shared.changed.notify_all();
    }

    /// How many pushes have been handed to git.
    pub(crate) fn pushes(&self) -> usize {
        self.shared.state.lock().unwrap().pushes
    }

    #[track_caller]
    pub(crate) fn wait_until_holding(&self) {
        eventually("the server holds a request", || self.shared.state.lock().unwrap().waiting > 0);
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.set(Mode::Down);
        self.shared.state.lock().unwrap().stopped = true;
        // Wakes the thread that waits in `accept`.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn answer(&self, mut connection: TcpStream) -> io::Result<()> {
        let request = Request::read(&connection)?;
        let mode = self.admit(request.is_push());
        match mode {
            Mode::Down => return Ok(()),
            Mode::Slow(delay) => thread::sleep(delay),
            Mode::Private if request.header("authorization") != CREDENTIALS => {
                let challenge = b"WWW-Authenticate: Basic realm=\"notes\"\r\n\r\n";
                return respond(&mut connection, "401 Unauthorized", challenge);
            }
            _ => {}
        }

        let reply = self.run_backend(&request)?;
        if request.is_push() {
            self.state.lock().unwrap().pushes += 1;
            let next = match mode {
                Mode::CuttingNextPush => Some(Mode::Working),
                Mode::DyingAfterNextPush => Some(Mode::Down),
                _ => None,
            };
            if let Some(next) = next {
                self.state.lock().unwrap().mode = next;
                return Ok(());
            }
        }
        let first_line = String::from_utf8_lossy(reply.split(|&b| b == b'\r').next().unwrap());
        respond(&mut connection, first_line.strip_prefix("Status: ").unwrap_or("200 OK"), &reply)
    }

    /// Waits for as long as the mode holds this request back.
    fn admit(&self, is_push: bool) -> Mode {
        let mut state = self.state.lock().unwrap();
        state.waiting += 1;
        while state.mode == Mode::Silent || (is_push && state.mode == Mode::HoldingPushes) {
            state = self.changed.wait(state).unwrap();
        }
        state.waiting -= 1;
        state.mode
    }

    fn run_backend(&self, request: &Request) -> io::Result<Vec<u8>> {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let mut body = tempfile::tempfile()?;
        body.write_all(&request.body)?;
        body.rewind()?;
        let mut backend = self.host.command("git");
        backend
            .arg("http-backend")
            .env("GIT_PROJECT_ROOT", self.host.site.root())
            .env("GIT_HTTP_EXPORT_ALL", "1")
            // The backend takes pushes only from a user that the server has named.
            .env("REMOTE_USER", "ana")
            .env("REQUEST_METHOD", &request.method)
            .env("PATH_INFO", path)
            .env("QUERY_STRING", query)
            .env("CONTENT_TYPE", request.header("content-type"))
            .env("HTTP_CONTENT_ENCODING", request.header("content-encoding"))
            .env("HTTP_GIT_PROTOCOL", request.header("git-protocol"))
            .stdin(body);
        Ok(backend.output()?.stdout)
    }
}

/// `reply` is a CGI program's output: headers, an empty line and the body.
fn respond(connection: &mut TcpStream, status: &str, reply: &[u8]) -> io::Result<()> {
    write!(connection, "HTTP/1.1 {status}\r\nConnection: close\r\n")?;
    connection.write_all(reply)
}

struct Request {
    method: String,
    target: String,
    headers: HashMap<String, String>,
    body: Vec<u8>,
}

impl Request {
    fn read(connection: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(connection);
        let mut head = reader.by_ref().lines().map_while(Result::ok).take_while(|l| !l.is_empty());
        let start = head.next().unwrap_or_default();
        let [method, target, _version] = start.split(' ').collect::<Vec<_>>()[..] else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let headers = head
            .filter_map(|line| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.to_owned())))
            .collect();
        let mut request =
            Self { method: method.to_owned(), target: target.to_owned(), headers, body: vec![] };
        assert_eq!(request.header("transfer-encoding"), "", "a push over 1 MiB comes in chunks");
        request.body.resize(request.header("content-length").parse().unwrap_or(0), 0);
        reader.read_exact(&mut request.body)?;
        Ok(request)
    }

    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    fn is_push(&self) -> bool {
        self.method == "POST" && self.target.ends_with("/git-receive-pack")
    }
}
