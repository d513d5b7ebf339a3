//! The gate's refusals in words: what is wrong with a file, and the way on.

use cairn_git::Filter;
use cairn_note::{limits, one_line};
use cairn_rules::{CONFIG_PATH, MASS_DELETION, Reason, Refusal, Where, secret};

use crate::oversize;

/// What is wrong with the file, as a clause that follows its name.
pub fn cause(Refusal { path, reason }: &Refusal) -> String {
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
        Reason::Backup => "it is in a folder of backups or of trash".into(),
        Reason::Dotfile => "a dotfile".into(),
        Reason::OddName => match oversize::of_path(path.as_ref()) {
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
pub fn left_out(refusal: &Refusal) -> String {
    let next = match &refusal.reason {
        Reason::NeedsReview(_) | Reason::LoosensRules => {
            "`cairn sync --propose` asks for that".into()
        }
        Reason::UnknownClaim(_) => "mend the name, or ask for review with `cairn sync --propose`".into(),
        Reason::Secret(found, _) => instead_of(found),
        Reason::Private => "take that line out to publish it".into(),
        Reason::BrokenFilter(name) => Filter::how_to_set_up(name),
        Reason::Unlinked if refusal.path.ends_with(b".canvas") => {
            "to publish canvases as notes are, run `git config cairn.canvases true`".into()
        }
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
pub fn instead_of(found: &secret::Finding) -> String {
    format!("say where it is kept instead; {}", how_to_allow(found))
}

pub(crate) fn how_to_allow(found: &secret::Finding) -> String {
    format!(
        "if it is no secret, add \"{}\" to `allow` under [secrets] in {CONFIG_PATH}",
        found.fingerprint
    )
}
