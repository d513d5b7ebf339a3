//! Where links lead.

use cairn_catalog::Resolution;
use cairn_note::{DERIVED_MARKER, NotePath, Target};
use insta::assert_snapshot;

use crate::fixture::{atomic, catalog, entry, names, of, path, problems};

/// Checks that the links of `from/note.md` lead to `expected` and back, without a problem.
#[track_caller]
fn check(links: &str, others: &str, expected: &[&str]) {
    let catalog = catalog(&format!("== from/note.md\n{links}\n{others}"));
    assert_eq!(names(&catalog.links(&path("from/note.md"))), expected);
    assert_eq!(problems(&catalog, "from/note.md"), "");
    for target in expected {
        assert_eq!(names(&catalog.backlinks(&path(target))), ["from/note.md"]);
    }
}

#[test]
fn a_wikilink_tries_path_then_suffix_then_alias_then_title() {
    let tiers = [
        ("plan.md", ""),
        ("from/plan.md", ""),
        ("far/plan.md", ""),
        ("alias.md", "---\naliases: [plan]\n---"),
        ("title.md", "# Plan"),
    ];
    for best in 0..tiers.len() {
        let files: Vec<_> =
            tiers[best..].iter().map(|(at, text)| format!("== {at}\n{text}")).collect();
        check("[[plan]]", &files.join("\n"), &[tiers[best].0]);
    }
}

#[test]
fn a_suffix_is_whole_segments() {
    let files = "== w/a/b/c.md\n== w/xa/b/c.md\n== w/d/c.md";
    check("[[a/b/c]] [[d/c.md]]", files, &["w/a/b/c.md", "w/d/c.md"]);
}

#[test]
fn case_and_normalisation_are_forgiven() {
    check("[[caf\u{e9}]]", "== cafe\u{301}.md", &["cafe\u{301}.md"]);
    check("[x](../CAFE\u{301}.md)", "== caf\u{e9}.md", &["caf\u{e9}.md"]);
}

#[test]
fn an_exact_path_beats_one_in_another_case() {
    check("[[plan]]", "== Plan.md\n== plan.md", &["plan.md"]);
}

#[test]
fn labels_headings_and_tables_leave_the_target_alone() {
    check("[[plan#Risks|the risks]] [[plan]]", "== plan.md", &["plan.md"]);
    check("| a |\n|---|\n| [[plan\\|Q3]] |", "== plan.md", &["plan.md"]);
}

#[test]
fn code_and_a_notes_own_headings_are_no_links() {
    check("`[[plan]]` [[#Top]] [a](#top) [[note]]\n\n```\n[[ -f x ]]\n```", "== plan.md", &[]);
}

#[test]
fn relative_links_reach_attachments_and_folders() {
    let links = "![](../img/a%20b.png) ![[c.png]] [[../up]] [d](../img/) [root](../)";
    check(links, "== img/a b.png\n== img/c.png\n== up.md", &["img/a b.png", "img/c.png", "up.md"]);
}

#[test]
fn a_file_name_after_the_bar_beats_only_a_title_before_it() {
    let catalog = catalog("== a.md\n# Label\n== b.md\n== c.md\n# Other");
    let resolve = |name: &str, alternative: &str| {
        let link = Target::Wiki { name: name.into(), alternative: Some(alternative.into()) };
        catalog.resolve(&path("note.md"), &link)
    };
    let found = |at, by_alternative| Resolution::Found { path: path(at), by_alternative };
    assert_eq!(resolve("a", "b"), found("a.md", false));
    assert_eq!(resolve("Label", "b"), found("b.md", true));
    assert_eq!(resolve("Label", "Other"), found("a.md", false));
    assert_eq!(resolve("nothing", "b"), found("b.md", true));
    assert_eq!(resolve("nothing", "either"), Resolution::Missing);
}

#[test]
fn a_name_with_dendrons_levels_is_the_target_whatever_its_label() {
    check(
        "[[Tags|guide.topic.tags]]",
        "== tags.md\n== guide.topic.tags.md",
        &["guide.topic.tags.md"],
    );
    check(
        "[[Node|Node.js]] [[tags|v1.2.3]]",
        "== node.md\n== Node.js.md\n== tags.md",
        &["node.md", "tags.md"],
    );
}

