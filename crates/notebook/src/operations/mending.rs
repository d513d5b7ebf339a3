//! Keeping the meaning of every link, and of every claim to replace a note, when a file moves.

use std::collections::BTreeSet;
use std::sync::Arc;

use cairn_catalog::{Catalog, Entry, Resolution};
use cairn_error::{Error, ErrorCode, Result};
use cairn_note::edit::{Retarget, rename_claims, retarget};
use cairn_note::{NotePath, Target, Text, canvas, fold};

use crate::view::View;

/// One file's move, and the notebook on either side of it.
pub(super) struct Move<'a> {
    pub(super) from: &'a NotePath,
    pub(super) to: &'a NotePath,
    view: &'a View<'a>,
    before: &'a Catalog,
    after: Catalog,
}

impl<'a> Move<'a> {
    pub(super) fn new(
        view: &'a View<'a>,
        before: &'a Catalog,
        file: &'a Entry,
        to: &'a NotePath,
        bytes: &[u8],
    ) -> Self {
        let mut after = before.clone();
        after.replace_all([
            (file.path.clone(), None),
            (to.clone(), Some(Entry::read(to.clone(), file.version, bytes).into())),
        ]);
        Self { from: &file.path, to, view, before, after }
    }

    /// The other files that use a name which the moving one gives up, or one that it takes.
    pub(super) fn concerned(&self) -> impl Iterator<Item = Arc<Entry>> {
        let paths = BTreeSet::from_iter(
            [self.before.naming(self.from), self.after.naming(self.to)].concat(),
        );
        paths
            .into_iter()
            .filter(|path| ![self.from, self.to].contains(&path))
            .filter_map(|path| self.view.get(&path))
    }

    /// A version of the file that is at `was`, with its links and claims as they must be afterwards.
    /// What cannot be rewritten exactly stays, for [`Self::check`] to find.
    pub(super) fn mended(&self, was: &NotePath, bytes: &[u8]) -> Vec<u8> {
        let (is, saved) = (self.place_of(was), was.can_link().then(|| Text::decode(bytes)));
        let Some(saved) = saved.filter(|saved| saved.problem().is_none()) else {
            return bytes.into();
        };
        let linked = retargeted(is, &saved.text, |target| self.mend_link(was, target));
        saved.encode(rename_claims(&linked, |name| self.mend_claim(was, name)))
    }

    /// Refuses the move unless `old`, once it holds the `mended` bytes, means all that it meant.
    pub(super) fn check(&self, old: &Entry, mended: &[u8]) -> Result<()> {
        let new = Entry::read(self.place_of(&old.path).clone(), old.version, mended);
        let links = [old, &new].map(|entry| BTreeSet::from_iter(entry.links()));
        let link = self.first_lost(
            links,
            |target| self.follow(self.before, &old.path, target),
            |target| self.follow(&self.after, &new.path, target),
        );
        let claims = [old, &new].map(|entry| BTreeSet::from_iter(entry.claimed_names()));
        let claim = self.first_lost(
            claims,
            |name| self.subject(self.before, &old.path, name),
            |name| self.subject(&self.after, &new.path, name),
        );
        let Some(lost) = link.map(Target::to_string).or(claim.map(|name| format!("{name:?}")))
        else {
            return Ok(());
        };
        let message = format!(
            "after this move, {lost:.200} in {} could not be made to lead where it does now",
            old.path
        );
        let next = match old.meta().and_then(|meta| meta.problems.first()) {
            Some(problem) => format!("mend that note first, and run `cairn sync`: at {problem}"),
            None => "choose a name without # | [ ] ^ or @".into(),
        };
        Err(Error::new(ErrorCode::EditFailed, message, next))
    }

    /// The first of the old names that led to a file, and now leads elsewhere or has no stand-in.
    fn first_lost<T: Ord + Copy>(
        &self,
        [old, new]: [BTreeSet<T>; 2],
        meant: impl Fn(T) -> Option<NotePath>,
        means: impl Fn(T) -> Option<NotePath>,
    ) -> Option<T> {
        let reached = BTreeSet::from_iter(new.iter().filter_map(|name| means(*name)));
        old.into_iter().find(|name| {
            meant(*name).is_some_and(|file| {
                let file = self.place_of(&file);
                !reached.contains(file)
                    || (new.contains(name) && means(*name).as_ref() != Some(file))
            })
        })
    }

