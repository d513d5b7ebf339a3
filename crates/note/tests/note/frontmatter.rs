use cairn_note::limits::{FRONTMATTER_BYTES, NOTE_BYTES, TITLE_CHARS};
use cairn_note::{Document, Kind, Meta, Note, split_tags};

use crate::{header, note, path};

#[track_caller]
fn assert_problem(meta: &Meta, line: u32, words: &str) {
    let [problem] = &meta.problems[..] else { panic!("not one problem: {:?}", meta.problems) };
    assert!(problem.line == line && problem.message.contains(words), "{problem}");
}

#[test]
fn a_colon_in_a_title_costs_only_a_warning() {
    let meta = header("kind: decision\ntitle: Plan: phase two\ntags:\n  - ops");
    assert_eq!((meta.kind, meta.title.as_str()), (Kind::Decision, "Plan: phase two"));
    assert_eq!(meta.tags, ["ops"]);
    assert_problem(&meta, 3, "`title`");
}

#[test]
fn the_keys_around_a_broken_line_are_read() {
    for (broken, line) in [("owner: \"Ana", 3), ("stray words", 3), ("x:\n  a: 1\n b: 2", 5)] {
        let meta = header(&format!("title: A\n{broken}\nstatus: Open"));
        assert_eq!((meta.title.as_str(), meta.status.as_deref()), ("A", Some("open")));
        assert_problem(&meta, line, "");
    }
}

#[test]
fn the_last_of_a_repeated_key_wins() {
    let meta = header("status: open\ntitle: A\nstatus: done");
    assert_eq!(meta.status.as_deref(), Some("done"));
    assert_problem(&meta, 4, "repeated");
    assert!(Document::split("---\na: 1\na: 2\n---\n").fields().is_err());
}

#[test]
fn values_read_as_typed() {
    for typed in ["2024", "007", "1.10", "1e3", "0x1F", "True", "no", ".inf", "[draft]", "12:30"] {
        let meta = header(&format!("title: {typed}"));
        assert_eq!((meta.title.as_str(), meta.problems), (typed, vec![]));
    }
    assert_eq!(header("tags: [1.10, 007, ops]").tags, ["1.10", "007", "ops"]);
    assert_eq!(header("Title: 1.50 # price").title, "1.50");
}

#[test]
fn every_spelling_of_tags_gives_the_same_two() {
    for tags in [
        "tags: ops, db",
        "tags: ops db",
        "tags: [ops, db]",
        "tags:\n  - ops\n  - '#db'\n  -",
        "tags:\n- ops\n- db\n- OPS",
        "tags: #ops #db",
        "tag: ops, db",
    ] {
        assert_eq!(header(tags).tags, ["ops", "db"], "{tags}");
    }
    for text in ["ops, db", "#ops #db", r#"["ops","db"]"#] {
        assert_eq!(split_tags(text), ["ops", "db"]);
    }
    assert!(header("tags: # none yet").tags.is_empty());
}

#[test]
fn aliases_and_references_take_each_spelling() {
    for aliases in ["aliases: [Big plan, Q3]", "alias: Big plan, Q3"] {
        assert_eq!(header(aliases).aliases, ["Big plan", "Q3"]);
    }
    for references in ["[a, b]", "['[[a|A]]', '[[b#c]]']", "\n  - [[a]]\n  - b", "[[a]], [[b]]"] {
        assert_eq!(header(&format!("supersedes: {references}")).supersedes, ["a", "b"]);
    }
    assert_eq!(header("superseded_by: [[a]]").superseded_by, ["a"]);
}

#[test]
fn a_bom_or_crlf_changes_nothing() {
    let clean = "---\ntitle: A\ntags:\n  - x\n---\nSee [[b]]\nand #c\n";
    assert_eq!(note(clean).meta.title, "A");
    assert_eq!(note(&format!("\u{feff}{clean}")), note(clean));
    assert_eq!(note(&clean.replace('\n', "\r\n")).meta, note(clean).meta);
    assert_eq!(note("\u{feff}# Heading").meta.title, "Heading");
}

