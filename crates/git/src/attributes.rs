//! Which filter git's attributes put on a path.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};
use gix::attrs::StateRef;
use gix::worktree::Stack;
use gix::worktree::stack::state::attributes::Source;

use crate::error::{Error, Result, from_gix};
use crate::ignores::rule_files;
use crate::{Filter, Id, Index, Repository, folders_above};

/// The name of a folder's attributes.
pub const ATTRIBUTES_FILE: &str = ".gitattributes";
const FILTER: &str = "filter";

/// The attributes of the folder, and those of one tree.
///
/// A filter that either names counts. The folder may be on another branch or behind the tree, and a
/// rule that a person has just saved is in no tree yet. It caches what it has read, so make a new one
/// for each piece of work.
pub struct Attributes<'a> {
    repo: &'a Repository,
    tree: Id,
    /// Whether the rules for each folder speak of filters at all. Mostly none do, which is far
    /// quicker to find out than what they say.
    may_filter: HashMap<BString, bool>,
    /// The rules on disk and those in the tree, for the folder that was last asked about.
    stacks: Option<(BString, [Stack; 2])>,
    filters: HashMap<BString, Arc<Filter>>,
}

/// Which folders' rules have been found to speak of filters. See [`Attributes::filter_among`].
#[derive(Default)]
pub struct RulesRead(HashMap<BString, bool>);

impl<'a> Attributes<'a> {
    /// Reads nothing until it is asked.
    pub fn new(repo: &'a Repository, tree: Id) -> Self {
        Self { repo, tree, may_filter: HashMap::new(), stacks: None, filters: HashMap::new() }
    }

    /// As [`Self::filter`], for one of several files that are dealt with at one moment, each with
    /// attributes of its own.
    pub fn filter_among(
        mut self,
        path: &BStr,
        read: &mut RulesRead,
    ) -> Result<Option<Arc<Filter>>> {
        self.may_filter = std::mem::take(&mut read.0);
        let filter = self.filter(path);
        read.0 = self.may_filter;
        filter
    }

    /// The filter on the file at `path`, whether or not it is set up.
    pub fn filter(&mut self, path: &BStr) -> Result<Option<Arc<Filter>>> {
        let folder = path[..path.rfind_byte(b'/').map_or(0, |slash| slash + 1)].as_bstr();
        if !self.may_filter(folder)? {
            return Ok(None);
        }
        let stacks = match self.stacks.take() {
            Some((known, stacks)) if known == folder => stacks,
            _ => self.read_stacks(path)?,
        };
        for stack in &mut self.stacks.insert((folder.into(), stacks)).1 {
            if let Some(name) = filter_name(stack, path, &*self.repo.objects)? {
                let set_up =
                    |name: &BString| Filter::named(&self.repo.config, &name.to_str_lossy()).into();
                return Ok(Some(self.filters.entry(name).or_insert_with_key(set_up).clone()));
            }
        }
        Ok(None)
    }

    fn may_filter(&mut self, folder: &BStr) -> Result<bool> {
        if let Some(known) = self.may_filter.get(folder) {
            return Ok(*known);
        }
        let mut found = self.may_filter.is_empty() && has_filter_rule_outside(self.repo)?;
        for above in folders_above(folder).map(BStr::new) {
            found = match self.may_filter.get(above) {
                Some(known) => *known,
                None => found || has_filter_rule(self.repo, self.tree, above)?,
            };
            self.may_filter.insert(above.into(), found);
        }
        Ok(found)
    }

    fn read_stacks(&self, path: &BStr) -> Result<[Stack; 2]> {
        let committed = rule_files(self.repo, self.tree, path, ATTRIBUTES_FILE)?;
        let stack = |source: Source| {
            let source = source.adjust_for_bare(self.repo.dirs.root().is_none());
            let read = |gix: &gix::Repository| {
                gix.attributes_only(&committed, source).map(|stack| stack.detach())
            };
            self.repo.config.with(read).map_err(from_gix)
        };
        Ok([stack(Source::WorktreeThenIdMapping)?, stack(Source::IdMapping)?])
    }
}

/// Whether any file at or below `folder` may get a filter from the rules that start there. The folder
/// is empty or ends in a slash.
pub fn starts_filters(repo: &Repository, tree: Id, folder: &BStr) -> Result<bool> {
    Ok((folder.is_empty() && has_filter_rule_outside(repo)?)
        || has_filter_rule(repo, tree, folder)?)
}

fn has_filter_rule(
    Repository { dirs, objects, .. }: &Repository,
    tree: Id,
    folder: &BStr,
) -> Result<bool> {
    let rules = BString::from([folder.as_bytes(), ATTRIBUTES_FILE.as_bytes()].concat());
    if dirs.root().is_some_and(|root| speaks_of_filters(&root.join(rules.to_path_lossy()))) {
        return Ok(true);
    }
    let committed = objects.file(tree, rules.as_ref())?.filter(|file| file.is_regular());
    let text = committed.map(|file| objects.read(file.id)).transpose()?;
    Ok(text.is_some_and(|text| text.contains_str(FILTER)))
}

pub(crate) fn filter_name(
    stack: &mut Stack,
    path: &BStr,
    rules: &impl gix::objs::Find,
) -> Result<Option<BString>> {
    let mut found = stack.selected_attribute_matches([FILTER]);
    stack.at_entry(path, None, rules).map_err(from_gix)?.matching_attributes(&mut found);
    Ok(match found.iter_selected().next().map(|found| found.assignment.state) {
        Some(StateRef::Value(name)) => Some(name.as_bstr().into()),
        _ => None,
    })
}

fn speaks_of_filters(file: &Path) -> bool {
    std::fs::read(file).is_ok_and(|text| text.contains_str(FILTER))
}

/// In the attributes of the system, the user and this clone.
fn has_filter_rule_outside(repo: &Repository) -> Result<bool> {
    let mut files = repo.config.with(|gix| gix.attribute_global_paths()).map_err(from_gix)?;
    files.push(repo.dirs.common_dir.join("info/attributes"));
    Ok(files.iter().any(|file| speaks_of_filters(file)))
}

/// Changes whenever this clone's own set-up of filters may have, as by `git-crypt unlock`.
pub fn filter_set_up(repo: &Repository) -> [Option<crate::Stat>; 2] {
    ["config", "info/attributes"].map(|name| crate::Stat::of(&repo.dirs.common_dir.join(name)))
}

/// Refuses a worktree whose attributes name a filter that is not set up or does not run.
pub fn check_filters(repo: &Repository) -> Result<()> {
    let Some(root) = repo.dirs.root() else { return Ok(()) };
    let index = Index::read(repo)?;
    let tracked = index.entries().map(|entry| entry.path);
    let nested = tracked.filter(|path| path.ends_with(b"/.gitattributes"));
    let files = nested.map(|path| root.join(path.to_path_lossy()));
    let top = [root.join(ATTRIBUTES_FILE), repo.dirs.common_dir.join("info/attributes")];
    for file in files.chain(top) {
        let text = std::fs::read(file).unwrap_or_default();
        let rules = text.lines().filter(|line| !line.trim_start().starts_with(b"#"));
        let names =
            rules.flat_map(|rule| rule.fields()).filter_map(|word| word.strip_prefix(b"filter="));
        for name in names.map(|name| name.to_str_lossy()) {
            if !Filter::named(&repo.config, &name).is_installed() {
                let what =
                    format!(".gitattributes names the filter \"{name}\", which cannot be run here");
                return Err(Error::Unsupported { what, next: Filter::how_to_set_up(&name) });
            }
        }
    }
    Ok(())
}
