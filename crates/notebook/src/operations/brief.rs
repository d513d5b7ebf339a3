//! One note as an item of a context.

use cairn_api::ContextItem;
use cairn_catalog::Entry;
use cairn_error::Result;
use cairn_note::plain::Addresses;
use cairn_note::{Note, one_line, parse_date};
use cairn_search::text::plain_text;
use cairn_search::{Highlighter, Record};
use chrono::SubsecRound;

use crate::view::ranking::Match;
use crate::view::{View, timestamp};

/// A match up to this long is given whole, which covers most facts. Of a longer one, as much.
const PASSAGE_CHARS: usize = 600;

/// What is given of any other note, and of what a decision decided.
const SUMMARY_CHARS: usize = 300;

/// An author or a status is a few words. A header may hold anything.
const LABEL_CHARS: usize = 80;

/// How much of a note's text an item has.
#[derive(Clone, Copy)]
pub(super) enum Extent<'a> {
    /// Enough to know what it is about.
    Summary,
    /// All of a fact.
    Whole,
    /// What it says on the query that it matched.
    Answer(&'a Match, &'a Highlighter),
}

pub(super) fn brief(view: &View, entry: &Entry, extent: Extent) -> Result<ContextItem> {
    let (summary, note) = (view.summary(entry), &view.note(entry)?);
    let record = Record::of(note);
    let gist = |length| start(&record.decision().unwrap_or_else(|| record.substance()), length);
    let text = match extent {
        Extent::Summary => gist(SUMMARY_CHARS),
        Extent::Whole => {
            whole(note, &record, &record.substance()).unwrap_or_else(|| gist(PASSAGE_CHARS))
        }
        Extent::Answer(found, highlighter) => answer(note, &record, found, highlighter),
    };
    let label = |text: String| start(&one_line(&text), LABEL_CHARS);
    let created = note.meta.created.or_else(|| parse_date(&record.field("date")?));
    let status = summary.status.or_else(|| Some(record.field("status")?.to_lowercase()));
    Ok(ContextItem::default()
        .id(summary.id)
        .title(one_line(&summary.title))
        .project(summary.project)
        .created(created.map(|time| timestamp(time.trunc_subsecs(0))))
        .author(summary.author.or_else(|| record.field("author")).map(label))
        .status(status.map(label))
        .text(text)
        .claimed_by(summary.claimed_by.map(label))
        .evidence(summary.evidence)
        .overdue(summary.overdue)
        .contested(summary.contested))
}

/// All that a note says, if that is short.
fn whole(note: &Note, record: &Record, substance: &str) -> Option<String> {
    let is_short = |text: &str| text.chars().nth(PASSAGE_CHARS).is_none();
    if record.has_preamble() || !is_short(substance) {
        return None;
    }
    // Only a note that is short without its links' addresses is read again, with them.
    Some(plain_text(note, Addresses::Kept)).filter(|text| is_short(text))
}

/// What a match says on the query. A decision record weighs what it rejected too, so no passage of
/// one is given without what it decided.
fn answer(note: &Note, record: &Record, found: &Match, highlighter: &Highlighter) -> String {
    let substance = record.substance();
    if let Some(whole) = whole(note, record, &substance) {
        return whole;
    }
    let text = found.closest_passage(note).unwrap_or(substance);
    let Some(decided) = record.decision() else {
        return highlighter.snippet(&text, PASSAGE_CHARS).text;
    };
    let summary = start(&decided, SUMMARY_CHARS);
    let more =
        highlighter.snippet(&text.replacen(summary.trim_end_matches('…'), "…", 1), SUMMARY_CHARS);
    let said = summary.to_lowercase();
    let mut matched = more.highlights.iter().map(|bytes| more.text[bytes.clone()].to_lowercase());
    if matched.all(|word| said.contains(&word)) {
        summary
    } else {
        format!("{summary} Also: {}", more.text)
    }
}

/// Up to `length` characters, cut at a space.
fn start(text: &str, length: usize) -> String {
    Highlighter::default().snippet(&text.chars().take(length + 1).collect::<String>(), length).text
}
