//! The private refs that carry the writer's state.

/// What Cairn has accepted, as of the last flush. The journal holds the rest.
pub(crate) const HEAD: &str = "refs/cairn/head";

/// The last tip of the remote that the head has taken in.
pub(crate) const PUBLISHED: &str = "refs/cairn/published";

/// The files known to be safely on disk: a former head, or a child of one if some files lag.
pub(crate) const DISK: &str = "refs/cairn/disk";

/// The commit last offered in a push, kept from `git gc` until its fate is known.
pub(crate) const OUTGOING: &str = "refs/cairn/outgoing";

/// History that a squash or an accepted rewrite gave up, until the branch has left it too.
pub(crate) const RETIRED: &str = "refs/cairn/retired";
