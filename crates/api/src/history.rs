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
