//! The task that tells people about a conflict.

use bstr::{BStr, ByteSlice};
use cairn_note::limits::{FOLDER_ENTRIES, TITLE_CHARS};
use cairn_note::{ConflictKind, Draft, Kind, NotePath, escape_text};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::conflict::{Cause, Conflict, Kept};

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
    let title: String = format!("conflict: {}", conflict.title)
        .chars()
        .map(|char| if char.is_control() { ' ' } else { char })
        .take(TITLE_CHARS)
        .collect();

    let mut draft = Draft::new(Kind::Task, title.trim_end(), AUTHOR, conflict.time);
    draft.conflict = conflict.record();
    let instructions = instructions(draft.conflict.as_ref().map(|record| &record.kind));
    draft.body = format!("{}\n\n{instructions}\n", account(conflict, &"../".repeat(depth)));
    let task = draft.compose().ok()?;
    let entries_in = |folder: &str| if depth_of(folder) < depth { FOLDER_ENTRIES } else { 0 };
    Some((task.place(scope, entries_in).ok()?, task.bytes))
}

/// What happened, with links that reach the root of the notebook through `up`.
fn account(conflict: &Conflict, up: &str) -> String {
    let text = |path: &BStr| escape_text(&path.to_str_lossy());
    let link =
        |path: &BStr| format!("[{}]({up}{})", text(path), percent_encode(path, ESCAPED_IN_LINKS));
    let kept = |it: &Kept| format!("{}, by {}", link(it.path.as_ref()), escape_text(&it.author));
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
    let link_end = format!("{}), by ", percent_encode(path.as_bytes(), ESCAPED_IN_LINKS));
    let mut listed = task.lines().filter(|line| line.starts_with("- "));
    let (_, escaped) = listed.find_map(|line| line.split_once(&link_end))?;
    let mut characters = escaped.chars();
    let unescaped =
        || characters.next().and_then(|c| if c == '\\' { characters.next() } else { Some(c) });
    Some(std::iter::from_fn(unescaped).collect())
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
