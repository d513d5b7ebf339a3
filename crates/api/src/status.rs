wire! {
    /// How the notebook is doing.
    pub struct Status {
        /// Notes and pages, in any state but sibling.
        pub notes: usize,
        /// Accepted changes that the remote does not have.
        pub unpublished: usize,
        /// Open conflicts.
        pub conflicts: usize,
        /// Open proposals, as of the last fetch.
        #[serde(default)]
        pub proposals: usize,
        /// Files changed in the folder that wait to be committed.
        pub uncommitted: usize,
        /// The shared branch.
        pub branch: String,
        /// The address of `origin`.
        pub remote: Option<String>,
        /// When this machine last had all that the remote has: RFC 3339, in UTC.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub synced: Option<String>,
        /// A daemon is serving the notebook.
        pub daemon: bool,
        /// Changed files that Cairn will not commit: 100 at most, with some for each reason.
        pub left_out: Vec<LeftOut>,
        /// How many more there are.
        #[serde(default)]
        pub more_left_out: usize,
        /// What needs attention.
        pub warnings: Vec<Warning>,
    }

    /// A file that Cairn leaves alone.
    pub struct LeftOut {
        /// The file.
        pub path: String,
        /// Why.
        pub reason: String,
    }

    /// Something that needs attention.
    pub struct Warning {
        /// For programs.
        pub code: String,
        /// For people.
        pub message: String,
        /// What to do.
        pub next: String,
    }

    /// Decisions that a sync never takes by itself.
    #[serde(default, deny_unknown_fields)]
    pub struct SyncOptions {
        /// Commit the deletion of many notes at once.
        pub confirm_deletions: bool,
        /// Publish the net change as one commit, leaving out a commit that the remote refuses.
        pub squash: bool,
        /// Put back what a rewrite of the remote removed.
        pub restore: bool,
        /// Follow a rewrite of the remote, keeping only what was never published.
        pub accept_rewrite: bool,
        /// Make one proposal of the saves that need review and the changes that the remote lacks.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub propose: bool,
    }

    /// What a sync did.
    pub struct SyncReport {
        /// Files committed from the folder.
        pub committed: usize,
        /// Changes received.
        pub pulled: usize,
        /// Changes published.
        pub pushed: usize,
        /// The id of the proposal that `propose` made.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub proposal: Option<String>,
        /// How things stand now.
        #[serde(flatten)]
        pub status: Status,
    }

    /// The derived files that differed from a rebuild.
    pub struct IndexReport {
        /// Their paths.
        pub stale: Vec<String>,
    }
}

/// How accepted writes reach the remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Publishing {
    /// They do not: there is none.
    NoRemote,
    /// With the next sync or edit that someone asks for.
    OnRequest,
    /// Soon, by themselves.
    InBackground,
}