#[test]
fn an_ambiguous_link_names_its_candidates_and_leads_nowhere() {
    let catalog = catalog("== a/setup.md\n== b/setup.md\n== note.md\n[[setup]] [[gone]] [x](y.md)");
    assert_eq!(catalog.links(&path("note.md")), []);
    assert_snapshot!(problems(&catalog, "note.md"), @r#"
    note.md: ambiguous link [[setup]]: could be "a/setup.md" or "b/setup.md"; write more of the path
    note.md: broken link [[gone]]: no such file
    note.md: broken link (y.md): no such file
    "#);
}

#[test]
fn equal_notes_are_not_ambiguous() {
    let (first, second) = (atomic("memory", 1, "VPN", ""), atomic("memory", 2, "VPN", ""));
    let catalog = of(&[&second, &first, &entry("note.md", "[[VPN]]")]);
    assert_eq!(names(&catalog.links(&path("note.md"))), [first.path.as_str()]);
    assert_eq!(catalog.find("VPN"), [first]);
}

#[test]
fn derived_files_siblings_and_hidden_files_are_neither_edges_nor_broken() {
    let others = format!(
        "== INDEX.md\n{DERIVED_MARKER}\n[[plan]]
         == plan-conflict-0123abcd.md\n# Plan\n[[plan]]
         == .trash/old.md\n[[plan]]
         == plan.md"
    );
    let links = "[[plan]] [i](../INDEX.md) [s](../plan-conflict-0123abcd.md) [t](../.trash/old.md)";
    check(links, &others, &["plan.md"]);
}

#[test]
fn problems_read_as_if_invisible_files_did_not_exist() {
    let open = "== open/a/setup.md\n== open/b/setup.md\n== open/plan.md\n# Road
                == open/note.md\n---\nsupersedes: [secret/key.md]\n---
                [[key]] [[setup]] [[road]] [folder](../secret/)";
    let secret = "== secret/key.md\n---\nsupersedes: [open/note.md]\n---
                  == secret/setup.md\n== secret/road.md\n== OPEN/Note.md";
    let visible = |path: &NotePath| path.is_under("open");
    let seen = catalog(&format!("{open}\n{secret}")).problems(&path("open/note.md"), &visible);
    assert_eq!(seen.len(), 4, "{seen:#?}");
    assert_eq!(seen.join("\n"), problems(&catalog(open), "open/note.md"));
}

#[test]
fn a_broken_header_is_reported_with_file_and_line() {
    let catalog = catalog("== a.md\n---\ntitle: Plan: phase two\n---");
    assert!(problems(&catalog, "a.md").starts_with("a.md:2: "));
}

#[test]
fn a_shortid_names_a_note_in_a_link_and_in_a_claim_whichever_comes_first() {
    use crate::fixture::{atomic, entry, of};
    let old = atomic("memory", 1, "Old", "");
    let new = entry("new.md", "---\nsupersedes: 00000001\n---\nSee [[00000001]].\n");
    for [first, second] in [[&old, &new], [&new, &old]] {
        let mut catalog = of(&[first]);

        catalog.insert(second.clone());

        assert_eq!(catalog.state(&old.path), cairn_catalog::State::Superseded);
        assert_eq!(catalog.backlinks(&old.path), std::slice::from_ref(&new.path));
    }
}

#[test]
fn a_markdown_link_may_be_in_obsidians_short_forms() {
    let notes = catalog(
        "== n/a.md
        ![](shot%201.png) [b](x/b.md) [c](c.md) [d](./d.md) [t](Title)
        == files/shot 1.png
        == x/b.md
        == c.md
        == n/c.md
        == x/d.md
        # Title",
    );
    assert_eq!(names(&notes.links(&path("n/a.md"))), ["files/shot 1.png", "n/c.md", "x/b.md"]);
    assert_eq!(names(&notes.backlinks(&path("files/shot 1.png"))), ["n/a.md"]);
    assert_eq!(names(&notes.backlinks(&path("x/b.md"))), ["n/a.md"]);
}

#[test]
fn a_canvas_is_among_the_backlinks_of_what_it_shows() {
    let notes = catalog(
        "== x/board.canvas\n{\"nodes\": [{\"file\": \"a.md\"}, {\"text\": \"[[gone]]\"}]}\n== a.md",
    );
    assert_eq!(names(&notes.backlinks(&path("a.md"))), ["x/board.canvas"]);
    assert!(problems(&notes, "x/board.canvas").contains("broken link [[gone]]"));
}
