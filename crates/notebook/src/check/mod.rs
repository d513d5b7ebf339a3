//! Looking for faults in the files on disk, as a pull request's CI does.
//!
//! It needs no writer and no branch, and takes no lock.

mod derived;
mod facts;
mod file;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use cairn_api::ErrorCode;
use cairn_catalog::{Entry, Version};
use cairn_git::{Id, Ignores, Patience};
use cairn_note::NotePath;
use cairn_rules::{CONFIG_PATH, Config, note_path};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::ledger::Ledger;
use crate::settings::Settings;
use crate::snapshot::Snapshot;
use crate::{Options, observer, oversize};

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

/// One fault.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    /// The file.
    pub path: String,
    /// The line, counting from 1.
    pub line: usize,
    /// What sort of fault it is.
    pub rule: Rule,
    /// What is wrong, and what to do.
    pub message: String,
}

/// The sorts of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// A header, or the whole text, cannot be read.
    Frontmatter,
    /// A file's name does not fit its kind, or some system cannot hold it.
    Misnamed,
    /// A link leads nowhere.
    BrokenLink,
    /// A link could lead to several files.
    AmbiguousLink,
    /// A header names a note that is not there, or notes supersede each other.
    DanglingSupersedes,
    /// A memory or a decision says something else than it did.
    RewrittenFact,
    /// A conflict's markers are in the text.
    Markers,
    /// A credential is in a file.
    Secret,
    /// Two names differ only by case.
    Collision,
    /// A derived file is not what a rebuild gives.
    Derived,
    /// The shared configuration cannot be read.
    Config,
}

/// The files, and what they are held against.
struct Subject {
    now: Ledger,
    /// The base or, if none was asked for, the last commit.
    before: Snapshot,
    /// The files that differ between the two.
    changed: BTreeSet<NotePath>,
}

/// Checks the repository that `folder` is in. Given a `base`, it reports only what is new since
/// the files left that branch or commit.
pub fn check(
    folder: &Path,
    base: Option<&str>,
    options: &Options,
) -> Result<Checked, cairn_api::Error> {
    Ok(run(folder, base, options)?)
}

fn run(folder: &Path, base: Option<&str>, options: &Options) -> Result<Checked> {
    let repo = Arc::new(observer::find_repository(folder)?);
    let (mut before, mut now) = observer::look_once(&repo, &options.progress)?;
    add_loose_attachments(&mut now.now)?;
    let (mut warnings, mut problems) = (Vec::new(), Vec::new());
    let base = base.map(|name| fork_point(&now.now, name, options, &mut warnings)).transpose()?;
    base.iter().try_for_each(|base| before.move_to(*base))?;

    let on_disk = repo.root().and_then(|root| std::fs::read(root.join(CONFIG_PATH)).ok());
    if let Some(bytes) = on_disk {
        now.now.config = Config::read(&bytes)?.into();
        let is_new = base.is_none() || now.now.config.problem != before.now.config.problem;
        problems.extend(now.now.config.problem.clone().filter(|_| is_new).map(|message| Finding {
            path: CONFIG_PATH.into(),
            line: 1,
            rule: Rule::Config,
            message,
        }));
    }
    let changed = BTreeSet::from_iter(now.now.catalog.changes_since(&before.now.catalog));
    let subject = Subject { now, before: before.now, changed };

    let mut files = 0;
    for entry in subject.now.now.catalog.entries("", None) {
        let is_read = base.is_none() || subject.changed.contains(&entry.path);
        files += usize::from(is_read);
        // Deleting or adding one file can break the links of another.
        let mut found = file::findings(&subject.now.now, entry, is_read)?;
        if let Some(old) = subject.earlier(entry).filter(|_| base.is_some() && !found.is_empty()) {
            let known = file::findings(&subject.before, old, is_read)?;
            let known: HashSet<_> = known.into_iter().map(|it| (it.rule, it.message)).collect();
            found.retain(|it| !known.contains(&(it.rule, it.message.clone())));
        }
        problems.extend(found);
    }
    problems.extend(subject.secrets_outside_the_catalog()?);
    problems.extend(subject.paths_past_the_limits(base.is_some()));
    problems.extend(subject.rewritten_facts()?);
    problems.extend(subject.wrong_derived_files(base.is_none(), options)?);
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
    let base = now.repo.find_commit(name, &patience)?.ok_or_else(|| {
        let message = format!("{name:?} is no branch or commit, here or on origin");
        Error::new(ErrorCode::NotFound, message, "give the branch to merge into, such as main")
    })?;
    Ok(now.repo.fork_point(now.commit, base, &patience)?.unwrap_or_else(|| {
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
    for (name, stat) in repo.root().map(|_| repo.walk("".into())).transpose()?.unwrap_or_default() {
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

impl Subject {
    /// The same file before, though an atomic note may have been moved.
    fn earlier(&self, entry: &Entry) -> Option<&Arc<Entry>> {
        let (catalog, id) = (&self.before.catalog, entry.path.id());
        let moved = || id.shortid().and_then(|_| catalog.find(id.as_str()).into_iter().next());
        catalog.get(entry.path.as_str()).or_else(moved)
    }

    fn paths_past_the_limits(&self, only_new: bool) -> impl Iterator<Item = Finding> {
        let paths = self.now.now.out_of_reach.iter();
        let paths =
            paths.filter(move |path| !(only_new && self.before.out_of_reach.contains(*path)));
        paths.filter_map(|path| {
            let error = oversize::of_path(path.as_ref())?;
            let message = format!("{error}, so it is not read; {}", error.next());
            Some(Finding { path: path.to_string(), line: 1, rule: Rule::Misnamed, message })
        })
    }

    /// A dotfile is no note, but is where credentials are most often kept.
    fn secrets_outside_the_catalog(&self) -> Result<Vec<Finding>> {
        let (now, mut found) = (&self.now.now, Vec::new());
        for change in now.repo.diff(self.before.tree, now.tree)? {
            let new = change.new.filter(|it| it.is_regular());
            if let Some(new) = new.filter(|_| note_path(change.path.as_ref()).is_none()) {
                let path = change.path.to_string();
                let old = change.old.and_then(|old| now.repo.read(old.id).ok()).unwrap_or_default();
                let known = cairn_rules::secret::in_file(&path, &old);
                let mut secrets = now.config.secrets.in_file(&path, &now.repo.read(new.id)?);
                secrets
                    .retain(|secret| known.iter().all(|old| old.fingerprint != secret.fingerprint));
                found.extend(secrets.iter().map(|secret| file::secret(&path, secret)));
            }
        }
        Ok(found)
    }
}
