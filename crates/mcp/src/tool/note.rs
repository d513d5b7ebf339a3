//! The tools that work on notes. Their arguments and results are those of the JSON API.

use cairn_api::{
    Conflicts, Context, ContextQuery, Hits, ListQuery, Note, NoteList, Operations, Receipt,
    SearchQuery,
};
use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::definition::{Effect, Run, Tool};
use crate::argument::Type::{Any, Choice, Flag, Lines, List, Name, Number, Text};
use crate::argument::{Arguments, Parameter, optional, required};
use crate::error::{Result, invalid};
use crate::{bound, outline};

/// About what fits in a reply, so that the first try is seldom too long.
const LISTED: usize = 50;

/// An agent pays for every hit that it reads. So unless it gives a limit, those past this many are
/// sent only if they are relevant.
const NEAREST: usize = 3;

/// A context takes three bytes to a token.
const LARGEST_BUDGET: usize = bound::PAGE_BYTES / 3;

const REF: Parameter = required("ref", Name, "Id or path");
const KIND: Parameter = optional("kind", Name, "");
const TAG: Parameter = optional("tag", Name, "");
const AUTHOR: Parameter = optional("author", Name, "");
const SINCE: Parameter = optional("since", Name, "Date or 2d");
const UNTIL: Parameter = optional("until", Name, "");
const AS_OF: Parameter = optional("as_of", Name, "");
const FIELD: Parameter = optional("field", List, "Header KEY=VALUE");
const ALL: Parameter = optional("all", Flag, "Outdated too");
const REVIEW_BY: Parameter = optional("review_by", Name, "Date");
pub(super) const UNDER: Parameter = optional("under", Name, "Folder");
pub(super) const LIMIT: Parameter = optional("limit", Number, "");
pub(super) const CURSOR: Parameter = optional("cursor", Name, "");
pub(super) const OFFSET: Parameter = optional("offset", Number, "");

