use crate::{LeftOut, LogEntry, Summary, WriteOptions, lenient};

wire! {
    /// Which writes to take back. With nothing, the caller's last.
    #[serde(default, deny_unknown_fields)]
    pub struct Undo {
        /// A commit, with the rest of its batch; or a note, for the write that hid it or else last
        /// changed it.
        #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
        pub reference: Option<String>,
        /// All by this agent, or by this user and their agents. With `since`, the default is the caller.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub author: Option<String>,
        /// All from this date or time on, or within a span such as `1h`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub since: Option<String>,
        /// In place of those three: exactly these commits, by the whole ids that a dry run gave.
        #[serde(deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
        pub commits: Vec<String>,
        /// Only say what would be done.
        #[serde(deserialize_with = "lenient::scalar")]
        pub dry_run: bool,
        /// What every write can ask for.
        #[serde(flatten)]
        pub options: WriteOptions,
    }

    /// What an undo did, or would do.
    pub struct Undone {
        /// Its own commit, which can be undone in turn. None if it changed nothing, or is proposed.
        pub commit: Option<String>,
        /// The writes that it takes back, newest first.
        pub writes: Vec<LogEntry>,
        /// The files that it deletes.
        pub removed: Vec<String>,
        /// Those that it changes or brings back.
        pub restored: Vec<String>,
        /// The notes that those writes had superseded or retracted, and that are current again.
        pub revived: Vec<Summary>,
        /// The files of which it leaves some or all, because of later work.
        pub kept: Vec<LeftOut>,
        /// Nothing was written.
        pub dry_run: bool,
        /// The remote has it.
        pub published: bool,
        /// The id of the proposal that it waits in.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub proposal: Option<String>,
        /// What the caller would want to know.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub warnings: Vec<String>,
    }
}
