//! Claims: what a header says about other notes in `supersedes`, `superseded_by` and `retracts`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cairn_note::{Meta, NotePath};
use imbl::OrdMap;

use crate::name::{Facet, Key, Name};
use crate::resolve::{Resolver, Tier};
use crate::twin::Node;
use crate::{Catalog, Entry};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verb {
    Supersedes,
    SupersededBy,
    Retracts,
}

/// Which end of a claim a note is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Claimant,
    Subject,
}

/// A claim that means exactly one note.
#[derive(Clone)]
pub(crate) struct Claim {
    verb: Verb,
    pub(crate) claimant: Arc<Entry>,
    pub(crate) subject: Arc<Entry>,
}

/// A node's part in a claim, and the paths of the claimant and the subject. Those are `None` only
/// as the start of a range.
type End = (Node, Role, Verb, Option<[NotePath; 2]>);

/// The claims, resolved. Unlike links they are few, and asked about for every note in a list.
#[derive(Clone, Default)]
pub(crate) struct Claims {
    by_claimant: OrdMap<NotePath, Vec<Claim>>,
    by_end: OrdMap<End, Claim>,
}

impl Claim {
    fn ends(&self) -> [End; 2] {
        let paths = [&self.claimant, &self.subject].map(|it| it.path.clone());
        [(&self.claimant, Role::Claimant), (&self.subject, Role::Subject)]
            .map(|(entry, role)| (Node::of(entry), role, self.verb, Some(paths.clone())))
    }

    fn is(&self, other: &Self) -> bool {
        self.verb == other.verb
            && Arc::ptr_eq(&self.claimant, &other.claimant)
            && Arc::ptr_eq(&self.subject, &other.subject)
    }
}

impl Claims {
    /// The claims of this sort that the members of `node` make, or are the subject of.
    pub(crate) fn of(
        &self,
        node: &Node,
        role: Role,
        verb: Verb,
    ) -> impl Iterator<Item = &Claim> + use<'_> {
        let start = (node.clone(), role, verb, None);
        (self.by_end.range(start.clone()..))
            .take_while(move |(end, _)| (&end.0, end.1, end.2) == (&start.0, role, verb))
            .map(|(_, claim)| claim)
    }

    /// The nodes at either end of every claim that `node` has a part in.
    pub(crate) fn parties(&self, node: &Node) -> impl Iterator<Item = Node> + use<'_> {
        let start = (node.clone(), Role::Claimant, Verb::Supersedes, None);
        (self.by_end.range(start.clone()..))
            .take_while(move |(end, _)| end.0 == start.0)
            .flat_map(|(_, claim)| [Node::of(&claim.claimant), Node::of(&claim.subject)])
    }

    /// Records what the note at `path` claims now, and adds the nodes that this concerns to `nodes`.
    fn set(&mut self, path: &NotePath, new: Vec<Claim>, nodes: &mut BTreeSet<Node>) {
        let old = self.by_claimant.get(path).map_or(&[][..], Vec::as_slice);
        if old.len() == new.len() && old.iter().zip(&new).all(|(old, new)| old.is(new)) {
            return;
        }
        for end in self.by_claimant.remove(path).iter().flatten().flat_map(Claim::ends) {
            self.by_end.remove(&end);
            nodes.insert(end.0);
        }
        for claim in &new {
            for end in claim.ends() {
                nodes.insert(end.0.clone());
                self.by_end.insert(end, claim.clone());
            }
        }
        if !new.is_empty() {
            self.by_claimant.insert(path.clone(), new);
        }
    }
}

impl Verb {
    pub(crate) fn header_key(self) -> &'static str {
        match self {
            Self::Supersedes => "supersedes",
            Self::SupersededBy => "superseded_by",
            Self::Retracts => "retracts",
        }
    }
}

pub(crate) fn all(meta: &Meta) -> impl Iterator<Item = (Verb, &String)> {
    let list = |verb, references| std::iter::repeat(verb).zip(references);
    list(Verb::Supersedes, &meta.supersedes)
        .chain(list(Verb::SupersededBy, &meta.superseded_by))
        .chain(list(Verb::Retracts, &meta.retracts))
}

/// The key that a reference shares with the path of every note it could mean.
pub(crate) fn key(reference: &str) -> Key {
    Name::new(reference).tail_key(Facet::Claim, 1)
}

impl<'a> Resolver<'a, '_> {
    /// The notes that a claim could mean. Titles and aliases do not count: a new version of a fact
    /// often keeps both.
    pub(crate) fn claimed(self, claimant: &Entry, reference: &str) -> Vec<&'a Arc<Entry>> {
        let found = Self { limit: usize::MAX, ..self }.wiki(&claimant.path, reference);
        let found = found.filter(|found| found.tier <= Tier::Suffix);
        let mut notes = found.map_or_else(Vec::new, |found| found.candidates);
        notes.retain(|entry| entry.meta().is_some());
        // The same bytes written under two scopes have one id.
        if notes.iter().any(|entry| entry.scope() == claimant.scope()) {
            notes.retain(|entry| entry.scope() == claimant.scope());
        }
        notes
    }
}

impl Catalog {
    /// The note that a claim means, if there is exactly one.
    pub(crate) fn subject(&self, claimant: &Entry, reference: &str) -> Option<&Arc<Entry>> {
        match self.resolver().claimed(claimant, reference)[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// Resolves anew the claims that the files at `paths` make, and those that could be about them.
    /// Returns the nodes that gained or lost one.
    pub(crate) fn update_claims_around(&mut self, paths: &[NotePath]) -> BTreeSet<Node> {
        let names: BTreeSet<_> = paths.iter().map(|path| key(path.name())).collect();
        let others = names.into_iter().flat_map(|name| self.postings.entries(name));
        let claimants = others.map(|entry| &entry.path).chain(paths).cloned().collect();
        self.update_claims_by(claimants)
    }

    /// As [`Self::update_claims_around`], for only the claims that these notes make.
    pub(crate) fn update_claims_by(&mut self, claimants: BTreeSet<NotePath>) -> BTreeSet<Node> {
        let (mut nodes, mut meanings) = (BTreeSet::new(), BTreeMap::new());
        for path in claimants {
            let mut claims = Vec::new();
            if let Some(claimant) = self.entries.get(&path) {
                for (verb, reference) in claimant.note().into_iter().flat_map(all) {
                    // Many notes of one folder may name a note that has many namesakes.
                    let asked = [path.folder(), claimant.scope(), reference].map(str::to_owned);
                    let meant = meanings
                        .entry(asked)
                        .or_insert_with(|| self.subject(claimant, reference).cloned());
                    let claim = |subject| Claim { verb, claimant: claimant.clone(), subject };
                    claims.extend(meant.clone().map(claim));
                }
            }
            self.lineage.claims.set(&path, claims, &mut nodes);
        }
        nodes
    }
}
