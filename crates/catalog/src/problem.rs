//! What is wrong with a note, in words that give away no file the reader may not see.

use cairn_note::{NotePath, Target};

use crate::folder::ancestors;
use crate::graph::Graph;
use crate::resolve::{Resolver, Visible};
use crate::twin::Node;
use crate::{Entry, Resolution};

/// Enough candidates to choose from, and few enough to read in one line.
const CANDIDATES_SHOWN: usize = 10;

/// One thing that is wrong with a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// What sort of thing.
    pub kind: FlawKind,
    /// In words, without the file's name.
    pub message: String,
}

/// The sorts of [`Flaw`], each with what leads to its place in the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FlawKind {
    /// Parsing met it at this line.
    Unreadable(usize),
    /// This link leads nowhere.
    BrokenLink(Target),
    /// This link could lead to several files.
    AmbiguousLink(Target),
    /// This name in the header means no note, or several.
    DanglingClaim(String),
    /// Notes supersede each other.
    Cycle,
    /// Another name differs only by case.
    Collision,
}

/// Finds flaws as if only some files existed.
#[derive(Clone, Copy)]
pub(crate) struct Checker<'a> {
    graph: &'a Graph,
    resolver: Resolver<'a, 'a>,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(graph: &'a Graph, visible: Visible<'a>) -> Self {
        let resolver = Resolver::new(&graph.files).among(visible).up_to(CANDIDATES_SHOWN + 1);
        Self { graph, resolver }
    }

    pub(crate) fn flaws(self, path: &NotePath) -> Vec<Flaw> {
        let Some(entry) = self.graph.files.get(path).filter(|entry| !entry.is_derived()) else {
            return Vec::new();
        };
        let parsing = entry.meta().into_iter().flat_map(|meta| &meta.problems);
        let mut flaws: Vec<_> = parsing
            .map(|problem| (FlawKind::Unreadable(problem.line as usize), problem.message.clone()))
            .collect();
        flaws.extend(entry.links().iter().filter_map(|link| self.link_problem(path, link)));
        if entry.note().is_some() {
            flaws.extend(entry.claims().filter_map(|(verb, reference)| {
                let message = self.claim_problem(&entry, verb.header_key(), reference)?;
                Some((FlawKind::DanglingClaim(reference.into()), message))
            }));
            flaws.extend(self.cycle_problem(&entry).map(|message| (FlawKind::Cycle, message)));
        }
        let rivals = self.graph.files.rivals(path, ancestors(path.as_str()));
        for rival in rivals.filter(|rival| self.can_see(rival)).take(CANDIDATES_SHOWN) {
            let advice = "on a disk that ignores case; rename one of them";
            flaws.push((FlawKind::Collision, format!("collides with \"{rival}\" {advice}")));
        }
        flaws.into_iter().map(|(kind, message)| Flaw { kind, message }).collect()
    }

    pub(crate) fn link_problem(self, from: &NotePath, link: &Target) -> Option<(FlawKind, String)> {
        match self.resolver.resolution(from, link) {
            Resolution::Found { .. } => None,
            _ if self.is_folder_link(from, link) => None,
            Resolution::Missing => {
                let message = format!("broken link {link}: no such file");
                Some((FlawKind::BrokenLink(link.clone()), message))
            }
            Resolution::Ambiguous(candidates) => {
                let any = either(candidates.iter());
                let message =
                    format!("ambiguous link {link}: could be {any}; write more of the path");
                Some((FlawKind::AmbiguousLink(link.clone()), message))
            }
        }
    }

    /// A forge shows a folder's listing, so a link to one works though it leads to no file.
    fn is_folder_link(self, from: &NotePath, link: &Target) -> bool {
        let Target::Relative(destination) = link else { return false };
        let inside = format!("{}/file", destination.trim_end_matches('/'));
        Target::resolve_relative(from, &inside).is_some_and(|file| self.can_see(file.folder()))
    }

    fn claim_problem(self, entry: &Entry, key: &str, reference: &str) -> Option<String> {
        match &self.resolver.claimed(entry, reference)[..] {
            [_] => None,
            [] => Some(format!("`{key}` names \"{reference}\", which is no note's id or path")),
            several => Some(format!(
                "`{key}` names \"{reference}\", which could be {}; write the path",
                either(several.iter().map(|entry| &entry.path))
            )),
        }
    }

    fn cycle_problem(self, entry: &Entry) -> Option<String> {
        let Graph { files, lineage, .. } = self.graph;
        let cycle = lineage.cycles.around(&Node::of(entry));
        let is_visible = |node| files.members(node).iter().any(|member| self.resolver.sees(member));
        (!cycle.is_empty() && cycle.iter().all(is_visible)).then(|| {
            "is in a cycle of notes that supersede each other, which is ignored; \
             remove one `supersedes` or `superseded_by`"
                .to_owned()
        })
    }

    fn can_see(self, file_or_folder: &str) -> bool {
        self.graph.files.entries.under(file_or_folder, None).any(|entry| self.resolver.sees(&entry))
    }
}

fn either<'a>(candidates: impl ExactSizeIterator<Item = &'a NotePath>) -> String {
    let others = (candidates.len() > CANDIDATES_SHOWN).then(|| "others".to_owned());
    let shown = candidates.take(CANDIDATES_SHOWN).map(|path| format!("\"{path}\""));
    shown.chain(others).collect::<Vec<_>>().join(" or ")
}
