//! Whether some program has a file open for writing.

use std::path::Path;

/// `None` where the system cannot tell: on another user's file, a network drive, or without Linux.
///
/// Linux grants a read lease only while nobody can write to the file.
#[cfg(target_os = "linux")]
pub(crate) fn is_open_for_writing(path: &Path) -> Option<bool> {
    use rustix::fs::{Mode, OFlags};

    // From linux/fcntl.h and linux/magic.h. NFS and SMB refuse leases for reasons of their own.
    const F_SETSIG: libc::c_int = 10;
    const NETWORK: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];

    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = rustix::fs::open(path, flags, Mode::empty()).ok()?;
    // Whoever opens the file meanwhile has Cairn signalled, by default with a signal that kills.
    control(&file, F_SETSIG, libc::SIGURG).ok()?;
    match control(&file, libc::F_SETLEASE, libc::F_RDLCK) {
        // Closing would not end the lease while a child that is just being forked has a copy.
        Ok(()) => control(&file, libc::F_SETLEASE, libc::F_UNLCK).ok().map(|()| false),
        Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {
            let system = rustix::fs::fstatfs(&file).ok()?.f_type as u32;
            (!NETWORK.contains(&system)).then_some(true)
        }
        Err(_) => None,
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_open_for_writing(_: &Path) -> Option<bool> {
    None
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "neither std nor rustix has leases")]
fn control(
    file: &std::os::fd::OwnedFd,
    command: libc::c_int,
    argument: libc::c_int,
) -> std::io::Result<()> {
    // SAFETY: the descriptor is open, and the commands given here take an integer, not a pointer.
    match unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(file), command, argument) } {
        -1 => Err(std::io::Error::last_os_error()),
        _ => Ok(()),
    }
}
