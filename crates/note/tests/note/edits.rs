use cairn_note::edit::{EditError, append, insert, replace};
use cairn_note::limits::NOTE_BYTES;

/// Checks an edit that adds the item `+ x`, shown as `+`, on a file with each kind of line end.
#[track_caller]
fn check(expected: &str, edit: impl Fn(&str) -> Result<String, EditError>) {
    for (bom, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let saved = |text: &str| format!("{bom}{}", text.replace('\n', ending));
        assert_eq!(
            edit(&saved(&expected.replace("+\n", ""))),
            Ok(saved(&expected.replace("+\n", "+ x\n")))
        );
    }
}

#[test]
fn append_lands_after_the_sections_last_line() {
    for expected in [
        "## Log\na\n+\n\n\n## Next\n",
        "## Log\na\n### Inner\nb\n+\n\n# Next\n",
        "## Log ##\n+\n\n ## Next\n",
        "Log\n---\na\n+\n\nNext\n----\n",
        "---\n# Log\na: b\n---\n```\n# Log\n```\n> # Log\n\n## **Log**\n```\n# code\n```\n+\n## Next\n",
        "## Log\n| a |\n|---|\n| b |\n---\nc\n+\n",
    ] {
        check(expected, |text| append(text, "+ x", Some("log")));
    }
}

#[test]
fn insert_lands_before_the_sections_first_line() {
    for expected in
        ["## Log\n+\n> a\n", "## Log\n\n+\n- a\n", "## Log\n+\n\n## Next\n", "Log\n===\n+\n"]
    {
        check(expected, |text| insert(text, "+ x\n", "## Log"));
    }
}

#[test]
fn added_text_gets_lines_of_its_own() {
    for (text, expected) in [
        ("", "- b\n"),
        ("\u{feff}", "\u{feff}- b\n"),
        ("a", "a\n- b\n"),
        ("a\n\n", "a\n\n- b\n"),
        ("---\r\na: 1\r\n---", "---\r\na: 1\r\n---\r\n- b\r\n"),
    ] {
        assert_eq!(append(text, "- b", None).unwrap(), expected);
    }
    assert_eq!(insert("# A", "b\r\nc", "A").unwrap(), "# A\nb\nc\n");
}

#[test]
fn added_text_does_not_join_an_underlined_heading() {
    assert_eq!(append("## A\nB\n--\n", "x", Some("A")).unwrap(), "## A\nx\n\nB\n--\n");
}

#[test]
fn a_section_is_picked_by_parent_level_or_case() {
    for (section, expected) in [
        ("b > notes", "# A\n## Notes\n# B\n## Notes\n+\n"),
        ("A > Notes", "# A\n## B\n### Notes\n## Notes\n+\n"),
        ("### Notes", "## Notes\n# B\n### Notes\n+\n"),
        ("notes", "# notes\n+\n# Notes\n"),
        ("a > b", "# a\n## b\n# a > b\n+\n"),
        ("`C#` caf\u{e9}", "# `C#` Cafe\u{301}\n+\n"),
    ] {
        check(expected, |text| append(text, "+ x", Some(section)));
    }
}

#[test]
fn a_missing_or_ambiguous_section_lists_candidates() {
    let text = "---\na: 1\n---\n# A\n## Notes\n# B\n## Notes\n";
    let error = |section| append(text, "x", Some(section)).unwrap_err().to_string();
    assert_eq!(
        error("Notes"),
        r#"more than one section is "Notes": "A > Notes" (line 5), "B > Notes" (line 7)"#
    );
    assert!(error("Z").starts_with(r#"there is no section "Z"; the sections are "A" (line 4), "#));
    let many = append(&"# A\n".repeat(1000), "x", Some("A")).unwrap_err().to_string();
    assert!(many.ends_with("(line 20), and more"), "{many}");
}

#[test]
fn replace_matches_the_file_as_it_was_saved() {
    assert_eq!(replace("a\r\nb\r\nc\r\nd\n", "b\nc", "x\ny").unwrap(), "a\r\nx\r\ny\r\nd\n");
    assert_eq!(replace("a\r\nb\r\nc", "\nb\n", "").unwrap(), "ac");
    assert_eq!(replace("le cafe\u{301}", "caf\u{e9}", "bar").unwrap(), "le bar");
}

#[test]
fn replace_needs_exactly_one_occurrence() {
    let error = |text, old| replace(text, old, "x").unwrap_err().to_string();
    assert_eq!(
        error("port: 1\n\nexport: 2\n", "port"),
        r#"the note contains "port" more than once: "port: 1" (line 1), "export: 2" (line 3)"#
    );
    assert!(error("aaa", "aa").contains("more than once"));
    assert!(error("a\nShip  on Monday\n", "ship on").ends_with(r#""Ship on Monday" (line 2)"#));
    assert_eq!(error("a", ""), "the text to replace is empty");
}

#[test]
fn replace_can_repair_a_header_but_not_break_one() {
    let (broken, sound) = ("---\nowner: \"Ana\n---\n", "---\nowner: Ana\n---\n");
    assert_eq!(replace(broken, "\"Ana", "Ana").unwrap(), sound);
    assert!(matches!(replace(sound, "Ana", "\"Ana"), Err(EditError::BreaksHeader(_))));
}

#[test]
fn an_edit_cannot_pass_the_size_limit() {
    let full = "x".repeat(NOTE_BYTES - 1) + "y";
    assert_eq!(append(&full, "z", None), Err(EditError::NoteTooLarge));
    assert_eq!(replace(&full, "y", "yy"), Err(EditError::NoteTooLarge));
}
