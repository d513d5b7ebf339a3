//! Claims: what a header says about other notes in `supersedes`, `superseded_by` and `retracts`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cairn_note::NotePath;
use imbl::OrdMap;

use crate::entry::{Entry, Verb};
use crate::files::Files;
use crate::keys::claim_key;
use crate::resolve::Resolver;
use crate::twin::Node;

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
    claimant: Arc<Entry>,
    subject: Arc<Entry>,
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
        let paths = [&self.claimant, &self.subject].map(|entry| entry.path.clone());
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

    /// The notes said to supersede `node`, by their own headers or by its.
    pub(crate) fn later(&self, node: &Node) -> Vec<&Arc<Entry>> {
        self.neighbours(node, Verb::SupersededBy, Verb::Supersedes)
    }

    /// The notes that `node` is said to supersede.
    pub(crate) fn earlier(&self, node: &Node) -> Vec<&Arc<Entry>> {
        self.neighbours(node, Verb::Supersedes, Verb::SupersededBy)
    }

    /// The notes that `entry` supersedes or retracts, and those that do so to it.
    pub(crate) fn around(&self, entry: &Entry) -> [Vec<&Arc<Entry>>; 2] {
        let node = Node::of(entry);
        let retractions = |role| self.of(&node, role, Verb::Retracts);
        let made = retractions(Role::Claimant).filter(|claim| claim.claimant.path == entry.path);
        let received = retractions(Role::Subject).filter(|claim| claim.subject.path == entry.path);
        let (mut before, mut after) = (self.earlier(&node), self.later(&node));
        before.extend(made.map(|claim| &claim.subject));
        after.extend(received.map(|claim| &claim.claimant));
        [before, after]
    }

    fn neighbours(&self, node: &Node, made: Verb, received: Verb) -> Vec<&Arc<Entry>> {
        let made = self.of(node, Role::Claimant, made).map(|claim| &claim.subject);
        let received = self.of(node, Role::Subject, received).map(|claim| &claim.claimant);
        made.chain(received).collect()
    }

    /// Resolves anew the claims that the files at `paths` make, and those that could be about them.
    /// Returns the nodes that gained or lost one.
    pub(crate) fn update_around(&mut self, files: &Files, paths: &[NotePath]) -> BTreeSet<Node> {
        let mut names: BTreeSet<_> = paths.iter().map(|path| claim_key(path.name())).collect();
        names.extend(paths.iter().filter_map(|path| path.id().shortid().map(claim_key)));
        let others = names.into_iter().flat_map(|name| files.postings.entries(name));
        let claimants = others.map(|entry| &entry.path).chain(paths).cloned().collect();
        self.update_by(files, claimants)
    }

    /// As [`Self::update_around`], for only the claims that these notes make.
    pub(crate) fn update_by(&mut self, files: &Files, paths: BTreeSet<NotePath>) -> BTreeSet<Node> {
        let (mut nodes, mut meanings) = (BTreeSet::new(), BTreeMap::new());
        for path in paths {
            let mut claims = Vec::new();
            if let Some(claimant) = files.get(&path) {
                for (verb, reference) in claimant.claims() {
                    // Many notes of one folder may name a note that has many namesakes.
                    let asked = [path.folder(), claimant.scope(), reference].map(str::to_owned);
                    let meant = meanings.entry(asked).or_insert_with(|| {
                        Resolver::new(files).subject(claimant, reference).cloned()
                    });
                    let claim = |subject| Claim { verb, claimant: claimant.clone(), subject };
                    claims.extend(meant.clone().map(claim));
                }
            }
            self.set(&path, claims, &mut nodes);
        }
        nodes
    }

    /// Records what the note at `path` claims now, and adds the nodes concerned to `nodes`.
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
