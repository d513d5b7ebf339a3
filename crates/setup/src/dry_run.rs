//! What `init` would do, found by doing it to a copy.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use cairn_error::{Error, Result};
use cairn_git::Repository;
use cairn_host::Options;
use cairn_note::ETag;
use serde::Serialize;

use crate::init::{adopt, is_notebook};
use crate::suitability::{InitOptions, check_folder};

/// The files that `init` would touch.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Rehearsal {
    /// It is not a notebook yet.
    pub created: bool,
    /// How many notes it would have.
    pub notes: usize,
    /// The new files.
    pub added: Vec<String>,
    /// Those that would be changed. None is a note.
    pub changed: Vec<String>,
    /// Another tool's generated files, which would stay in history.
    pub removed: Vec<String>,
    /// What the person should know before they start.
    pub notices: Vec<String>,
}

/// Says what [`init`](crate::init) would do in `folder`, which it only reads. It asks no remote.
pub fn rehearse_init(folder: &Path, choices: &InitOptions, options: &Options) -> Result<Rehearsal> {
    let repo = check_folder(folder, choices)?;
    repo.as_ref().map(cairn_git::check_filters).transpose()?;
    if repo.is_some() && is_notebook(folder) {
        return Ok(Rehearsal::default());
    }
    let scratch = tempfile::tempdir().map_err(Error::internal)?;
    let copy = scratch.path();
    for (path, original) in files_in(folder)? {
        let (from, to) = (folder.join(&path), copy.join(&path));
        fs::create_dir_all(to.parent().unwrap_or(copy)).map_err(Error::at(&to))?;
        let copied =
            original.map_or_else(|| fs::write(&to, ""), |_| fs::copy(&from, &to).map(drop));
        copied.map_err(Error::at(&from))?;
    }
    let before = files_in(copy)?;
    Repository::create(copy, "main")?;
    let made = adopt(copy, &InitOptions { remote: None, ..choices.clone() }, options)?;
    let after = files_in(copy)?;

    let only_in = |one: &Files, other: &Files| {
        one.keys().filter(|path| !other.contains_key(*path)).cloned().collect()
    };
    let changed =
        after.iter().filter(|(path, new)| before.get(*path).is_some_and(|old| old != *new));
    Ok(Rehearsal {
        created: true,
        notes: made.status.notes,
        added: only_in(&after, &before),
        changed: changed.map(|(path, _)| path.clone()).collect(),
        removed: only_in(&before, &after),
        notices: made.notices,
    })
}

/// With a digest of each file whose content matters. Of an attachment only the name does.
type Files = BTreeMap<String, Option<ETag>>;

fn files_in(folder: &Path) -> Result<Files> {
    let walk = walkdir::WalkDir::new(folder).into_iter().filter_entry(|entry| {
        entry.depth() == 0 || (entry.file_name() != ".git" && !entry.path().join(".git").exists())
    });
    let mut files = Files::new();
    for file in walk.flatten().filter(|entry| entry.file_type().is_file()) {
        let parts = file.path().strip_prefix(folder).into_iter().flatten();
        let Some(parts) = parts.map(|part| part.to_str()).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let path = parts.join("/");
        let is_read = [".md", ".canvas", ".gitignore", ".gitattributes", cairn_rules::CONFIG_PATH]
            .iter()
            .any(|end| path.to_lowercase().ends_with(end));
        let bytes =
            is_read.then(|| fs::read(file.path())).transpose().map_err(Error::at(file.path()))?;
        files.insert(path, bytes.map(|bytes| ETag::of(&bytes)));
    }
    Ok(files)
}
