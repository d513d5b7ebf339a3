//! One machine's way to the remote: a loopback relay that can be cut, or lose the reply to a push.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use crate::Result;

pub(super) struct Link {
    pub(super) address: SocketAddr,
    pub(super) state: Arc<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) is_cut: AtomicBool,
    pub(super) loses_replies: AtomicBool,
    pub(super) lost_replies: AtomicUsize,
}

impl Link {
    pub(super) fn to(remote: SocketAddr) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let link = Self { address: listener.local_addr()?, state: Arc::default() };
        let state = Arc::downgrade(&link.state);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(state) = state.upgrade() else { break };
                // An error means that one end went away, which is what this is for.
                thread::spawn(move || relay(&client, &TcpStream::connect(remote)?, &state));
            }
        });
        Ok(link)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.state = Arc::default();
        let _ends_the_thread = TcpStream::connect(self.address);
    }
}

fn relay(client: &TcpStream, remote: &TcpStream, state: &State) -> io::Result<()> {
    let has_pushed = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            pass_on(client, remote, |bytes| {
                has_pushed.fetch_or(is_push(bytes), SeqCst);
                !state.is_cut.load(SeqCst)
            })
        });
        pass_on(remote, client, |_| {
            let is_lost = has_pushed.load(SeqCst) && state.loses_replies.load(SeqCst);
            state.lost_replies.fetch_add(is_lost.into(), SeqCst);
            !is_lost && !state.is_cut.load(SeqCst)
        })?;
        // The remote carries on, as it would if the reply were lost on the way.
        client.shutdown(Shutdown::Both)?;
        io::copy(&mut &*remote, &mut io::sink()).map(drop)
    })
}

/// Whether these bytes ask git to move a branch, or swap a bucket's manifest.
fn is_push(bytes: &[u8]) -> bool {
    let has = |words: &[u8]| bytes.windows(words.len()).any(|window| window == words);
    has(b" report-status") || (bytes.starts_with(b"PUT ") && has(b"/current HTTP/"))
}

fn pass_on(
    mut from: &TcpStream,
    mut to: &TcpStream,
    may: impl Fn(&[u8]) -> bool,
) -> io::Result<()> {
    to.set_nodelay(true)?;
    let mut buffer = [0; 1 << 16];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        if !may(&buffer[..count]) || to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    to.shutdown(Shutdown::Write)
}
