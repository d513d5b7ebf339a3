//! Who has a file in the folder, at the moment when someone wants to replace all of it.

use bstr::{BStr, BString};
use cairn_api::ErrorCode;
use cairn_git::{Activity, OnDisk, Stat};
use cairn_note::{ETag, NotePath, limits};
use cairn_rules::Offer;

use crate::disk::{Disk, Standing, Taking};
use crate::error::{Error, Result};
use crate::writer::Writer;
use crate::{Grant, Scope};

/// `None` for no file; `Some(None)` for one that has no bytes to compare, such as a link.
type Version = Option<Option<ETag>>;

pub(crate) enum Occupant {
    /// The file is as Cairn left it.
    Nobody,
    /// A person is on another branch or in the middle of something, so the folder is not the
    /// notebook's just now.
    Away(String),
    /// A person's save, which Cairn may take in.
    Save {
        /// What is on disk, if readers are not shown that and the head has nothing newer.
        unshown: Option<Version>,
        is_open: bool,
    },
    /// Something that Cairn may neither commit nor replace. A write behind its back would be hidden
    /// by it, so that is refused too.
    Obstacle(Version, Error),
}

impl Occupant {
    /// What a precondition is judged against, given what readers are `shown`.
    pub(crate) fn version(&self, shown: Option<&[u8]>) -> Version {
        match self {
            Self::Obstacle(version, _) | Self::Save { unshown: Some(version), .. } => *version,
            _ => shown.map(|bytes| Some(ETag::of(bytes))),
        }
    }

    /// Refuses unless the file may be written now. Returns what to tell the writer.
    pub(crate) fn make_way(&self, path: &NotePath) -> Result<Option<String>> {
        match self {
            Self::Nobody => Ok(None),
            Self::Away(why) => Ok(Some(format!(
                "{why}, so the folder gets this later, merged with any change made there"
            ))),
            Self::Save { .. } => Ok(Some(format!(
                "a person is changing {path} in the folder, which gets this merged with their text once they are done"
            ))),
            Self::Obstacle(_, error) => Err(error.clone()),
        }
    }
}

impl Writer {
    /// Refuses a write that needs a file which so far is only a person's save.
    pub(crate) fn require_committed(&self, path: &BString) -> Result<()> {
        if self.tip.file(path.as_ref())?.is_some() {
            return Ok(());
        }
        Err(Error::new(
            ErrorCode::EditFailed,
            format!("{path} is in the folder, but is not committed to the notebook yet"),
            "try again once its writer is done: `cairn sync` takes it in at once, and `cairn status` says what it waits for",
        ))
    }

    /// Looks at the disk itself, so a save of a moment ago counts.
    pub(crate) fn occupant(&mut self, path: &NotePath, grant: &Grant) -> Result<Occupant> {
        let repo = self.repo.clone();
        let Some((disk, mut peers)) = self.on_disk() else { return Ok(Occupant::Nobody) };
        let name = BString::from(path.as_str());
        let is_examined = disk.examine(&mut peers, vec![name.clone()])?;
        let head = repo.file(peers.head.tree, name.as_ref())?;
        let wait =
            |why: &str, next: &str| Error::new(ErrorCode::Busy, format!("{path} {why}"), next);
        let refuse = |why: &str| {
            // A reason can name another file, or the fingerprint of a secret.
            let why =
                if grant.allows_everywhere(Scope::Read) { why } else { "its owner can see why" };
            let message = format!("{path} in the folder is not Cairn's to replace: {why}");
            Error::new(ErrorCode::Exists, message, "commit, move or undo it there, then try again")
        };
        let edit = disk.edits.get(&name).cloned();
        let (is_edited, is_open) = (edit.is_some(), edit.as_ref().is_some_and(|edit| edit.is_open));
        // A precondition that is judged against a private file would let its text be guessed.
        let private = |why| Ok(Occupant::Obstacle(Some(None), refuse(why)));
        match &edit {
            Some(edit) if edit.standing == Standing::Ignored => return private("git ignores it"),
            Some(edit) if edit.is_private() => return private("it is private"),
            _ => {}
        }

        let error = if !is_examined {
            let is_theirs = is_edited || peers.branch.has_committed(&repo, name.as_ref())?;
            let why = match disk.probe(&mut peers)? {
                Activity::Away(why) if !is_theirs => return Ok(Occupant::Away(why)),
                Activity::Away(why) => why,
                _ if !is_theirs && disk.is_untouched(name.as_ref(), head)? => {
                    return Ok(Occupant::Away("git is at work".into()));
                }
                _ => "git is at work".into(),
            };
            wait(&format!("has a person's change, and {why}"), "try again once they have finished")
        } else if edit
            .is_some_and(|edit| matches!(edit.standing, Standing::Committed | Standing::OnCommit))
        {
            wait(
                "is in a person's commit that is not taken in yet",
                "try again once it is; `cairn status` says what it waits for",
            )
        } else if is_edited {
            let triage = disk.triage(peers.head, Offer::Save, Taking::Asked);
            match triage.left_out.iter().find(|(other, _)| *other == name) {
                Some((_, why)) => refuse(why),
                None if triage.held.contains(&name) => refuse("its deletion awaits confirmation"),
                None => {
                    let is_shown = disk.view(peers.head).uncommitted.contains_key(path);
                    let is_latest = !is_shown && !disk.lacks(name.as_ref());
                    let unshown = is_latest.then(|| disk.version(name.as_ref())).transpose()?;
                    return Ok(Occupant::Save { unshown, is_open });
                }
            }
        } else if let Some((_, why)) = disk.trouble.as_ref().filter(|(other, _)| *other == name) {
            return Ok(Occupant::Obstacle(Some(None), refuse(why)));
        } else if head.is_some_and(|file| file.is_regular()) {
            return Ok(Occupant::Nobody);
        } else {
            let is_folder = Stat::of(&repo.location().join(path.as_str())).is_some();
            refuse(match disk.look(name.as_ref())? {
                OnDisk::Absent if is_folder => "it is a folder",
                OnDisk::Absent => return Ok(Occupant::Nobody),
                OnDisk::File(stat) if stat.is_file => return private("git ignores it"),
                OnDisk::File(_) => "it is a symbolic link or a special file",
                OnDisk::Obstructed => "a file or a link stands where its folder would be",
                OnDisk::Impossible => "this disk cannot hold the name",
            })
        };
        Ok(Occupant::Obstacle(disk.version(name.as_ref())?, error))
    }
}

impl Disk {
    fn version(&mut self, path: &BStr) -> Result<Version> {
        let OnDisk::File(stat) = self.look(path)? else { return Ok(None) };
        let is_readable = stat.is_file && stat.size <= limits::ATTACHMENT_BYTES as u64;
        let content = is_readable.then(|| self.read(path, stat, &[])).transpose()?;
        Ok(Some(content.map(|content| ETag::of(&content.text))))
    }
}
