//! Claims: what a header says about other notes in `supersedes`, `superseded_by` and `retracts`.

use std::collections::{BTreeMap, BTreeSet};

use cairn_note::NotePath;
use serde::{Deserialize, Serialize};

use crate::entry::{Entry, Verb};
use crate::files::Files;
use crate::keys::claim_key;
use crate::name::Key;
use crate::resolve::Resolver;
use crate::table::Table;
use crate::twin::Node;

/// Which end of a claim a note is.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Claimant,
    Subject,
}

/// A note at one end of a claim.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Party {
    pub(crate) path: NotePath,
    pub(crate) node: Node,
}

/// A claim that means exactly one note.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Claim {
    verb: Verb,
    claimant: Party,
    subject: Party,
}

/// The claims, resolved. Unlike links they are few, and asked about for every note in a list.
#[derive(Clone, Default)]
pub(crate) struct Claims {
    /// All of a note's claims, by its path.
    by_claimant: Table,
    /// Each claim twice, under the nodes of its two ends.
    by_end: Table,
}

impl Party {
    fn of(entry: &Entry) -> Self {
        Self { path: entry.path.clone(), node: Node::of(entry) }
    }
}

impl Claim {
    /// Each end's node, and the name that the claim has under it.
    fn ends(&self) -> [(&Node, String); 2] {
        let Self { verb, claimant, subject } = self;
        [(claimant, Role::Claimant), (subject, Role::Subject)].map(|(party, role)| {
            (&party.node, format!("{}{}\0{}", sort(role, *verb), claimant.path, subject.path))
        })
    }
}

/// How the names start of the claims of one sort.
fn sort(role: Role, verb: Verb) -> String {
    format!("{}{}", role as u8, verb as u8)
}

impl Claims {
    pub(crate) fn tables(&mut self) -> [&mut Table; 2] {
        [&mut self.by_claimant, &mut self.by_end]
    }

    /// The claims of this sort that the members of `node` make, or are the subject of.
    pub(crate) fn of(
        &self,
        node: &Node,
        role: Role,
        verb: Verb,
    ) -> impl Iterator<Item = Claim> + use<'_> {
        self.by_end.starting_with(node.key(), sort(role, verb)).map(|(_, claim)| claim.read())
    }

    /// Whether `node` has a part in any claim.
    pub(crate) fn concern(&self, node: &Node) -> bool {
        self.by_end.rows(node.key(), "").next().is_some()
    }

    /// The nodes at either end of every claim that `node` has a part in.
    pub(crate) fn parties(&self, node: &Node) -> impl Iterator<Item = Node> + use<'_> {
        let claims = self.by_end.rows(node.key(), "").map(|(_, claim)| claim.read::<Claim>());
        claims.flat_map(|claim| [claim.claimant.node, claim.subject.node])
    }

    /// The notes said to supersede `node`, by their own headers or by its.
    pub(crate) fn later(&self, node: &Node) -> Vec<Party> {
        self.neighbours(node, Verb::SupersededBy, Verb::Supersedes)
    }

    /// The notes that `node` is said to supersede.
    pub(crate) fn earlier(&self, node: &Node) -> Vec<Party> {
        self.neighbours(node, Verb::Supersedes, Verb::SupersededBy)
    }

    /// The notes that `entry` supersedes or retracts, and those that do so to it.
    pub(crate) fn around(&self, entry: &Entry) -> [Vec<Party>; 2] {
        let node = Node::of(entry);
        let retractions = |role| self.of(&node, role, Verb::Retracts);
        let made = retractions(Role::Claimant).filter(|claim| claim.claimant.path == entry.path);
        let received = retractions(Role::Subject).filter(|claim| claim.subject.path == entry.path);
        let (mut before, mut after) = (self.earlier(&node), self.later(&node));
        before.extend(made.map(|claim| claim.subject));
        after.extend(received.map(|claim| claim.claimant));
        [before, after]
    }

    fn neighbours(&self, node: &Node, made: Verb, received: Verb) -> Vec<Party> {
        if !self.concern(node) {
            return Vec::new();
        }
        let made = self.of(node, Role::Claimant, made).map(|claim| claim.subject);
        let received = self.of(node, Role::Subject, received).map(|claim| claim.claimant);
        made.chain(received).collect()
    }

    /// Resolves anew the claims that the files at `paths` make, and those that could be about them.
    /// Returns the nodes that gained or lost one.
    pub(crate) fn update_around(&mut self, files: &Files, paths: &[NotePath]) -> BTreeSet<Node> {
        let mut names: BTreeSet<_> = paths.iter().map(|path| claim_key(path.name())).collect();
        names.extend(paths.iter().filter_map(|path| path.id().shortid().map(claim_key)));
        let others = names.into_iter().flat_map(|name| files.postings.paths(name));
        let claimants = BTreeSet::from_iter(others.chain(paths.iter().map(NotePath::as_str)));

        let (mut nodes, mut meanings) = (BTreeSet::new(), BTreeMap::new());
        for path in claimants {
            let mut claims = Vec::new();
            if let Some(claimant) = files.entries.get(path) {
                for (verb, reference) in claimant.claims() {
                    // Many notes of one folder may name a note that has many namesakes.
                    let asked =
                        [claimant.path.folder(), claimant.scope(), reference].map(str::to_owned);
                    let meant = meanings.entry(asked).or_insert_with(|| {
                        Resolver::new(files)
                            .subject(&claimant, reference)
                            .map(|note| Party::of(&note))
                    });
                    let claim = |subject| Claim { verb, claimant: Party::of(&claimant), subject };
                    claims.extend(meant.clone().map(claim));
                }
            }
            self.set(path, &claims, &mut nodes);
        }
        nodes
    }

    /// Records what the note at `path` claims now, and adds the nodes concerned to `nodes`.
    fn set(&mut self, path: &str, new: &[Claim], nodes: &mut BTreeSet<Node>) {
        let old: Vec<Claim> =
            self.by_claimant.get(Key::NONE, path).map(|old| old.read()).unwrap_or_default();
        if old == new {
            return;
        }
        for (node, name) in old.iter().flat_map(Claim::ends) {
            self.by_end.remove(node.key(), &name);
            nodes.insert(node.clone());
        }
        for claim in new {
            for (node, name) in claim.ends() {
                self.by_end.insert(node.key(), name, claim);
                nodes.insert(node.clone());
            }
        }
        match new {
            [] => self.by_claimant.remove(Key::NONE, path),
            _ => self.by_claimant.insert(Key::NONE, path, &new),
        }
    }
}
