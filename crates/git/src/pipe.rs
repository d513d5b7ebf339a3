//! Reading all that a command printed, though a process that it started may keep the pipe open for
//! much longer, as an ssh control master does.

use std::io::Read;
#[cfg(unix)]
use std::os::fd::AsFd as Pipe;
#[cfg(windows)]
use std::os::windows::io::AsHandle as Pipe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

/// The number of a stream, and some of its bytes.
pub(crate) type Chunk = (usize, Vec<u8>);

/// Sends on what `pipe` holds until it is closed, or is found empty after the command `has_ended`.
pub(crate) fn forward(
    pipe: Option<impl Read + Pipe + Send + 'static>,
    stream: usize,
    sender: mpsc::Sender<Chunk>,
    has_ended: Arc<AtomicBool>,
) {
    let Some(mut pipe) = pipe else { return };
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        loop {
            let is_last_look = has_ended.load(Ordering::SeqCst);
            if is_readable(&pipe) {
                let Ok(count @ 1..) = pipe.read(&mut buffer) else { break };
                let Ok(()) = sender.send((stream, buffer[..count].to_vec())) else { break };
            } else if is_last_look {
                break;
            }
        }
    });
}

/// Waits a moment for the pipe to hold something or be closed.
#[cfg(unix)]
fn is_readable(pipe: &impl Pipe) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let moment = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
    let look = || poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&moment));
    rustix::io::retry_on_intr(look) != Ok(0)
}

/// Windows has no control masters, so a read may block until the pipe is closed.
#[cfg(windows)]
fn is_readable(_: &impl Pipe) -> bool {
    true
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_reader_that_starts_after_the_end_gets_everything_though_the_pipe_stays_open() {
        let ((reader, mut writer), (sender, chunks)) = (std::io::pipe().unwrap(), mpsc::channel());
        writer.write_all(&[7; 10_000]).unwrap();

        forward(Some(reader), 0, sender, Arc::new(true.into()));

        assert_eq!(chunks.iter().flat_map(|(_, bytes)| bytes).count(), 10_000);
    }
}
