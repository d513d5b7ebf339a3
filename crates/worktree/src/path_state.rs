//! Who has a file in the folder, at the moment when someone wants to replace all of it.

use bstr::{BStr, BString};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Activity, OnDisk, Stat};
use cairn_note::{NotePath, limits};
use cairn_rules::{Found, Grant, Offer, Scope};

use crate::disk::Disk;
use crate::edit::EditStatus;
use crate::folder::{FolderWriter, on_disk, shown};
use crate::triage::{self, Taking};

/// Who has a file in the folder.
pub enum PathState {
    /// The file is as Cairn left it.
    Nobody,
    /// A person is on another branch or in the middle of something, so the folder is not the
    /// notebook's just now.
    Away(String),
    /// A person's save, which Cairn may take in.
    Save {
        /// What is on disk, if readers are not shown that and the head has nothing newer.
        unshown: Option<Found>,
        /// Some program has it open for writing.
        is_open: bool,
    },
    /// Something that Cairn may neither commit nor replace. A write behind its back would be hidden
    /// by it, so that is refused too.
    Obstacle(Found, Error),
}

impl PathState {
    /// Looks at the disk itself, so a save of a moment ago counts.
    pub fn of(writer: &mut FolderWriter, path: &NotePath, grant: &Grant) -> Result<Self> {
        let repo = writer.tip.now.repo.clone();
        let Some((disk, mut baselines)) = on_disk(writer) else { return Ok(Self::Nobody) };
        let name = BString::from(path.as_str());
        let is_examined = disk.examine(&mut baselines, vec![name.clone()])?;
        let head = repo.objects.file(baselines.head.tree, name.as_ref())?;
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
        let private = |why| Ok(Self::Obstacle(Found::Unreadable, refuse(why)));
        match &edit {
            Some(edit) if edit.status == EditStatus::Ignored => return private("git ignores it"),
            Some(edit) if edit.is_private() => return private("it is private"),
            _ => {}
        }

        let error = if !is_examined {
            let is_theirs = is_edited || baselines.branch.has_committed(&repo, name.as_ref())?;
            let why = match disk.probe(&mut baselines)? {
                Activity::Away(why) if !is_theirs => return Ok(Self::Away(why)),
                Activity::Away(why) => why,
                _ if !is_theirs && disk.is_untouched(name.as_ref(), head)? => {
                    return Ok(Self::Away("git is at work".into()));
                }
                _ => "git is at work".into(),
            };
            wait(&format!("has a person's change, and {why}"), "try again once they have finished")
        } else if edit
            .is_some_and(|edit| matches!(edit.status, EditStatus::Committed | EditStatus::OnCommit))
        {
            let next = "try again once it is; `cairn status` says what it waits for";
            wait("is in a person's commit that is not taken in yet", next)
        } else if is_edited {
            let triage = triage::triage(disk, baselines.head, Offer::Save, Taking::Asked);
            match triage.left_out.iter().find(|(other, _)| *other == name) {
                Some((_, why)) => refuse(why),
                None if triage.held.contains(&name) => refuse("its deletion awaits confirmation"),
                None => {
                    let is_shown = shown(writer).uncommitted.contains_key(path);
                    let is_unshown = !is_shown && !writer.mirror.lacks(name.as_ref());
                    let disk = writer.mirror.disk.as_mut().filter(|_| is_unshown);
                    let unshown = disk.map(|disk| on_disk_at(disk, name.as_ref())).transpose()?;
                    return Ok(Self::Save { unshown, is_open });
                }
            }
        } else if let Some((_, why)) = disk.trouble.as_ref().filter(|(other, _)| *other == name) {
            return Ok(Self::Obstacle(Found::Unreadable, refuse(why)));
        } else if head.is_some_and(|file| file.is_regular()) {
            return Ok(Self::Nobody);
        } else {
            let is_folder = Stat::of(&repo.dirs.location().join(path.as_str())).is_some();
            refuse(match disk.files.look(name.as_ref())? {
                OnDisk::Absent if is_folder => "it is a folder",
                OnDisk::Absent => return Ok(Self::Nobody),
                OnDisk::File(stat) if stat.is_file => return private("git ignores it"),
                OnDisk::File(_) => "it is a symbolic link or a special file",
                OnDisk::Obstructed => "a file or a link stands where its folder would be",
                OnDisk::Impossible => "this disk cannot hold the name",
            })
        };
        Ok(Self::Obstacle(on_disk_at(disk, name.as_ref())?, error))
    }

    /// What a precondition is judged against, given what readers are `shown`.
    pub fn found(&self, shown: Option<&[u8]>) -> Found {
        match self {
            Self::Obstacle(version, _) | Self::Save { unshown: Some(version), .. } => *version,
            _ => Found::of(shown),
        }
    }

    /// Refuses unless the file may be written now. Returns what to tell the writer.
    pub fn make_way(&self, path: &NotePath) -> Result<Option<String>> {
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

/// Refuses a write that needs a file which so far is only a person's save.
pub fn require_committed(writer: &FolderWriter, path: &BString) -> Result<()> {
    if writer.tip.file(path.as_ref())?.is_some() {
        return Ok(());
    }
    Err(Error::new(
        ErrorCode::EditFailed,
        format!("{path} is in the folder, but is not committed to the notebook yet"),
        "try again once its writer is done: `cairn sync` takes it in at once, and `cairn status` says what it waits for",
    ))
}

fn on_disk_at(disk: &mut Disk, path: &BStr) -> Result<Found> {
    let OnDisk::File(stat) = disk.files.look(path)? else { return Ok(Found::Nothing) };
    if !stat.is_file || stat.size > limits::ATTACHMENT_BYTES as u64 {
        return Ok(Found::Unreadable);
    }
    Ok(Found::of(Some(&disk.read(path, stat, &[])?.text)))
}

/// Makes the tip durable, whose text at `path` was made from the person's save there. That save is
/// then not merged into it again.
pub fn make_durable_over_save(writer: &mut FolderWriter, path: &BString) -> Result<()> {
    let save = writer.mirror.disk.as_ref().and_then(|disk| disk.edits.get(path)?.content.as_ref());
    let save = save.map(|save| writer.tip.store(path.as_ref(), &save.bytes)).transpose()?;
    writer.make_durable_then(|folder| {
        if let Some((disk, save)) = folder.disk.as_mut().zip(save) {
            disk.kept(path, Some(save));
        }
    })
}
