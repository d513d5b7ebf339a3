//! Promises that hold for any edits.

use bstr::{BString, ByteSlice};
use cairn_merge::merge_file;
use cairn_note::Document;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::notebook::{Tree, merge};

/// Few enough that edits meet, and chosen to collide by case and as file against folder.
const PATHS: &[&str] =
    &["a.md", "A.md", "b.md", "x", "x/a.md", "x/y/a.md", "X/b.md", "run.sh", "tasks"];

/// Lines that repeat, and so mislead a diff.
const FILLER: &[&str] = &["", "", "```", "---", "## Log", "- item", "  more", "text"];

fn config() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases: 1000, rng_seed, failure_persistence: None, ..Default::default() }
}

#[derive(Clone, Debug)]
enum Edit {
    Insert(Index),
    Fill(Index, &'static str),
    Rewrite(Index),
    Remove(Index),
    ToCrlf,
    Delete,
    Move(&'static str),
}

fn edits() -> impl Strategy<Value = Vec<(&'static str, Edit)>> {
    let edit = prop_oneof![
        5 => any::<Index>().prop_map(Edit::Insert),
        2 => (any::<Index>(), select(FILLER)).prop_map(|(at, line)| Edit::Fill(at, line)),
        2 => any::<Index>().prop_map(Edit::Rewrite),
        2 => any::<Index>().prop_map(Edit::Remove),
        1 => Just(Edit::ToCrlf),
        1 => Just(Edit::Delete),
        2 => select(PATHS).prop_map(Edit::Move),
    ];
    vec((prop_oneof![Just("a.md"), select(PATHS)], edit), 0..10)
}

fn text() -> impl Strategy<Value = String> {
    vec(select(FILLER), 0..8).prop_map(|lines| lines.join("\n"))
}

fn base() -> impl Strategy<Value = Tree> {
    btree_map(select(PATHS), text(), 0..6).prop_map(|files| {
        let mut tree = Tree::new();
        files.into_iter().for_each(|(path, text)| put(&mut tree, path, text.into()));
        tree
    })
}

/// Writes a file, removing whatever stands in its way.
fn put(tree: &mut Tree, path: &str, text: BString) {
    let is_under = |inner: &[u8], outer: &[u8]| inner.starts_with(&[outer, b"/"].concat());
    tree.retain(|other, _| !is_under(other, path.as_bytes()) && !is_under(path.as_bytes(), other));
    tree.insert(path.into(), text);
}

/// Applies the edits. Each line they add is unique and starts with `author`.
fn edited(base: &Tree, edits: &[(&str, Edit)], author: &str) -> Tree {
    let mut tree = base.clone();
    for (n, (path, edit)) in edits.iter().enumerate() {
        let text = tree.remove(path.as_bytes().as_bstr()).unwrap_or_default().to_string();
        let mut lines: Vec<&str> = text.split('\n').collect();
        let (new, mut path, mut end) = (format!("{author} {n}"), path, "\n");
        match edit {
            Edit::Insert(at) => lines.insert(at.index(lines.len() + 1), &new),
            Edit::Fill(at, line) => lines.insert(at.index(lines.len() + 1), line),
            Edit::Rewrite(at) => *at.get_mut(&mut lines) = &new,
            Edit::Remove(at) => _ = lines.remove(at.index(lines.len())),
            Edit::ToCrlf if !text.contains('\r') => end = "\r\n",
            Edit::ToCrlf => {}
            Edit::Delete => continue,
            Edit::Move(to) => path = to,
        }
        put(&mut tree, path, lines.join(end).into());
    }
    tree
}

fn lines(tree: &Tree) -> impl Iterator<Item = &[u8]> {
    tree.values().flat_map(|text| text.lines()).map(<[u8]>::trim_ascii_end)
}

fn header() -> impl Strategy<Value = String> {
    let value = select(&[" 1", " 2", " [a]", " [a, b]", "\n  - a\n  - c", "\n  k: v", " a, d"][..]);
    let entries = btree_map(select(&["tags", "status", "owner"][..]), value, 0..4);
    let entries = entries
        .prop_map(|entries| Vec::from_iter(entries.iter().map(|(k, v)| format!("{k}:{v}\n"))));
    entries.prop_shuffle().prop_map(|entries| format!("---\n{}---\n", entries.concat()))
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_added_line_is_lost_and_no_marker_appears(base in base(), a in edits(), b in edits()) {
        let (published, local) = (edited(&base, &a, "new by Ana"), edited(&base, &b, "new by Bo"));
        let merged = merge(&base, &published, &local);
        for added in lines(&published).chain(lines(&local)).filter(|line| line.starts_with(b"new")) {
            prop_assert!(lines(&merged.files).any(|line| line == added), "lost {}", added.as_bstr());
        }
        for marker in ["<<<<<<<", "=======", ">>>>>>>"] {
            prop_assert!(!lines(&merged.files).any(|line| line.contains_str(marker)));
        }
    }

    #[test]
    fn equal_inputs_give_equal_bytes(base in base(), a in edits(), b in edits()) {
        let (published, local) = (edited(&base, &a, "Ana"), edited(&base, &b, "Bo"));
        prop_assert_eq!(merge(&base, &published, &local), merge(&base, &published, &local));
    }

    #[test]
    fn a_side_that_brings_nothing_changes_nothing(base in base(), edits in edits()) {
        let side = edited(&base, &edits, "Ana");
        for (published, local) in [(&side, &base), (&base, &side), (&side, &side)] {
            prop_assert_eq!(&merge(&base, published, local).files, &side);
        }
    }

    #[test]
    fn insertions_never_conflict_and_appear_once(
        base in text(),
        at in any::<[Index; 2]>(),
        around in [text(), text(), text(), text()],
    ) {
        // A first line of text keeps `---` from opening a header.
        let base = format!("# Title\n{base}");
        let insert = |at: Index, block: String| {
            let mut lines: Vec<&str> = base.split('\n').collect();
            lines.insert(1 + at.index(lines.len()), &block);
            lines.join("\n")
        };
        let published = insert(at[0], format!("{}\nAna\n{}", around[0], around[1]));
        let local = insert(at[1], format!("{}\nBo\n{}", around[2], around[3]));
        let merged = merge_file("a.md".into(), base.as_ref(), published.as_ref(), local.as_ref());
        let merged = merged.expect("no conflict");
        for added in [&b"Ana"[..], b"Bo"] {
            prop_assert_eq!(merged.lines().filter(|&line| line == added).count(), 1);
        }
    }

    #[test]
    fn a_merged_header_parses_and_has_each_sides_changes(notes in [header(), header(), header()]) {
        let [base, published, local] = notes.each_ref().map(String::as_bytes);
        if let Some(merged) = merge_file("a.md".into(), base, published, local) {
            let fields = |note: &[u8]| Document::split(note.to_str().unwrap()).fields().unwrap();
            let [base, published, local, merged] = [base, published, local, &merged].map(fields);
            for key in ["tags", "status", "owner"] {
                for (idle, other) in [(&published, &local), (&local, &published)] {
                    if idle.get(key) == base.get(key) {
                        prop_assert_eq!(merged.get(key), other.get(key));
                    }
                }
            }
        }
    }
}
