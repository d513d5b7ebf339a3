//! From the text of a link to the file it means.

use std::sync::Arc;

use cairn_note::{NotePath, Target};

use crate::entry::{Entry, sorted_paths};
use crate::files::Files;
use crate::folder::prefix;
use crate::keys::{INDEXED_SEGMENTS, is_anchored};
use crate::name::{Facet, Key, Name, without_md};
use crate::twin::without_twins;

/// Which files a reader may know of.
pub(crate) type Visible<'a> = &'a dyn Fn(&NotePath) -> bool;

/// Where a link leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// To one file.
    Found {
        /// The file.
        path: NotePath,
        /// Whether the part after a wikilink's `|` named it, as in Dendron.
        by_alternative: bool,
    },
    /// To any of these, in path order.
    Ambiguous(Vec<NotePath>),
    /// Nowhere.
    Missing,
}

/// How a name matched, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tier {
    Path,
    Suffix,
    Alias,
    Title,
}

/// The files, at least one and no two of them twins, that a name matches in its best tier.
pub(crate) struct Match<'a> {
    pub(crate) tier: Tier,
    candidates: Vec<&'a Arc<Entry>>,
}

impl<'a> Match<'a> {
    pub(crate) fn only(&self) -> Option<&'a Arc<Entry>> {
        match self.candidates[..] {
            [only] => Some(only),
            _ => None,
        }
    }
}

/// Resolves names as if only the `visible` files existed.
#[derive(Clone, Copy)]
pub(crate) struct Resolver<'a, 'v> {
    pub(crate) files: &'a Files,
    visible: Visible<'v>,
    /// How many candidates to gather before giving up on an ambiguous name.
    limit: usize,
}

