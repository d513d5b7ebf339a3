//! The private refs that carry the writer's state.

/// What Cairn has accepted, as of the last flush. The journal holds the rest.
pub const HEAD: &str = "refs/cairn/head";

/// The last tip of the remote that the head has taken in.
pub const PUBLISHED: &str = "refs/cairn/published";

/// The files known to be safely on disk: a former head, or a child of one if some files lag.
pub const DISK: &str = "refs/cairn/disk";

/// The commit last offered in a push, kept from `git gc` until its fate is known.
pub const OUTGOING: &str = "refs/cairn/outgoing";

/// Before its own id: an earlier offer with edits that the head lacks, while it may have landed.
pub const UNANSWERED: &str = "refs/cairn/unanswered/";

/// Before a proposal's id: its tip, for as long as the remote may lack it.
pub const PROPOSED: &str = "refs/cairn/proposed/";

/// Before a proposal's id: what it held when it was rejected here.
pub const REJECTED: &str = "refs/cairn/rejected/";

/// Before a proposal's id: the record of its rejection, for as long as the remote lacks that.
pub const REJECTIONS: &str = "refs/cairn/rejecting/";

/// History that a squash or an accepted rewrite gave up, until the branch has left it too.
pub const RETIRED: &str = "refs/cairn/retired";
