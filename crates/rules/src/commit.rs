//! The rules that look at all of a commit's files together.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cairn_catalog::{Catalog, Content, Entry, Version};
use cairn_note::NotePath;

use crate::links::Links;
use crate::standing::{self, Replacement};
use crate::{CONFIG_PATH, Change, Config, Gate, Grant, Move, Offer, Reason, Refusal};

/// More files than this vanishing at once is likelier an accident than a decision.
pub const MASS_DELETION: usize = 20;

/// A change, with the verdict so far.
struct Candidate<'a> {
    change: &'a Change,
    /// `None` for a file that the catalog would not know.
    path: Option<NotePath>,
    /// What the catalog would hold. It is parsed only if a rule needs it.
    entry: Option<Arc<Entry>>,
    /// Set by the first rule that refuses it.
    refused: OnceCell<Reason>,
}

impl Gate<'_> {
    /// Judges one commit by every rule.
    pub fn check(&self, changes: &[Change]) -> Result<(), Refusal> {
        changes.iter().try_for_each(|change| self.check_file(change))?;
        first(self.sort(changes))?;
        self.check_filters_are_kept(changes)
    }

    /// The part of [`Self::check`] that asks whether the changes need review.
    pub fn check_review(&self, changes: &[Change]) -> Result<(), Refusal> {
        let changes_config = || changes.iter().any(|change| change.path == CONFIG_PATH);
        if self.config.review.is_empty() && !changes_config() {
            return Ok(());
        }
        let mut candidates = candidates(changes);
        parse(&mut candidates);
        self.refuse_reviewed_files(&candidates);
        self.refuse_effects(&candidates);
        self.refuse_unknown_claims(&candidates);
        first(verdicts(candidates))
    }

    /// The part of [`Self::check`] that looks at the files together. It gives a verdict on each, and
    /// those that it does not refuse may be committed without the rest. An attachment's bytes are
    /// not looked at.
    pub fn sort(&self, changes: &[Change]) -> Vec<Result<(), Refusal>> {
        let mut candidates = candidates(changes);
        if matches!(self.offer, Offer::Synced) {
            return verdicts(candidates);
        }
        let has_attachments = candidates.iter().any(|candidate| self.needs_link(candidate));
        if has_attachments || self.guards_effects() {
            parse(&mut candidates);
        }
        if has_attachments {
            self.refuse_strays(&candidates);
        }
        self.refuse_collisions(&candidates);
        refuse_moves_out_of_filters(&candidates);
        self.refuse_claims(&candidates);
        self.refuse_reviewed_files(&candidates);
        self.refuse_effects(&candidates);
        self.refuse_unknown_claims(&candidates);
        if has_attachments {
            self.refuse_unlinked(&mut candidates);
        }
        verdicts(candidates)
    }

    /// Settles the new attachments that no link names, as [`Self::refuse_unlinked`] would. A folder may hold
    /// any number of them, and the other rules then pass them over.
    fn refuse_strays(&self, candidates: &[Candidate]) {
        let mut saved = Catalog::default();
        let linking = candidates.iter().filter_map(|candidate| candidate.entry.clone());
        saved.replace_all(
            linking
                .filter(|entry| !entry.links().is_empty())
                .map(|entry| (entry.path.clone(), Some(entry))),
        );
        refuse(candidates, |candidate| {
            let (Change { old, new, moved, .. }, path) =
                (candidate.change, candidate.path.as_ref()?);
            let is_new = old.is_none() && new.is_some() && moved.is_none();
            let is_named = || self.catalog.may_link_to(path) || saved.may_link_to(path);
            (is_new && self.needs_link(candidate) && !is_named()).then_some(Reason::Unlinked)
        });
    }

    /// New names must not clash with each other either, but may take the place of old ones.
    fn refuse_collisions(&self, candidates: &[Candidate]) {
        let mut names = self.catalog.clone();
        let removed = candidates.iter().filter(|candidate| candidate.change.new.is_none());
        names.replace_all(removed.filter_map(|candidate| Some((candidate.path.clone()?, None))));
        let has_company = candidates.len() > 1;
        refuse(candidates, |candidate| {
            let (path, _) = candidate.replacement().filter(|_| candidate.change.new.is_some())?;
            if self.catalog.get(path.as_str()).is_some() {
                return None;
            }
            let collision = names.collision(path);
            if collision.is_none() && has_company {
                names.insert(Entry::attachment(path.clone(), Version([0; 32]), 0).into());
            }
            collision.map(Reason::Collision)
        });
    }

    fn refuse_claims(&self, candidates: &[Candidate]) {
        let all = replacements(candidates);
        refuse(candidates, |candidate| {
            if candidate.change.is_bookkeeping {
                return None;
            }
            standing::check_claims(self, candidate.replacement()?, &all).err()
        });
    }

    fn refuse_reviewed_files(&self, candidates: &[Candidate]) {
        if !self.offer.is_direct() {
            return;
        }
        let policy = &self.config.review;
        refuse(candidates, |Candidate { change, path, entry, .. }| {
            if change.path == CONFIG_PATH
                && let Some(new) = &change.new
                && Config::read(&new.text).is_ok_and(|new| new.loosens(self.config))
            {
                return Some(Reason::LoosensRules);
            }
            let old = path.as_ref().and_then(|path| self.catalog.get(path.as_str()));
            let is_covered = policy.covers_everything()
                || old.iter().chain(entry).any(|entry| policy.covers(entry));
            (is_covered && !change.is_bookkeeping).then(|| Reason::NeedsReview(change.path.clone()))
        });
    }

    /// The files are tried together, since the halves of a move are harmless only so. If that fails,
    /// each is added in turn to find those at fault.
    fn refuse_effects(&self, candidates: &[Candidate]) {
        // A write through a door is made whole or not at all.
        let is_whole = self.offer.grant().is_some();
        if (is_whole && candidates.iter().any(Candidate::is_refused)) || !self.guards_effects() {
            return;
        }
        let Err(reason) = standing::apply(self, self.catalog, &replacements(candidates)) else {
            return;
        };
        if is_whole {
            return refuse(candidates, |_| Some(reason.clone()));
        }
        let mut so_far = self.catalog.clone();
        refuse(candidates, |candidate| {
            let after = standing::apply(self, &so_far, &[candidate.replacement()?]);
            after.map(|after| so_far = after).err()
        });
    }

    fn refuse_unknown_claims(&self, candidates: &[Candidate]) {
        if !self.guards_review() {
            return;
        }
        let unknown = standing::unknown_claims(self.catalog, &replacements(candidates));
        refuse(candidates, |Candidate { change, path, .. }| {
            let name = unknown.get(path.as_ref()?)?;
            (!change.is_bookkeeping).then(|| Reason::UnknownClaim(name.clone()))
        });
    }

    /// A door names the file that it writes, but a save is taken only if it belongs to the notes.
    fn needs_link(&self, candidate: &Candidate) -> bool {
        let is_document = |path: &NotePath| {
            let is_shared = candidate.change.old.is_some() || candidate.change.moved.is_some();
            path.is_markdown()
                || (path.is_canvas() && (is_shared || self.surroundings.publishes_canvases()))
        };
        let is_attachment =
            |path: &NotePath| !is_document(path) && !self.config.include.is_match(path.as_str());
        self.offer.is_save()
            && !candidate.change.follows_folder
            && candidate.path.as_ref().is_some_and(is_attachment)
    }

    /// Only the links of notes that pass count. All attachments are in place meanwhile, so that a
    /// link leads where it does in the person's editor.
    fn refuse_unlinked(&self, candidates: &mut [Candidate]) {
        let (mut after, mut changed, mut files) = (self.catalog.clone(), Vec::new(), Vec::new());
        for candidate in candidates.iter().filter(|candidate| !candidate.is_stray()) {
            let Some(path) = &candidate.path else { continue };
            let entry = match candidate.is_refused() || self.needs_link(candidate) {
                false => candidate.entry.clone(),
                true if path.is_markdown() => continue,
                // The links of a canvas count only once it is published.
                true => candidate
                    .entry
                    .as_ref()
                    .map(|new| Entry::attachment(path.clone(), new.version, new.size).into()),
            };
            files.push((path.clone(), entry));
            changed.push(path.clone());
        }
        after.replace_all(files);
        let person = Grant::everything();
        let links = Links::new([self.catalog, &after], &changed, &person, self.surroundings);
        for candidate in candidates
            .iter_mut()
            .filter(|candidate| !candidate.is_stray() && self.needs_link(candidate))
        {
            let Some(path) = &candidate.path else { continue };
            // If the deletion may be published, the new name must be, or the team loses the file.
            let moved = candidate.change.moved.as_ref();
            if moved.is_some_and(|moved| links.check(&moved.from, true).is_ok()) {
                continue;
            }
            // It outranks review, since `sync --propose` would not take the file either.
            if let Err(reason) = links.check(path, candidate.change.old.is_some()) {
                candidate.refused = reason.into();
            }
        }
    }

    /// A move through a door would publish in the clear what the filter had encrypted.
    fn check_filters_are_kept(&self, changes: &[Change]) -> Result<(), Refusal> {
        if self.offer.grant().is_none() {
            return Ok(());
        }
        for source in changes.iter().filter(|change| change.new.is_none()) {
            let Some(filter) = &source.filter else { continue };
            let text = source.earlier().and_then(|old| self.surroundings.text(&old));
            let is_bare_copy = |change: &&Change| {
                change.filter != source.filter
                    && change.new.as_ref().is_some_and(|new| text.as_deref() == Some(&new.text))
            };
            if let Some(copy) = changes.iter().find(is_bare_copy) {
                return Err(Refusal::of(copy, Reason::LeavesFilter(filter.name.clone())));
            }
        }
        Ok(())
    }
}

