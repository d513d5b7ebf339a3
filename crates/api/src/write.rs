use serde::{Deserialize, Serialize};

use crate::{State, Summary, lenient};

wire! {
    /// What every write can ask for.
    #[derive(utoipa::IntoParams)]
    #[serde(default, deny_unknown_fields)]
    #[into_params(parameter_in = Query)]
    pub struct WriteOptions {
        /// Succeed only once the remote has the write.
        #[serde(deserialize_with = "lenient::scalar")]
        pub publish: bool,
        /// A write is made once for each key, however often and on whichever machine it is sent.
        pub idempotency_key: Option<String>,
        /// Make a proposal of it, which is no part of the notebook until it is accepted.
        #[serde(deserialize_with = "lenient::scalar", skip_serializing_if = "std::ops::Not::not")]
        pub propose: bool,
        /// Add it to the open proposal with this id.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub proposal: Option<String>,
        /// Any text. Undoing one commit of an author's batch undoes them all.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub batch: Option<String>,
    }

    /// A new atomic note.
    #[serde(deny_unknown_fields)]
    pub struct NewNote {
        /// The fact, in a sentence.
        pub title: String,
        /// Markdown, stored as given.
        #[serde(default)]
        pub body: String,
        /// memory, decision, work-state, person or task. The default is the kind of the note that
        /// it supersedes, else memory.
        pub kind: Option<String>,
        /// The default is the tags of the notes that it supersedes.
        #[serde(default, deserialize_with = "lenient::list")]
        pub tags: Vec<String>,
        /// The folder that it belongs to, such as `projects/work`.
        #[serde(rename = "in")]
        pub folder: Option<String>,
        /// The notes that it replaces.
        #[serde(default, deserialize_with = "lenient::list")]
        pub supersedes: Vec<String>,
        /// Where the fact comes from. The default is the sources of the notes that it supersedes.
        #[serde(default, deserialize_with = "lenient::list")]
        pub sources: Vec<String>,
        /// The code that shows it, each as `PATH` or `PATH:START-END`. It needs the linked code.
        #[serde(default, deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
        pub cites: Vec<String>,
        /// When it is due for another look: a date, or a span such as `90d`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub review_by: Option<String>,
        /// Patterns for the files of the code on which an agent is shown it, such as `src/db/**`. The
        /// default is those of the note that it supersedes.
        #[serde(default, deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
        pub applies_to: Vec<String>,
        /// Show it to an agent at every start. The default is as for the note that it supersedes.
        #[serde(default, deserialize_with = "lenient::scalar", skip_serializing_if = "Option::is_none")]
        pub pin: Option<bool>,
        /// More keys for its header, such as `status` or your own. One that is given here is not
        /// taken from the notes that it supersedes, and null leaves it out.
        #[serde(default, skip_serializing_if = "serde_json::Map::is_empty")]
        #[schema(value_type = Object)]
        pub fields: serde_json::Map<String, serde_json::Value>,
        /// Name the current notes that it might replace or repeat. Off unless asked for, but on in
        /// the CLI and over MCP.
        #[serde(default, deserialize_with = "lenient::scalar", skip_serializing_if = "Option::is_none")]
        pub similar: Option<bool>,
        /// What every write can ask for.
        #[serde(flatten)]
        pub options: WriteOptions,
    }

    /// New notes, to be written together or not at all.
    #[serde(deny_unknown_fields)]
    pub struct NewNotes {
        /// Up to 1,000. One may supersede or link to an earlier one by its title.
        pub notes: Vec<NewNote>,
        /// What every write can ask for. It is given here, and not for each note.
        #[serde(flatten)]
        pub options: WriteOptions,
    }

    /// What became of a batch of notes.
    pub struct Receipts {
        /// One for each note, in the same order.
        pub receipts: Vec<Receipt>,
    }

    /// The withdrawal of a fact.
    #[serde(deny_unknown_fields)]
    pub struct Retraction {
        /// Why it no longer holds.
        pub reason: String,
        /// What every write can ask for.
        #[serde(flatten)]
        pub options: WriteOptions,
    }

    /// The notes that an existing one takes the place of.
    #[serde(deny_unknown_fields)]
    pub struct Replacement {
        /// Those notes.
        #[serde(deserialize_with = "lenient::list")]
        pub supersedes: Vec<String>,
        /// What every write can ask for.
        #[serde(flatten)]
        pub options: WriteOptions,
    }

    /// Taking a task, or giving it back.
    #[serde(default, deny_unknown_fields)]
    pub struct Claim {
        /// Give it back.
        #[serde(deserialize_with = "lenient::scalar")]
        pub release: bool,
        /// What every write can ask for. A claim is always published, and cannot be proposed.
        #[serde(flatten)]
        pub options: WriteOptions,
    }

    /// What became of a write. Whoever holds a receipt will not lose the write.
    pub struct Receipt {
        /// The note's id.
        pub id: String,
        /// The note's path.
        pub path: String,
        /// Which of the user's notebooks it is in, where several can be read.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub notebook: Option<String>,
        /// Names the version that was written.
        pub etag: String,
        /// Where the note stands.
        pub state: State,
        /// The remote has it.
        pub published: bool,
        /// It had been made before, so nothing was written.
        pub duplicate: bool,
        /// The id of the proposal that it waits in. `state` is then what acceptance would make it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub proposal: Option<String>,
        /// That proposal's pull request, or the page that opens one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub link: Option<String>,
        /// The current notes that a new one might replace or repeat, if asked for; the nearest first.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub similar: Vec<Summary>,
        /// What the writer would want to know.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub warnings: Vec<String>,
    }
}

/// A change to a note that can be applied again to a newer text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(tag = "op", rename_all = "lowercase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Edit {
    /// Puts text last in a section, or in the note.
    Append {
        /// The lines to add.
        text: String,
        /// The section's heading.
        section: Option<String>,
    },
    /// Puts text first in a section.
    Insert {
        /// The lines to add.
        text: String,
        /// The section's heading.
        section: String,
    },
    /// Replaces text that occurs exactly once.
    Replace {
        /// What is there.
        old: String,
        /// What takes its place.
        new: String,
    },
    /// Takes a whole new text, merged with what others have changed since the old one was read.
    Rewrite {
        /// The file as it was read, with its header.
        old: String,
        /// The file as it was edited.
        new: String,
    },
    /// Sets a key of the header.
    Set {
        /// The key.
        key: String,
        /// Its value; null removes the key.
        value: serde_json::Value,
    },
    /// Moves the note, and rewrites the links to it and in it.
    Move {
        /// The new path, or a folder if it ends in `/`.
        path: String,
    },
}

/// An edit, as it is sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct EditNote {
    /// What every write can ask for. It comes first so that `edit` is left only its own fields.
    #[serde(flatten)]
    pub options: WriteOptions,
    /// The change.
    #[serde(flatten)]
    pub edit: Edit,
}

impl EditNote {
    /// Puts the two together.
    pub fn new(edit: Edit, options: WriteOptions) -> Self {
        Self { options, edit }
    }
}
