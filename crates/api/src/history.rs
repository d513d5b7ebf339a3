use crate::lenient;

wire! {
    /// Which commits to list.
    #[derive(utoipa::IntoParams)]
    #[serde(default, deny_unknown_fields)]
    #[into_params(parameter_in = Query)]
    pub struct LogQuery {
        /// Only the history of this note. A deleted one is named by its path.
        #[serde(rename = "ref")]
        pub reference: Option<String>,
        /// Only what this agent, or this user and their agents, did.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub author: Option<String>,
        /// Only what was done at this date or time or later, or within a span such as `2d`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub since: Option<String>,
        /// Only what was done at this date or time, or earlier.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub until: Option<String>,
        /// The size of a page: 100 unless given, 1,000 at most.
        #[serde(deserialize_with = "lenient::scalar")]
        pub limit: Option<usize>,
        /// The `next` of the page before.
        pub cursor: Option<String>,
    }

    /// A page of history, newest first, without merges and updates of derived files.
    pub struct Log {
        /// The commits.
        pub commits: Vec<LogEntry>,
        /// The cursor of the next page, if there may be one.
        pub next: Option<String>,
    }

    /// Which of a note's changes to show.
    #[derive(utoipa::IntoParams)]
    #[serde(default, deny_unknown_fields)]
    #[into_params(parameter_in = Query)]
    pub struct DiffQuery {
        /// All since this date or time, or within a span such as `2d`, instead of the last.
        pub since: Option<String>,
    }

    /// How a note has changed.
    pub struct Diff {
        /// The path of the older text: the note's own, or that of the note which it superseded.
        pub from: String,
        /// The path of the newer text: the note's own, or that of the note which superseded it.
        pub to: String,
        /// A unified diff; empty if nothing has changed.
        pub diff: String,
        /// The commits behind it, newest first. A save that is not committed yet has none.
        pub commits: Vec<LogEntry>,
    }

    /// One change.
    pub struct LogEntry {
        /// The git commit.
        pub commit: String,
        /// The name of who made it.
        pub author: String,
        /// RFC 3339, in UTC.
        pub time: String,
        /// The commit's subject.
        pub message: String,
        /// The files that it changed.
        pub paths: Vec<String>,
    }
}
