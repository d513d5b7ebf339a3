use cairn_import::{Item, Sources};

use crate::{read, titles};

fn facts(text: &str) -> Vec<Item> {
    read(&[("CLAUDE.md", text)]).items
}

#[test]
fn each_item_and_paragraph_is_a_fact_that_holds_by_itself() {
    let text = "# Project memory\n\nWe ship weekly. Ask first.\n\n## Build\n\n- Use `pnpm`, e.g. for installs\n  - never npm\n\
        * Tests live in [one folder](tests/all.md), says [Ben]\n\nRun this first:\n\n```sh\nmake setup\n```\n\n[Ben]: https://example.org/ben\n";
    let found = facts(text);
    let bodies =
        found.iter().map(|fact| Sources::default().linked(&fact.file, &fact.body, |_| None));

    assert_eq!(
        titles(&found),
        [
            "We ship weekly",
            "Build: Use pnpm, e.g. for installs; never npm",
            "Build: Tests live in one folder, says Ben",
            "Build: Run this first: make setup"
        ]
    );
    assert_eq!(
        Vec::from_iter(bodies),
        [
            "We ship weekly. Ask first.\n",
            "Use `pnpm`, e.g. for installs\n- never npm\n",
            "Tests live in one folder (`tests/all.md`), says [Ben](<https://example.org/ben>)\n",
            "Run this first:\n\n```sh\nmake setup\n```\n",
        ]
    );
}

#[test]
fn a_rule_keeps_all_that_governs_it_in_its_title() {
    for (above, governing) in [
        ("# Rules\n## Never\n### Database\n", "Never: Database"),
        ("# Things to avoid\n## Database\n", "Things to avoid: Database"),
        ("# On Windows\n", "On Windows"),
        ("##\u{a0}Never\n", "Never"),
        ("## Style\n\n**Avoid**\n\n", "Style: Avoid"),
        ("## Style\n\n❌ **Don't:**\n", "Style: ❌ Don't"),
        ("## Never\n\nIn production:\n\n", "Never: In production"),
        ("**Never**\n\nIn production:\n", "Never: In production"),
        ("Do not do any of the following.\n\n", "Do not do any of the following"),
        ("Forbidden in production\n\n", "Forbidden in production"),
        ("> **Never:**\n\n", "Never"),
        ("<never_do>\n\n", "never do"),
        ("<details><summary>Deprecated</summary>\n\n", "Deprecated"),
        ("Never\n-----\n", "Never"),
        ("## Rules\n\nDo not:\n\n### Git\n- Force\n### Database\n", "Rules: Do not: Database"),
        ("**Never**\n\n### Database\n", "Never: Database"),
        ("**Never**\n\n- Force a push\n\nThat loses work.\n\n", "Never"),
        ("Things to avoid:\n\n1. Globals\n\n", "Things to avoid"),
        ("Never run the following:\n\n```\nmake clean\n```\n", "Never run the following"),
    ] {
        let found = facts(&format!("{above}- Drop a table\n"));
        assert_eq!(titles(&found).last(), Some(&&*format!("{governing}: Drop a table")), "{above}");
    }
}

#[test]
fn what_has_ended_governs_nothing() {
    for between in [
        "## Always\n",
        "**Always**\n\n",
        "\nAlways:\n\n",
        "\n---\n\n**Always**\n",
        "\n</x>\n\nAlways:\n",
    ] {
        let above = if between.contains("</x>") { "<x>\n\n**Never**" } else { "**Never**" };
        let found = facts(&format!("{above}\n\n- Drop a table\n\n{between}- Back up\n"));
        assert_eq!(titles(&found)[1], "Always: Back up", "{between}");
    }
}

#[test]
fn elements_govern_what_is_in_them_however_tightly_they_are_typed() {
    let found = facts(
        "<never>\n- Drop a table\n</never>\n<always>\nBack up:\n```\n</always>\n```\n</always>\nRest.\n",
    );

    assert_eq!(titles(&found), ["never: Drop a table", "always: Back up: </always>", "Rest"]);
}

#[test]
fn a_body_alone_does_not_say_the_opposite() {
    assert_eq!(facts("## Never\n\n- Drop a table\n")[0].body, "Drop a table\n\n(Under: Never)\n");
}

#[test]
fn a_paragraph_with_a_rule_right_under_it_is_no_heading() {
    let said = format!("{}end.", "word ".repeat(20));
    let found = facts(&format!("{said}\n---\n- Back up\n"));

    assert_eq!((found[0].body.trim(), &*found[1].title), (said.trim(), "Back up"));
}

#[test]
fn what_a_title_has_no_room_for_is_in_the_body() {
    let heading = format!("{}never", "In this case ".repeat(10));
    let found = facts(&format!(
        "# Acme's mobile app\n\n## {heading}\n\nThese are risky. Read the log.\n\n- Drop a table\n"
    ));

    assert_eq!(
        found[1].body,
        format!(
            "These are risky. Read the log.\n\nDrop a table\n\n(Under: Acme's mobile app › {heading})\n"
        )
    );
}

#[test]
fn a_long_lead_in_is_not_repeated_but_keeps_its_list() {
    let text = format!("{}never do these:\n\n- a\n- b\n", "Whatever happens, ".repeat(50));
    assert_eq!(Vec::from_iter(facts(&text).into_iter().map(|fact| fact.body)), [text]);
}

#[test]
fn nothing_is_dropped_without_a_word() {
    let reading = read(&[
        (
            "AGENTS.md",
            "---\nowner: Ana\n---\n<!-- short -->\n\n## Never push to main\n\n## Git\n\n- ~~Merge~~ Rebase\n\n## Later\n",
        ),
        ("empty.md", ""),
    ]);

    assert_eq!(titles(&reading.items), ["Never push to main", "Git: ~~Merge~~ Rebase"]);
    assert_eq!(
        Vec::from_iter(reading.remarks.iter().map(|(_, remark)| remark)),
        [
            "left out these empty headings: Later",
            "left out 1 HTML comment",
            "left out these keys of its header: owner",
            "it has no text to import"
        ]
    );
}

#[test]
fn a_daily_log_is_no_record_whatever_it_speaks_of() {
    let log =
        "# 2026-03-01\n\n- Status: accepted\n\n## Context\n\nRain.\n\n## Decision\n\nStay in.\n";
    let found = read(&[("2026-03-01.md", log)]).items;

    assert_eq!(titles(&found), ["Status: accepted", "Context: Rain", "Decision: Stay in"]);
    assert!(found.iter().all(|fact| fact.created == "2026-03-01T00:00:00Z".parse().ok()));
}
