//! The mark `private: true` in a note's header.

use cairn_note::Document;
use cairn_note::limits::FRONTMATTER_BYTES;

const KEY: &str = "private";
/// What YAML 1.1, and so many an editor, takes for true.
const TRUE: [&str; 4] = ["true", "yes", "y", "on"];

/// Whether a note's header marks it private.
///
/// A slip in the header must not publish the note, so the mark also counts in a header that is not
/// closed, is not valid YAML, or is saved in a way that Cairn otherwise does not read. It counts
/// in a second header too, which is where it ends up when a marked file becomes a new note's body.
pub fn is_private(bytes: &[u8]) -> bool {
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(2 * FRONTMATTER_BYTES)]);
    starts_with_mark(&text) || starts_with_mark(Document::split(&text).body)
}

fn starts_with_mark(text: &str) -> bool {
    let mut lines = text.trim_start().split(['\n', '\r']);
    if !lines.next().is_some_and(|first| first.starts_with("---")) {
        return false;
    }
    let header = lines.take_while(|line| !matches!(line.trim_end(), "---" | "..."));
    let mut mentions = header.filter(|line| line.to_lowercase().contains(KEY)).peekable();
    if mentions.peek().is_none() {
        return false;
    }
    let is_marking_line = |line: &str| {
        let (key, value) = line.split_once([':', '：']).unwrap_or_default();
        let is_nested = key.starts_with(char::is_whitespace);
        !is_nested && is_mark(key, value.split('#').next().unwrap_or_default())
    };
    let has_field = || {
        let fields = Document::split(text).fields().unwrap_or_default();
        fields.iter().any(|(key, value)| is_mark(key, &value.to_string()))
    };
    mentions.any(is_marking_line) || has_field()
}

fn is_mark(key: &str, value: &str) -> bool {
    let bare = |text: &str| text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    !key.starts_with('#') && bare(key) == KEY && TRUE.contains(&bare(value).as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_counts_however_it_is_typed_or_saved() {
        for text in [
            "---\nprivate: true\n---\nMine\n",
            "\u{feff}---\r\ntitle: A\r\nPrivate:  \"True\" # for now\r\n---\r\n",
            "\n---\nprivate:yes\n---\n",
            "---\rprivate: true\r---\r",
            "---\nprivate:\u{a0}“true”\n",
            "---\ntitle: [broken\nprivate: on\n---\n",
            "---\n  title: A\n  private: true\n---\n",
            "---\nprivate:\n  true\n---\n",
            "---\ntitle: A\n---\n\n---\nprivate: true\n---\n",
        ] {
            assert!(is_private(text.as_bytes()), "{text:?}");
        }
        let utf16 = "\u{feff}---\r\nprivate: true\r\n---\r\n".encode_utf16();
        assert!(is_private(&utf16.flat_map(u16::to_le_bytes).collect::<Vec<_>>()));
    }

    #[test]
    fn a_note_that_only_speaks_of_the_mark_is_not_private() {
        for text in [
            "---\nprivate: false\n---\n",
            "---\n# private: true\ntitle: private\n---\n",
            "---\npackage:\n  private: true\n---\n",
            "---\ntitle: A\n---\nprivate: true\n",
            "private: true\n",
        ] {
            assert!(!is_private(text.as_bytes()), "{text:?}");
        }
    }
}
