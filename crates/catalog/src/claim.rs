//! Claims: what a header says about other notes in `supersedes`, `superseded_by` and `retracts`.

use std::collections::BTreeSet;
use std::sync::Arc;

use cairn_note::{Meta, NotePath};

use crate::name::{Facet, Key, Name};
use crate::posting::Mention;
use crate::resolve::{Resolver, Tier};
use crate::twin::Node;
use crate::{Catalog, Entry};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Supersedes,
    SupersededBy,
    Retracts,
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

    /// The notes that `entry` makes claims of this sort about.
    pub(crate) fn subjects(&self, entry: &Entry, verb: Verb) -> Vec<&Arc<Entry>> {
        let claims = entry.meta().into_iter().flat_map(all).filter(|(it, _)| *it == verb);
        claims.filter_map(|(_, reference)| self.subject(entry, reference)).collect()
    }

    /// The notes that make a claim of this sort about `entry`.
    pub(crate) fn claimants(&self, entry: &Entry, verb: Verb) -> Vec<&Arc<Entry>> {
        let is_about_entry = |&(claimant, ordinal): &Mention<'_>| {
            nth(claimant, ordinal)
                .filter(|(it, _)| *it == verb)
                .and_then(|(_, reference)| self.subject(claimant, reference))
                .is_some_and(|subject| subject.path == entry.path)
        };
        self.claims_on(&entry.path).filter(is_about_entry).map(|(claimant, _)| claimant).collect()
    }

    /// The nodes whose standing depends directly on what is, or is not, at `path`.
    pub(crate) fn nodes_around(&self, path: &NotePath) -> BTreeSet<Node> {
        let node = self.entries.get(path).map(|entry| Node::of(entry));
        let members = node.map_or_else(Vec::new, |node| self.members(&node));
        let made = members.iter().flat_map(|member| claims_by(member));
        let paths = members.iter().map(|member| &member.path).chain([path]);
        let received = paths.flat_map(|path| self.claims_on(path));
        let mut nodes = self.parties(made.chain(received));
        nodes.extend(members.first().map(|member| Node::of(member)));
        nodes
    }

    /// Every node that makes a claim or is the subject of one.
    pub(crate) fn nodes_in_chains(&self) -> BTreeSet<Node> {
        self.parties(self.entries.values().flat_map(claims_by))
    }

    fn parties<'a>(&'a self, claims: impl Iterator<Item = Mention<'a>>) -> BTreeSet<Node> {
        let parties = claims.flat_map(|(claimant, ordinal)| {
            let subject = nth(claimant, ordinal).and_then(|(_, it)| self.subject(claimant, it));
            subject.into_iter().chain([claimant])
        });
        parties.map(|entry| Node::of(entry)).collect()
    }

    /// The claims that could be about a note at `path`.
    fn claims_on(&self, path: &NotePath) -> impl Iterator<Item = Mention<'_>> + use<'_> {
        self.postings.mentions(key(path.name()), "")
    }
}

fn claims_by(entry: &Arc<Entry>) -> impl Iterator<Item = Mention<'_>> {
    let count = entry.note().map_or(0, |meta| all(meta).count());
    (0..count).map(move |ordinal| (entry, ordinal))
}

/// The claim at this position in [`all`], in constant time.
fn nth(entry: &Entry, ordinal: usize) -> Option<(Verb, &String)> {
    let meta = entry.meta()?;
    let at = |verb, list, skipped: usize| Some((verb, <[String]>::get(list, ordinal - skipped)?));
    let (first, second) = (meta.supersedes.len(), meta.superseded_by.len());
    at(Verb::Supersedes, &meta.supersedes, 0)
        .or_else(|| at(Verb::SupersededBy, &meta.superseded_by, first))
        .or_else(|| at(Verb::Retracts, &meta.retracts, first + second))
}
