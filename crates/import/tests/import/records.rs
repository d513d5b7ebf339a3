use cairn_import::{Item, record_alias};

use crate::{read, titles};

const REST: &str = "\n\n## Context\n\nWhy.\n\n## Decision\n\nWhat.\n";

fn record(name: &str, top: &str) -> Item {
    read(&[(name, &format!("{top}{REST}"))]).items.remove(0)
}

/// Which of the records 1 and 2 the third replaces, if it says `words` under its title.
fn replaced_by_one_that_says(words: &str) -> Vec<char> {
    let third = format!("# Bus\n\n{words}{REST}");
    let items =
        read(&[("0001-cron.md", REST), ("0002-queue.md", REST), ("0003-bus.md", &third)]).items;
    items[2].replaces.iter().filter_map(|file| file.chars().nth("r/000".len())).collect()
}

#[test]
fn title_number_date_and_status_are_read_in_each_templates_form() {
    for (name, top) in [
        ("0007-db.md", "# 7. Use MySQL\n\nDate: 2024-05-26\n\n## Status\n\nRejected"),
        ("ADR-007.md", "# ADR-007: Use MySQL\n\n* **Status:** rejected\n* **Date**: 26/05/2024"),
        ("7_db.md", "---\nstatus: \"Rejected\"\ndate: 2024-05-26\n---\n# Use MySQL"),
        ("007 Use MySQL.md", "---\nStatus: rejected\ncreated: May 26th, 2024\n---"),
        ("adr007-db.md", "---\ntitle: 'ADR007: [rejected] Use MySQL'\n---\n2024-05-26"),
        (
            "db.md",
            "ADR 7 - Use MySQL\n=====\n\n| Status | Date |\n|---|---|\n| ❌ Rejected | 2024-05-26 |",
        ),
        (
            "ODH-ADR-0007-db.md",
            "# Use MySQL {#top}\n\n| | |\n|-|-|\n| Date | 26 May 2024 |\n| **Status** | Rejected |",
        ),
        (
            "0007-db/README.md",
            "## Use MySQL\n\n**Status:** Rejected | **Date:** 2024-05-26 | **By:** Ana",
        ),
        ("7-db.md", "# Title\n\nUse MySQL\n\n## Staus\n\nRejceted (2024-05-26)"),
        (
            "7-db.md",
            "# 3. Use MySQL\n\n## Changelog\n\n- 2024-05-26: first\n\n## Status: ~~Accepted~~ Rejected",
        ),
        (
            "7-db.md",
            "# Use MySQL\n\nDate 2024-05-26\n\n## Status\n\n- [ ] Accepted\n- [x] Rejected",
        ),
        (
            "7-db.md",
            "# Use MySQL\n\n```\nStatus: accepted\n```\n\n**Status**\n\nProposed → Rejected on 2024-05-26",
        ),
    ] {
        let item = record(name, top);
        assert_eq!((&*item.title, &*item.aliases[0]), ("Use MySQL (rejected)", "ADR-7"), "{top}");
        assert_eq!(item.created, "2024-05-26T00:00:00Z".parse().ok(), "{top}");
    }
}

#[test]
fn a_number_that_belongs_to_the_title_stays() {
    for title in ["2FA for all", "12 factors", "3-way merges"] {
        assert_eq!(record("0002-a.md", &format!("# {title}")).title, title);
    }
}

#[test]
fn a_date_in_the_place_of_a_number_is_no_number() {
    let item = record("2022-10-17-image.md", "# ADR 2022-10-17: One image");

    assert_eq!((&*item.title, item.aliases.len()), ("One image", 0));
    assert_eq!(item.created, "2022-10-17T00:00:00Z".parse().ok());
}

#[test]
fn a_template_is_known_by_its_blanks() {
    let blank = format!("# Title\n\nDate: YYYY-MM-DD{REST}");
    for name in ["yyyy-mm-dd-TEMPLATE.md", "DRXXX-decision-record-template.md", "adr_0000.md"] {
        let reading = read(&[("1-a.md", REST), (name, &blank)]);
        assert_eq!((titles(&reading.items), reading.remarks.len()), (vec!["A"], 1), "{name}");
    }
}

