//! Which links publish a file that lies in a person's folder.
//!
//! A link does so only if its author could have written that file. Git does not say who wrote a
//! link with which grant, so each one that is made on this machine is recorded as a [`FileLink`].
//! A link with no record is a teammate's. It keeps a file that is shared already up to date, but
//! never takes a new one from this disk.

use std::collections::HashMap;
use std::sync::Arc;

use cairn_catalog::{Catalog, Entry, Resolution};
use cairn_note::{NotePath, Target};
use serde::{Deserialize, Serialize};

use crate::{Grant, Reason, Scope, Surroundings};

/// A link that was made on this machine, and that could lead to a file other than a note.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileLink {
    /// The note that holds it.
    pub note: NotePath,
    /// The path or the wiki name that it gives.
    pub target: String,
    /// What its author could write.
    pub author: Grant,
}

/// The links of a notebook before and after a change, and who made each.
pub(crate) struct Links<'a> {
    before: &'a Catalog,
    after: &'a Catalog,
    /// Who makes the change.
    author: &'a Grant,
    surroundings: &'a dyn Surroundings,
    /// The links of the notes that the change removes, each under its spelling and its target.
    /// Whoever moves a note does not become the author of its links.
    removed: HashMap<String, Vec<(Arc<Entry>, Target)>>,
}

/// The records to keep for a change to `paths`, which `author` has made.
pub fn links_made(
    [before, after]: [&Catalog; 2],
    paths: &[NotePath],
    author: &Grant,
    surroundings: &dyn Surroundings,
) -> Vec<FileLink> {
    let links = Links::new([before, after], paths, author, surroundings);
    let mut made = Vec::new();
    for note in paths.iter().filter_map(|path| after.get(path.as_str())) {
        let may_be_file = |link: &&Target| may_lead_to_a_file(after, &note.path, link);
        for link in note.links().iter().filter(may_be_file) {
            if !links.was_there(&note, link) {
                let target = target_of(&note, link);
                let record =
                    |author| FileLink { note: note.path.clone(), target: target.clone(), author };
                made.extend(links.authors(&note, link).into_iter().map(record));
            }
        }
    }
    made
}

impl<'a> Links<'a> {
    pub(crate) fn new(
        [before, after]: [&'a Catalog; 2],
        changed: &[NotePath],
        author: &'a Grant,
        surroundings: &'a dyn Surroundings,
    ) -> Self {
        let mut removed = HashMap::<_, Vec<_>>::new();
        let gone = changed.iter().filter(|path| after.get(path.as_str()).is_none());
        for note in gone.filter_map(|path| before.get(path.as_str())) {
            for link in note.links() {
                for key in [spelling_of(link), target_of(&note, link)] {
                    removed.entry(key).or_default().push((note.clone(), link.clone()));
                }
            }
        }
        Self { before, after, author, surroundings, removed }
    }

    /// Refuses unless a link publishes the attachment at `path`.
    pub(crate) fn check(&self, path: &NotePath, is_shared: bool) -> Result<(), Reason> {
        let publishes = |authors: Vec<Grant>| {
            (is_shared && authors.is_empty())
                || authors.iter().any(|author| author.allows(Scope::Write, path))
        };
        let mut refusal = Reason::Unlinked;
        // A picture may be deleted along with the last link to it.
        for catalog in [self.after].into_iter().chain(is_shared.then_some(self.before)) {
            for note in catalog.backlinks(path).iter().filter_map(|note| catalog.get(note.as_str()))
            {
                let leads_there = |link: &&Target| {
                    let meaning = catalog.resolve(&note.path, link);
                    matches!(meaning, Resolution::Found { path: found, .. } if found == *path)
                };
                // Asking the catalog is slow beside a look at the name, and a note has many links.
                let links = note.links().iter().filter(|link| may_name(link, path));
                if links.filter(leads_there).any(|link| publishes(self.authors(&note, link))) {
                    return Ok(());
                }
                refusal = Reason::ForeignLink(note.path.clone());
            }
        }
        Err(refusal)
    }

    fn was_there(&self, note: &Entry, link: &Target) -> bool {
        self.before.get(note.path.as_str()).is_some_and(|old| old.links().contains(link))
    }

    /// The grants of those who made a link on this machine.
    fn authors(&self, note: &Entry, link: &Target) -> Vec<Grant> {
        let recorded = |note: &Entry, link: &Target| {
            self.surroundings.authors_of_link(&note.path, &target_of(note, link))
        };
        if self.was_there(note, link) {
            return recorded(note, link);
        }
        let keys = [spelling_of(link), target_of(note, link)];
        let Some(origins) = keys.iter().find_map(|key| self.removed.get(key)) else {
            return vec![self.author.clone()];
        };
        let mut authors = Vec::new();
        for author in origins.iter().flat_map(|(note, link)| recorded(note, link)) {
            if !authors.contains(&author) {
                authors.push(author);
            }
        }
        authors
    }
}

fn names_in(link: &Target) -> impl Iterator<Item = &String> {
    match link {
        Target::Wiki { name, alternative } => [name].into_iter().chain(alternative.as_ref()),
        Target::Relative(destination) => [destination].into_iter().chain(None),
    }
}

fn spelling_of(link: &Target) -> String {
    match link {
        Target::Wiki { .. } => {
            format!("[[{}]]", names_in(link).map(String::as_str).collect::<Vec<_>>().join("|"))
        }
        Target::Relative(destination) => format!("({destination})"),
    }
}

/// What a link says, in a form that stays the same when Cairn mends it after a move.
fn target_of(note: &Entry, link: &Target) -> String {
    let path = match link {
        Target::Relative(destination) => Target::resolve_relative(&note.path, destination),
        Target::Wiki { .. } => None,
    };
    path.map_or_else(|| spelling_of(link), |path| path.to_string())
}

/// An attachment has no title or alias, so a link to it holds its name.
fn may_name(link: &Target, attachment: &NotePath) -> bool {
    let name = cairn_note::fold(attachment.name());
    names_in(link).any(|text| cairn_note::fold(text).contains(&name))
}

/// Most links lead to notes, or to pages that nobody has written yet, and need no record.
fn may_lead_to_a_file(catalog: &Catalog, note: &NotePath, link: &Target) -> bool {
    let is_wiki = matches!(link, Target::Wiki { .. });
    let could_be_a_file = |name: &String| {
        let is_markdown = name.to_ascii_lowercase().ends_with(".md");
        !is_markdown && (!is_wiki || name.contains('.'))
    };
    names_in(link).any(could_be_a_file)
        && !matches!(catalog.resolve(note, link), Resolution::Found { path, .. } if path.is_markdown())
}