impl<'a> Resolver<'a, '_> {
    /// Sees every file, and tells one match from several at a cost that does not grow with them.
    pub(crate) fn new(files: &'a Files) -> Self {
        Self { files, visible: &|_| true, limit: 2 }
    }

    pub(crate) fn among<'v>(self, visible: Visible<'v>) -> Resolver<'a, 'v> {
        Resolver { files: self.files, visible, limit: self.limit }
    }

    pub(crate) fn up_to(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    pub(crate) fn sees(self, entry: &Entry) -> bool {
        (self.visible)(&entry.path)
    }

    pub(crate) fn resolution(self, from: &NotePath, target: &Target) -> Resolution {
        let Some((found, by_alternative)) =
            self.link(from, target).or_else(|| self.outside(from, target))
        else {
            return Resolution::Missing;
        };
        match found.only() {
            Some(entry) => Resolution::Found { path: entry.path.clone(), by_alternative },
            None => Resolution::Ambiguous(sorted_paths(found.candidates)),
        }
    }

    /// What a link matches within the graph, and whether its alternative made the match.
    pub(crate) fn link(self, from: &NotePath, target: &Target) -> Option<(Match<'a>, bool)> {
        let (name, alternative) = match target {
            Target::Wiki { name, alternative } => (name, alternative),
            Target::Relative(destination) => {
                return Some((self.relative(Facet::Path, from, destination)?, false));
            }
        };
        let by_name = match self.wiki(from, name) {
            Some(found) if found.tier <= Tier::Suffix => return Some((found, false)),
            weaker => weaker,
        };
        // A Dendron label is often some note's title, so a file name after the `|` outranks it.
        alternative
            .as_ref()
            .and_then(|alternative| self.wiki(from, alternative))
            .filter(|found| by_name.is_none() || found.tier <= Tier::Suffix)
            .map(|found| (found, true))
            .or(by_name.map(|found| (found, false)))
    }

    /// The notes that a claim could mean. Titles and aliases do not count: a new version of a fact
    /// often keeps both.
    pub(crate) fn claimed(self, claimant: &Entry, reference: &str) -> Vec<&'a Arc<Entry>> {
        let found = self.up_to(usize::MAX).wiki(&claimant.path, reference);
        let found = found.filter(|found| found.tier <= Tier::Suffix);
        let mut notes = found.map_or_else(Vec::new, |found| found.candidates);
        notes.retain(|entry| entry.meta().is_some());
        // The same bytes written under two scopes have one id.
        if notes.iter().any(|entry| entry.scope() == claimant.scope()) {
            notes.retain(|entry| entry.scope() == claimant.scope());
        }
        notes
    }

    /// The note that a claim means, if there is exactly one.
    pub(crate) fn subject(self, claimant: &Entry, reference: &str) -> Option<&'a Arc<Entry>> {
        match self.claimed(claimant, reference)[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// What one side of a wikilink matches.
    fn wiki(self, from: &NotePath, text: &str) -> Option<Match<'a>> {
        let by_path = self.wiki_path(Facet::Path, from, text);
        if is_anchored(text) { by_path } else { by_path.or_else(|| self.loose(&Name::new(text))) }
    }

    /// What `name` matches other than as a whole path. It is the same from every note.
    pub(crate) fn loose(self, name: &Name) -> Option<Match<'a>> {
        let suffix = name.tail_key(Facet::Suffix, INDEXED_SEGMENTS);
        let by_suffix = if name.segments() <= INDEXED_SEGMENTS {
            self.posted(Tier::Suffix, suffix)
        } else {
            let alike = self.files.postings.entries(suffix);
            self.gather(Tier::Suffix, alike.filter(|entry| Name::of(&entry.path).ends_with(name)))
        };
        by_suffix
            .or_else(|| self.posted(Tier::Alias, name.key(Facet::Alias)))
            .or_else(|| self.posted(Tier::Title, name.key(Facet::Title)))
    }

    /// The files under `key`. A thousand twins are not gone through for each link to their title.
    fn posted(self, tier: Tier, key: Key) -> Option<Match<'a>> {
        let Files { postings, entries, .. } = self.files;
        match postings.without_twins(key).as_deref() {
            Some([only]) if self.sees(only) => {
                self.gather(tier, entries.get(&only.path).into_iter())
            }
            Some([one, other]) if self.limit == 2 && self.sees(one) && self.sees(other) => self
                .gather(
                    tier,
                    [one, other].into_iter().filter_map(|entry| entries.get(&entry.path)),
                ),
            _ => self.gather(tier, postings.entries(key)),
        }
    }

    fn outside(self, from: &NotePath, target: &Target) -> Option<(Match<'a>, bool)> {
        let wiki = |text: &str| {
            self.wiki_path(Facet::Outside, from, text).or_else(|| {
                let key = Name::new(text).key(Facet::Sibling);
                self.gather(Tier::Suffix, self.files.postings.entries(key))
            })
        };
        match target {
            Target::Relative(path) => Some((self.relative(Facet::Outside, from, path)?, false)),
            Target::Wiki { name, alternative } => match wiki(name) {
                Some(found) => Some((found, false)),
                None => Some((wiki(alternative.as_ref()?)?, true)),
            },
        }
    }

    fn wiki_path(self, facet: Facet, from: &NotePath, text: &str) -> Option<Match<'a>> {
        if is_anchored(text) {
            return self.relative(facet, from, text);
        }
        self.path(facet, "", text).or_else(|| match from.folder() {
            "" => None,
            folder => self.path(facet, &prefix(folder), text),
        })
    }

    fn relative(self, facet: Facet, from: &NotePath, destination: &str) -> Option<Match<'a>> {
        self.path(facet, "", Target::resolve_relative(from, destination)?.as_str())
    }

    /// The files at `prefix`, byte for byte, followed by `rest` in any spelling.
    fn path(self, facet: Facet, prefix: &str, rest: &str) -> Option<Match<'a>> {
        let path = format!("{prefix}{rest}");
        let alike: Vec<_> = (self.files.postings.entries(Name::new(&path).key(facet)))
            .filter(|entry| entry.path.as_str().starts_with(prefix))
            .collect();
        let among = |is_wanted: &dyn Fn(&str) -> bool| {
            self.gather(
                Tier::Path,
                alike.iter().copied().filter(|entry| is_wanted(entry.path.as_str())),
            )
        };
        among(&|other| other == path)
            .or_else(|| among(&|other| without_md(other) == path))
            .or_else(|| among(&|_| true))
    }

    fn gather(self, tier: Tier, all: impl Iterator<Item = &'a Arc<Entry>>) -> Option<Match<'a>> {
        let visible = all.filter(|entry| self.sees(entry));
        let candidates = without_twins(visible, self.limit);
        (!candidates.is_empty()).then_some(Match { tier, candidates })
    }
}