#[test]
fn a_record_is_in_force_unless_its_status_says_otherwise() {
    for (said, status) in [
        ("Approved", "accepted"),
        ("Acepted. Rejected options are below.", "accepted"),
        ("Accepted, partially superseded by ADR-2 (the retry rule only)", "accepted"),
        ("Superseded in part by ADR-2", "accepted"),
        ("Accepted\n\nThe address ranges have been superseded by ADR-2.", "accepted"),
        ("Rejected 2020-01-01\n\nAccepted 2021-01-01", "accepted"),
        ("Superceded by ADR-2 (Read only replicas)", "superseded"),
        ("Accepted\n\nReplaced by [the next](0002-b.md)", "superseded"),
        ("Depreciated", "deprecated"),
        ("Draft", "proposed"),
        ("Not accepted", "not accepted"),
        ("proposed | accepted | rejected", "proposed | accepted | rejected"),
    ] {
        assert_eq!(
            record("0001-a.md", &format!("## Status\n\n{said}")).status.as_deref(),
            Some(status),
            "{said}"
        );
    }
}

#[test]
fn a_record_supersedes_exactly_those_that_it_names() {
    for (words, replaced) in [
        ("## Status\n\nAccepted. Supersedes ADR-1 and ADR 0002.", "12"),
        ("Supercedes: [the old one](0002-queue.md)", "2"),
        ("## Supersedes\n\n- [[0001-cron]]\n- the retry parts of ADR-2", "1"),
        ("| Status | Supersedes |\n|---|---|\n| Accepted | 1, 2 |", "12"),
        ("This decision replaces [ADR 1][1], but see ADR-2.\n\n[1]: ./0001-cron.html", "1"),
        ("Supersedes ADR-1: Cron. Amends ADR-2.", "1"),
        ("Supersedes [1. Cron](0002-cron.md)", "1"),
        ("Supersedes the wiki page on step 2 of deploys.", ""),
        ("Supersedes 2 older designs", ""),
        ("Supersedes: N/A\nRelated: ADR-1", ""),
        ("Partially supersedes ADR-1", ""),
        ("Supersedes ADR-1's retry rule", ""),
        ("ADR-2 supersedes ADR-1.", ""),
        ("This does not supersede ADR-1.", ""),
        ("Supersedes [ADR-1](https://example.com/other/0001-x.md)", ""),
        ("## Status\n\nRejected\n\nSupersedes ADR-1", ""),
        ("## Status\n\nProposed\n\nSupersedes ADR-1", ""),
        ("## Status\n\nDeprecated\n\nSupersedes ADR-1", "1"),
    ] {
        assert_eq!(String::from_iter(replaced_by_one_that_says(words)), replaced, "{words}");
    }
}

#[test]
fn a_header_names_the_successor_in_any_spelling() {
    for key in ["supersededBy: \"[[2 New]]\"", "superseded-by: 2", "status: superseded by ADR-0002"]
    {
        let items =
            read(&[("1 Old.md", &format!("---\n{key}\n---\n{REST}")), ("2 New.md", REST)]).items;
        assert_eq!(items[1].replaces, ["r/1 Old.md"], "{key}");
    }
}

#[test]
fn an_index_and_a_template_are_left_out_with_a_word_and_other_files_are_read() {
    let reading = read(&[
        ("1-a.md", REST),
        ("2-b.md", REST),
        ("3-short.md", "# Short\n\nJust do it.\n"),
        ("4-use-a-template.md", REST),
        ("ADR000-template.md", REST),
        ("README.md", "- An index\n"),
        ("tips.md", "- Be brief\n"),
    ]);

    assert_eq!(titles(&reading.items), ["Be brief", "A", "B", "Short", "Use a template"]);
    assert_eq!(
        Vec::from_iter(reading.remarks.iter().map(|(file, _)| file)),
        ["r/ADR000-template.md", "r/README.md"]
    );
}

#[test]
fn what_is_in_doubt_is_said() {
    let text = format!("Date: 03/04/2024\nStatus: Parked\nSupersedes: ADR-9{REST}");
    let remarks = read(&[("1-a.md", &text)]).remarks;

    let causes = ["its status \"parked\"", "its date \"03/04/2024\"", "it names \"ADR-9\""];
    assert_eq!(remarks.len(), causes.len());
    assert!(
        remarks.iter().zip(causes).all(|((_, remark), cause)| remark.starts_with(cause)),
        "{remarks:?}"
    );
}

#[test]
fn a_number_is_a_reference_however_it_is_spelled() {
    for typed in ["7", "0007", "adr 7", "ADR-007", "adr7"] {
        assert_eq!(record_alias(typed).as_deref(), Some("ADR-7"), "{typed}");
    }
    assert_eq!(["7 plans", "v7", "20240526"].map(record_alias), [None, None, None]);
}