/// Renaming an encrypted folder would publish it in the clear. The old name stays too, so that the
/// team does not lose the file meanwhile.
fn refuse_moves_out_of_filters(candidates: &[Candidate]) {
    let mut halves = HashMap::new();
    for Candidate { change, path, .. } in candidates {
        let Some(Move { from, leaves_filter: Some(filter) }) = &change.moved else { continue };
        let Some(path) = path else { continue };
        halves.extend([path, from].map(|half| (half, Reason::LeavesFilter(filter.clone()))));
    }
    refuse(candidates, |candidate| halves.get(candidate.path.as_ref()?).cloned());
}

/// Whether too many files vanish at once. One whose bytes have `arrived` elsewhere was only moved.
pub fn is_mass_deletion(
    deleted: impl Iterator<Item = Arc<Entry>>,
    arrived: &HashSet<Version>,
) -> bool {
    let vanished = deleted
        .filter(|entry| entry.content != Content::Derived && !arrived.contains(&entry.version));
    vanished.count() > MASS_DELETION
}

impl Candidate<'_> {
    fn is_refused(&self) -> bool {
        self.refused.get().is_some()
    }

    fn is_stray(&self) -> bool {
        matches!(self.refused.get(), Some(Reason::Unlinked))
    }

    /// What it does to the catalog, unless it is refused.
    fn replacement(&self) -> Option<Replacement<'_>> {
        (!self.is_refused()).then_some((self.path.as_ref()?, self.entry.as_ref()))
    }
}

