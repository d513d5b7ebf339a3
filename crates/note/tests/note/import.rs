use cairn_note::import::{facts, record};

use crate::path;

const MEMORY: &str = "\
# Project memory

<!-- keep this short -->
We ship weekly. Ask first.

## Build

- Use `pnpm`, e.g. for installs
  - never npm
* Tests live in [one folder](tests/all.md), says [Ben]

Run this first:

```sh
make setup
```

**Never:**
- push to main

[Ben]: https://example.org/ben
";

#[test]
fn each_item_and_paragraph_is_a_fact_with_its_context() {
    let found = facts(MEMORY);
    let found: Vec<_> = found.iter().map(|fact| (&*fact.title, &*fact.body)).collect();
    assert_eq!(
        found,
        [
            ("We ship weekly", "We ship weekly. Ask first.\n"),
            ("Build: Use pnpm, e.g. for installs", "Use `pnpm`, e.g. for installs\n- never npm\n"),
            (
                "Build: Tests live in one folder (tests/all.md), says Ben",
                "Tests live in one folder (`tests/all.md`), says [Ben](<https://example.org/ben>)\n"
            ),
            ("Build: Run this first", "Run this first:\n\n```sh\nmake setup\n```\n"),
            ("Never: push to main", "**Never:**\n\npush to main\n"),
        ]
    );
    assert_eq!(facts(&format!("\u{feff}{}", MEMORY.replace('\n', "\r\n"))), facts(MEMORY));
}

#[test]
fn records_are_read_in_their_common_forms() {
    for (name, text) in [
        (
            "0002-db.md",
            "# 2. Use MySQL\n\n## Status\n\nSuperseded by [5. Postgres](0005-db.md)\n\n## Context\n",
        ),
        ("ADR-002.md", "# ADR-002: Use MySQL\r\n\r\n* **Status:** superseded by ADR-005\r\n"),
        ("2_db.md", "---\nstatus: Superseded by ADR-0005\n---\n# Use MySQL\n"),
    ] {
        let read = record(&path(name), text).unwrap();
        assert_eq!(
            (read.number, &*read.title, read.superseded_by),
            (2, "Use MySQL", Some(5)),
            "{name}"
        );
        assert_eq!(read.status.as_deref(), Some("superseded"));
    }
    let untitled = record(&path("2-login.md"), "# 2FA for all\n\n## Decision\n\nYes.\n").unwrap();
    assert_eq!((&*untitled.title, &*untitled.body), ("2FA for all", "## Decision\n\nYes.\n"));
    assert_eq!(record(&path("README.md"), "# Records\n\nStatus: fine\n"), None);
    assert_eq!(record(&path("01-intro.md"), "# Intro\n\nWelcome.\n"), None);
}
