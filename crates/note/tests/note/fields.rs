use cairn_note::edit::{EditError, set};
use serde_json::{Value, json};

/// Checks the header lines that setting `key` gives, on a file with each kind of line end.
#[track_caller]
fn check(before: &str, key: &str, value: Value, after: &str) {
    for (bom, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let file = |lines: &str| format!("{bom}---\n{lines}\n---\nBody\n").replace('\n', ending);
        assert_eq!(set(&file(before), key, &value), Ok(file(after)));
    }
}

#[test]
fn other_peoples_fields_and_comments_survive() {
    let header = "# ask Ana first\ndate: 2024-03-01\nstatus:  open  # for now\n\nref: '007'";
    check(header, "status", json!("done"), &header.replace("open", "done"));
    check(header, "owner", json!("Bo"), &format!("{header}\nowner: Bo"));
}

#[test]
fn only_real_comments_are_kept() {
    check("a: 'é # x' # y", "a", json!("b"), "a: 'b' # y");
    check("a: # y", "a", json!("b"), "a: b # y");
    check("a: | # y\n  # text\nb: 1", "a", json!("c"), "a: c # y\nb: 1");
    check("a:\n  x: 1 # one\n  # two\nb: 1", "a", json!(2), "a: 2\n# one\n# two\nb: 1");
    check("a: &x 1\nb: *x # y", "b", json!(2), "a: &x 1\nb: 2 # y");
}

#[test]
fn the_old_style_is_kept() {
    check("\"a\": \"x\"", "a", json!("y"), "\"a\": \"y\"");
    check("a: 'x'", "a", json!("it's"), "a: 'it''s'");
    check("a: [x]", "a", json!(["x", "y"]), "a: [x, \"y\"]");
    check("a: [ x,z ]", "a", json!(["x", "z"]), "a: [ x,z ]");
    check("a:\n  - x # 1\n  - 'z' # 2", "a", json!(["z", "w"]), "a:\n  - 'z' # 2\n  - w\n# 1");
    check("a:\n- x", "a", json!([]), "a: []");
}

#[test]
fn text_stays_text() {
    for (text, written) in [("007", "\"007\""), ("no", "\"no\""), ("a: b\nc", "\"a: b\\nc\"")] {
        check("a: 1", "b", json!(text), &format!("a: 1\nb: {written}"));
    }
    check("a: 1", "b: c", json!({"d": [1.5, true]}), "a: 1\n\"b: c\": {d: [1.5, true]}");
}

#[test]
fn null_removes_a_key() {
    check("a:\n  - x\nb: 1", "a", Value::Null, "b: 1");
    check("a:\nb: 1", "a", Value::Null, "b: 1");
    check("a: 1 # why", "a", Value::Null, "# why");
    assert_eq!(set("Body", "a", &Value::Null).unwrap(), "Body");
}

#[test]
fn a_page_without_a_header_gets_one() {
    assert_eq!(
        set("\u{feff}A\r\n", "a", &json!(1)).unwrap(),
        "\u{feff}---\r\na: 1\r\n---\r\nA\r\n"
    );
}

#[test]
fn a_broken_header_is_neither_replaced_nor_stacked() {
    for text in ["---\nowner: \"Ana\n---\n", "---\na: 1\na: 2\n---\n", "---\ntitle: A\nBody\n"] {
        assert!(
            matches!(set(text, "status", &json!("x")), Err(EditError::BrokenHeader(_))),
            "{text}"
        );
    }
}

#[test]
fn a_key_that_others_depend_on_is_refused() {
    let shadowed = "---\na: &x 1\nb: &x 2\nc: *x\n---\n";
    assert_eq!(set(shadowed, "b", &json!(3)), Err(EditError::Entangled("b".into())));
    assert!(set("---\na: &x 1\nb: *x\n---\n", "a", &json!(2)).is_err());
}

#[test]
fn a_header_cannot_grow_past_its_limit() {
    assert_eq!(set("", "a", &json!("x".repeat(70_000))), Err(EditError::FrontmatterTooLarge));
}

#[test]
fn a_value_is_typed_only_where_nothing_is_lost() {
    let typed = ["3", "1.10", "007", "true", r#"["a"]"#, "[[2026]]", "done"]
        .map(|text| cairn_note::edit::typed(text.into()));
    assert_eq!(json!(typed), json!([3, "1.10", "007", true, ["a"], "[[2026]]", "done"]));
}
