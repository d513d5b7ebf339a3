//! Going over many files of the worktree.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::{BStr, BString, ByteSlice};

use crate::durable::{sync_files, sync_folder};
use crate::error::{Result, from_gix};
use crate::path::RULE_DEPTH;
use crate::{Ignores, Repository, Stat};

/// What is in the folder, outside hidden and ignored folders.
#[derive(Default)]
pub struct Survey {
    /// The files that are in no other repository. One that cannot be looked at is passed over.
    pub files: Vec<(BString, Stat)>,
    /// The folders that are other repositories.
    pub repositories: Vec<BString>,
}

/// The files of a [`survey`].
pub fn walk(repo: &Repository, under: &BStr) -> Result<Vec<(BString, Stat)>> {
    Ok(survey(repo, under)?.files)
}

/// Goes over all that is at or below `under`.
pub fn survey(repo: &Repository, under: &BStr) -> Result<Survey> {
    let mut found = Survey::default();
    let Some(root) = repo.dirs.root() else { return Ok(found) };
    let mut ignores = Ignores::new(repo)?;
    let start = root.join(gix::path::from_bstr(under).map_err(from_gix)?);
    let mut entries = walkdir::WalkDir::new(start).follow_root_links(under.is_empty()).into_iter();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let Some(path) = repo.dirs.relative(entry.path()).filter(|path| !path.is_empty()) else {
            continue;
        };
        if !entry.file_type().is_dir() {
            found.files.extend(Stat::of(entry.path()).map(|stat| (path, stat)));
        } else if entry.depth() > RULE_DEPTH {
            continue;
        } else if entry.file_name().as_encoded_bytes().starts_with(b".")
            || ignores.covers(path.as_ref(), true)
        {
            entries.skip_current_dir();
        } else if entry.path().join(".git").exists() {
            found.repositories.push(path);
            entries.skip_current_dir();
        }
    }
    Ok(found)
}

/// Makes what [`Files::put`](crate::Files::put) did to these paths durable.
pub fn sync_files_of<'a>(
    repo: &Repository,
    paths: impl IntoIterator<Item = &'a BString>,
) -> Result<()> {
    let Some(root) = repo.dirs.root() else { return Ok(()) };
    let (mut files, mut folders) = (Vec::new(), BTreeSet::new());
    for path in paths {
        let full = root.join(gix::path::from_bstr(path.as_bstr()).map_err(from_gix)?);
        let above = full.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
        folders.extend(above.map(Path::to_owned));
        if Stat::of(&full).is_some_and(|stat| stat.is_file) {
            files.push(full);
        }
    }
    sync_files(&files)?;
    folders.iter().try_for_each(|folder| sync_folder(folder))
}