fn candidates(changes: &[Change]) -> Vec<Candidate<'_>> {
    let candidate = |change| {
        let path = Change::note_path(change);
        Candidate { change, path, entry: None, refused: OnceCell::new() }
    };
    changes.iter().map(candidate).collect()
}

fn parse(candidates: &mut [Candidate]) {
    for Candidate { change, path, entry, .. } in candidates {
        *entry = path.as_ref().and_then(|path| change.entry(path));
    }
}

fn replacements<'a>(candidates: &'a [Candidate]) -> Vec<Replacement<'a>> {
    candidates.iter().filter_map(Candidate::replacement).collect()
}

/// Gives each candidate that has passed so far its reason, if it has one.
fn refuse(candidates: &[Candidate], mut rule: impl FnMut(&Candidate) -> Option<Reason>) {
    for candidate in candidates {
        if let Some(reason) = rule(candidate) {
            candidate.refused.get_or_init(|| reason);
        }
    }
}

fn verdicts(candidates: Vec<Candidate>) -> Vec<Result<(), Refusal>> {
    let verdict = |Candidate { change, refused, .. }| match refused.into_inner() {
        Some(reason) => Err(Refusal::of(change, reason)),
        None => Ok(()),
    };
    candidates.into_iter().map(verdict).collect()
}

/// A change that needs review can still be made, so any other refusal is the one to tell.
fn first(verdicts: Vec<Result<(), Refusal>>) -> Result<(), Refusal> {
    let refusals = verdicts.into_iter().filter_map(Result::err);
    refusals.min_by_key(|refusal| refusal.reason.needs_review()).map_or(Ok(()), Err)
}
