//! Merging frontmatter.

use insta::assert_snapshot;

use crate::check;

/// Merges three headers, given without their fences.
fn header(base: &str, published: &str, local: &str) -> String {
    let [base, published, local] =
        [base, published, local].map(|header| format!("---\n{header}\n---\n"));
    check(&base, &published, &local).replace("---\n", "")
}

#[test]
fn different_keys_merge_and_the_rest_stays_as_typed() {
    assert_snapshot!(header("# ask Ana\nref: '007'\na: 1\nb: 1", "# ask Ana\nref: '007'\na: 2\nb: 1\np: 1", "# ask Ana\nref: '007'\na: 1\nl: 1"), @"
    # ask Ana
    ref: '007'
    a: 2
    l: 1
    p: 1
    ");
}

#[test]
fn a_key_is_never_doubled() {
    assert_snapshot!(header("status: draft", "status: open", "status: done"), @"(conflict)");
    assert_snapshot!(header("a: 1", "status: open\na: 1", "a: 1\nstatus: done"), @"(conflict)");
    assert_snapshot!(header("a: 1", "status: done\na: 1", "a: 1\nstatus: 'done'"), @"
    status: done
    a: 1
    ");
}

#[test]
fn a_change_follows_a_key_that_moved() {
    assert_snapshot!(header("a: 1\nb: 1\nc: 1", "b: 1\nc: 1\na: 1", "a: 2\nb: 1\nc: 1"), @"
    b: 1
    c: 1
    a: 2
    ");
}

#[test]
fn removing_a_key_conflicts_with_changing_it() {
    assert_snapshot!(header("a: 1\nb: 1", "b: 1", "a: 2\nb: 1"), @"(conflict)");
}

#[test]
fn flow_lists_merge_by_item() {
    assert_snapshot!(header("tags: [a, b]", "tags: [a, b, p]", "tags: [b, l]"), @"tags: [b, p, l]");
    assert_snapshot!(header("a: 1", "a: 1\ntags: [p]", "tags: [l]\na: 1"), @"
    tags: [p, l]
    a: 1
    ");
}

#[test]
fn block_lists_merge_by_item() {
    assert_snapshot!(header("tags:\n  - a # first", "tags:\n  - a # first\n  - p", "tags:\n  - a # first\n  - 'l'"), @"
    tags:
      - a # first
      - p
      - 'l'
    ");
    assert_snapshot!(header("tags:\n- a", "tags:\n- x\n- a", "tags:\n- a\n- x\n- l"), @"
    tags:
    - x
    - a
    - l
    ");
}

#[test]
fn lists_merge_across_spellings() {
    assert_snapshot!(header("tags: a", "tags: a, p", "tags:\n  - a\n  - l"), @"tags: [a, p, l]");
}

#[test]
fn two_replacements_of_one_item_conflict() {
    assert_snapshot!(header("size: [1, 2]", "size: [1, 3]", "size: [1, 4]"), @"(conflict)");
}

#[test]
fn a_new_comment_in_a_list_is_not_dropped() {
    assert_snapshot!(header("tags: [a]", "tags: [a, p]", "tags: [a, l] # why"), @"tags: [a, p, l] # why");
    assert_snapshot!(header("tags: [a]", "tags: [a, p] # how", "tags: [a, l] # why"), @"(conflict)");
}

#[test]
fn nested_keys_merge_unless_one_would_repeat() {
    assert_snapshot!(header("m:\n  a: 1", "m:\n  a: 1\n  p: 1", "m:\n  a: 1\n  l: 1"), @"
    m:
      a: 1
      p: 1
      l: 1
    ");
    assert_snapshot!(header("m:\n  a: 1", "m:\n  a: 1\n  x: 1", "m:\n  a: 1\n  x: 2"), @"(conflict)");
}

#[test]
fn a_header_that_parsed_is_not_broken() {
    assert_snapshot!(header("a: &x 1\nb: 1", "a: 1\nb: 1", "a: &x 1\nb: *x"), @"(conflict)");
    assert_snapshot!(header("a: 1\nb: 1", "a: 2\nb: 1", "a: 1\nb: \"Ana"), @"(conflict)");
}

#[test]
fn a_header_that_never_parsed_still_merges() {
    assert_snapshot!(header("title: Plan: two\na: 1\nb: 1", "title: Plan: two\na: 2\nb: 1", "title: Plan: two\na: 1\nb: 2"), @"
    title: Plan: two
    a: 2
    b: 2
    ");
}

#[test]
fn two_new_headers_become_one() {
    assert_snapshot!(check("text\n", "---\np: 1\n---\ntext\n", "---\nl: 1\n---\ntext\n"), @"
    ---
    p: 1
    l: 1
    ---
    text
    ");
}

#[test]
fn a_new_header_stays_above_a_new_first_line() {
    assert_snapshot!(check("text\n", "top\ntext\n", "---\nl: 1\n---\ntext\n"), @"
    ---
    l: 1
    ---
    top
    text
    ");
}

#[test]
fn a_header_with_a_bom_and_crlf_merges_alike() {
    assert_snapshot!(check("\u{feff}---\r\ntags: [a]\r\n---", "\u{feff}---\r\ntags: [a, p]\r\n---", "\u{feff}---\r\ntags: [a, l]\r\n---\r\ntext\r\n"), @"
    (BOM)---(CR)
    tags: [a, p, l](CR)
    ---(CR)
    text(CR)
    ");
}
