//! Merging the text of one file.

use insta::assert_snapshot;

use crate::{check, check_as};

#[test]
fn changes_to_adjacent_lines_merge() {
    assert_snapshot!(check("a\nb\nc\n", "A\nb\nC\n", "a\nB\nc\n"), @"
    A
    B
    C
    ");
}

#[test]
fn changes_to_one_line_conflict() {
    assert_snapshot!(check("port: 1\n", "port: 2\n", "port: 3\n"), @"(conflict)");
    assert_snapshot!(check("a\nb\n", "a\n", "a\nB\n"), @"(conflict)");
    assert_snapshot!(check("port: 1\n", "note\nport: 2\n", "note\nport: 3\n"), @"(conflict)");
}

#[test]
fn an_insertion_beside_a_changed_line_merges() {
    assert_snapshot!(check("a\nb\n", "A\nB\n", "a\nnew\nb\nlast\n"), @"
    A
    new
    B
    last
    ");
}

#[test]
fn a_removed_line_does_not_return_beside_an_append() {
    assert_snapshot!(check("- a\n- b\n", "- a\n", "- a\n- b\n- c\n"), @"
    - a
    - c
    ");
}

#[test]
fn an_insertion_into_a_removed_section_conflicts() {
    assert_snapshot!(check("# A\na\nb\n# B\n", "# B\n", "# A\na\nnew\nb\n# B\n"), @"(conflict)");
}

#[test]
fn overlapping_removals_merge() {
    assert_snapshot!(check("# A\na\n# B\nb\n# C\n", "# B\nb\n# C\n", "# C\n"), @"# C");
}

#[test]
fn appends_to_a_section_are_both_kept() {
    assert_snapshot!(check("## Log\n- a\n\n## End\n", "## Log\n- a\n- p\n\n## End\n", "## Log\n- a\n- l\n\n## End\n"), @"
    ## Log
    - a
    - p
    - l

    ## End
    ");
}

#[test]
fn the_same_change_with_different_appends_merges() {
    assert_snapshot!(check("- [ ] a\n", "- [x] a\n- p\n", "- [x] a\n- l\n"), @"
    - [x] a
    - p
    - l
    ");
    assert_snapshot!(check("old\n", "NEW\np\n", "NEW\nl\n"), @"
    NEW
    p
    l
    ");
}

#[test]
fn appended_paragraphs_stay_apart() {
    assert_snapshot!(check("a\n", "a\n\np\n", "a\n\nl\n"), @"
    a

    p

    l
    ");
    assert_snapshot!(check("a\n\n# End\n", "a\n\np\n\n# End\n", "a\n\nl\n\n# End\n"), @"
    a

    p

    l

    # End
    ");
}

#[test]
fn a_rebased_copy_appears_once() {
    assert_snapshot!(check("a\n", "a\np\ncopy\n", "a\ncopy\nl\n"), @"
    a
    p
    copy
    l
    ");
    assert_snapshot!(check("a\n", "a\np\ncopy\nq\n", "a\ncopy\n"), @"
    a
    p
    copy
    q
    ");
    assert_snapshot!(check("a\n", "a\np\ncopy\n", "a\nl\ncopy\n"), @"
    a
    p
    l
    copy
    ");
}

#[test]
fn a_shared_heading_appears_once() {
    assert_snapshot!(check("# Log\n", "# Log\n## Friday\n- p\n", "# Log\n## Friday\n- l\n"), @"
    # Log
    ## Friday
    - p
    - l
    ");
}

#[test]
fn code_blocks_stay_whole() {
    assert_snapshot!(check("a\n", "a\n```\np\n```\n", "a\n```\nl\n```\n"), @"
    a
    ```
    p
    ```
    ```
    l
    ```
    ");
    assert_snapshot!(check("```\nold\n```\n", "```\np\n```\n```\nold\n```\n", "```\nl\n```\n```\nold\n```\n"), @"
    ```
    p
    ```
    ```
    l
    ```
    ```
    old
    ```
    ");
}

#[test]
fn entries_from_one_template_stay_whole() {
    assert_snapshot!(check("", "## P\nopen\n", "## L\nopen\n"), @"
    ## P
    open
    ## L
    open
    ");
    assert_snapshot!(check("", "- deploy\n  by p\n", "- deploy\n  by l\n"), @"
    - deploy
      by p
    - deploy
      by l
    ");
    assert_snapshot!(check("", "p1\nand\np2\n", "l1\nand\nl2\n"), @"
    p1
    and
    p2
    l1
    and
    l2
    ");
}

#[test]
fn a_missing_final_newline_glues_nothing() {
    assert_snapshot!(check("a", "a\np", "a\nl"), @"
    a
    p
    l(no newline)
    ");
    assert_snapshot!(check("a", "A", "a\nl\n"), @"
    A
    l
    ");
    assert_snapshot!(check("a\n", "a", "a\nl\n"), @"
    a
    l(no newline)
    ");
}

#[test]
fn converting_a_file_is_no_change_to_its_lines() {
    assert_snapshot!(check("a\nb\n", "\u{feff}a\r\nb\r\n", "A\nb\nc\n"), @"
    (BOM)A(CR)
    b(CR)
    c(CR)
    ");
    assert_snapshot!(check("\u{feff}a\r\n", "\u{feff}A\r\nb\r\n", "a\n"), @"
    A
    b
    ");
}

#[test]
fn mixed_line_ends_are_left_alone() {
    assert_snapshot!(check("a\r\nb\n", "A\r\nb\n", "a\r\nb\nc\n"), @"
    A(CR)
    b
    c
    ");
}

#[test]
fn only_prose_and_lists_of_lines_take_a_union() {
    assert_snapshot!(check_as("x/.gitignore", "a\n", "a\np\n", "a\nl\n"), @"
    a
    p
    l
    ");
    assert_snapshot!(check_as("todo.TXT", "a\n", "a\np\n", "a\nl\n"), @"
    a
    p
    l
    ");
    assert_snapshot!(check_as("run.sh", "a\n", "a\np\n", "a\nl\n"), @"(conflict)");
    assert_snapshot!(check_as("run.sh", "a\nb\n", "A\nb\n", "a\nB\n"), @"
    A
    B
    ");
}

#[test]
fn binary_files_conflict() {
    assert_snapshot!(check("\0\na\nb\n", "\0\nA\nb\n", "\0\na\nB\n"), @"(conflict)");
}

#[test]
fn scattered_changes_to_a_long_note_merge() {
    let base: String = (0..10_000).map(|n| format!("line {n}\n\n")).collect();
    let by_ana = |text: &str| text.replace("line 1\n", "").replace("line 9000\n", "line 1\np\n");
    let by_bo = |text: &str| format!("top\n{}end\n", text.replace("500\n", "500!\n"));
    assert!(check(&base, &by_ana(&base), &by_bo(&base)) == by_bo(&by_ana(&base)));
}

#[test]
fn appends_to_a_long_note_of_equal_lines_merge() {
    let base = "tick\n".repeat(10_000);
    assert!(check(&base, &format!("{base}p\n"), &format!("{base}l\n")) == base.clone() + "p\nl\n");
}

#[test]
fn the_same_insertions_in_another_order_appear_once() {
    let merged =
        cairn_merge::merge_file("a.md".into(), b"- a\n", b"- a\n- b\n- c\n", b"- a\n- c\n- b\n");
    assert_eq!(merged.as_deref(), Some(&b"- a\n- b\n- c\n"[..]));
}
