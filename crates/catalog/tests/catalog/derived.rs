//! What the derived files say, and where they are.

use cairn_catalog::{Catalog, Derive};
use cairn_note::DERIVED_MARKER;
use insta::assert_snapshot;

use crate::fixture::{atomic, catalog, entry, names, naming, of, path, rendered, take_stale};

fn render(catalog: &Catalog, at: &str) -> String {
    let text = catalog.render(&path(at), Derive::All).expect("a derived file");
    text.strip_prefix(&format!("{DERIVED_MARKER}\n\n")).expect("the marker").to_owned()
}

fn places(catalog: &Catalog, derive: Derive) -> Vec<String> {
    rendered(catalog, derive).keys().map(ToString::to_string).collect()
}

fn team() -> Catalog {
    let mysql = atomic("decision", 1, "MySQL", "");
    let replace = naming("supersedes", &[&mysql]);
    let friday = atomic("decision", 4, "Friday", "");
    of(&[
        &mysql,
        &atomic("decision", 2, "Postgres", &replace),
        &atomic("decision", 3, "SQLite", &replace),
        &friday,
        &atomic("decision", 5, "Never", &naming("retracts", &[&friday])),
        &atomic("decision", 6, "Rust", ""),
        &atomic("decision", 7, "Rust", ""),
        &atomic("task", 8, "Migrate", "status: open"),
        &atomic("task", 9, "Choose", "conflict: delete\nconflict_path: Team/Our plan.md"),
        &entry("Team/Our plan.md", "# Plan\n[[MySQL]] and [[Rust]]"),
        &entry("Team/old.md", "---\nstatus: superseded\n---\n[[MySQL]]"),
    ])
}

