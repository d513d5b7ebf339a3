//! A notebook in memory, with what git and the disk would say of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::BStr;
use cairn_catalog::{Catalog, Entry, Version};
use cairn_note::{ETag, NotePath};
use cairn_rules::{Change, Config, Content, Earlier, FileLink, Filter, Gate, Grant, Offer, Reason};
use cairn_rules::{Filtering, Move, Scope, Surroundings, links_made, note_path};

/// A path and its new text; `None` deletes.
pub(crate) type File<'a> = (&'a str, Option<&'a str>);

/// git ignores `drafts/`, and `vault/` is under the filter `crypt`.
pub(crate) struct Notebook {
    files: BTreeMap<String, String>,
    config: Config,
    links: Vec<FileLink>,
    pub(crate) filtering: Filtering,
    pub(crate) publishes_canvases: bool,
}

pub(crate) fn owner() -> Grant {
    Grant::everything()
}

pub(crate) fn within(prefix: &str) -> Grant {
    Grant::new(&[prefix.into()], &Scope::ALL, &[]).unwrap()
}

pub(crate) fn path(text: &str) -> NotePath {
    NotePath::new(text).unwrap()
}

/// Put together here, so that the repository holds none.
pub(crate) fn credential() -> String {
    format!("{}_{}abc", "ghp", "q7Zk2Rv9Lm4".repeat(3))
}

fn version(text: &str) -> Version {
    Version(ETag::of(text.as_bytes()).hex().as_bytes()[..32].try_into().unwrap())
}

impl Notebook {
    pub(crate) fn with(config: &str, files: &[(&str, &str)]) -> Self {
        Self {
            files: files.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect(),
            config: Config::read(format!("format = 1\n{config}").as_bytes()).unwrap(),
            links: Vec::new(),
            filtering: Filtering::Applied,
            publishes_canvases: true,
        }
    }

    fn catalog(&self) -> Catalog {
        let entry = |(path, text): (&String, &String)| {
            Some(Arc::new(Entry::read(
                note_path(path.as_str().into())?,
                version(text),
                text.as_bytes(),
            )))
        };
        self.files.iter().filter_map(entry).collect()
    }

    fn change(&self, (path, text): &File) -> Change {
        let old = self.files.get(*path).map(|text| version(text));
        let mut change = Change::new(*path, old, text.map(|text| Content::of(text.as_bytes())));
        if path.starts_with("vault/") {
            change.filter = Some(Filter { name: "crypt".into(), outcome: self.filtering });
            change.new.iter_mut().for_each(|new| new.published = Arc::from(&b"\0ciphertext"[..]));
        }
        change
    }

    fn move_to(&self, (to, text): &File, files: &[File]) -> Option<Move> {
        let is_source = |(from, new): &&File| new.is_none() && Some(&*self.files[*from]) == *text;
        let (from, _) = files.iter().find(is_source)?;
        let leaves = from.starts_with("vault/") && !to.starts_with("vault/");
        Some(Move { from: path(from), leaves_filter: leaves.then(|| "crypt".into()) })
    }

    fn at_gate<T>(
        &self,
        offer: Offer,
        files: &[File],
        ask: impl FnOnce(&Gate, &[Change]) -> T,
    ) -> T {
        let describe = |file: &File| Change {
            moved: self.move_to(file, files).filter(|_| matches!(offer, Offer::Save)),
            ..self.change(file)
        };
        let (catalog, changes) = (self.catalog(), Vec::from_iter(files.iter().map(describe)));
        ask(&Gate { catalog: &catalog, config: &self.config, offer, surroundings: self }, &changes)
    }

    /// Why the gate refuses these files as one commit, if it does.
    pub(crate) fn refusal(&self, offer: Offer, files: &[File]) -> Option<Reason> {
        self.at_gate(offer, files, |gate, changes| {
            gate.check(changes).err().map(|refused| refused.reason)
        })
    }

    /// The saves among these that may be committed.
    pub(crate) fn passed<'a>(&self, files: &[File<'a>]) -> Vec<&'a str> {
        let verdicts = self.at_gate(Offer::Save, files, |gate, changes| gate.sort(changes));
        files
            .iter()
            .zip(verdicts)
            .filter(|(_, verdict)| verdict.is_ok())
            .map(|(file, _)| file.0)
            .collect()
    }

    /// Commits a write that was made on this machine.
    pub(crate) fn commit(&mut self, author: &Grant, files: &[File]) {
        let before = self.catalog();
        for (path, text) in files {
            match text {
                Some(text) => self.files.insert((*path).into(), (*text).into()),
                None => self.files.remove(*path),
            };
        }
        let paths: Vec<_> = files.iter().map(|file| path(file.0)).collect();
        self.links.extend(links_made([&before, &self.catalog()], &paths, author, self));
    }
}

impl Surroundings for Notebook {
    fn is_ignored(&self, path: &BStr) -> bool {
        path.starts_with(b"drafts/")
    }

    fn link_at(&self, _: &NotePath) -> Option<String> {
        None
    }

    fn has_private_file(&self, path: &NotePath) -> bool {
        path.as_str() == "diary.md"
    }

    fn publishes_canvases(&self) -> bool {
        self.publishes_canvases
    }

    fn filter_on(&self, path: &NotePath) -> Option<&str> {
        path.is_under("vault").then_some("crypt")
    }

    fn has_filtered_notes(&self) -> bool {
        self.files.keys().any(|path| path.starts_with("vault/"))
    }

    fn sources_of(&self, change: &Change) -> Vec<Earlier> {
        let is_copy = |text: &String| {
            change.new.as_ref().is_some_and(|new| *new.published == *text.as_bytes())
        };
        let copies = self.files.iter().filter(|(_, text)| is_copy(text));
        copies
            .map(|(path, text)| Earlier { path: path.as_str().into(), version: version(text) })
            .collect()
    }

    fn stored(&self, file: &Earlier) -> Option<Vec<u8>> {
        self.text(file).filter(|_| !file.path.starts_with(b"vault/"))
    }

    fn text(&self, file: &Earlier) -> Option<Vec<u8>> {
        self.files.get(&file.path.to_string()).map(|text| text.clone().into())
    }

    fn authors_of_link(&self, note: &NotePath, target: &str) -> Vec<Grant> {
        let links = self.links.iter().filter(|link| link.note == *note && link.target == target);
        links.map(|link| link.author.clone()).collect()
    }
}
