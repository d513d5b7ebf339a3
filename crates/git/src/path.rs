//! Paths as git names them.

use std::io::ErrorKind;
use std::path::Path;

use bstr::{BStr, ByteSlice};

use crate::Stat;

/// How many folders down rules are looked for: well past the deepest note, and few enough that a
/// fetched path of any depth costs little.
pub(crate) const RULE_DEPTH: usize = 128;

/// The folder that holds `path`. It is empty at the top.
pub fn folder_of(path: &BStr) -> &BStr {
    &path[..path.rfind_byte(b'/').unwrap_or(0)]
}

/// The folders above `path` that may have rules for it, from the top down, each with its closing
/// slash. The top itself is empty.
pub fn folders_above(path: &BStr) -> impl Iterator<Item = &[u8]> {
    let ends = path.find_iter("/").map(|slash| slash + 1).take(RULE_DEPTH);
    [0].into_iter().chain(ends).map(|end| path[..end].as_bytes())
}

/// Whether the system refuses a safe path as a whole, which no look at its first folders shows.
pub(crate) fn is_too_long(root: &Path, path: &BStr) -> bool {
    /// With any likely root, this is within every system's limit.
    const SURELY_SHORT: usize = 255;
    let look = || Stat::try_of(&root.join(path.to_path_lossy()));
    path.len() > SURELY_SHORT
        && is_safe(path)
        && look().is_err_and(|error| error.kind() == ErrorKind::InvalidFilename)
}

/// A remote can send a tree that names `..` or `.git`, in any spelling that a file system folds.
pub(crate) fn is_safe(path: &BStr) -> bool {
    let options = gix::validate::path::component::Options {
        protect_windows: cfg!(windows),
        protect_hfs: true,
        protect_ntfs: true,
    };
    path.split_str("/").all(|name| {
        !matches!(name, b"." | b"..")
            && gix::validate::path::component(name.as_bstr(), None, options).is_ok()
    })
}
