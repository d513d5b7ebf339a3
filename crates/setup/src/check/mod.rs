//! Looking for faults in the files on disk, as a pull request's CI does.
//!
//! It needs no writer and no branch, and takes no lock.

mod file;
pub(crate) mod finding;
mod subject;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use cairn_catalog::{Entry, Version};
use cairn_error::{Error, ErrorCode, Result};
use cairn_git::{Id, Ignores, Patience};
use cairn_host::Options;
use cairn_rules::{CONFIG_PATH, Config, note_path};
use cairn_store::{Settings, Snapshot};
use cairn_worktree::observer;
use serde::Serialize;

use self::finding::{Finding, Rule};
use self::subject::Subject;

/// What `check` found.
#[derive(Clone, Debug, Serialize)]
pub struct Checked {
    /// In the order of their paths and lines.
    pub problems: Vec<Finding>,
    /// How many files were looked at: all, or those that differ from `base`.
    pub files: usize,
    /// The commit that the files were compared with, if one was asked for.
    pub base: Option<String>,
    /// Why the answer may be less exact than it could be.
    pub warnings: Vec<String>,
}

/// Checks the repository that `folder` is in. Given a `base`, it reports only what is new since
/// the files left that branch or commit.
pub fn check(folder: &Path, base: Option<&str>, options: &Options) -> Result<Checked> {
    let repo = Arc::new(observer::find_repository(folder)?);
    let (mut before, mut now) = observer::look_once(&repo, &options.progress)?;
    add_loose_attachments(&mut now.now)?;
    let (mut warnings, mut problems) = (Vec::new(), Vec::new());
    let base = base.map(|name| fork_point(&now.now, name, options, &mut warnings)).transpose()?;
    base.iter().try_for_each(|base| before.move_to(*base))?;

    let on_disk = repo.dirs.root().and_then(|root| std::fs::read(root.join(CONFIG_PATH)).ok());
    if let Some(bytes) = on_disk {
        now.now.config = Config::read(&bytes)?.into();
        let is_new = base.is_none() || now.now.config.problem != before.now.config.problem;
        let problem = now.now.config.problem.clone().filter(|_| is_new);
        problems
            .extend(problem.map(|message| Finding::of_file(CONFIG_PATH, Rule::Config, message)));
    }
    let changed = BTreeSet::from_iter(now.now.catalog.changes_since(&before.now.catalog));
    let subject = Subject { now, before: before.now, changed };

    let mut files = 0;
    for entry in subject.now.now.catalog.entries("", None) {
        let is_read = base.is_none() || subject.changed.contains(&entry.path);
        files += usize::from(is_read);
        // Deleting or adding one file can break the links of another.
        let mut found = file::findings(&subject.now.now, &entry, is_read)?;
        if let Some(old) = subject.earlier(&entry).filter(|_| base.is_some() && !found.is_empty()) {
            let known = file::findings(&subject.before, &old, is_read)?;
            let known: HashSet<_> = known.into_iter().map(|old| (old.rule, old.message)).collect();
            found.retain(|new| !known.contains(&(new.rule, new.message.clone())));
        }
        problems.extend(found);
    }
    problems.extend(subject.secrets_outside_the_catalog()?);
    problems.extend(subject.paths_past_the_limits(base.is_some()));
    problems.extend(subject.rewritten_facts()?);
    problems.extend(subject.wrong_derived(base.is_none(), options)?);
    problems.sort();
    Ok(Checked { problems, files, base: base.map(|id| id.to_string()), warnings })
}

fn fork_point(
    now: &Snapshot,
    name: &str,
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Id> {
    let patience = Patience::new(Settings(&now.repo).remote_silence(), options.interactive);
    let base = now.repo.remote.find_commit(name, &patience)?.ok_or_else(|| {
        let message = format!("{name:?} is no branch or commit, here or on origin");
        Error::new(ErrorCode::NotFound, message, "give the branch to merge into, such as main")
    })?;
    Ok(now.repo.remote.fork_point(now.commit, base, &patience)?.unwrap_or_else(|| {
        warnings.push(format!(
            "this checkout does not show where it left {name}, so what has happened there since \
             counts as a change here; fetch more history"
        ));
        base
    }))
}

/// A link to a picture that is not committed yet is not broken.
fn add_loose_attachments(now: &mut Snapshot) -> Result<()> {
    let repo = now.repo.clone();
    let mut ignores = Ignores::new(&repo)?;
    for (name, stat) in cairn_git::walk(&repo, "".into())? {
        let path = note_path(name.as_ref()).filter(|path| !path.is_markdown());
        if let Some(path) = path.filter(|path| now.catalog.get(path.as_str()).is_none())
            && !ignores.covers(name.as_ref(), false)
        {
            now.catalog.insert(Entry::attachment(path.clone(), Version([0; 32]), stat.size).into());
            now.uncommitted.insert(path, Some(Arc::default()));
        }
    }
    Ok(())
}
