//! A note as plain text, as passages, and in sum.

use cairn_note::Note;
use cairn_note::plain::Addresses;
use cairn_search::Record;
use cairn_search::text::{passages, plain_text};

fn decision(note: &Note) -> Option<String> {
    Record::of(note).decision()
}

fn parsed(text: &str) -> Note {
    crate::note("page", text).1.expect("a note")
}

#[test]
fn the_title_and_encoded_data_are_not_repeated() {
    let line = "N4KAkARALgngDgUwgLgAQQQDwMYEMA2AlgCYBOuA7hADTgQB+vpn/uCpAzoQPYB2KqATL\n";
    let note = parsed(&format!("# Plan\nA drawing:\n```\n{}```\nThe end", line.repeat(50)));
    assert_eq!(plain_text(&note, Addresses::Dropped), "A drawing: … The end");
}

#[test]
fn a_page_is_cut_at_its_headings_and_sentences_and_loses_no_word() {
    let sentences = |word: &str, count| format!("This is about the {word} again. ").repeat(count);
    let note = parsed(&format!(
        "# Plan\n## Kiln\n{}\n## Glaze\n{}",
        sentences("kiln", 40),
        sentences("glaze", 9)
    ));

    let passages = passages(&note);

    let headings: Vec<_> = passages.iter().map(|passage| passage.heading.as_str()).collect();
    assert_eq!(headings, ["Kiln", "Kiln", "Glaze"]);
    let texts: Vec<_> = passages.iter().map(|passage| passage.text.as_str()).collect();
    assert!(texts.iter().all(|text| text.ends_with("again.")), "{texts:?}");
    assert_eq!(texts.join(" ") + " ", sentences("kiln", 40) + &sentences("glaze", 9));
    assert!(passages[2].headed("Plan").starts_with("Plan: Glaze\nThis is"));
}

#[test]
fn every_note_has_a_passage_and_none_has_too_many() {
    let count = |text: &str| passages(&parsed(text)).len();
    assert_eq!(
        [count(""), count(&"## Only headings\n".repeat(99)), count(&"数".repeat(300_000))],
        [1, 1, 1000]
    );
}

#[test]
fn a_decision_is_what_its_record_decided_in_any_of_the_usual_forms() {
    for record in [
        "# 7. Storage\nDate: 2026-01-01\n## Status\nAccepted\n## Context\nMySQL is slow.\n## Decision\nUse Postgres.\n## Consequences\nMany.",
        "## Decision Drivers\n- speed\n## Decision Outcome\n**Use Postgres.**\n## Links\nNone.",
        "# Context\nSlow.\n# 3. Decision:\nUse Postgres.\n# Next",
        "**Status:** accepted\n\n**Decision:** Use Postgres.\n\n**Why:** speed",
        "## Decision: Use Postgres.\n## Why\nSpeed",
    ] {
        assert_eq!(decision(&parsed(record)).as_deref(), Some("Use Postgres."), "{record}");
    }
    let exception = parsed("Decision: use Postgres.\n\nBut not for logs.");
    assert_eq!(decision(&exception).as_deref(), Some("use Postgres. But not for logs."));
    assert_eq!(decision(&parsed("The decision is Ana's.\n## Decision\n## Later\nText")), None);
}

#[test]
fn a_preamble_gives_a_status_and_a_date_and_is_no_part_of_the_substance() {
    let note = parsed(
        "# Storage\n- Date: 2026-01-01\n- Deciders: Ana\n## Status\nAccepted\n## Why\nSpeed. Status: good.",
    );
    let record = Record::of(&note);
    assert_eq!(record.substance(), "Why: Speed. Status: good.");
    assert_eq!(
        ["status", "date"].map(|key| record.field(key)),
        [Some("Accepted".into()), Some("2026-01-01".into())]
    );
    assert_eq!(Record::of(&parsed("Owner: Ana, from March")).substance(), "Owner: Ana, from March");
}
