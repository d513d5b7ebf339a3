//! The rules that one file shows by itself: its name, its place, its size and what it holds.

use bstr::{BStr, ByteSlice};
use cairn_catalog::Content as Sort;
use cairn_note::{NotePath, is_backup, limits};

use crate::{
    CONFIG_PATH, Change, Config, Content, Earlier, Filter, Filtering, Gate, Grant, Offer, Reason,
    Refusal, Scope, Where, is_private, line_of_markers, secret,
};

/// The one dotfile besides the configuration that a save publishes.
pub const ATTRIBUTES_PATH: &str = ".gitattributes";

type Verdict = Result<(), Reason>;

/// Whether a file's name is one that editors give their temporary files.
pub fn is_litter(name: &[u8]) -> bool {
    let ends = ["~", "#", ".swp", ".swo", ".tmp", ".bak", ".orig"];
    name.starts_with(b"~$")
        || name.starts_with(b".#")
        || ends.iter().any(|end| name.ends_with_str(end))
}

impl Gate<'_> {
    /// The part of [`Self::check_file`] that needs no bytes, so that a file which is refused anyway
    /// need not be read.
    pub fn screen(&self, change: &Change) -> Result<(), Refusal> {
        screen(self, change).map_err(|reason| Refusal::of(change, reason))
    }

    /// The part of [`Self::check`] that looks at one file alone.
    pub fn check_file(&self, change: &Change) -> Result<(), Refusal> {
        self.screen(change)?;
        inspect(self, change).map_err(|reason| Refusal::of(change, reason))
    }
}

/// What can be told without the file's bytes.
fn screen(gate: &Gate, change: &Change) -> Verdict {
    let path = change.note_path();
    match gate.offer {
        Offer::Synced => return Ok(()),
        Offer::Save | Offer::ProposedSave if change.follows_folder => {}
        Offer::Save | Offer::ProposedSave => saved_name(gate, change, path.as_ref())?,
        Offer::Write(grant) | Offer::Proposal(grant) | Offer::Acceptance(grant) => {
            right_to_write(gate, grant, change, path.as_ref())?
        }
    }
    let Some(new) = &change.new else { return Ok(()) };
    if !new.is_regular {
        return Err(Reason::NotRegular);
    }
    let old = path.as_ref().and_then(|path| gate.catalog.get(path.as_str()));
    let is_note = path.as_ref().is_some_and(NotePath::is_markdown);
    let limit = if is_note { limits::NOTE_BYTES } else { limits::ATTACHMENT_BYTES };
    // A file that git brought in over the limit can be made smaller.
    if new.size > limit as u64 && new.size > old.map_or(0, |old| old.size) {
        return Err(Reason::TooLarge(limit));
    }
    if let Some(path) = path
        && change.old.is_none()
        && gate.offer.grant().is_some()
    {
        new_place(gate, &path)?;
    }
    let is_new = change.old.is_none() && !change.is_bookkeeping;
    if is_new && gate.surroundings.is_ignored(change.path.as_ref()) {
        return Err(Reason::Ignored);
    }
    Ok(())
}

/// What [`screen`] leaves: the filter, and the bytes.
fn inspect(gate: &Gate, change: &Change) -> Verdict {
    let note = change.note_path().filter(NotePath::is_markdown);
    if let Some(Filter { name, outcome }) = &change.filter {
        match (outcome, &note) {
            (Filtering::Unavailable, _) => return Err(Reason::BrokenFilter(name.clone())),
            (Filtering::Skipped, _) => return Err(Reason::SkippedFilter(name.clone())),
            // Its name and its commit's subject would give its title away.
            (Filtering::Applied, Some(note)) if gate.offer.grant().is_some() => {
                return Err(Reason::FilteredNote { note: note.clone(), filter: name.clone() });
            }
            (Filtering::Applied, _) => {}
        }
    }
    let is_synced = matches!(gate.offer, Offer::Synced);
    if let Some(new) = &change.new {
        if note.is_some() && !is_synced && becomes_private(gate, change, new) {
            return Err(Reason::Private);
        }
        no_new_secret(gate, change, new)?;
        if note.is_some() && gate.offer.is_save() && gains_markers(gate, change, new) {
            return Err(Reason::Markers);
        }
    }
    if change.path == CONFIG_PATH && !is_synced { sound_config(gate, change) } else { Ok(()) }
}

fn is_hidden(path: &BStr) -> bool {
    path.starts_with(b".") || path.contains_str("/.")
}

fn saved_name(gate: &Gate, change: &Change, path: Option<&NotePath>) -> Verdict {
    let name = change.path.as_bstr();
    if is_litter(name.rsplit_str("/").next().unwrap_or_default()) {
        Err(Reason::Litter)
    } else if is_backup(name) {
        // One that was committed before may go.
        if change.new.is_none() { Ok(()) } else { Err(Reason::Backup) }
    } else if path.is_some() || name == CONFIG_PATH || name == ATTRIBUTES_PATH {
        Ok(())
    } else if !is_hidden(name) {
        Err(Reason::OddName)
    } else if gate.config.include.is_match(name.to_path_lossy()) {
        Ok(())
    } else {
        Err(Reason::Dotfile)
    }
}

