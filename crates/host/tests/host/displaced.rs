use std::path::Path;
use std::process::Command;

use cairn_api::{NewNote, Operations};
use cairn_host::{Host, Options};

use crate::scratch::Scratch;

fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn add(notebook: &Host, title: &str) -> Result<cairn_api::Receipt, cairn_api::Error> {
    notebook.handle(notebook.owner()).create_note(NewNote::default().title(title))
}

#[test]
fn a_writer_whose_notebook_is_displaced_acknowledges_and_writes_nothing() {
    for (mishap, moved_to) in [
        ("rm -rf up/notes", None),
        ("rm -rf up/notes/.git", None),
        ("rm -rf up/notes/.git/cairn", None),
        ("rm -rf up/notes/.git/cairn/state", None),
        ("rm -rf up/notes; mv backup up/notes", None),
        // A restore in place, which leaves every file the same file.
        ("for it in up/notes/.git/cairn/state/journal/*; do : >$it; done", None),
        ("mv up/notes moved", Some("moved")),
        ("mv up moved", Some("moved/notes")),
        ("mv up/notes moved; mv backup up/notes", Some("moved")),
    ] {
        let top = Scratch::new();
        top.notebook("up/notes");
        let (top, options) = (top.path(), Options::default);
        shell(top, "cp -a up/notes backup");
        let notebook = Host::open(&top.join("up/notes"), options()).unwrap();
        let before = add(&notebook, "Before").unwrap();
        let everything = || shell(top, "find . | sort; find . -type f -exec cksum {} + | sort");

        shell(top, mishap);
        let found = everything();

        let refusal = add(&notebook, "After").unwrap_err();
        assert!(refusal.message.contains("deleted, moved or replaced"), "{mishap}: {refusal}");
        let _it_may_have_let_go_already = notebook.close();
        assert_eq!(everything(), found, "{mishap}");
        if let Some(folder) = moved_to {
            let moved = Host::open(&top.join(folder), options()).unwrap();
            assert!(
                add(&moved, "Before").is_ok_and(|again| again.duplicate && again.id == before.id)
            );
            moved.close().unwrap();
        }
    }
}
