//! The fields of a note that is being written. The note gets what they show, and nothing else.

use cairn_api::{Error, ErrorCode, Evidence, NewNote, NotePage, State};
use cairn_note::{ETag, Kind, fields, split_tags};
use chrono::Utc;
use maud::{Markup, html};
use serde_json::Value;

use crate::fields::Fields;
use crate::piece;

/// The field that has a digest of each of the others, as the form was first filled.
const AS_SHOWN: &str = "as_shown";

/// The form for a note that is to take the place of the `old` ones. It has the first one's title,
/// and all that any of them says.
pub(super) fn prefilled(old: &[NotePage]) -> Fields {
    let Some(first) = old.first() else { return Fields::default() };
    let mut keys = lasting(old);
    let mut take = |key: &str| {
        let texts = keys.get(key).and_then(fields::texts);
        texts.inspect(|_| drop(keys.shift_remove(key))).unwrap_or_default()
    };
    let [tags, sources, status] = ["tags", "sources", "status"].map(&mut take);
    let mut texts = Vec::from_iter(
        old.iter().map(|page| page.body.as_str()).filter(|body| !body.trim().is_empty()),
    );
    texts.dedup();
    let is_in_doubt =
        old.iter().any(|page| page.summary.evidence.is_some_and(Evidence::is_in_doubt));
    Fields::default()
        .with("title", &first.summary.title)
        .with("body", texts.join("\n"))
        .with("kind", &first.summary.kind)
        .with("tags", tags.join(", "))
        .with("status", status.join(", "))
        .with("sources", sources.join("\n"))
        .with("keys", fields::write(&keys))
        .with("evidence", if cites(old).is_empty() || is_in_doubt { "" } else { "yes" })
}

fn lasting(old: &[NotePage]) -> fields::Fields {
    fields::lasting(old.iter().map(|page| &page.fields), Utc::now())
}

/// As their headers have them.
pub(super) fn cites(old: &[NotePage]) -> Vec<Value> {
    let mut all = Vec::new();
    for cites in old.iter().filter_map(|page| page.fields.get("cites")) {
        let own = cites.as_array().map_or(std::slice::from_ref(cites), Vec::as_slice);
        own.iter().for_each(|cited| all.extend((!all.contains(cited)).then(|| cited.clone())));
    }
    all
}

fn digest(form: &Fields, name: &str) -> String {
    ETag::of(form.text(name, "").as_bytes()).short()
}

/// What lets [`renewed`] tell which fields the person has touched.
pub(super) fn as_shown(prefilled: &Fields) -> Markup {
    let digests = Vec::from_iter(prefilled.pairs().map(|(name, _)| digest(prefilled, name)));
    piece::hidden(AS_SHOWN, &digests.join(" "))
}

/// `form`, with what the notes say `now` in each field that the person has left alone.
pub(super) fn renewed(form: &Fields, now: &[NotePage]) -> Fields {
    let now = prefilled(now);
    let untouched = now
        .pairs()
        .zip(form.get(AS_SHOWN).split(' '))
        .filter(|((name, _), shown)| digest(form, name) == *shown);
    untouched.fold(form.clone(), |form, ((name, value), _)| form.with(name, value))
}

pub(super) fn changes_nothing(form: &Fields, old: &[NotePage]) -> bool {
    let shown = prefilled(old);
    matches!(old, [only] if only.summary.state == State::Current)
        && shown.pairs().all(|(name, _)| digest(form, name) == digest(&shown, name))
}

/// The note that `form` describes, in place of the `old` ones.
pub(super) fn read(form: &Fields, old: &[NotePage]) -> Result<NewNote, Error> {
    let mut body = form.text("body", "");
    if !body.is_empty() && !body.ends_with('\n') {
        body.push('\n');
    }
    let (before, shown) = (lasting(old), prefilled(old));
    // Null keeps the notebook from handing down a key that the person has taken out.
    let mut header = fields::Fields::from_iter(before.keys().map(|key| (key.clone(), Value::Null)));
    let sources = form.get("sources").lines().map(str::trim).filter(|line| !line.is_empty());
    let typed = [
        ("tags", Some(split_tags(form.get("tags")).into())),
        ("sources", Some(sources.collect())),
        ("status", form.given("status").map(Value::from)),
    ];
    for (key, typed) in typed {
        // A tag with a space or a source of two lines would not come back from its text as it was.
        let untouched = before
            .get(key)
            .filter(|_| !shown.get(key).is_empty() && digest(form, key) == digest(&shown, key));
        header.extend(untouched.cloned().or(typed).map(|value| (key.into(), value)));
    }
    header.extend(form.given("evidence").map(|_| ("cites".into(), cites(old).into())));
    header.extend(fields::read(&form.text("keys", "")).map_err(|problem| {
        let message = format!("the other keys cannot be read at line {}", problem.line);
        Error::new(ErrorCode::InvalidRequest, message, "write each on a line, as `owner: Ana`")
    })?);
    let note =
        NewNote::default().title(form.get("title").trim()).body(body).kind(form.given("kind"));
    let replaced = Vec::from_iter(old.iter().map(|page| page.summary.path.clone()));
    Ok(note.folder(form.given("in")).supersedes(replaced).fields(header).options(form.options()))
}

pub(super) fn controls(form: &Fields) -> Markup {
    let has_more = ["status", "sources", "keys"].iter().any(|name| form.given(name).is_some());
    let area = |name: &str| {
        piece::text_area(name, form.get(name), form.get(name).lines().count().clamp(2, 8))
    };
    html! {
        label { "The fact, in a sentence" input name="title" value=(form.get("title")) required autofocus dir="auto"; }
        label { "Details " span.quiet { "(Markdown; link with [[a title]])" } (piece::text_area("body", form.get("body"), 9)) }
        .pair {
            label { "Kind" select name="kind" { @for kind in Kind::ATOMIC { option selected[form.get("kind") == kind.as_str()] { (kind.as_str()) } } } }
            label { "Tags" input name="tags" value=(form.get("tags")) placeholder="ops, database"; }
        }
        details.more open[has_more] {
            summary { "Status, sources and other keys" }
            label { "Status" input name="status" value=(form.get("status")); }
            label { "Sources " span.quiet { "(one on each line)" } (area("sources")) }
            label { "Other keys " span.quiet { "(one on each line, as owner: Ana)" } (area("keys")) }
        }
    }
}
