//! The results of `pull` and `commit`, in the shapes that slivingdoc's users know.

/// What a pull or a commit comes to.
pub type CheckoutResult = Result<Checkout, Box<CheckoutError>>;

wire! {
    /// A pull or a commit that succeeded.
    #[serde(rename_all = "camelCase")]
    pub struct Checkout {
        /// Always `OK`.
        pub code: String,
        /// Grows with every change that the notebook accepts; 0 for an empty one.
        pub generation: u64,
        /// How many `files` there are.
        pub files_changed: usize,
        /// Lines gained, in all.
        pub insertions: usize,
        /// Lines lost, in all.
        pub deletions: usize,
        /// What a pull changed in the folder, or a commit in the notebook, derived files aside.
        pub files: Vec<CheckoutFile>,
        /// The folder.
        pub path: String,
        /// The prefixes that may be read but not written; `.` is the whole notebook.
        pub read_only: Vec<String>,
        /// The prefixes that may be written, unless that is all but the `read_only` ones.
        pub writable: Vec<String>,
        /// Some of the dotfiles and editors' files in the folder, which are never committed.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub ignored: Vec<String>,
    }

    /// How one file changed. A binary file has no lines.
    pub struct CheckoutFile {
        /// From the top of the folder.
        pub path: String,
        /// Lines gained.
        pub insertions: usize,
        /// Lines lost.
        pub deletions: usize,
    }

    /// A pull or a commit that did not succeed. No edit in the folder is lost.
    #[serde(rename_all = "camelCase")]
    pub struct CheckoutError {
        /// The kind of failure, such as `CONTENT_CONFLICT`.
        pub code: String,
        /// Its cause, such as `UNRESOLVED_MARKERS`.
        pub reason: String,
        /// `FIX_INPUT`, `PULL`, `EDIT_FILES`, `RETRY` or `OPERATOR`.
        pub action: String,
        /// The same call may succeed later.
        pub retryable: bool,
        /// For people.
        pub message: String,
        /// What to do, for people.
        pub next: String,
        /// The files at fault.
        pub files: Vec<Faulty>,
        /// The folder.
        pub path: String,
        /// As in a success.
        pub read_only: Vec<String>,
        /// As in a success.
        pub writable: Vec<String>,
        /// With `RECOVERY_FAILURE`: how far the call came.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub recovery: Option<Recovery>,
    }

    /// A file that stands in the way.
    pub struct Faulty {
        /// From the top of the folder.
        pub path: String,
        /// What is wrong with it, such as `TEXT_CONFLICT`.
        pub reason: String,
        /// Its blocks of conflict markers.
        pub ranges: Vec<Lines>,
    }

    /// Lines of a file, counted from 1.
    pub struct Lines {
        /// The first.
        pub start: usize,
        /// The last.
        pub end: usize,
    }

    /// What is known after the folder could not be brought up to date.
    #[serde(rename_all = "camelCase")]
    pub struct Recovery {
        /// `pull` or `commit`.
        pub stage: String,
        /// `yes` if the commit is published all the same, else `no`.
        pub remote_accepted: String,
        /// Whether the folder is up to date after all.
        pub resynchronized: bool,
    }
}
