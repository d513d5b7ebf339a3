//! A stand-in for an old SilverBullet server, on loopback: `/.fs` with no etags or preconditions,
//! errors as plain text, and a page for every other route.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

pub(super) const TOKEN: &str = "the-token-of-the-space";

/// A request for this file is never answered.
pub(super) const SILENT: &str = "silent.md";

#[derive(Default)]
pub(super) struct State {
    pub(super) files: BTreeMap<String, Vec<u8>>,
    /// The line and the headers of each request, in lower case.
    pub(super) requests: Vec<String>,
}

pub(super) struct Space {
    pub(super) url: String,
    pub(super) state: Arc<Mutex<State>>,
}

impl Space {
    pub(super) fn with_files(paths: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let files = paths.iter().map(|path| (path.to_string(), b"Some text\n".to_vec())).collect();
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let space = Self { url: format!("http://{}", listener.local_addr().unwrap()), state };
        let state = space.state.clone();
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|peer| _ = answer(&state, peer))
        });
        space
    }

    pub(super) fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.state.lock().unwrap().files.get(path).cloned()
    }
}

fn answer(state: &Mutex<State>, mut connection: TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(&connection);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    let lower = head.to_lowercase();
    let length = lower.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let [method, target, ..] = head.split(' ').collect::<Vec<_>>()[..] else { return Ok(()) };
    let target = percent_decode_str(target).decode_utf8_lossy();
    if target.ends_with(SILENT) {
        return reader.read_to_end(&mut body).map(drop);
    }

    let State { files, requests } = &mut *state.lock().unwrap();
    requests.push(lower.clone());
    let row = |(name, bytes): (&String, &Vec<u8>)| {
        json!({"name": name, "created": 1, "lastModified": 2, "contentType": "text/markdown",
            "size": bytes.len(), "perm": "rw"})
    };
    let found =
        |body: Option<Vec<u8>>| body.map_or((404, "404 page not found".into()), |body| (200, body));
    let (status, body) = match (method, target.strip_prefix("/.fs/")) {
        // Some proxies repeat the request in their error pages.
        _ if !lower.contains(&format!("bearer {TOKEN}")) => (401, head.clone().into_bytes()),
        ("GET", Some(path)) => found(files.get(path).cloned()),
        ("DELETE", Some(path)) => found(files.remove(path).map(|_| "OK".into())),
        ("PUT", Some(path)) => {
            files.insert(path.into(), body);
            (200, "OK".into())
        }
        _ if target == "/.fs" => (200, Value::from_iter(files.iter().map(row)).to_string().into()),
        _ => (200, "<!doctype html>".into()),
    };
    let headers = "Content-Type: text/markdown\r\nX-Permission: rw\r\nConnection: close";
    write!(connection, "HTTP/1.1 {status} -\r\n{headers}\r\n\r\n")?;
    connection.write_all(&body)
}
