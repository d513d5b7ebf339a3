//! What a hook asks, and what it takes to join the answers of several notebooks.

use std::collections::BTreeMap;

use crate::{Context, ContextItem, ContextQuery, Hits, State};

/// How well each note answers, by its id. Unlike scores, these compare between notebooks.
pub type Strengths = BTreeMap<String, f32>;

wire! {
    /// A search's hits with their strengths.
    pub struct WeighedHits {
        /// As a search gives them.
        pub hits: Hits,
        /// Of each.
        pub strengths: Strengths,
    }

    /// A context for a reader who knows some notes already.
    pub struct Recall {
        /// Without one, the answer has only corrections.
        pub query: Option<ContextQuery>,
        /// The reader has not asked. So it gets nothing for small talk, and no other project's work or
        /// decisions.
        pub is_unasked: bool,
        /// The ids of the notes to leave out.
        pub shown: Vec<String>,
        /// The ids of the notes that the reader takes to be current.
        pub believed: Vec<String>,
        /// Those of them whose evidence the reader knows to have changed.
        #[serde(default)]
        pub doubted: Vec<String>,
    }

    /// The answer to a [`Recall`].
    pub struct Recalled {
        /// What to tell the reader.
        pub context: Context,
        /// Of its `notes`.
        pub strengths: Strengths,
        /// The believed notes that no longer hold.
        pub corrections: Vec<Correction>,
        /// The notebook has a remote, and no process is keeping up with it.
        pub needs_sync: bool,
    }

    /// A note that no longer holds, or may not.
    pub struct Correction {
        /// Only its id is known if it was deleted.
        pub note: ContextItem,
        /// What became of it. If it is current, its `evidence` says.
        pub state: State,
        /// The current notes that replace it or hold here in its place, or the one that withdraws it.
        pub by: Vec<ContextItem>,
    }
}
