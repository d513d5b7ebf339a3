//! One entry of git's index, in versions 2 and 3 of the format, read where it lies.
//!
//! It is ten numbers that describe the file, an object's id, flags, perhaps more flags, and the path,
//! which one to eight zeros fill up to a multiple of eight bytes. All numbers are big-endian.

use bstr::{BStr, ByteSlice};
use gix::index::entry::{self, Flags, stat::Time};

use crate::{File, Id, Mode};

const NUMBERS_BYTES: usize = 40;

/// The bits of the flags that hold the path's length. They are all set for a longer one.
const LENGTH: u16 = 0xfff;

const ALIGNMENT: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct IndexEntry<'a> {
    /// All of it.
    pub(crate) bytes: &'a [u8],
    pub(crate) path: &'a BStr,
    pub(crate) flags: Flags,
    id: &'a [u8],
}

impl<'a> IndexEntry<'a> {
    /// The entry that `bytes` start with. `None` if they are cut short.
    pub(crate) fn read(bytes: &'a [u8], id_length: usize) -> Option<Self> {
        let (id, rest) = bytes.get(NUMBERS_BYTES..)?.split_at_checked(id_length)?;
        let (low, mut rest) =
            rest.split_first_chunk().map(|(low, rest)| (u16::from_be_bytes(*low), rest))?;
        let mut flags = Flags::from_bits_retain((low & !LENGTH).into());
        if flags.contains(Flags::EXTENDED) {
            let (high, after) = rest.split_first_chunk()?;
            flags |= Flags::from_bits_retain(u32::from(u16::from_be_bytes(*high)) << 16);
            rest = after;
        }
        let length =
            if low & LENGTH == LENGTH { rest.find_byte(0)? } else { (low & LENGTH).into() };
        let end = (bytes.len() - rest.len() + length + 1).next_multiple_of(ALIGNMENT);
        Some(Self { bytes: bytes.get(..end)?, path: rest[..length].as_bstr(), flags, id })
    }

    /// The bytes of a new entry. Its path must be shorter than 4,095 bytes.
    pub(crate) fn encode(path: &BStr, file: File, stat: entry::Stat, mut flags: Flags) -> Vec<u8> {
        let mode = match file.mode {
            Mode::Regular => entry::Mode::FILE,
            Mode::Executable => entry::Mode::FILE_EXECUTABLE,
            Mode::Symlink => entry::Mode::SYMLINK,
            Mode::Submodule => entry::Mode::COMMIT,
        };
        let entry::Stat { ctime, mtime, dev, ino, uid, gid, size } = stat;
        let numbers = [
            ctime.secs,
            ctime.nsecs,
            mtime.secs,
            mtime.nsecs,
            dev,
            ino,
            mode.bits(),
            uid,
            gid,
            size,
        ];
        let high = (flags.bits() >> 16) as u16;
        flags.set(Flags::EXTENDED, high != 0);

        let mut bytes = numbers.map(u32::to_be_bytes).concat();
        bytes.extend(file.id.as_bytes());
        bytes.extend((flags.bits() as u16 | path.len() as u16).to_be_bytes());
        bytes.extend(high.to_be_bytes().into_iter().filter(|_| high != 0));
        bytes.extend(path.iter());
        bytes.resize((bytes.len() + 1).next_multiple_of(ALIGNMENT), 0);
        bytes
    }

    /// Its bytes with all that describes the file zeroed but the mode, so that git reads the file.
    pub(crate) fn without_stat(&self) -> Vec<u8> {
        let mut bytes = self.bytes.to_vec();
        bytes[..24].fill(0);
        bytes[28..NUMBERS_BYTES].fill(0);
        bytes
    }

    pub(crate) fn id(&self) -> Id {
        Id::from_bytes_or_panic(self.id)
    }

    pub(crate) fn stat(&self) -> entry::Stat {
        let number = |at: usize| u32::from_be_bytes(self.bytes.as_chunks().0[at]);
        let time = |at: usize| Time { secs: number(at), nsecs: number(at + 1) };
        let [dev, ino, uid, gid, size] = [4, 5, 7, 8, 9].map(number);
        entry::Stat { ctime: time(0), mtime: time(2), dev, ino, uid, gid, size }
    }

    pub(crate) fn is_merged(&self) -> bool {
        !self.flags.intersects(Flags::STAGE_MASK)
    }

    /// Whether it stands for a whole folder, as in a sparse index.
    pub(crate) fn is_folder(&self) -> bool {
        self.path.ends_with(b"/")
    }
}