    fn place_of<'p>(&'p self, path: &'p NotePath) -> &'p NotePath {
        if path == self.from { self.to } else { path }
    }

    /// Hidden files do not count, since mending a link to one would spell out its path.
    fn resolve(&self, catalog: &Catalog, note: &NotePath, target: &Target) -> Resolution {
        catalog.resolve_among(note, target, &|path| self.view.sees(path))
    }

    fn follow(&self, catalog: &Catalog, note: &NotePath, target: &Target) -> Option<NotePath> {
        match self.resolve(catalog, note, target) {
            Resolution::Found { path, .. } => Some(path),
            _ => None,
        }
    }

    fn subject(&self, catalog: &Catalog, note: &NotePath, name: &str) -> Option<NotePath> {
        catalog.subject(note, name).filter(|subject| self.view.sees(subject))
    }

    fn mend_claim(&self, was: &NotePath, name: &str) -> Option<String> {
        let meant = self.subject(self.before, was, name)?;
        let meant = self.place_of(&meant);
        let means_it = |name: &str| {
            self.subject(&self.after, self.place_of(was), name).as_ref() == Some(meant)
        };
        let id = meant.id().to_string();
        (!means_it(name)).then(|| if means_it(&id) { id } else { meant.to_string() })
    }

    /// How a link in the file at `was` must be spelled to keep its meaning.
    fn mend_link(&self, was: &NotePath, target: &Target) -> Option<Retarget> {
        let is = self.place_of(was);
        let (meant, by_alternative) = match (self.resolve(self.before, was, target), target) {
            (Resolution::Found { path, by_alternative }, _) => (path, by_alternative),
            // A link to what does not exist yet still means that place.
            (Resolution::Missing, Target::Relative(destination)) if was != is => {
                (Target::resolve_relative(was, destination)?, false)
            }
            _ => return None,
        };
        let (meant_before, meant) = (&meant, self.place_of(&meant));
        let leads_there =
            |target: &Target| self.follow(&self.after, is, target).as_ref() == Some(meant);
        match target {
            Target::Relative(destination) => {
                // A forge follows only the literal path, so a link that it could follow stays one.
                let is_literal =
                    |note, file| Target::resolve_relative(note, destination).as_ref() == Some(file);
                let is_right = is_literal(is, meant)
                    || (!is_literal(was, meant_before) && leads_there(target));
                (!is_right).then(|| Retarget::Destination(meant.link_from(is.folder())))
            }
            Target::Wiki { name: first, alternative } => {
                let old = alternative.as_ref().filter(|_| by_alternative).unwrap_or(first);
                // The old name may live on as a title, but editors follow only a file's name.
                let is_name_of =
                    |file: &NotePath| [file.stem(), file.name()].map(fold).contains(&fold(old));
                if leads_there(target) && (is_name_of(meant) || !is_name_of(meant_before)) {
                    return None;
                }
                let full = meant.as_str().strip_suffix(".md").unwrap_or(meant.as_str());
                let short = full.rsplit('/').next().unwrap_or(full);
                let may_be_short = !old.contains('/') && self.view.sees_everything();
                let names = may_be_short.then_some(short).into_iter().chain([full, meant.as_str()]);
                let mut names = names.map(String::from);
                let name = names.find(|name| {
                    leads_there(&Target::Wiki { name: name.clone(), alternative: None })
                })?;
                // What comes before the pipe is tried first, so it is the side to change if it now fits a file.
                let relabelled =
                    Target::Wiki { name: first.clone(), alternative: Some(name.clone()) };
                Some(if by_alternative && leads_there(&relabelled) {
                    Retarget::Alternative(name)
                } else {
                    Retarget::Name(name)
                })
            }
        }
    }
}

/// The text of the note or the canvas at `path`, with each link put through `new_target`.
pub(super) fn retargeted(
    path: &NotePath,
    text: &str,
    new_target: impl FnMut(&Target) -> Option<Retarget>,
) -> String {
    if path.is_canvas() {
        canvas::retarget(path, text, new_target)
    } else {
        retarget(text, new_target)
    }
}