fn right_to_write(gate: &Gate, grant: &Grant, change: &Change, path: Option<&NotePath>) -> Verdict {
    let is_acceptance = matches!(gate.offer, Offer::Acceptance(_));
    let Some(path) = path else {
        // No grant names the configuration or a workflow, but the owner can accept a change to one.
        return match is_hidden(change.path.as_ref()) {
            true if is_acceptance && grant.allows_everywhere(Scope::Write) => Ok(()),
            true => Err(Reason::Dotfile),
            false if is_backup(&change.path) => Err(Reason::Backup),
            false => Err(Reason::OddName),
        };
    };
    if change.is_bookkeeping {
        return Ok(());
    }
    let scope = if change.new.is_some() { Scope::Write } else { Scope::Delete };
    if !grant.allows(scope, path) {
        return Err(Reason::Forbidden(scope, path.clone()));
    }
    // The standing proposal carries derived files, and whatever it gets wrong is rebuilt.
    let is_derived =
        gate.catalog.get(path.as_str()).is_some_and(|old| old.content == Sort::Derived);
    if is_derived && !is_acceptance { Err(Reason::Derived) } else { Ok(()) }
}

/// A person's file is where it is, but one that Cairn makes must fit on every disk, and on this one.
fn new_place(gate: &Gate, path: &NotePath) -> Verdict {
    path.check_portable().map_err(Reason::NotPortable)?;
    if let Some(link) = gate.surroundings.link_at(path) {
        return Err(Reason::ThroughLink(link));
    }
    if gate.surroundings.has_private_file(path) { Err(Reason::PrivateFileThere) } else { Ok(()) }
}

/// A note that history has with the mark is shared already, and goes on being so.
fn becomes_private(gate: &Gate, change: &Change, new: &Content) -> bool {
    let surroundings = gate.surroundings;
    let is_marked = |file: &Earlier| surroundings.text(file).is_some_and(|text| is_private(&text));
    // Cairn's own move may mend the links in the file. Any other move shows in equal bytes.
    let was_moved_from = |source: &Earlier| {
        let is_same = || surroundings.stored(source).is_some_and(|old| *old == *new.published);
        is_marked(source) && (gate.offer.grant().is_some() || is_same())
    };
    is_private(&new.text)
        && !change.earlier().iter().any(is_marked)
        && !surroundings.sources_of(change).iter().any(was_moved_from)
}

/// A credential that history has already stays there whatever happens, so it blocks nothing.
fn no_new_secret(gate: &Gate, change: &Change, new: &Content) -> Verdict {
    let (allowed, path) = (&gate.config.secrets, change.path.to_str_lossy());
    let in_content = allowed.in_file(&path, &new.published).into_iter();
    let in_name = change.old.is_none().then(|| allowed.in_name(&path)).into_iter().flatten();
    let mut found: Vec<_> = in_content.map(|found| (found, Where::Content)).collect();
    found.extend(in_name.map(|found| (found, Where::Name)));
    if found.is_empty() {
        return Ok(());
    }
    for file in change.earlier().into_iter().chain(gate.surroundings.sources_of(change)) {
        let (path, bytes) = (file.path.to_str_lossy(), gate.surroundings.stored(&file));
        let known = [secret::in_file(&path, &bytes.unwrap_or_default()), secret::in_name(&path)];
        let known: std::collections::HashSet<_> =
            known.into_iter().flatten().map(|finding| finding.fingerprint).collect();
        found.retain(|(finding, _)| !known.contains(&finding.fingerprint));
        if found.is_empty() {
            return Ok(());
        }
    }
    let (finding, place) = found.swap_remove(0);
    Err(Reason::Secret(finding, place))
}

fn gains_markers(gate: &Gate, change: &Change, new: &Content) -> bool {
    let old = || gate.surroundings.text(&change.earlier()?);
    line_of_markers(&new.text).is_some() && old().and_then(|old| line_of_markers(&old)).is_none()
}

fn sound_config(gate: &Gate, change: &Change) -> Verdict {
    let config = match &change.new {
        Some(new) => Config::read(&new.text).map_err(|why| Reason::BadConfig(why.to_string()))?,
        None => Config::missing(),
    };
    // A wrong name that has come from elsewhere does not stop a change to another setting.
    let earlier = || Config::read(&gate.surroundings.text(&change.earlier()?)?).ok()?.branch;
    let wrong = gate.config.branch.as_ref().and_then(|shared| config.wrong_branch(shared));
    if let Some(problem) = wrong
        && earlier() != config.branch
    {
        return Err(Reason::BadConfig(problem));
    }
    match (config.derived, config.problem) {
        (None, Some(problem)) => Err(Reason::BadConfig(problem)),
        _ => Ok(()),
    }
}
