use cairn_note::edit::{self, Retarget};
use cairn_note::{Document, Draft, Note, NotePath, Target, escape_text, one_line, sibling};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::{draft, note, path};

/// Pieces that mean something to YAML or to Markdown, which random characters seldom hit.
#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    "---\n", "---", "...", "\n", "\n", "\r\n", "\r", " ", "  ", "\t", "a", "a", "b", "é", "語", "1",
    "007", "null", "2024-03-01", "title: ", "tags:", "a: ", ":", ",", "- ", "# ", "#", "# a\n", "===",
    "[[", "]]", "![[", "[", "]", "](", "(", ")", "[a]: ", "[^a]", "|", "\\", "`", "```", "> ", "<", ">",
    "'", "\"", "{", "}", "&a ", "*a", "!", "?", "_", "@", "^", "%", "/", "\u{feff}", "\u{301}", "\0",
];

fn text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        9 => select(SYNTAX).prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
    ];
    vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

fn file() -> impl Strategy<Value = String> {
    prop_oneof![text(), (text(), text()).prop_map(|(a, b)| format!("---\nk: {a}\n---\n{b}"))]
}

fn value() -> impl Strategy<Value = Value> {
    prop_oneof![
        text().prop_map(Value::from),
        vec(text(), 0..3).prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
    ]
}

/// Line ends, with at most what closes code or ends a list.
fn is_gap(gap: Option<&str>) -> bool {
    gap.is_some_and(|gap| gap.replace("<!-- -->", "").trim_matches(['\r', '\n', '`']).is_empty())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_file_parses_and_loses_no_text(text in file(), noise in vec(any::<u8>(), 0..4)) {
        let Document { bom, open, header, close, body } = Document::split(&text);
        prop_assert_eq!(&[bom, open, header, close, body].concat(), &text);
        prop_assert_eq!(note(&text).body, body);
        let damaged = Note::parse(&path("a.md"), &[text.as_bytes(), &noise].concat());
        prop_assert!(!damaged.meta.title.is_empty());
    }

    #[test]
    fn a_draft_reads_back_as_written(title in text(), tag in text(), body in file()) {
        let (tag, title) = (format!("t{}", tag.trim_end()), title.trim());
        prop_assume!(!one_line(title).is_empty());
        let draft = Draft { tags: vec![tag], sources: vec![body.clone()], body, ..draft(title) };
        let composed = draft.compose().unwrap();
        let path = composed.place("", |_| 0).unwrap();
        let Note { meta, body, fields, .. } = Note::parse(&path, &composed.bytes);
        prop_assert_eq!((&*meta.title, &meta.tags[0], &body), (title, &draft.tags[0], &draft.body));
        prop_assert_eq!(&fields["sources"][0], &body);
        prop_assert_eq!((meta.created, meta.problems), (Some(draft.created), vec![]));
        prop_assert!(path.id().shortid().is_some() && sibling::original(&path).is_none());
    }

    #[test]
    fn adding_lines_keeps_every_byte_around_them(a in file(), b in text()) {
        let text = format!("{a}\n\n# a\n{b}");
        let edits = [edit::append(&text, "NEW", Some("a")), edit::insert(&text, "NEW", "a")];
        for edited in edits.into_iter().chain([edit::append(&text, "NEW", None)]).flatten() {
            let (before, after) = edited.split_once("NEW").unwrap();
            prop_assert!(before.ends_with('\n') && after.starts_with(['\r', '\n']));
            let mut splits = (0..=text.len()).filter_map(|at| text.split_at_checked(at));
            prop_assert!(splits.any(|(head, tail)| {
                is_gap(before.strip_prefix(head)) && is_gap(after.strip_suffix(tail))
            }), "{:?}", edited);
        }
    }

    #[test]
    fn replacing_changes_only_the_passage(a in text(), b in text()) {
        let edited = edit::replace(&format!("x{a}OLD{b}"), "OLD", "NEW");
        prop_assert_eq!(edited, Ok(format!("x{a}NEW{b}")));
    }

    #[test]
    fn setting_a_field_changes_one_line(old in value(), new in value(), body in text()) {
        let (above, below) = ("---\n# why\na: '007'\nk: ", " # note\nz:\n  - 1\n---\n");
        let text = edit::set(&format!("{above}0{below}{body}"), "k", &old).unwrap();
        let edited = edit::set(&text, "k", &new).unwrap();
        let line = edited.strip_prefix(above).and_then(|s| s.strip_suffix(&(below.to_owned() + &body)));
        prop_assert!(line.is_some_and(|line| !line.contains('\n')), "{:?}", edited);
        prop_assert_eq!(&note(&edited).fields["k"], &new);
    }

    #[test]
    fn setting_a_field_in_any_file_spares_the_rest(text in file(), new in value()) {
        if let Ok(edited) = edit::set(&text, "k", &new) {
            let (mut expected, after) = (note(&text), note(&edited));
            expected.fields.insert("k".into(), new);
            prop_assert_eq!((after.body, after.fields), (expected.body, expected.fields));
        }
    }

    #[test]
    fn retargeting_reaches_every_link_that_parsing_finds(a in text(), b in text(), c in text()) {
        let text = format!("{a}[[w{b}]] [{c}](d) {b}");
        let mut offered = Vec::new();
        let same = edit::retarget(&text, |target| {
            offered.push(target.clone());
            match target {
                Target::Wiki { name, .. } => Some(Retarget::Name(name.clone())),
                Target::Relative(_) => None,
            }
        });
        prop_assert_eq!(&same, &text);
        prop_assert!(note(&text).meta.links.iter().all(|link| offered.contains(link)));
    }

    #[test]
    fn a_generated_link_leads_to_its_file(label in text(), name in "[ab/ é#%()?:<.]{1,10}") {
        let Ok(file) = NotePath::new(&name) else { return Ok(()) };
        let meta = note(&format!("- [{}]({})", escape_text(&label), file.link_from("a/b"))).meta;
        let [Target::Relative(destination)] = &meta.links[..] else { panic!("{:?}", meta.links) };
        prop_assert_eq!(Target::resolve_relative(&path("a/b/INDEX.md"), destination), Some(file));
    }
}
