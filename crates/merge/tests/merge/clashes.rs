//! The two sides of a conflict, which differ only where the changes clash.

use cairn_merge::merge_around_clashes;

#[track_caller]
fn sides(path: &str, versions: [&str; 3]) -> [String; 2] {
    let [base, published, local] = versions.map(str::as_bytes);
    let sides = merge_around_clashes(path.into(), base, published, local).expect("text");
    sides.map(|side| String::from_utf8(side).expect("UTF-8"))
}

#[test]
fn both_sides_hold_what_did_not_clash() {
    let versions = ["a\nMon\nb\n", "A\nFri\nb\n- ana\n", "a\nTue\nB\n- bo\n"];
    let page = |day| format!("A\n{day}\nB\n- ana\n- bo\n");
    assert_eq!(sides("a.md", versions), [page("Fri"), page("Tue")]);
}

#[test]
fn without_a_clash_the_sides_are_equal() {
    assert_eq!(sides("a.md", ["a\nb\n", "A\nb\n", "a\nB\n"]), ["A\nB\n", "A\nB\n"]);
}

#[test]
fn an_append_right_below_the_clash_is_no_part_of_it() {
    let versions = ["Mon\n", "Fri\n- ana\n", "Tue\n- bo\n"];
    assert_eq!(sides("a.md", versions), ["Fri\n- ana\n- bo\n", "Tue\n- ana\n- bo\n"]);

    let log: String = (0..50).map(|n| format!("- entry {n}\n")).collect();
    let versions = ["- day: Mon\n", "- day: Fri\n", &format!("- day: Tue\n{log}")];
    assert_eq!(sides("a.md", versions), ["Fri", "Tue"].map(|day| format!("- day: {day}\n{log}")));
}

#[test]
fn a_rewritten_paragraph_is_not_torn_apart() {
    let versions = ["Mon\n", "Fri\n", "We ship when\nit is ready.\n\nAgreed.\n"];
    assert_eq!(sides("a.md", versions), ["Fri\n\nAgreed.\n", versions[2]]);
}

#[test]
fn a_header_clashes_by_key_and_by_item() {
    let note = |status, owner, tags, body| {
        format!("---\nstatus: {status}\nowner: {owner}\ntags: [{tags}]\n---\n{body}\n")
    };
    let base = note("draft", "ana", "q1, ops", "a");
    let (published, local) =
        (note("open", "ana", "q2, ops", "A"), note("done", "bo", "q3, ops, db", "a"));
    assert_eq!(
        sides("a.md", [&base, &published, &local]),
        [note("open", "bo", "q2, ops, db", "A"), note("done", "bo", "q3, ops, db", "A")]
    );
}

#[test]
fn in_code_two_insertions_at_one_place_clash() {
    assert_eq!(sides("a.sh", ["a\nb\n", "A\nb\np\n", "a\nb\nl\n"]), ["A\nb\np\n", "A\nb\nl\n"]);
}

#[test]
fn a_binary_file_has_no_lines_to_merge() {
    assert_eq!(merge_around_clashes("a.png".into(), b"\0a", b"\0p", b"\0l"), None);
}
