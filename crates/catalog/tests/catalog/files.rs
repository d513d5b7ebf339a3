//! Listing, finding and counting files.

use cairn_catalog::Catalog;
use cairn_note::DERIVED_MARKER;
use insta::assert_snapshot;

use crate::fixture::{catalog, entry, names, path, paths, problems};

#[test]
fn entries_are_listed_by_whole_segments_and_in_pages() {
    let catalog = catalog("== a-b.md\n== a.md\n== a/1.md\n== a/2.md\n== a/z/3.md\n== ab/4.md");
    let list = |under, after| paths(catalog.entries(under, after));
    assert_eq!(names(&list("a", None)), ["a/1.md", "a/2.md", "a/z/3.md"]);
    assert_eq!(names(&list("a", Some("a/1.md"))), ["a/2.md", "a/z/3.md"]);
    assert_eq!(names(&list("", Some("a/z/3.md"))), ["ab/4.md"]);
    assert_eq!(names(&list("a.md", None)), ["a.md"]);
    assert_eq!(list("a", Some("b")), []);
}

#[test]
fn counts_leave_out_derived_files_and_siblings() {
    let mut catalog = catalog(&format!(
        "== a/INDEX.md\n{DERIVED_MARKER}\n== a/x.md\n== a/x-conflict-0123abcd.md\n== a/b/y.png"
    ));
    assert_eq!((catalog.note_count(), catalog.entries_in("a"), catalog.entries_in("")), (1, 3, 1));
    catalog.remove(&path("a/b/y.png"));
    assert_eq!((catalog.entries_in("a"), catalog.entries_in("a/b")), (2, 0));
}

#[test]
fn a_reference_finds_its_best_tier() {
    let fact = "memory/2026-01-01-vpn-3fa9c2d1.md";
    let catalog = catalog(&format!(
        "== {fact}\n---\nkind: memory\ntitle: Use the VPN\naliases: [tunnel]\n---
         == a/setup.md\n== b/setup.md\n== c/Setup.md\n== cafe\u{301}.md\n== t.md\n# 3fa9c2d1"
    ));
    let find = |reference| paths(catalog.find(reference));
    for reference in [fact, &fact[..fact.len() - 3], "2026-01-01-vpn-3fa9c2d1", "3fa9c2d1"] {
        assert_eq!(names(&find(reference)), [fact]);
    }
    for reference in ["3FA9C2D1", "tunnel", "use the vpn"] {
        assert_eq!(names(&find(reference)), [fact]);
    }
    assert_eq!(names(&find("setup")), ["a/setup.md", "b/setup.md"]);
    assert_eq!(names(&find("Setup")), ["c/Setup.md"]);
    assert_eq!(names(&find("CAF\u{c9}.md")), ["cafe\u{301}.md"]);
    assert_eq!(find(""), []);
}

#[test]
fn a_path_collides_with_what_a_case_blind_disk_would_confuse() {
    let catalog = catalog(&format!(
        "== plan.md\n== Docs/a.md\n== cafe\u{301}.md\n== INDEX.md\n{DERIVED_MARKER}"
    ));
    for (new, obstacle) in [
        ("Plan.md", Some("plan.md")),
        ("caf\u{e9}.md", Some("cafe\u{301}.md")),
        ("docs/b.md", Some("Docs")),
        ("Docs", Some("Docs")),
        ("plan.md/a.md", Some("plan.md")),
        ("plan.md", None),
        ("plan/a.md", None),
        ("Docs/b.md", None),
        ("index.md", None),
    ] {
        assert_eq!(catalog.collision(&path(new)).as_deref(), obstacle, "{new}");
    }
}

#[test]
fn names_equal_but_for_case_are_a_problem() {
    assert_snapshot!(
        problems(&catalog("== Plan.md\n== plan.md"), "plan.md"),
        @r#"plan.md: collides with "Plan.md" on a disk that ignores case; rename one of them"#
    );
}

#[test]
fn a_snapshot_keeps_its_files_and_knows_what_changed() {
    let at = |number: usize| format!("{number:05}.md");
    let earlier: Catalog = (0..3000).map(|number| entry(&at(number * 2), "")).collect();
    for step in [7, 61, 997] {
        let mut later = earlier.clone();
        let changed: Vec<_> = (0..6100).step_by(step).map(at).collect();
        for (turn, at) in changed.iter().enumerate() {
            match earlier.get(at) {
                Some(old) if turn % 3 == 0 => later.remove(&old.path),
                _ => later.insert(entry(at, "new")),
            }
        }
        assert_eq!(names(&later.changes_since(&earlier)), changed);
        assert_eq!(names(&earlier.changes_since(&later)), changed);
    }
    assert_eq!(earlier.note_count(), 3000);
}
