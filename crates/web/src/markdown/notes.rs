//! What a text needs of the notebook around it.

use cairn_api::{Followed, Operations};
use cairn_host::Handle;
use cairn_note::{Note, NotePath};

/// The notes that one reader may see.
pub(crate) trait Notes {
    /// Where each link leads from the note at `from`.
    fn follow(&self, from: &str, links: Vec<String>) -> Vec<Option<Followed>>;

    /// A note's text after its header.
    fn body(&self, path: &str) -> Option<String>;
}

impl Notes for Handle {
    fn follow(&self, from: &str, links: Vec<String>) -> Vec<Option<Followed>> {
        self.follow_links(from.into(), links).unwrap_or_default()
    }

    fn body(&self, path: &str) -> Option<String> {
        let file = self.read_file(path.into()).ok()?;
        Some(Note::parse(&NotePath::new(path).ok()?, &file.bytes).body)
    }
}
