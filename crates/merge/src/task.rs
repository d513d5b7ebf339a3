//! The task that tells people about a conflict.

use std::collections::BTreeMap;

use bstr::{BStr, BString, ByteSlice};
use cairn_note::edit::EditError;
use cairn_note::limits::{FOLDER_ENTRIES, TITLE_CHARS};
use cairn_note::{ConflictKind, ConflictRecord, Draft, Kind, NotePath, escape_text, sibling};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::Origin;
use crate::conflict::{self, Cause, Conflict, Kept};

const AUTHOR: &str = "Cairn";

pub(crate) const STALE_SAVE: &str = "was saved from an editor that had not seen a recent change.";

/// The folders from a scope down to a month: `tasks/2026-12`.
const MONTH_DEPTH: usize = 2;

/// How many levels a note can lie below its month: the day, and two of the shortid.
pub(crate) const DEEPEST_LEVEL: usize = 3;

const ESCAPED_IN_LINKS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The task's path and bytes, `level` folders below its month in `scope`.
///
/// The place must be chosen first: the links depend on it, and the name on the links.
pub(crate) fn compose(
    conflict: &Conflict,
    scope: &str,
    level: usize,
) -> Option<(NotePath, Vec<u8>)> {
    let depth_of = |folder: &str| folder.split_terminator('/').count();
    let depth = depth_of(scope) + MONTH_DEPTH + level;
    let title = format!("conflict: {}", conflict.title).replace(char::is_control, " ");
    let title: String = title.chars().take(TITLE_CHARS).collect();

    let mut draft = Draft::new(Kind::Task, title.trim_end(), AUTHOR, conflict.time);
    draft.conflict = conflict.record();
    let instructions = instructions(draft.conflict.as_ref().map(|record| &record.kind));
    draft.body = format!("{}\n\n{instructions}\n", account(conflict, &"../".repeat(depth)));
    let task = draft.compose().ok()?;
    let entries_in = |folder: &str| if depth_of(folder) < depth { FOLDER_ENTRIES } else { 0 };
    Some((task.place(scope, entries_in).ok()?, task.bytes))
}

/// The siblings and the task for two texts of the file at `path`, which is to hold the first.
pub fn file_conflict(path: &BStr, sides: [(Vec<u8>, Origin); 2]) -> BTreeMap<BString, Vec<u8>> {
    files_for(path, sides, Cause::Edits)
}

/// The two siblings and the task of a conflict that no merge of trees has met.
pub(crate) fn files_for(
    path: &BStr,
    sides: [(Vec<u8>, Origin); 2],
    cause: fn([Kept; 2]) -> Cause,
) -> BTreeMap<BString, Vec<u8>> {
    let (title, time) = (conflict::title(path, &sides[0].0), sides[1].1.time);
    let mut files = BTreeMap::new();
    let sides = sides.map(|(bytes, Origin { author, .. })| {
        let path = BString::from(sibling::name(path, &bytes));
        files.insert(path.clone(), bytes);
        Kept { path, author }
    });
    let conflict = Conflict { path: path.to_owned(), title, time, cause: cause(sides) };
    files.extend(compose(&conflict, "", 0).map(|(path, bytes)| (path.as_str().into(), bytes)));
    files
}

/// The text of a task with the record `old`, once each of its files is at its `place`.
pub fn task_after_moves(
    task: &str,
    old: &ConflictRecord,
    place: impl Fn(&NotePath) -> NotePath,
) -> Result<String, EditError> {
    let (path, sides) = (place(&old.path), old.sides.iter().map(&place).collect());
    let new = ConflictRecord { path, sides, ..old.clone() };
    let label = |path: &NotePath| format!("[{}](", escape_text(path.as_str()));
    let target = |path: &NotePath| format!("../{})", encoded(path.as_str()));
    let mut text = new.write_into(task)?;
    for (old, new) in old.paths().zip(new.paths()) {
        text = text.replace(&label(old), &label(new)).replace(&target(old), &target(new));
    }
    Ok(text)
}

fn encoded(path: &str) -> String {
    percent_encode(path.as_bytes(), ESCAPED_IN_LINKS).to_string()
}