#[test]
fn a_thematic_break_swallows_no_text() {
    for text in [
        "---\nJust words\n---\nMore\n",
        "---\n\n# Slide one\n\n---\n\n# Slide two\n",
        "---\n\nNote: mind the gap\n\n---\n",
        "---\nNote: mind the gap\nand the doors\n---\n",
        "---\n- one\n- two\n---\n",
        "---\nNever closed\n",
        "----\na: b\n----\n",
    ] {
        let note = note(text);
        assert_eq!((note.body.as_str(), note.meta.problems), (text, vec![]));
    }
}

#[test]
fn unusual_headers_are_still_headers() {
    for header in ["", "# only a comment\n", "\ntitle: A\n\n", "{\"title\": \"A\"}\n", "  a: b\n"] {
        let note = note(&format!("--- \n{header}---\nBody"));
        assert_eq!((note.body.as_str(), note.meta.problems), ("Body", vec![]), "{header}");
    }
    assert_eq!(note("---\ntitle: A\n...").meta.title, "A");
}

#[test]
fn an_unclosed_header_is_reported_and_kept_as_text() {
    for text in ["---\ntitle: A\nText\n", "---\ntitle: A\n\nText\n\n---\nMore\n"] {
        assert_eq!(note(text).body, text);
        assert_problem(&note(text).meta, 1, "not closed");
    }
}

#[test]
fn line_ends_that_hide_a_header_are_named() {
    assert_problem(&note("---\rtitle: A\r---\rText\r").meta, 1, "CR alone");
}

#[test]
fn the_title_falls_back_to_the_heading_then_the_stem() {
    assert_eq!(note("# The *big* `plan`\n# B").meta.title, "The big plan");
    assert_eq!(note("---\ntitle:\n---\nPlan\n====\n").meta.title, "Plan");
    assert_eq!(note("Words").meta.title, "page");
}

#[test]
fn dates_take_each_clear_spelling() {
    for (typed, meant) in [
        ("2024-03-01", "2024-03-01T00:00:00Z"),
        ("2024/3/1", "2024-03-01T00:00:00Z"),
        ("20240301", "2024-03-01T00:00:00Z"),
        ("1 March 2024", "2024-03-01T00:00:00Z"),
        ("Mar 1, 2024 2:05 pm", "2024-03-01T14:05:00Z"),
        ("2024-03-01 14:05", "2024-03-01T14:05:00Z"),
        ("2024-03-01T14:05+02:00", "2024-03-01T12:05:00Z"),
        ("2024-03-01 14:05:09 -0100", "2024-03-01T15:05:09Z"),
        ("1709301909", "2024-03-01T14:05:09Z"),
        ("1709301909123", "2024-03-01T14:05:09.123Z"),
    ] {
        assert_eq!(
            header(&format!("created: {typed}")).created,
            Some(meant.parse().unwrap()),
            "{typed}"
        );
    }
    assert_problem(&header("title: A\ncreated: 03/04/2024"), 3, "YYYY-MM-DD");
    let daily = Note::parse(&path("2024-03-01.md"), b"").meta.created;
    assert_eq!(daily, Some("2024-03-01T00:00:00Z".parse().unwrap()));
    assert_eq!(header("date: 2024-03-01").created, daily);
}

#[test]
fn an_unknown_kind_is_a_problem_only_in_an_atomic_note() {
    let text = "---\nkind: memroy\n---\n";
    assert_eq!((note(text).meta.kind, note(text).meta.problems), (Kind::Page, vec![]));
    let atomic = Note::parse(&path("2026-03-01-a-0123abcd.md"), text.as_bytes());
    assert_problem(&atomic.meta, 2, "work-state");
    assert_eq!(header("kind: Work_State").kind, Kind::WorkState);
}

#[test]
fn aliases_work_but_cannot_explode() {
    assert_eq!(header("name: &n Plan\ntitle: *n").title, "Plan");
    let levels = (1..10).map(|n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(9)));
    let bomb = format!("k0: &k0 [x]\n{}", levels.collect::<String>());
    let wide = format!("a: &a {}\nb: [{}]\n", "x".repeat(60_000), "*a,".repeat(90));
    let deep = format!("a: {}{}\n", "[".repeat(40), "]".repeat(40));
    for lines in [bomb, wide, deep] {
        let meta = header(&format!("{lines}title: A"));
        assert_eq!(meta.title, "A");
        assert!(meta.problems[0].message.contains("nesting"), "{:?}", meta.problems);
    }
}

