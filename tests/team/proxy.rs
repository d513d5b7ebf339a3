//! A loopback proxy in front of a store, which counts requests and can misbehave.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// What to do with one request.
#[derive(Clone)]
pub(crate) enum Fault {
    None,
    Delay(Duration),
    /// Closes the connection without passing the request on.
    Drop,
    /// Passes it on, and closes the connection without a word.
    LoseReply,
    /// Passes it on, and then answers with this status.
    Misreport(u16),
    /// Passes nothing on, and answers with this status and body.
    Answer(u16, String),
    /// Passes it on without its conditions, as a store that ignores them would take it.
    Unconditional,
}

/// Is told the method and the path, and may block.
type Judge = Arc<dyn Fn(&str) -> Fault + Send + Sync>;

pub(crate) struct Proxy {
    /// The host and port.
    pub(crate) address: String,
    state: Arc<Mutex<(Judge, Vec<String>)>>,
}

impl Proxy {
    pub(crate) fn before(store: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(Mutex::new((Arc::new(|_: &str| Fault::None) as Judge, Vec::new())));
        let proxy = Self { address: listener.local_addr().unwrap().to_string(), state };
        let (state, store) = (Arc::downgrade(&proxy.state), store.to_owned());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (Some(state), store) = (state.upgrade(), store.clone()) else { break };
                // An error means that the client went away, which some tests bring about.
                thread::spawn(move || relay(client, &store, &state));
            }
        });
        proxy
    }

    pub(crate) fn judge(&self, judge: impl Fn(&str) -> Fault + Send + Sync + 'static) {
        self.state.lock().unwrap().0 = Arc::new(judge);
    }

    /// The requests that arrive during `work`.
    pub(crate) fn count<T>(&self, work: impl FnOnce() -> T) -> Vec<String> {
        self.state.lock().unwrap().1.clear();
        work();
        self.state.lock().unwrap().1.clone()
    }
}

fn relay(
    mut client: TcpStream,
    store: &str,
    state: &Mutex<(Judge, Vec<String>)>,
) -> io::Result<()> {
    let mut reader = BufReader::new(&client);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let mut head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;

    let Some(request) = head.first().map(|line| line.replace(" HTTP/1.1", "")) else {
        return Ok(());
    };
    let judge = {
        let mut state = state.lock().unwrap();
        state.1.push(request.clone());
        state.0.clone()
    };
    let answer = |status: u16, body: &str| {
        format!(
            "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
    };
    let fault = judge(&request);
    match &fault {
        Fault::Drop => return Ok(()),
        Fault::Answer(status, body) => return client.write_all(answer(*status, body).as_bytes()),
        Fault::Delay(time) => thread::sleep(*time),
        // The signature covers the conditions, so only a bucket that is open to all takes this.
        Fault::Unconditional => {
            head.retain(|line| !line.starts_with("if-") && !line.starts_with("authorization"))
        }
        _ => {}
    }

    let (mut upstream, mut reply) = (TcpStream::connect(store)?, Vec::new());
    upstream.write_all(
        &[format!("{}\r\nconnection: close\r\n\r\n", head.join("\r\n")).as_bytes(), &body].concat(),
    )?;
    upstream.read_to_end(&mut reply)?;
    match fault {
        Fault::LoseReply => Ok(()),
        Fault::Misreport(status) => client.write_all(answer(status, "").as_bytes()),
        _ => client.write_all(&reply),
    }
}