pub(super) const TOOLS: &[Tool] = &[
    Tool {
        name: "get_context",
        effect: Effect::Reads,
        about: "Call first: pinned notes, conflicts, work, decisions; or notes relevant to \
            `query`, or about a `file` of the code.",
        parameters: &[
            optional("query", Lines, ""),
            optional("file", List, ""),
            UNDER,
            optional("budget", Number, "Tokens"),
        ],
        output: || outline::of_some::<Context>(0, |name| name != "fetched"),
        run: Run::Notes(context),
    },
    Tool {
        name: "search_notes",
        effect: Effect::Reads,
        about: "Ranked search. Use before answering or remembering.",
        parameters: &[
            required("query", Lines, "Words or a \"phrase\""),
            KIND,
            TAG,
            UNDER,
            AUTHOR,
            SINCE,
            UNTIL,
            AS_OF,
            FIELD,
            ALL,
            optional("relevant", Flag, ""),
            LIMIT,
        ],
        output: || outline::of::<Hits>(1),
        run: Run::Notes(search),
    },
    Tool {
        name: "read_note",
        effect: Effect::Reads,
        about: "Read a note. If superseded, read `superseded_by`.",
        parameters: &[REF, OFFSET],
        output: || {
            outline::of_some::<NotePage>(0, |name| {
                !matches!(name, "superseded_elsewhere_by" | "overdue")
            })
        },
        run: Run::Notes(read),
    },
    Tool {
        name: "list_notes",
        effect: Effect::Reads,
        about: "List notes; filters as in search_notes.",
        parameters: &[
            KIND,
            TAG,
            UNDER.undescribed(),
            AUTHOR,
            SINCE.undescribed(),
            UNTIL,
            AS_OF,
            FIELD.undescribed(),
            ALL.undescribed(),
            optional("sort", Choice(&["path", "title", "newest", "oldest"]), ""),
            LIMIT,
            CURSOR,
        ],
        output: || outline::of_some::<NoteList>(0, |name| name != "warnings"),
        run: Run::Notes(list),
    },
    Tool {
        name: "list_conflicts",
        effect: Effect::Reads,
        about: "List open conflicts and their `sides`.",
        parameters: &[OFFSET],
        output: || outline::of::<Conflicts>(0),
        run: Run::Notes(conflicts),
    },
    Tool {
        name: "remember",
        effect: Effect::Adds,
        about: "Save one fact. If code shows it, give `cites`: readers are told when that changes. \
            To correct a fact, give `supersedes` \
            instead of editing; so too if a `similar` note is now wrong. Never save credentials.",
        parameters: &[
            required("title", Text, "The fact, in a sentence"),
            optional("body", Text, "Markdown; link with [[id]]"),
            optional("kind", Choice(&["memory", "decision", "work-state", "person", "task"]), ""),
            optional("tags", List, ""),
            optional("in", Name, "Folder, if not this project's"),
            optional("supersedes", List, ""),
            optional("sources", List, ""),
            optional("cites", List, "The fewest lines that show it, as src/db.rs:10-12"),
            REVIEW_BY,
            optional("applies_to", List, "Globs: shown to whoever touches those files"),
            optional("pin", Flag, "Shown at every start, everywhere; use seldom"),
            optional("similar", Flag, "False to skip"),
        ],
        output: || outline::of_some::<Receipt>(0, |name| name != "link"),
        run: Run::Notes(remember),
    },
    Tool {
        name: "edit_note",
        effect: Effect::Changes,
        about: "Edit a page, task or work-state: append(text, section?), insert(text, section) \
            at its top, replace(old, new), set(key, value) in the header, move(path). A memory or \
            decision is not rewritten: supersede it with remember. Any note: confirm(cites?) that it \
            holds, supersede(supersedes) others with it. Task: claim, release, done.",
        parameters: &[
            REF,
            required(
                "op",
                Choice(&[
                    "append",
                    "insert",
                    "replace",
                    "set",
                    "move",
                    "confirm",
                    "supersede",
                    "claim",
                    "release",
                    "done",
                ]),
                "",
            ),
            optional("text", Lines, ""),
            optional("section", Name, ""),
            optional("old", Lines, "Must occur once"),
            optional("new", Text, ""),
            optional("key", Name, ""),
            optional("value", Any, "Text or JSON"),
            optional("path", Name, ""),
            optional("cites", List, ""),
            REVIEW_BY,
            optional("supersedes", List, ""),
            optional("etag", Name, "Only if unchanged"),
        ],
        output: short_receipt,
        run: Run::Notes(edit),
    },
    Tool {
        name: "retract_note",
        effect: Effect::Changes,
        about: "Withdraw a fact with no replacement.",
        parameters: &[REF, required("reason", Text, "")],
        output: short_receipt,
        run: Run::Notes(|notes, mut given| {
            Ok(json!(notes.retract_note(given.take("ref")?, given.request()?)?))
        }),
    },
    Tool {
        name: "resolve_conflict",
        effect: Effect::Changes,
        about: "Read the sides, then keep, give text or delete; if_match its etag.",
        parameters: &[
            required("id", Name, ""),
            optional("keep", Name, "A path from `sides`"),
            optional("text", Lines, ""),
            optional("delete", Flag, ""),
            optional("if_match", Name, ""),
        ],
        output: short_receipt,
        run: Run::Notes(|notes, mut given| {
            Ok(json!(notes.resolve(given.take("id")?, given.request()?)?))
        }),
    },
];

/// A note whose `body` may be only a part.
#[derive(Serialize, ToSchema)]
struct NotePage {
    #[serde(flatten)]
    note: Note,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    next_offset: Option<usize>,
}

fn short_receipt() -> Map<String, Value> {
    outline::of_some::<Receipt>(0, |name| !matches!(name, "link" | "similar" | "hint" | "notebook"))
}

fn context(notes: &dyn Operations, arguments: Arguments) -> Result<Value> {
    let mut query: ContextQuery = arguments.request()?;
    query.budget = query.budget.map(|tokens| tokens.min(LARGEST_BUDGET));
    let context = notes.context(query)?;
    let hint = format!("Cut short: raise `budget`, up to {LARGEST_BUDGET}, or use `search_notes`.");
    Ok(bound::hinted(&context, context.more.then_some(hint)))
}