/// What happened, with links that reach the root of the notebook through `up`.
fn account(conflict: &Conflict, up: &str) -> String {
    let text = |path: &BStr| escape_text(&path.to_str_lossy());
    let link =
        |path: &BStr| format!("[{}]({up}{})", text(path), percent_encode(path, ESCAPED_IN_LINKS));
    let kept =
        |side: &Kept| format!("{}, by {}", link(side.path.as_ref()), escape_text(&side.author));
    let both = |[first, second]: &[Kept; 2]| {
        format!("It holds the first of these versions:\n\n- {}\n- {}", kept(first), kept(second))
    };
    let path = link(conflict.path.as_ref());
    match &conflict.cause {
        Cause::Edits(sides) => {
            format!("Two changes to {path} could not be merged. {}", both(sides))
        }
        Cause::StaleSave(sides) => format!("{path} {STALE_SAVE} {}", both(sides)),
        Cause::Names { sides, other_name } => format!(
            "{path} and {} would be one file on macOS and Windows, so only one name stays. {}",
            text(other_name.as_ref()),
            both(sides)
        ),
        Cause::FolderMoved { file, folder } => format!(
            "{path} was a file on one side and a folder on the other. The file kept the name.\n\n\
             - The file: {}\n\
             - The folder, which resolving leaves alone: {}, by {}",
            kept(file),
            text(folder.path.as_ref()),
            escape_text(&folder.author)
        ),
        Cause::FileMoved { author, folder } => format!(
            "{} was a file on one side and a folder, by {}, on the other. The folder kept the \
             name. The file, by {}, is now {path}.",
            text(folder.path.as_ref()),
            escape_text(&folder.author),
            escape_text(author)
        ),
        Cause::Deleted { editor, deleter } => format!(
            "{path} was changed by {} and, at the same time, deleted by {}. The changed file stays.",
            escape_text(editor),
            escape_text(deleter)
        ),
        Cause::Superseded { editor, successor } => format!(
            "{path} was changed by {} and, at the same time, superseded or retracted in {}. The \
             change stays in the old note; carry it over if it still matters.",
            escape_text(editor),
            kept(successor)
        ),
    }
}

/// The author that a task's text names for the side at `path`.
pub fn author_in_task(task: &str, path: &str) -> Option<String> {
    let link_end = format!("{})", encoded(path));
    let listed = |line| between(line, &format!("{link_end}, by "), "");
    let mut items = task.lines().filter(|line| line.starts_with("- "));
    let changed =
        || between(task, &format!("{link_end} was changed by "), " and, at the same time");
    let moved = || between(task, "The folder kept the name. The file, by ", ", is now [");
    items.find_map(listed).or_else(changed).or_else(moved).map(unescaped)
}

/// Who deleted or superseded the file, if the task is about that.
pub fn remover_in_task(task: &str) -> Option<String> {
    let deleted = between(task, "at the same time, deleted by ", ". The changed file stays.");
    let superseded = || {
        let successor = between(task, "superseded or retracted in ", ". The change stays")?;
        Some(successor.rsplit_once("), by ")?.1)
    };
    deleted.or_else(superseded).map(unescaped)
}

/// An empty `end` stands for the end of the text.
fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(start)?;
    if end.is_empty() { Some(rest) } else { Some(rest.split_once(end)?.0) }
}

fn unescaped(text: &str) -> String {
    let mut characters = text.chars();
    let next =
        || characters.next().and_then(|c| if c == '\\' { characters.next() } else { Some(c) });
    std::iter::from_fn(next).collect()
}

fn instructions(kind: Option<&ConflictKind>) -> &'static str {
    match kind {
        Some(ConflictKind::Edit) => {
            "`cairn conflicts` shows this conflict's ID. Choose a version with \
             `cairn resolve ID --keep SIDE`, where SIDE is its path, or give a text of your own \
             with `cairn resolve ID --file FILE`."
        }
        Some(ConflictKind::Delete) => {
            "`cairn conflicts` shows this conflict's ID. Keep the file with \
             `cairn resolve ID --keep SIDE`, where SIDE is its path, or remove it with \
             `cairn resolve ID --delete`."
        }
        None => {
            "Cairn's commands cannot name this path. Put the files right with git, then set this \
             task's status to done."
        }
    }
}
