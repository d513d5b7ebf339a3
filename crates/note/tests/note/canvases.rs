use cairn_note::edit::Retarget;
use cairn_note::{Target, canvas};

use crate::path;

fn board(file: &str, name: &str) -> String {
    format!(
        "{{\n\t\"nodes\":[\n\t\t{{\"id\":\"old\",\"type\":\"file\",\"file\":\"{file}\",\"x\":1.50}},\n\
         \t\t{{\"type\":\"text\",\"text\":\"\\\"See\\\"\\n[[{name}]]\"}},\n\
         \t\t{{\"type\":\"link\",\"url\":\"https://example.com\"}}\n\t],\n\t\"edges\":[]\n}}"
    )
}

#[test]
fn a_canvas_links_to_its_files_and_from_its_texts() {
    let expected = [
        Target::Relative("/a/50%.png".into()),
        Target::Wiki { name: "old".into(), alternative: None },
    ];
    assert_eq!(canvas::links(board("a/50%.png", "old").as_bytes()), expected);
}

#[test]
fn a_broken_canvas_has_no_links() {
    for text in ["", "[1]", "{\"nodes\": [{\"file\": 3}, ", &"[".repeat(100_000)] {
        assert_eq!(canvas::links(text.as_bytes()), []);
    }
}

#[test]
fn retargeting_a_canvas_changes_only_its_links() {
    let edited =
        canvas::retarget(&path("x/b.canvas"), &board("old.md", "old"), |target| match target {
            Target::Relative(_) => Some(Retarget::Destination("../y/n%C3%A9w.md".into())),
            Target::Wiki { .. } => Some(Retarget::Name("new".into())),
        });
    assert_eq!(edited, board("y/néw.md", "new"));
}
