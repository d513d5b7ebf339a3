//! The gate's refusals, as a caller is told them.

use bstr::ByteSlice;
use cairn_error::{Error, ErrorCode};
use cairn_git::Filter;
use cairn_note::{Note, one_line, sibling};
use cairn_rules::{Change, Reason, Refusal, Scope, Where, note_path, secret};
use cairn_store::refusal::{cause, instead_of};

use crate::view::View;

pub(crate) fn needs_review(what: impl std::fmt::Display) -> Error {
    let next = "propose it, with the note API, MCP or the daemon's web page";
    Error::new(ErrorCode::NeedsReview, format!("a change to {what} needs review"), next)
}

/// The error for a caller whose `changes` were refused. It names no file that they may not see.
pub(crate) fn for_caller(view: &View, mut refusal: Refusal, changes: &[Change]) -> Error {
    let path = refusal.path.clone();
    let is_seen = |other: &[u8]| note_path(other.as_bstr()).is_some_and(|other| view.sees(&other));
    let (code, next) = match &mut refusal.reason {
        Reason::Forbidden(scope, note) => return view.forbidden(*scope, note),
        Reason::ForbiddenEffect(note) => {
            let mut error = view.forbidden(Scope::Write, note);
            error.message += ", and this would change whether a note there is current";
            return error;
        }
        Reason::LooseClaim { name, meant: Some(note) } if view.sees(note) => {
            let message = format!("the header names a note as {name:?}, which is not its whole id");
            return Error::invalid(message, format!("write {}", note.id()));
        }
        Reason::LooseClaim { name, .. } => {
            let message = format!("no note is called {:?}", format!("{:.200}", one_line(name)));
            return Error::new(ErrorCode::NotFound, message, "name it by its whole id or path");
        }
        Reason::NeedsReview(note) if is_seen(note) => return needs_review(note),
        Reason::NeedsReview(_) | Reason::LoosensRules => return needs_review(path),
        Reason::UnknownClaim(_) => (
            ErrorCode::NeedsReview,
            "name the note by its whole id or path, or propose the change".into(),
        ),
        Reason::Secret(found, place) => {
            let change = changes.iter().find(|change| change.path == path);
            let place = change.and_then(|change| place_of(found, *place, change));
            let message = format!("{} holds {found}", place.unwrap_or_else(|| "the path".into()));
            return Error::new(ErrorCode::Secret, message, instead_of(found));
        }
        Reason::Collision(other) => {
            let other = if is_seen(other.as_bytes()) { other.as_str() } else { "another name" };
            let message =
                format!("{path} clashes with {other}, at least on disks that ignore case");
            let next = "use the existing spelling, or another name";
            return Error::new(ErrorCode::Exists, message, next);
        }
        Reason::NotPortable(error) => return error.clone().into(),
        Reason::FilteredNote { note, .. } => {
            if let Some(own) = note_path(path.as_ref()).filter(|_| !view.sees(note)) {
                *note = own;
            }
            let is_sibling = |change: &Change| {
                note_path(change.path.as_ref())
                    .is_some_and(|path| sibling::original(&path).is_some())
            };
            let next = match changes.iter().any(is_sibling) {
                true => {
                    "settle it in the notebook's folder: edit the note, and delete its siblings and its task"
                }
                false => "edit the note in the notebook's folder, or write outside the filter",
            };
            (ErrorCode::Unsupported, next.into())
        }
        Reason::BrokenFilter(name) => (ErrorCode::Unsupported, Filter::how_to_set_up(name)),
        Reason::LeavesFilter(_) => (
            ErrorCode::Unsupported,
            "if that is meant, move it in the notebook's folder, and commit that".into(),
        ),
        Reason::Derived => (ErrorCode::Immutable, "change the notes instead".into()),
        Reason::TooLarge(_) => (ErrorCode::TooLarge, "split it into smaller files".into()),
        Reason::PrivateFileThere => (ErrorCode::Exists, "choose another path".into()),
        Reason::Private => (
            ErrorCode::InvalidRequest,
            "take that line out to publish it, or keep the file on your own disk".into(),
        ),
        Reason::Ignored => (
            ErrorCode::InvalidRequest,
            "choose another place, or change the rule that `git check-ignore -v` names".into(),
        ),
        Reason::ThroughLink(_) => {
            (ErrorCode::InvalidRequest, "write to a real folder of the notebook".into())
        }
        _ => (ErrorCode::InvalidRequest, "mend that file, or leave it out".to_owned()),
    };
    Error::new(code, format!("cannot write {path}: {}", cause(&refusal)), next)
}

/// A new note is named after its title, so its path is not repeated. `None` for the path itself.
fn place_of(found: &secret::Finding, place: Where, change: &Change) -> Option<String> {
    let text = &change.new.as_ref().filter(|_| place == Where::Content)?.text;
    if change.old.is_some() {
        return Some(format!("line {} of {}", found.line, change.path));
    }
    let Some(path) = note_path(change.path.as_ref()).filter(|path| path.id().shortid().is_some())
    else {
        return Some(format!("line {} of the new file", found.line));
    };
    let header = &text[..text.len().saturating_sub(Note::parse(&path, text).body.len())];
    Some(match found.line.saturating_sub(header.find_iter("\n").count()) {
        0 => "the title or another field of the header".into(),
        line => format!("line {line} of the body"),
    })
}
