//! The names of the files that keep each side of a conflict.

use crate::limits::SEGMENT_BYTES;
use crate::{ETag, NotePath, etag};

pub(crate) const INFIX: &str = "-conflict-";

/// A longer ending is no file type, and keeping it whole could leave no room for the stem.
const EXTENSION_BYTES: usize = 32;

/// `<stem>-conflict-<hash8>.<ext>` beside `path`, with the stem cut to fit a file name.
///
/// Paths are bytes here because a merge must handle whatever git can store.
pub fn name(path: &[u8], content: &[u8]) -> Vec<u8> {
    let (start, dot) = stem_bounds(path);
    let suffix = [INFIX.as_bytes(), ETag::of(content).short().as_bytes(), &path[dot..]].concat();
    let mut end = dot.min(start + SEGMENT_BYTES - suffix.len());
    let continues_character = |byte: u8| byte & 0b1100_0000 == 0b1000_0000;
    while start + 1 < end && end < dot && continues_character(path[end]) {
        end -= 1;
    }
    [&path[..end], &suffix].concat()
}

/// The path that a sibling stands beside, or `None` if this is no sibling's name.
///
/// A stem that [`name`] had to cut stays cut; the conflict's task has the whole path.
pub fn original(sibling: &NotePath) -> Option<NotePath> {
    let path = sibling.as_str();
    let (start, dot) = stem_bounds(path.as_bytes());
    let (stem, hash) = path[start..dot].rsplit_once(INFIX)?;
    if stem.is_empty() || !etag::is_short(hash) {
        return None;
    }
    NotePath::new(&[&path[..start], stem, &path[dot..]].concat()).ok()
}

fn stem_bounds(path: &[u8]) -> (usize, usize) {
    let start = path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
    let dot = path.iter().rposition(|&byte| byte == b'.');
    let extension = dot.filter(|&dot| dot > start && path.len() - dot <= EXTENSION_BYTES);
    (start, extension.unwrap_or(path.len()))
}
