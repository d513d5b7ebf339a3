//! The sizes past which input is refused.

/// The largest note. A note is parsed and merged whole, in memory.
pub const NOTE_BYTES: usize = 4 << 20;

/// The largest frontmatter, which every index has to parse.
pub const FRONTMATTER_BYTES: usize = 64 << 10;

/// The largest attachment. Git keeps every version for ever, and hosts object above this size.
pub const ATTACHMENT_BYTES: usize = 50 << 20;

/// The longest title, in characters. Titles are repeated in indexes and commit messages.
pub const TITLE_CHARS: usize = 500;

/// The entries a folder takes before new notes go a level deeper. Each commit rewrites the
/// folder's tree and index, so this bounds the cost of a write.
pub const FOLDER_ENTRIES: usize = 256;

/// The longest path that Linux opens.
pub(crate) const PATH_BYTES: usize = 4096;

/// The longest file name that common file systems store.
pub(crate) const SEGMENT_BYTES: usize = 255;
