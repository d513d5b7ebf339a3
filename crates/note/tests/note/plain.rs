//! A body as plain text.

use cairn_note::plain::{Addresses, blocks, joined};

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        assert_eq!(joined(&blocks(body, Addresses::Dropped)), *expected, "for {body:?}");
        let windows = body.replace('\n', "\r\n");
        assert_eq!(joined(&blocks(&windows, Addresses::Dropped)), *expected, "for {windows:?}");
    }
}

#[test]
fn markup_is_left_out() {
    check(&[
        ("**Never** run `make` *twice*", "Never run make twice"),
        (
            "See [the plan](https://a.example/x) and [[Ops/Runbook|the runbook]].",
            "See the plan and the runbook.",
        ),
        ("![A chart](data:image/png;base64,AAAA) &amp; more", "A chart & more"),
        ("## Steps {#steps}\n- one\n  - two\n\n> three\n> four", "Steps: one; two; three four"),
        ("```sh\nmake all\nmake test\n```", "make all ↵ make test"),
        ("| Port | Use |\n|--:|---|\n| 80 | [[a|web]] |", "Port, Use; 80, web"),
        ("::: {.note}\nText\n:::\n\n+---+---+\n| a | b |\n+===+===+", "Text; a, b"),
        ("> [!tip]- Hint\n> Try it.", "Hint Try it."),
        ("<details>\n<summary>Why</summary>\n<!-- hidden -->\n</details>\n\nA<br>b", "Why; A b"),
        ("<script>\nalert(1 < 2)\n</script>\n\nText", "Text"),
    ]);
}

#[test]
fn marks_that_change_the_meaning_are_kept() {
    let same = [
        "It returns Vec<String> for app-<arch>",
        "Edit __init__.py",
        "2*3*4 and src/**/*.ts",
        "~~Monday~~ Friday",
        "cat a | sort",
        "*.md and src/**/*.rs",
        r"C:\Users\ana\.ssh",
        "Set it to <a number> from 1 to 9",
        "<script> tags are stripped",
    ];
    check(&same.map(|text| (text, text)));
    check(&[
        ("- [x] done\n- [ ] open", "[x] done; [ ] open"),
        ("## Route /users/{id}", "Route /users/{id}"),
        ("Port <del>80</del> 443, 10<sup>6</sup> rows", "Port ~~80~~ 443, 10^6 rows"),
        ("<details>\nKeep retries <i and go on", "Keep retries <i and go on"),
        (
            "| env | delete | read |\n|-|-|-|\n| prod | | `a\\|b` |",
            "env, delete, read; prod, –, a|b",
        ),
    ]);
}

#[test]
fn an_address_can_follow_its_label() {
    let body = "[Board](https://a.example/b), <https://c.example> and [a page](page.md)";
    assert_eq!(
        joined(&blocks(body, Addresses::Kept)),
        "Board (https://a.example/b), https://c.example and a page"
    );
}