#[test]
fn the_overview_leads_with_what_needs_attention() {
    assert_snapshot!(render(&team(), "NOTEBOOK.md"), @"
    # Notebook

    ## Open conflicts

    - [Choose](tasks/2026-01-09-choose-00000009.md) — about [Plan](Team/Our%20plan.md)
    - [fork: MySQL](decisions/2026-01-01-mysql-00000001.md) — superseded by [Postgres](decisions/2026-01-02-postgres-00000002.md) and by [SQLite](decisions/2026-01-03-sqlite-00000003.md)

    ## Active work

    - [Migrate](tasks/2026-01-08-migrate-00000008.md) — open

    ## Latest decisions

    - [Rust](decisions/2026-01-06-rust-00000006.md)
    - [SQLite](decisions/2026-01-03-sqlite-00000003.md) — **contested**
    - [Postgres](decisions/2026-01-02-postgres-00000002.md) — **contested**

    ## Folders

    - [Team/](Team/INDEX.md)
    - [decisions/](decisions/INDEX.md)
    - [tasks/](tasks/INDEX.md)

    See also [the index of the top folder](INDEX.md).
    ");
}

#[test]
fn an_index_marks_what_no_longer_holds() {
    assert_snapshot!(render(&team(), "decisions/INDEX.md"), @"
    # Index of decisions

    ## Notes

    - ~~[MySQL](2026-01-01-mysql-00000001.md)~~ — superseded by [Postgres](2026-01-02-postgres-00000002.md)
    - [Postgres](2026-01-02-postgres-00000002.md) — **contested**
    - [SQLite](2026-01-03-sqlite-00000003.md) — **contested**
    - ~~[Friday](2026-01-04-friday-00000004.md)~~ — retracted
    - [Never](2026-01-05-never-00000005.md) — retraction
    - [Rust](2026-01-06-rust-00000006.md)

    See also [what links here](BACKLINKS.md).
    ");
}

#[test]
fn backlinks_have_a_line_per_link() {
    assert_snapshot!(render(&team(), "decisions/BACKLINKS.md"), @"
    # Links into decisions

    - [MySQL](2026-01-01-mysql-00000001.md) ← [Plan](../Team/Our%20plan.md)
    - [MySQL](2026-01-01-mysql-00000001.md) ← [old](../Team/old.md) — superseded
    - [Rust](2026-01-06-rust-00000006.md) ← [Plan](../Team/Our%20plan.md)
    ");
}

#[test]
fn a_title_cannot_add_a_link_or_a_line() {
    let title = r#"title: "a](evil.md)\n- [[b]] <a href=c.md>""#;
    let index = render(&of(&[&entry("x (1).md", &format!("---\n{title}\n---\n"))]), "INDEX.md");
    assert_eq!(index.lines().filter(|line| line.starts_with('-')).count(), 1);
    let reread = entry("copy.md", &index);
    assert_eq!(reread.meta().unwrap().links, [cairn_note::Target::Relative("x (1).md".into())]);
}

#[test]
fn the_mode_says_which_folders_get_files() {
    let catalog = catalog(
        "== people/ana.md\n---\nkind: person\n---\n![[a.png]] [[.git-notes/x]]
         == img/a.png\n== bin/tool\n== .git-notes/x.md
         == work/memory/01/2026-01-01-x-00000001.md\n---\nkind: memory\n---",
    );
    let kinds = ["NOTEBOOK.md", "work/memory/01/INDEX.md", "work/memory/INDEX.md"];
    assert_eq!(places(&catalog, Derive::Kinds), kinds);
    let mut others = places(&catalog, Derive::All);
    others.retain(|place| !kinds.contains(&place.as_str()));
    assert_eq!(others, ["INDEX.md", "img/BACKLINKS.md", "people/INDEX.md", "work/INDEX.md"]);
    assert!(places(&catalog, Derive::None).is_empty());
}

#[test]
fn a_persons_page_displaces_the_derived_file_in_any_case() {
    let catalog = catalog("== docs/index.md\n== docs/backlinks.md\n== Notebook.md");
    assert_eq!(places(&catalog, Derive::All), ["INDEX.md"]);
    assert!(render(&catalog, "INDEX.md").contains("- [docs/](docs)\n"));
    assert_eq!(names(&catalog.displaced(Derive::All)), ["Notebook.md", "docs/index.md"]);
    assert_eq!(names(&catalog.displaced(Derive::Kinds)), ["Notebook.md"]);
}

#[test]
fn the_overview_does_not_grow_with_the_notebook() {
    let lines = |count: usize| {
        let task = |number| entry(&format!("{number}/task.md"), "---\nkind: task\n---\n");
        render(&(0..count).map(task).collect(), "NOTEBOOK.md").lines().count()
    };
    assert_eq!(lines(60), lines(600));
}

#[test]
fn a_change_makes_only_its_neighbourhood_stale() {
    let spoke = |number: usize| entry(&format!("{number}/note.md"), "# Same\n[[hub]]");
    let mut catalog: Catalog = (0..100).map(spoke).chain([entry("h/hub.md", "")]).collect();
    assert!(take_stale(&mut catalog).is_empty());

    catalog.insert(entry("h/hub.md", "# Another title"));
    assert_eq!(
        names(&Vec::from_iter(take_stale(&mut catalog))),
        ["NOTEBOOK.md", "h/BACKLINKS.md", "h/INDEX.md"]
    );
    catalog.insert(spoke(100));
    assert_eq!(
        names(&Vec::from_iter(take_stale(&mut catalog))),
        ["100/INDEX.md", "INDEX.md", "NOTEBOOK.md", "h/BACKLINKS.md"]
    );
}

#[test]
fn a_derived_file_makes_nothing_stale_and_an_orphan_is_still_known() {
    let mut catalog = Catalog::default();
    catalog.insert(entry("gone/INDEX.md", &format!("{DERIVED_MARKER}\n")));
    assert_eq!(names(&Vec::from_iter(catalog.all_derived())), ["NOTEBOOK.md", "gone/INDEX.md"]);
    catalog.remove(&path("gone/INDEX.md"));
    assert!(take_stale(&mut catalog).is_empty());
}

#[test]
fn the_links_into_a_folder_are_all_listed_until_there_are_over_five_thousand() {
    let source = |number: usize| entry(&format!("s/{number:04}.md"), "[[hub]]");
    let pages = [entry("hub.md", ""), entry("quiet.md", ""), entry("z.md", "[[quiet]]")];
    let mut catalog: Catalog = pages.into_iter().chain((0..4999).map(source)).collect();
    let lines = |catalog: &Catalog| {
        let text = catalog.render(&path("BACKLINKS.md"), Derive::All).unwrap();
        Vec::from_iter(text.lines().filter(|line| line.starts_with("- ")).map(String::from))
    };
    assert_eq!(lines(&catalog).len(), 5000);

    catalog.insert(source(4999));

    assert_eq!(
        lines(&catalog)[19..],
        [
            "- [hub](hub.md) ← [0019](s/0019.md)",
            "- [hub](hub.md) ← …and more: see `cairn links`",
            "- [quiet](quiet.md) ← [z](z.md)"
        ]
    );
}

#[test]
fn an_edit_that_changes_no_line_leaves_the_index_alone() {
    let mut catalog = catalog("== log.md\n# Log\n[[plan]]\n== plan.md");
    catalog.insert(entry("log.md", "# Log\n[[plan]]\nMore"));
    assert_eq!(names(&Vec::from_iter(catalog.stale())), ["NOTEBOOK.md"]);
}
