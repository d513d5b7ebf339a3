//! Files as people really save them: odd headers, odd names, and the links between them.

use serde_json::json;

use crate::team::{Machine, Team, skip, text};

#[test]
fn one_odd_file_never_stops_the_rest() {
    let deep = format!("---\nkey: {}{}\n---\nText\n", "[".repeat(5000), "]".repeat(5000));
    let wide = format!("---\nkey: {}\n---\nText\n", "x".repeat(65 << 10));
    let aliases: String = (1..30).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)).collect();
    let bomb = format!("---\nk0: &k0 [x]\n{aliases}---\nText\n");
    let odd: [(&str, &[u8]); 7] = [
        ("colon.md", b"---\ntitle: Plan: phase two\n---\nText\n"),
        ("quote.md", b"---\nowner: \"Ana\n---\nText\n"),
        ("twice.md", b"---\nstatus: open\nstatus: done\n---\nText\n"),
        ("latin1.md", b"Text from a caf\xe9\n"),
        ("deep.md", deep.as_bytes()),
        ("wide.md", wide.as_bytes()),
        ("bomb.md", bomb.as_bytes()),
    ];
    let team = Team::new();
    for (path, bytes) in odd {
        team.a.save(path, bytes);
    }
    team.a.save("empty.md", "").save("good.md", "Fine\n");

    team.settle();

    assert_eq!(team.b.list("path").len(), odd.len() + 2);
    for (path, bytes) in odd {
        let note = team.b.show(path);
        assert!(text(&note["body"]).contains("Text") && note["problems"] != json!([]), "{path}");
        assert_eq!(team.b.bytes(path), bytes);
    }
    assert!(text(&team.b.show("colon.md")["problems"][0]).contains("colon.md:2"));
}

#[test]
fn a_header_reads_the_same_however_it_was_saved() {
    let ana = Machine::alone();
    let spellings = [
        ("list.md", "---\ntitle: A\ntags: [ops, db]\n---\n"),
        ("text.md", "---\ntitle: A\ntags: ops, db\n---\n"),
        ("block.md", "---\ntitle: A\ntags:\n  - ops\n  - db\n---\n"),
        ("bom.md", "\u{feff}---\ntitle: A\ntags: [ops, db]\n---\n"),
        ("crlf.md", "---\r\ntitle: A\r\ntags: [ops, db]\r\n---\r\n"),
    ];
    for (path, text) in spellings {
        ana.save(path, text);
    }
    ana.sync();

    for (path, text) in spellings {
        let note = ana.show(path);
        assert_eq!([&note["kind"], &note["title"]], ["page", "A"], "{path}");
        assert_eq!(note["tags"], json!(["ops", "db"]), "{path}");
        assert_eq!(ana.read(path), text);
    }
}

#[test]
fn links_resolve_by_path_stem_alias_and_title_but_not_in_code() {
    let ana = Machine::alone();
    ana.save("docs/plan.md", "---\ntitle: Grand scheme\naliases: [roadmap]\n---\n# Risks\n");
    let links = [
        ("1.md", "[the plan](docs/plan.md)"),
        ("2.md", "[[plan#Risks|the risks]]"),
        ("3.md", "[[roadmap]]"),
        ("4.md", "[[Grand scheme]]"),
        ("5.md", "[[a label first|plan]]"),
        ("6.md", "| Quarter |\n|---|\n| [[plan\\|Q3]] |\n"),
    ];
    for (path, text) in links {
        ana.save(path, text);
    }
    ana.save("code.md", "`[[plan]]`\n\n```sh\n[[ -f x ]]\n```\n").sync();

    let plan = ana.cairn(&["links", "docs/plan.md"]).ok();
    assert_eq!(plan["backlinks"], json!(links.map(|(path, _)| path)));
    let code = ana.cairn(&["links", "code.md"]).ok();
    assert_eq!(code, json!({"links": [], "backlinks": [], "problems": []}));
}

#[test]
fn an_ambiguous_or_broken_link_is_reported_alike_on_every_machine() {
    let start = ("start.md", "[[setup]] and [[nowhere]]\n");
    let team = Team::with_notes(&[("a/setup.md", "A\n"), ("b/setup.md", "B\n"), start]);

    let links = team.a.cairn(&["links", "start.md"]).ok();

    let problems = links["problems"].to_string();
    assert!(["a/setup.md", "b/setup.md", "nowhere"].iter().all(|name| problems.contains(name)));
    assert_eq!(team.b.cairn(&["links", "start.md"]).ok(), links);
}

#[test]
fn a_decomposed_name_is_found_by_its_composed_spelling_and_is_not_renamed() {
    let decomposed = "cafe\u{301}.md";
    let team = Team::with_notes(&[(decomposed, "Menu\n"), ("lunch.md", "[[caf\u{e9}]]\n")]);

    assert_eq!(team.b.show("caf\u{e9}.md")["backlinks"], json!(["lunch.md"]));
    assert_eq!(team.b.list("path").len(), 2);
    assert!(team.a.files().contains_key(decomposed));
}

#[test]
fn a_name_that_differs_only_in_case_is_refused_naming_both() {
    let ana = Machine::with_note("plan.md", "Plan\n");
    ana.save("draft.md", "Draft\n").sync();

    let error = ana.cairn(&["move", "draft.md", "Plan.md"]).error(1, "exists").to_string();

    assert!(error.contains("Plan.md") && error.contains("plan.md"), "{error}");
    assert_eq!(ana.list("path"), ["draft.md", "plan.md"]);
}

#[test]
fn a_pull_that_brings_names_equal_but_for_case_warns() {
    if !cfg!(target_os = "linux") {
        return skip("only Linux is sure to keep apart names that differ in case");
    }
    let team = Team::with_note("plan.md", "Lower\n");
    team.b.commit("Plan.md", "Upper\n").push_by_hand();

    let said = format!("{} {}", team.a.sync()["warnings"], team.a.show("Plan.md")["problems"]);

    assert!(said.contains("Plan.md") && said.contains("plan.md"), "{said}");
    assert!(team.a.keeps("Lower\n") && team.a.keeps("Upper\n"));
}
