//! Which files of the code a note is about.

use cairn_note::{FilePattern, Note, NotePath, Reach};

fn fact(header: &str, body: &str) -> Note {
    let path = NotePath::new("memory/2026-03/2026-03-01-fact-0123abcd.md").unwrap();
    Note::parse(&path, format!("---\nkind: memory\n{header}\n---\n{body}").as_bytes())
}

fn reach(header: &str, body: &str) -> Reach {
    *fact(header, body).meta.reach.unwrap_or_default()
}

#[test]
fn a_pattern_names_files_as_gitignore_would() {
    for (pattern, inside, outside) in [
        ("*.sql", "db/deep/one.sql", "db/one.sqlx"),
        ("src/db/**", "src/db/a/pool.rs", "src/dbx/pool.rs"),
        ("src/db", "src/db/pool.rs", "lib/src/db/pool.rs"),
        ("migrations/", "app/migrations/1.py", "app/migrations.py"),
        ("./Makefile", "Makefile", "docs/Makefile"),
        ("/Makefile", "Makefile", "docs/Makefile"),
        ("src/*.{ts,js}", "src/a.js", "src/deep/a.js"),
        ("**/tests/*.py", "tests/a.py", "tests/a.rs"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/other/page.tsx"),
    ] {
        let reach = reach(&format!("applies_to: ['{pattern}']"), "");

        assert!(reach.covers(inside), "{pattern} misses {inside}");
        assert!(!reach.covers(outside), "{pattern} takes {outside}");
        assert!(inside.starts_with(reach.applies_to[0].folder()), "{pattern}");
    }
}

#[test]
fn patterns_are_read_as_people_type_them() {
    for header in [
        "applies_to: ['*.sql', 'src/*.{ts,js}']",
        "applies_to: '*.sql, src/*.{ts,js}'",
        "applies_to: *.sql, src/*.{ts,js}",
        "Applies_To:\r\n  - '*.sql'\r\n  - src/*.{ts,js}",
    ] {
        let patterns = reach(header, "").applies_to;

        assert_eq!(
            Vec::from_iter(patterns.iter().map(FilePattern::as_str)),
            ["*.sql", "src/*.{ts,js}"]
        );
    }
}

#[test]
fn a_pattern_that_cannot_work_is_a_problem_of_the_note() {
    let costly = "{a,b}".repeat(5);
    for pattern in ["src/{a", "!*.rs", "../other/*", &costly, &"a".repeat(301), &"a,".repeat(33)] {
        let meta = fact(&format!("applies_to: '{pattern}'"), "").meta;

        assert_eq!(meta.reach, None, "{pattern}");
        assert!(meta.problems[0].message.contains("applies_to"), "{pattern}");
    }
}

#[test]
fn a_fact_cites_its_sources_and_the_paths_that_it_names() {
    let header = "title: Rounding is in src/tax.rs.\n\
        sources: ['./src/db.rs:10-20', 'Makefile#L3', 'https://example.org/a.rs']";
    let body = "See (`web/cart.ts:7`), and/or https://example.org/b.rs, but not package.json.";

    assert_eq!(reach(header, body).cited, ["Makefile", "src/db.rs", "src/tax.rs", "web/cart.ts"]);
}

#[test]
fn a_page_does_not_cite_all_that_it_mentions() {
    let page = Note::parse(&NotePath::new("Changes.md").unwrap(), b"Mended src/db.rs");

    assert_eq!(page.meta.reach, None);
}

#[test]
fn only_a_yes_pins_a_note() {
    let pinned = ["true", "True", "yes", "'true'", "false", "no", ""]
        .map(|value| reach(&format!("pinned: {value}"), "").is_pinned);

    assert_eq!(pinned, [true, true, true, true, false, false, false]);
}
