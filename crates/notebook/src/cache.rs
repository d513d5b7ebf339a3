//! Loading the catalog: from the parsed notes of an earlier run, plus whatever changed since.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cairn_catalog::{Catalog, Entry};
use cairn_git::{File, Id, Repository};
use cairn_note::NotePath;
use cairn_rules::note_path;

use crate::Progress;
use crate::error::Result;
use crate::snapshot::entry_for;

/// Raise the number whenever a note would parse differently: older caches are then ignored.
const PARSER: &str = concat!(env!("CARGO_PKG_VERSION"), "/4");

/// Parsing this many notes again at each start costs about as much as saving the cache once.
const WORTH_SAVING: usize = 500;

/// The parser's version, the tree, and its entries.
type Stored = (String, String, Vec<Arc<Entry>>);

pub(crate) fn load(repo: &Repository, tree: Id, progress: &Progress) -> Result<Catalog> {
    // `git gc` may have dropped the cached tree, which is one more way of having no cache.
    let cached = read(repo).and_then(|(old, entries)| Some((repo.diff(old, tree).ok()?, entries)));
    let (changes, mut entries) = match cached {
        Some(cached) => cached,
        None => (repo.diff(repo.empty_tree(), tree)?, Vec::new()),
    };
    let changes: Vec<_> = changes
        .iter()
        .filter_map(|change| Some((note_path(change.path.as_ref())?, change.new)))
        .collect();
    let changed: HashSet<_> = changes.iter().map(|(path, _)| path).collect();
    entries.retain(|entry| !changed.contains(&entry.path));
    entries.extend(parse(repo, &changes, progress)?);

    if changes.len() >= WORTH_SAVING
        && let Err(error) = write(repo, tree, &entries)
    {
        tracing::warn!(%error, "cannot save the catalog's cache");
    }
    Ok(entries.into_iter().collect())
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

pub(crate) fn is_damaged(repo: &Repository) -> bool {
    path(repo).exists() && read(repo).is_none()
}

fn path(repo: &Repository) -> PathBuf {
    repo.private_dir().join("cache/catalog")
}

fn read(repo: &Repository) -> Option<(Id, Vec<Arc<Entry>>)> {
    let (parser, tree, entries): Stored = cairn_git::read_cache(&path(repo))?;
    Some((tree.parse().ok().filter(|_| parser == PARSER)?, entries))
}

fn write(repo: &Repository, tree: Id, entries: &[Arc<Entry>]) -> Result<()> {
    repo.private_folder("cache")?;
    Ok(cairn_git::write_cache(&path(repo), &(PARSER, tree.to_string(), entries))?)
}
