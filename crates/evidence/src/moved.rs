//! Following cited lines into another file, by their content. So it makes no difference whether git
//! would call it a rename, or whether it has been told yet.

use std::cmp::Reverse;

use cairn_git::{Id, Repository};

use crate::checkout::Checkout;
use crate::comparison::{Comparison, Sought};
use crate::files::Stats;
use crate::source::{comment_marker, extension};

/// How much is read in the search for one citation, the likeliest files first.
pub(crate) const MOST_FILES: usize = 1000;
const MOST_BYTES: u64 = 8 << 20;

/// Of the files that have some of its lines, this many are compared in full.
const COMPARED: usize = 3;

/// The files that are new or differ between two trees, the new ones first.
pub(crate) fn written_between(repo: &Repository, old: Id, new: Id) -> Vec<String> {
    let mut changes = repo.objects.diff_in_history(old, new).unwrap_or_default();
    changes.retain(|change| change.new.is_some());
    changes.sort_by_key(|change| change.old.is_some());
    changes.iter().map(|change| change.path.to_string()).collect()
}

/// Which of the worktree's `candidates` has most of the lines, and did not have them in `before`.
pub(crate) fn find(
    sought: &Sought,
    candidates: &[String],
    (checkout, stats): (&Checkout, &Stats),
    before: Id,
) -> Option<(String, Comparison)> {
    let (old, files) = (&sought.citation.path, &checkout.files);
    let (old_stem, old_extension, old_marker) = (stem(old), extension(old), comment_marker(old));
    // Code stays in its language, or goes to a near one such as from JavaScript to TypeScript.
    let is_akin = |path: &str| {
        extension(path) == old_extension
            || stem(path) == old_stem
            || (old_marker.is_some() && comment_marker(path) == old_marker)
    };
    let mut candidates =
        Vec::from_iter(candidates.iter().filter(|path| *path != old && is_akin(path)));
    candidates
        .sort_by_cached_key(|path| (stem(path) != old_stem, extension(path) != old_extension));

    let (fingerprint, mut room) = (&sought.fingerprint, MOST_BYTES);
    let mut traces = |path: &str| {
        Some(fingerprint.traces_in(&*files.lines(
            (path, fingerprint.comments),
            stats,
            &mut room,
        )?))
        .filter(|traces| *traces > 0)
    };
    let traced =
        candidates.into_iter().take(MOST_FILES).filter_map(|path| Some((traces(path)?, path)));
    let mut traced = Vec::from_iter(traced);
    traced.sort_by_key(|(traces, _)| Reverse(*traces));
    let arrived = traced.into_iter().take(COMPARED).filter_map(|(_, path)| {
        let now = files.compare(sought, path).filter(|now| now.share >= 0.5)?;
        let then =
            checkout.versions().compare_in(before, sought, path).unwrap_or(Comparison::ABSENT);
        (now.share > then.share).then(|| (path.clone(), now))
    });
    arrived.min_by(|(_, a), (_, b)| b.share.total_cmp(&a.share))
}

fn stem(path: &str) -> Option<&str> {
    path.rsplit('/').next()?.split('.').next()
}
