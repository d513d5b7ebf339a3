//! Large files that are read only where they are needed, and take none of the process's own memory.

use std::fs::File;
use std::io::{self, Read, Seek};

use bytes::Bytes;

/// A smaller file is read about as quickly as it is mapped.
const WORTH_MAPPING: u64 = 2 << 20;

/// The bytes of a file that nobody changes in place: it is only ever replaced or deleted.
pub(crate) fn map(mut file: &File) -> io::Result<Bytes> {
    // Windows lets nobody replace a file that is mapped.
    if cfg!(unix) && file.metadata()?.len() >= WORTH_MAPPING {
        // SAFETY: git and Cairn write a new file and rename it, which leaves these bytes as they are.
        // gix maps git's packs on the same terms.
        #[expect(unsafe_code)]
        return unsafe { memmap2::Mmap::map(file) }.map(Bytes::from_owner);
    }
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
    Ok(bytes.into())
}
