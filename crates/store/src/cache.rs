//! Loading the catalog: from the parsed notes of an earlier run, plus whatever changed since.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bstr::BString;
use cairn_catalog::{Catalog, Entry};
use cairn_error::Result;
use cairn_git::{File, Id, Repository};
use cairn_note::NotePath;
use cairn_rules::note_path;
use imbl::OrdSet;

use crate::job::Progress;
use crate::oversize;
use crate::snapshot::entry_for;

/// Raise the number whenever a note would parse differently: older caches are then ignored.
const PARSER: &str = concat!(env!("CARGO_PKG_VERSION"), "/7");

/// Parsing this many notes again at each start costs about as much as saving the cache once.
const WORTH_SAVING: usize = 500;

/// The entries, and the paths that are out of reach.
type Files = (Vec<Arc<Entry>>, Vec<Vec<u8>>);

/// The catalog of `tree`, and the paths that are past the limits.
pub(crate) fn load(
    repo: &Repository,
    tree: Id,
    progress: &Progress,
) -> Result<(Catalog, OrdSet<BString>)> {
    // `git gc` may have dropped the cached tree, which is one more way of having no cache.
    let cached =
        read(repo).and_then(|(old, files)| Some((repo.objects.diff(old, tree).ok()?, files)));
    let (changes, (mut entries, out_of_reach)) = match cached {
        Some(cached) => cached,
        None => (repo.objects.diff(repo.objects.empty_tree(), tree)?, Files::default()),
    };
    let mut out_of_reach: OrdSet<_> = out_of_reach.into_iter().map(BString::from).collect();
    changes
        .iter()
        .for_each(|change| oversize::keep_track(&mut out_of_reach, &change.path, change.new));
    let changes: Vec<_> = changes
        .iter()
        .filter_map(|change| Some((note_path(change.path.as_ref())?, change.new)))
        .collect();
    let changed: HashSet<_> = changes.iter().map(|(path, _)| path).collect();
    entries.retain(|entry| !changed.contains(&entry.path));
    entries.extend(parse(repo, &changes, progress)?);

    let save = || {
        repo.dirs.private_folder("cache")?;
        let files = (&entries, Vec::from_iter(out_of_reach.iter().map(|path| path.to_vec())));
        cairn_git::write_cache(&path(repo), &(PARSER, tree.to_string(), files))
    };
    if changes.len() >= WORTH_SAVING
        && let Err(error) = save()
    {
        tracing::warn!(%error, "cannot save the catalog's cache");
    }
    Ok((entries.into_iter().collect(), out_of_reach))
}

fn parse(
    repo: &Repository,
    files: &[(NotePath, Option<File>)],
    progress: &Progress,
) -> Result<Vec<Arc<Entry>>> {
    let done = AtomicU64::new(0);
    let parse_one = |(path, file): &(NotePath, Option<File>)| {
        progress("reading notes", done.fetch_add(1, Ordering::Relaxed) + 1, files.len() as u64);
        entry_for(repo, path, *file).transpose()
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(threads).max(WORTH_SAVING));
        let workers: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().filter_map(parse_one).collect::<Vec<_>>()))
            .collect();
        let parsed = workers.into_iter().map(|worker| worker.join());
        parsed
            .flat_map(|share| share.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Whether there is a cache that cannot be read.
pub fn is_cache_damaged(repo: &Repository) -> bool {
    path(repo).exists() && read(repo).is_none()
}

fn path(repo: &Repository) -> PathBuf {
    repo.dirs.private_dir().join("cache/catalog")
}

fn read(repo: &Repository) -> Option<(Id, Files)> {
    let (parser, tree, files): (String, String, Files) = cairn_git::read_cache(&path(repo))?;
    Some((tree.parse().ok().filter(|_| parser == PARSER)?, files))
}