#[test]
fn a_file_past_a_limit_is_still_a_note() {
    let large = note(&format!("---\ntitle: A\n---\n{}", "x".repeat(NOTE_BYTES)));
    assert_eq!((large.meta.title.as_str(), large.body.as_str()), ("A", ""));
    assert_problem(&large.meta, 1, "4 MiB");
    assert_problem(&header(&format!("a: {}", "x".repeat(FRONTMATTER_BYTES))), 1, "64 KiB");
    let long = header(&format!("title: {}", "語".repeat(TITLE_CHARS + 1)));
    assert_eq!(long.title, "語".repeat(TITLE_CHARS));
    assert_problem(&long, 2, "500");
}

#[test]
fn text_that_is_not_utf8_is_read_and_reported() {
    let read = |bytes| Note::parse(&path("a.md"), bytes).meta;
    assert_eq!(read(b"# Menu\ncaf\xe9\n").title, "Menu");
    assert_problem(&read(b"# Menu\ncaf\xe9\n"), 2, "UTF-8");
    assert_ne!(read(b"\xe9").fingerprint, read(b"\xe8").fingerprint);
}

#[test]
fn entries_span_whole_lines() {
    let document =
        Document::split("---\n# c\n'a b': 1\nlist:\n- x\n\n- y\n\n# d\nz: |\n  k: v\n---\n");
    let entries = document.entries().unwrap();
    let found: Vec<_> =
        entries.iter().map(|e| (&*e.key, &document.header[e.span.clone()])).collect();
    assert_eq!(
        found,
        [("a b", "'a b': 1\n"), ("list", "list:\n- x\n\n- y\n"), ("z", "z: |\n  k: v\n")]
    );
    assert_eq!(Document::split("---\n{a: 1}\n---\n").entries(), None);
}

#[test]
fn a_date_with_one_possible_reading_is_read() {
    for text in [
        "25/12/2026",
        "12/25/2026",
        "25.12.2026",
        "25-12-2026",
        "2026_12_25",
        "2026-Dec-25",
        "[[2026-12-25]]",
        "December 25th, 2026",
        "25th of Dec. 2026",
        "Friday, 25 December 2026",
        "2026-12-25 Friday",
        "2026年12月25日",
        "Fri, 25 Dec 2026 01:00:00 +0100",
        "Fri Dec 25 2026 01:00:00 GMT+0100 (CET)",
        "12/25/2026 12:00 AM",
        "12/25/26",
    ] {
        assert_eq!(cairn_note::parse_date(text), "2026-12-25T00:00:00Z".parse().ok(), "{text}");
    }
    assert!(cairn_note::parse_date("05/05/2026").is_some());
    assert_eq!(cairn_note::parse_date("31 Dec 99"), "1999-12-31T00:00:00Z".parse().ok());
    assert_eq!(cairn_note::parse_date("2024-03-05 22:00 (EST)"), None);
    for text in
        ["03/04/2026", "3.4.2026", "25/12/26", "13/13/2026", "1.2.3", "May 2026", "soon 2026-12-25"]
    {
        assert_eq!(cairn_note::parse_date(text), None, "{text}");
    }
}

#[test]
fn only_a_heading_that_opens_the_page_is_its_title() {
    for above in [
        "",
        "<!-- a -->\n\n",
        "[![CI](ci.svg)](https://example.com)\n\n",
        "#to_do #b\n\n",
        "![[banner.png]]\n",
    ] {
        assert_eq!(
            note(&format!("{above}# Plan {{#plan}}\n\n# Later\n")).meta.title,
            "Plan",
            "{above}"
        );
    }
    for above in ["Some words.\n\n", "## First\n\n", "- [[A]]\n\n", "```\ncode\n```\n"] {
        assert_eq!(note(&format!("{above}# Archive\n")).meta.title, "page", "{above}");
    }
}
