use cairn_note::{Note, Text};

use crate::{note, path};

const TEXT: &str = "---\r\ntags: [ops]\r\n---\r\n# Café 🚀\r\n\r\n[[plan]]\r\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn marked(text: &str) -> [Vec<u8>; 3] {
    let text = format!("\u{feff}{text}");
    [utf16(&text, u16::to_le_bytes), utf16(&text, u16::to_be_bytes), text.into()]
}

#[test]
fn a_note_reads_the_same_in_whatever_its_byte_order_mark_names() {
    for bytes in marked(TEXT) {
        assert_eq!(Note::parse(&path("page.md"), &bytes), note(TEXT));
    }
}

#[test]
fn an_edited_text_is_saved_as_it_was() {
    let edited = marked(TEXT).map(|bytes| Text::decode(&bytes).encode("né".into()));
    assert_eq!(edited, marked("né"));
    assert_eq!(Text::decode(b"a").encode("né".into()), "né".as_bytes());
}

#[test]
fn what_is_not_text_gets_a_problem_that_names_the_cause() {
    for (bytes, line, cause) in [
        (b"a\ncaf\xe9\n".to_vec(), 2, "Windows-1252"),
        (utf16("# Log\n", u16::to_le_bytes), 1, "UTF-16 without a byte order mark"),
        (b"\xff\xfe\0\0a\0\0\0".to_vec(), 1, "UTF-32"),
        (b"\xff\xfea\0b".to_vec(), 1, "cut off"),
    ] {
        let problems = Note::parse(&path("page.md"), &bytes).meta.problems;
        assert_eq!((problems.len(), problems[0].line), (1, line), "{cause}");
        assert!(problems[0].message.contains(cause), "{problems:?}");
    }
    assert_eq!(note("A string ends in \0.\n").meta.problems, []);
}
