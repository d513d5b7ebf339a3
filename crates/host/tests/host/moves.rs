//! After a move, every link and every claim reaches the file that it reached before.

use std::collections::BTreeMap;

use cairn_api::{Edit, EditNote, ErrorCode, FileWrite, Operations, WriteOptions};
use cairn_host::{Handle, Host, Options};
use cairn_rules::{Caller, Grant, Scope};

use crate::scratch::Scratch;

const FOLDERS: [&str; 4] = ["", "a/", "b/", "a/b/"];
const NAMES: [&str; 4] = ["Idea", "idea b", "x", "Café"];

/// `@` stands for a name, with or without its folder.
const IN_BODY: [&str; 9] = [
    "[[@]]",
    "![[@#h|L]]",
    "[[L|@]]",
    "[[Idea|@]]",
    "[l](<@.md>)",
    "[l](<../@.md>)",
    "[l](</@.md>)",
    "<a href=\"@.md\">l</a>",
    "[l][r]\n\n[r]: <@.md>",
];
const IN_HEADER: [&str; 7] = [
    "up: \"[[@]]\"",
    "up: [[@]]",
    "up: '[l](<@.md>)'",
    "supersedes: @",
    "supersedes: [\"@.md\"]",
    "superseded_by: \"[[@]]\"",
    "supersedes: @\nup: [broken",
];

fn pick<'a>(random: &mut fastrand::Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn name(random: &mut fastrand::Rng) -> String {
    [pick(random, &FOLDERS), pick(random, &NAMES)].concat()
}

/// Each file has one link or one claim, so that what it reaches shows what became of that.
fn file(random: &mut fastrand::Rng) -> (String, String) {
    let (path, target) = (name(random), name(random));
    match random.usize(..6) {
        0 => (path + ".canvas", format!(r#"{{"nodes": [{{"file": "{target}.md"}}]}}"#)),
        1 | 2 => (
            path + ".md",
            format!("---\n{}\n---\n", pick(random, &IN_HEADER).replace('@', &target)),
        ),
        _ => (path + ".md", pick(random, &IN_BODY).replace('@', &target)),
    }
}

/// What each file links to, and is superseded by.
fn meanings(notebook: &Handle) -> BTreeMap<String, [Vec<String>; 2]> {
    let paths = notebook.list_files(None, None).unwrap().into_iter().map(|file| file.name);
    let meaning = |path: String| {
        let successors =
            notebook.read_note(path.clone()).map(|note| note.superseded_by).unwrap_or_default();
        (path.clone(), [notebook.links(path).unwrap().links, successors])
    };
    paths.filter(|path| NAMES.iter().any(|name| path.contains(name))).map(meaning).collect()
}

fn relocate(notebook: &Handle, from: &str, to: &str) -> Result<String, ErrorCode> {
    let edit = EditNote::new(Edit::Move { path: to.into() }, WriteOptions::default());
    notebook
        .edit_note(from.into(), edit, None)
        .map(|receipt| receipt.path)
        .map_err(|error| error.code)
}

fn write(notebook: &Handle, path: &str, text: &str) {
    notebook.write_file(path.into(), text.into(), FileWrite::default()).unwrap();
}

#[test]
fn a_move_keeps_the_meaning_of_every_link_and_claim_or_is_refused() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let host = Host::open(&scratch.notebook("a"), Options::default()).unwrap();
    let (notebook, mut made) = (host.handle(host.owner()), 0);
    for _ in 0..150 {
        let (path, text) = file(&mut random);
        write(&notebook, &path, &text);
        let before = meanings(&notebook);
        let from = before.keys().nth(random.usize(..before.len())).unwrap();
        let to = name(&mut random) + pick(&mut random, &["", "", "", " #1"]);

        let outcome = relocate(&notebook, from, &to);

        let after = meanings(&notebook);
        let Ok(to) = outcome else {
            assert_eq!(after, before);
            continue;
        };
        let now = |path: &String| if path == from { to.clone() } else { path.clone() };
        for (path, old) in &before {
            for (old, new) in old.iter().zip(&after[&now(path)]) {
                assert!(
                    old.iter().all(|reached| new.contains(&now(reached))),
                    "{from} to {to}: {path} reached {old:?}, and now {new:?}"
                );
            }
        }
        made += 1;
        // Otherwise every name would soon be taken.
        if after.len() > 10 {
            notebook.delete_file(to, FileWrite::default()).unwrap();
        }
    }
    assert!(made > 50, "only {made} moves were made");
}

#[test]
fn a_move_is_refused_if_it_would_break_a_link_that_its_caller_may_not_mend() {
    let scratch = Scratch::new();
    let host = Host::open(&scratch.notebook("a"), Options::default()).unwrap();
    let owner = host.handle(host.owner());
    write(&owner, "work/old.md", "Old");
    write(&owner, "rules/a.md", "[[old]]");
    let grant = Grant::new(&["work".into()], &Scope::ALL, &["rules".into()]).unwrap();
    let guest = host.handle(Caller { grant, ..host.owner() });

    assert_eq!(relocate(&guest, "work/old.md", "work/new.md"), Err(ErrorCode::Forbidden));
    assert_eq!(relocate(&guest, "work/old.md", "work/done/"), Ok("work/done/old.md".into()));
}
