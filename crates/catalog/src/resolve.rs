//! From the text of a link to the file it means, and back.

use std::sync::Arc;

use cairn_note::{NotePath, Target};
use itertools::Itertools;

use crate::entry::{Entry, sorted_paths};
use crate::files::{FEW, Files};
use crate::folder::prefix;
use crate::keys::{INDEXED_SEGMENTS, is_anchored, may_be_short};
use crate::name::{Facet, Key, Name, without_md};
use crate::twin::without_twins;

/// Which files a reader may know of.
pub(crate) type Visible<'a> = &'a dyn Fn(&NotePath) -> bool;

/// A note, and the position of one of its links.
pub(crate) type Mention = (Arc<Entry>, usize);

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
pub(crate) struct Match {
    pub(crate) tier: Tier,
    candidates: Vec<Arc<Entry>>,
}

impl Match {
    pub(crate) fn only(&self) -> Option<Arc<Entry>> {
        only(self.candidates.iter()).cloned()
    }
}

/// Resolves names as if only the `visible` files existed.
#[derive(Clone, Copy)]
pub(crate) struct Resolver<'a, 'v> {
    files: &'a Files,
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
        let found = self.link(from, target).or_else(|| self.outside(from, target));
        let Some((found, by_alternative)) = found else { return Resolution::Missing };
        match found.only() {
            Some(entry) => Resolution::Found { path: entry.path.clone(), by_alternative },
            None => Resolution::Ambiguous(sorted_paths(found.candidates)),
        }
    }

    /// What a link matches within the graph, and whether its alternative made the match.
    fn link(self, from: &NotePath, target: &Target) -> Option<(Match, bool)> {
        let (name, alternative) = match target {
            Target::Wiki { name, alternative } => (name, alternative),
            Target::Relative(destination) => {
                let found = self.relative(Facet::Path, from, destination);
                return Some((found.or_else(|| self.short(destination))?, false));
            }
        };
        // A Dendron label is often some note's title, so a file name after the `|` outranks it. It can
        // be a file's name too, as in `[[Tags|guide.topic.tags]]`, but no label has so many levels.
        let has_levels = |text: &String| text.matches('.').count() > 1 && !text.contains(' ');
        let is_label = alternative.as_ref().is_some_and(has_levels) && !name.contains('.');
        let by_name = match self.wiki(from, name) {
            Some(found) if found.tier <= Tier::Suffix && !is_label => return Some((found, false)),
            weaker => weaker,
        };
        alternative
            .as_ref()
            .and_then(|alternative| self.wiki(from, alternative))
            .filter(|found| by_name.is_none() || found.tier <= Tier::Suffix)
            .map(|found| (found, true))
            .or(by_name.map(|found| (found, false)))
    }

    /// What a Markdown link means in Obsidian, which writes a path from the top or only its end.
    fn short(self, destination: &str) -> Option<Match> {
        if !may_be_short(destination) {
            return None;
        }
        self.path(Facet::Path, "", destination).or_else(|| self.suffix(&Name::new(destination)))
    }

    /// The other files that the note at `path` links to, sorted.
    pub(crate) fn targets(self, path: &NotePath) -> Vec<NotePath> {
        let Some(entry) = self.files.get(path) else { return Vec::new() };
        sorted_paths((0..entry.links().len()).filter_map(|position| self.follow(&entry, position)))
    }

    /// The notes that link to `target`, lazily and in path order.
    pub(crate) fn sources(self, target: Arc<Entry>) -> impl Iterator<Item = Arc<Entry>> {
        let mut is_meant = |name: &Name| {
            let meant = self.loose(name).and_then(|found| found.only());
            meant.is_some_and(|meant| meant.path == target.path)
        };
        let mentions = self.mentions_of(&target, &mut is_meant);
        let mut last = None;
        mentions.filter_map(move |(source, position)| {
            let is_new = last.as_ref() != Some(&source.path) && self.sees(&source);
            self.follow(is_new.then_some(&source)?, position)
                .filter(|found| found.path == target.path)?;
            last = Some(source.path.clone());
            Some(source)
        })
    }

    /// The file that one of a note's links leads to, unless that is the note itself.
    pub(crate) fn follow(self, source: &Entry, position: usize) -> Option<Arc<Entry>> {
        let (found, _) = self.link(&source.path, source.links().get(position)?)?;
        found.only().filter(|target| target.path != source.path)
    }

    /// The links that could reach `target` by its path, and those that use one of its looser names
    /// for which `is_wanted` holds, in the order of their notes. Asking first is what spares each of
    /// a thousand notes with one title from visiting every link to that title.
    pub(crate) fn mentions_of(
        self,
        target: &Entry,
        is_wanted: &mut dyn FnMut(&Name) -> bool,
    ) -> impl Iterator<Item = Mention> + use<'a> {
        let Files { postings, entries, .. } = self.files;
        let path = target.path.as_str();
        // Each key comes with the folder whose notes may mean `target` by it; "" is every folder.
        let mut searches = Vec::new();
        if target.is_in_graph() {
            searches.push((Name::new(path).key(Facet::Link), ""));
            let suffixes =
                path.match_indices('/').map(|(at, _)| (&path[at + 1..], Some(&path[..at])));
            let titles =
                target.meta().into_iter().flat_map(|meta| meta.aliases.iter().chain([&meta.title]));
            let id = target.path.id();
            let names = titles.map(String::as_str).chain(id.shortid());
            for (text, folder) in suffixes.chain(names.map(|name| (name, None))) {
                let name = Name::new(text);
                let key = name.key(Facet::Link);
                if postings.paths(key).next().is_some() {
                    let folder = if is_wanted(&name) { Some("") } else { folder };
                    searches.extend(folder.map(|folder| (key, folder)));
                }
            }
        }
        searches.sort_unstable();
        searches.dedup_by_key(|(key, _)| *key);
        let links = searches.into_iter().map(|(key, folder)| postings.links(key, folder)).kmerge();
        let notes = links.filter_map(|(path, positions)| Some((entries.get(path)?, positions)));
        notes.flat_map(|(note, positions)| {
            positions.into_iter().map(move |position| (note.clone(), position))
        })
    }

    /// The notes that a claim could mean. Titles and aliases do not count: a new version of a fact
    /// often keeps both.
    pub(crate) fn claimed(self, claimant: &Entry, reference: &str) -> Vec<Arc<Entry>> {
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
    pub(crate) fn subject(self, claimant: &Entry, reference: &str) -> Option<Arc<Entry>> {
        only(self.claimed(claimant, reference).into_iter())
    }

    /// What one side of a wikilink matches.
    fn wiki(self, from: &NotePath, text: &str) -> Option<Match> {
        let by_path = self.wiki_path(Facet::Path, from, text);
        if is_anchored(text) { by_path } else { by_path.or_else(|| self.loose(&Name::new(text))) }
    }

    /// What `name` matches other than as a whole path. It is the same from every note.
    pub(crate) fn loose(self, name: &Name) -> Option<Match> {
        self.suffix(name)
            .or_else(|| self.posted(Tier::Suffix, name.key(Facet::Shortid)))
            .or_else(|| self.posted(Tier::Alias, name.key(Facet::Alias)))
            .or_else(|| self.posted(Tier::Title, name.key(Facet::Title)))
    }

    /// The files in folders whose path ends in `name`.
    fn suffix(self, name: &Name) -> Option<Match> {
        let suffix = name.tail_key(Facet::Suffix, INDEXED_SEGMENTS);
        if name.segments() <= INDEXED_SEGMENTS {
            return self.posted(Tier::Suffix, suffix);
        }
        let alike = self.files.posted(suffix);
        self.gather(Tier::Suffix, alike.filter(|entry| Name::of(&entry.path).ends_with(name)))
    }

    /// The files under `key`. A thousand twins are not gone through for each link to their title.
    fn posted(self, tier: Tier, key: Key) -> Option<Match> {
        let paths = Vec::from_iter(self.files.postings.paths(key).take(FEW + 1));
        if paths.len() <= FEW {
            return self.gather(tier, paths.iter().filter_map(|path| self.files.entries.get(path)));
        }
        let few = Some(self.files.first_two(key)).filter(|few| few.len() == 1 || self.limit == 2);
        match few.filter(|few| few.iter().all(|entry| self.sees(entry))) {
            Some(few) => self.gather(tier, few.into_iter()),
            None => self.gather(tier, self.files.posted(key)),
        }
    }

    fn outside(self, from: &NotePath, target: &Target) -> Option<(Match, bool)> {
        let wiki = |text: &str| {
            self.wiki_path(Facet::Outside, from, text).or_else(|| {
                let key = Name::new(text).key(Facet::Sibling);
                self.gather(Tier::Suffix, self.files.posted(key))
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

    fn wiki_path(self, facet: Facet, from: &NotePath, text: &str) -> Option<Match> {
        if is_anchored(text) {
            return self.relative(facet, from, text);
        }
        self.path(facet, "", text).or_else(|| match from.folder() {
            "" => None,
            folder => self.path(facet, &prefix(folder), text),
        })
    }

    fn relative(self, facet: Facet, from: &NotePath, destination: &str) -> Option<Match> {
        self.path(facet, "", Target::resolve_relative(from, destination)?.as_str())
    }

    /// The files at `prefix`, byte for byte, followed by `rest` in any spelling.
    fn path(self, facet: Facet, prefix: &str, rest: &str) -> Option<Match> {
        let path = format!("{prefix}{rest}");
        let posted = self.files.posted(Name::new(&path).key(facet));
        let alike: Vec<_> = posted.filter(|file| file.path.as_str().starts_with(prefix)).collect();
        let among = |is_wanted: &dyn Fn(&str) -> bool| {
            let wanted = alike.iter().filter(|entry| is_wanted(entry.path.as_str())).cloned();
            self.gather(Tier::Path, wanted)
        };
        among(&|other| other == path)
            .or_else(|| among(&|other| without_md(other) == path))
            .or_else(|| among(&|_| true))
    }

    fn gather(self, tier: Tier, all: impl Iterator<Item = Arc<Entry>>) -> Option<Match> {
        let visible = all.filter(|entry| self.sees(entry));
        let candidates = without_twins(visible, self.limit);
        (!candidates.is_empty()).then_some(Match { tier, candidates })
    }
}

pub(crate) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