fn search(notes: &dyn Operations, arguments: Arguments) -> Result<Value> {
    let query: SearchQuery = arguments.request()?;
    let nearest = query.limit.unwrap_or(NEAREST);
    let mut found = notes.search(query)?;
    let further = found.hits.split_off(nearest.min(found.hits.len()));
    found.more |= further.iter().any(|hit| !hit.relevant);
    found.hits.extend(further.into_iter().filter(|hit| hit.relevant));
    let fitting = bound::fitting(&found.hits);
    let is_full = fitting < found.hits.len();
    found.hits.truncate(fitting);
    found.more |= is_full;
    let or_raise = if is_full { "" } else { ", or raise `limit`" };
    let way = format!("narrow the search with more words or a filter{or_raise}");
    Ok(bound::hinted(&found, found.more.then(|| format!("Cut to the best {fitting}: {way}."))))
}

fn read(notes: &dyn Operations, mut arguments: Arguments) -> Result<Value> {
    let mut note = notes.read_note(arguments.take("ref")?)?;
    let length = note.body.len();
    let part = bound::passage(&note.body, arguments.take("offset")?)?;
    let next_offset = Some(part.end).filter(|end| *end < length);
    let hint = bound::by_offset(part.end, length, "bytes");
    note.body = note.body[part].to_owned();
    Ok(bound::hinted(NotePage { note, next_offset }, hint))
}

fn list(notes: &dyn Operations, arguments: Arguments) -> Result<Value> {
    let query: ListQuery = arguments.or("limit", LISTED).request()?;
    let mut page = notes.list_notes(query.clone())?;
    let fitting = bound::fitting(&page.notes);
    if fitting < page.notes.len() {
        // Only the notebook can make the cursor of a shorter page.
        page = notes.list_notes(query.limit(fitting))?;
    }
    Ok(bound::hinted(&page, bound::by_cursor(page.next.as_deref())))
}

fn conflicts(notes: &dyn Operations, mut arguments: Arguments) -> Result<Value> {
    let all = notes.conflicts()?.conflicts;
    let start = bound::within(arguments.take("offset")?, all.len())?;
    let end = start + bound::fitting(&all[start..]);
    let page = Conflicts::default().conflicts(&all[start..end]);
    Ok(bound::hinted(page, bound::by_offset(end, all.len(), "conflicts")))
}

fn remember(notes: &dyn Operations, arguments: Arguments) -> Result<Value> {
    Ok(json!(notes.create_note(arguments.or("similar", true).request()?)?))
}

fn edit(notes: &dyn Operations, mut arguments: Arguments) -> Result<Value> {
    let (reference, etag) = (arguments.take("ref")?, arguments.take::<Option<String>>("etag")?);
    // Blank means something to these two, but to any other operation it is a filler.
    for (name, op) in [("new", "replace"), ("value", "set")] {
        let is_blank = arguments.0.get(name).is_some_and(|value| value.is_null() || value == "");
        if is_blank && arguments.0.get("op").is_some_and(|given| given != op) {
            arguments.0.remove(name);
        }
    }
    arguments.0.retain(|name, value| name == "value" || *value != json!([]));
    let op = arguments.0.get("op").and_then(Value::as_str).unwrap_or_default().to_owned();
    if !["confirm", "supersede", "claim", "release", "done"].contains(&&*op) {
        return Ok(json!(notes.edit_note(reference, arguments.request()?, etag)?));
    }
    if etag.is_some() {
        return Err(invalid(format!("{op} takes no `etag`"), "leave it out"));
    }
    arguments.0.remove("op");
    Ok(json!(match &*op {
        "confirm" => notes.confirm_note(reference, arguments.request()?),
        "supersede" => notes.supersede_by(reference, arguments.request()?),
        "done" => notes.finish_task(reference, arguments.request()?),
        _ => notes.claim_task(reference, arguments.or("release", op == "release").request()?),
    }?))
}
