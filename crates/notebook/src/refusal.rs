//! The gate's refusals in words: as an error for a caller, or as a reason in `status`.

use bstr::ByteSlice;
use cairn_api::ErrorCode;
use cairn_git::Filter;
use cairn_note::{Note, limits, one_line, sibling};
use cairn_rules::{CONFIG_PATH, Change, MASS_DELETION, Reason, Refusal, Where, note_path, secret};

use crate::Scope;
use crate::error::Error;
use crate::view::View;

/// What is wrong with the file, as a clause that follows its name.
pub(crate) fn cause(Refusal { path, reason }: &Refusal) -> String {
    match reason {
        Reason::NeedsReview(note) if note == path => "it needs review".into(),
        Reason::NeedsReview(note) => format!("it changes the state of {note}, so it needs review"),
        Reason::UnknownClaim(name) => {
            let name = format!("{:.200}", one_line(name));
            format!(
                "its header names {name:?}, which is no note yet and could be one that awaits review"
            )
        }
        Reason::LoosensRules => {
            "it loosens review or the rules on secrets, so it needs review".into()
        }
        Reason::Secret(found, Where::Content) => format!("line {} holds {found}", found.line),
        Reason::Secret(found, Where::Name) => format!("its name holds {found}"),
        Reason::Private => "its header says `private: true`".into(),
        Reason::PrivateFileThere => "a private file is in the folder under that name".into(),
        Reason::Ignored => "git ignores that place".into(),
        Reason::BrokenFilter(name) => {
            format!("it is under the filter \"{name}\", which is not set up here or fails")
        }
        Reason::SkippedFilter(name) => {
            format!("it is under the filter \"{name}\", but was committed without it, in the clear")
        }
        Reason::FilteredNote { note, filter } if note.as_str() == path => {
            format!("it is under the filter \"{filter}\", where Cairn writes no notes")
        }
        Reason::FilteredNote { note, filter } => {
            format!("it changes the state of {note}, which is under the filter \"{filter}\"")
        }
        Reason::LeavesFilter(name) => {
            format!("it would take a file out from under the filter \"{name}\"")
        }
        Reason::Unlinked => "not Markdown, and no note links to it".into(),
        Reason::ForeignLink(note) => {
            format!(
                "{note} links to it, but nobody who could have written this file made that link here"
            )
        }
        Reason::TooLarge(limit) => {
            let what = if *limit == limits::NOTE_BYTES { "a note" } else { "an attachment" };
            format!("over the limit of {} MiB {what}", limit >> 20)
        }
        Reason::Collision(other) => format!("on some disks its name is the same as {other}"),
        Reason::NotPortable(error) => error.to_string(),
        Reason::ThroughLink(link) => {
            format!("{link} is a symbolic link or a submodule, which Cairn does not follow")
        }
        Reason::NotRegular => "a symbolic link or a special file".into(),
        Reason::Litter => "an editor's temporary file".into(),
        Reason::Dotfile => "a dotfile".into(),
        Reason::OddName => match crate::oversize::of_path(path.as_ref()) {
            Some(error) => format!("{error}; {}", error.next()),
            None => "its name is not valid UTF-8, or holds a character that a path may not".into(),
        },
        Reason::Markers => "it holds git's conflict markers".into(),
        Reason::BadConfig(problem) => problem.clone(),
        Reason::MassDeletion => {
            format!("it is one of more than {MASS_DELETION} files that are deleted at once")
        }
        Reason::Derived => "it is derived from the notes, and is not edited".into(),
        Reason::Forbidden(..) | Reason::ForbiddenEffect(_) | Reason::LooseClaim { .. } => {
            "the grant does not allow it".into()
        }
    }
}

/// Why a person's file is left out, with the way on where that is not plain.
pub(crate) fn left_out(refusal: &Refusal) -> String {
    let next = match &refusal.reason {
        Reason::NeedsReview(_) | Reason::LoosensRules => {
            "`cairn sync --propose` asks for that".into()
        }
        Reason::UnknownClaim(_) => "mend the name, or ask for review with `cairn sync --propose`".into(),
        Reason::Secret(found, _) => instead_of(found),
        Reason::Private => "take that line out to publish it".into(),
        Reason::BrokenFilter(name) => Filter::how_to_set_up(name),
        Reason::ForeignLink(_) => {
            "to publish it, link to it yourself, or commit it and run `cairn sync`".into()
        }
        Reason::LeavesFilter(_) => {
            "extend the rule in .gitattributes, or commit the move and run `cairn sync` to publish it in the clear".into()
        }
        Reason::BadConfig(_) => format!("mend it, or restore it with `git checkout {CONFIG_PATH}`"),
        _ => return cause(refusal),
    };
    format!("{}; {next}", cause(refusal))
}

/// What to do about a credential in a file.
pub(crate) fn instead_of(found: &secret::Finding) -> String {
    format!("say where it is kept instead; {}", how_to_allow(found))
}

pub(crate) fn how_to_allow(found: &secret::Finding) -> String {
    format!(
        "if it is no secret, add \"{}\" to `allow` under [secrets] in {CONFIG_PATH}",
        found.fingerprint
    )
}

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
            error.0.message += ", and this would change whether a note there is current";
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
            return Error::new(
                ErrorCode::Exists,
                message,
                "use the existing spelling, or another name",
            );
        }
        Reason::NotPortable(error) => return error.clone().into(),
        Reason::FilteredNote { note, .. } => {
            if let Some(own) = note_path(path.as_ref()).filter(|_| !view.sees(note)) {
                *note = own;
            }
            let is_sibling = |change: &Change| {
                note_path(change.path.as_ref()).is_some_and(|it| sibling::original(&it).is_some())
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
