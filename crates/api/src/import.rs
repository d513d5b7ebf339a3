use crate::WriteOptions;

wire! {
    /// Files to make notes of.
    pub struct Import {
        /// The files.
        pub files: Vec<SourceFile>,
        /// The folders that were read whole, so that a file which they lack is gone.
        pub folders: Vec<SourceFile>,
        /// The folder that the notes belong to.
        pub folder: Option<String>,
        /// For each note.
        pub tags: Vec<String>,
        /// Only say what would be done.
        pub dry_run: bool,
        /// What every write can ask for.
        pub options: WriteOptions,
    }

    /// A file, or a folder, that is imported.
    pub struct SourceFile {
        /// Its path, starting with the name of its repository or else of what the user named.
        pub name: String,
        /// What that path starts from, the most lasting first: its repository's first commit, and a
        /// folder of this machine. Neither is stored.
        pub tops: Vec<String>,
        /// Its text; `None` for a folder, and for a file that is there but was not read.
        pub text: Option<String>,
        /// The user named it, as opposed to a folder that it is in.
        pub is_named: bool,
    }

    /// What an import did.
    pub struct ImportReport {
        /// The new notes.
        pub imported: Vec<Imported>,
        /// The notes that were retracted, because their source no longer has them.
        pub retracted: Vec<Imported>,
        /// How many the notebook had already.
        pub duplicates: usize,
        /// What should have become notes, and could not.
        pub skipped: Vec<Remark>,
        /// What is no note by its nature, or was read with some doubt.
        pub remarks: Vec<Remark>,
        /// The proposal in which the notes wait.
        pub proposal: Option<String>,
        /// The commit, by which `undo` takes the whole import back.
        pub commit: Option<String>,
    }

    /// A note that came from a file.
    pub struct Imported {
        /// Its title.
        pub title: String,
        /// Its file, and the heading there.
        pub source: String,
        /// `None` in a dry run.
        pub path: Option<String>,
        /// The ids of the notes that it replaces.
        pub supersedes: Vec<String>,
    }

    /// Something to know about a file.
    pub struct Remark {
        /// The file.
        pub source: String,
        /// What, and what to do about it.
        pub reason: String,
    }
}
