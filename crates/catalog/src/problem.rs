//! What is wrong with a note, in words that give away no file the reader may not see.

use cairn_note::{NotePath, Target};

use crate::folder::ancestors;
use crate::resolve::Resolver;
use crate::twin::Node;
use crate::{Catalog, Entry, Resolution, claim};

/// Enough candidates to choose from, and few enough to read in one line.
const CANDIDATES_SHOWN: usize = 10;

impl Catalog {
    /// The problems of the file at `path`, as if only the `visible` files existed.
    ///
    /// Those that parsing found read `path:line: message`. Those between files (broken and ambiguous
    /// links, dangling claims, cycles, colliding names) read `path: message` and quote their cause.
    pub fn problems(&self, path: &NotePath, visible: &dyn Fn(&NotePath) -> bool) -> Vec<String> {
        let Some(entry) = self.entries.get(path).filter(|it| !it.is_derived()) else {
            return Vec::new();
        };
        let reader = Resolver { catalog: self, visible, limit: CANDIDATES_SHOWN + 1 };
        let mut messages = Vec::new();
        if let Some(meta) = entry.note() {
            messages.extend(meta.links.iter().filter_map(|link| reader.link_problem(path, link)));
            messages.extend(claim::all(meta).filter_map(|(verb, reference)| {
                reader.claim_problem(entry, verb.header_key(), reference)
            }));
            messages.extend(reader.cycle_problem(entry));
        }
        let rivals = self.rivals(path, ancestors(path.as_str())).filter(|it| reader.can_see(it));
        messages.extend(rivals.take(CANDIDATES_SHOWN).map(|rival| {
            format!("collides with \"{rival}\" on a disk that ignores case; rename one of them")
        }));

        let parsing = entry.meta().into_iter().flat_map(|meta| &meta.problems);
        parsing
            .map(|problem| format!("{path}:{}: {}", problem.line, problem.message))
            .chain(messages.iter().map(|message| format!("{path}: {message}")))
            .collect()
    }
}

impl Resolver<'_, '_> {
    fn link_problem(self, from: &NotePath, link: &Target) -> Option<String> {
        let written = || match link {
            Target::Wiki { name, alternative: None } => format!("[[{name}]]"),
            Target::Wiki { name, alternative: Some(other) } => format!("[[{name}|{other}]]"),
            Target::Relative(destination) => format!("({destination})"),
        };
        match self.resolution(from, link) {
            Resolution::Found { .. } => None,
            Resolution::Missing if self.is_folder_link(from, link) => None,
            Resolution::Missing => Some(format!("broken link {}: no such file", written())),
            Resolution::Ambiguous(candidates) => Some(format!(
                "ambiguous link {}: could be {}; write more of the path",
                written(),
                either(candidates.iter())
            )),
        }
    }

    /// A forge shows a folder's listing, so a link to one works though it leads to no file.
    fn is_folder_link(self, from: &NotePath, link: &Target) -> bool {
        let Target::Relative(destination) = link else { return false };
        let inside = format!("{}/file", destination.trim_end_matches('/'));
        Target::resolve_relative(from, &inside).is_some_and(|file| self.can_see(file.folder()))
    }

    fn claim_problem(self, entry: &Entry, key: &str, reference: &str) -> Option<String> {
        match &self.claimed(entry, reference)[..] {
            [_] => None,
            [] => Some(format!("`{key}` names \"{reference}\", which is no note's id or path")),
            several => Some(format!(
                "`{key}` names \"{reference}\", which could be {}; write the path",
                either(several.iter().map(|entry| &entry.path))
            )),
        }
    }

    fn cycle_problem(self, entry: &Entry) -> Option<String> {
        let cycle = self.catalog.lineage.cycles.around(&Node::of(entry));
        let is_visible =
            |node| self.catalog.members(node).iter().any(|it| (self.visible)(&it.path));
        (!cycle.is_empty() && cycle.iter().all(is_visible)).then(|| {
            "is in a cycle of notes that supersede each other, which is ignored; \
             remove one `supersedes` or `superseded_by`"
                .to_owned()
        })
    }

    fn can_see(self, file_or_folder: &str) -> bool {
        self.catalog.entries(file_or_folder, None).any(|entry| (self.visible)(&entry.path))
    }
}

fn either<'a>(candidates: impl ExactSizeIterator<Item = &'a NotePath>) -> String {
    let others = (candidates.len() > CANDIDATES_SHOWN).then(|| "others".to_owned());
    let shown = candidates.take(CANDIDATES_SHOWN).map(|path| format!("\"{path}\""));
    shown.chain(others).collect::<Vec<_>>().join(" or ")
}
