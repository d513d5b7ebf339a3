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

/// The most folders above a file. Each has derived files and a tree, which a write below it renews.
pub const PATH_DEPTH: usize = 64;

/// The most lists within lists. A parser goes through all that are open at each line.
pub const LIST_DEPTH: usize = 100;

/// The most quotes within quotes, for the same reason.
pub const QUOTE_DEPTH: usize = 200;

/// The most cells that a note's tables leave out, which a parser makes up.
pub const MISSING_CELLS: usize = 20_000;

/// The most files and folders that a proposal changes. Every machine reads every open proposal.
pub const PROPOSAL_PATHS: u64 = 10_000;

/// The most bytes in the files that a proposal adds or changes. Two attachments fit.
pub const PROPOSAL_BYTES: u64 = 128 << 20;

/// The most commits in a proposal.
pub const PROPOSAL_COMMITS: usize = 1_000;

/// The longest path that Linux opens.
pub(crate) const PATH_BYTES: usize = 4096;

/// The longest file name that common file systems store.
pub(crate) const SEGMENT_BYTES: usize = 255;

/// The most places in the code that one note cites.
pub const CITATIONS: usize = 10;

/// The longest path or pattern for a file of the code.
pub const CODE_PATH_BYTES: usize = 300;
