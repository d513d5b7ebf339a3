//! The catalog on disk: a list of its layers and of the tree that they describe, and two files for
//! each layer. Opening it costs a checksum, and parsing whatever changed since.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bstr::BString;
use cairn_catalog::{Catalog, Entry, Layer};
use cairn_error::{Error, Result};
use cairn_git::{CacheWriter, Change, Id, Repository, map_cache};
use cairn_note::NotePath;
use cairn_rules::note_path;
use imbl::OrdSet;
use serde::{Deserialize, Serialize};

use crate::job::Progress;
use crate::keys::fresh_key;
use crate::oversize;
use crate::snapshot::entry_for;

/// Raise the number whenever a note would parse differently, or a table would hold other rows: older
/// caches are then ignored.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/8");

const LAYERS: &str = "cache/layers";

/// Parsing this many files again at each start costs about as much as saving a layer.
const WORTH_SAVING: usize = 100;

/// How many files are held in memory at once, when more than that have to be parsed.
const FILES_AT_ONCE: usize = 20_000;

/// Fewer are not worth a thread.
const FILES_PER_THREAD: usize = 500;

/// Each layer is at least this many times the size of all above it, so that there are few to search.
const USUAL_GROWTH: usize = 4;

/// While many files are read, it matters more that each row is rewritten seldom.
const BULK_GROWTH: usize = 1;

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: String,
    tree: String,
    /// Their names, oldest first.
    layers: Vec<String>,
    out_of_reach: Vec<Vec<u8>>,
}

/// The files of one tree, as git stores them.
#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) catalog: Catalog,
    /// The paths that are past the limits.
    pub(crate) out_of_reach: OrdSet<BString>,
}

pub(crate) fn load(repo: &Repository, tree: Id, progress: &Progress) -> Result<Contents> {
    // `git gc` may have dropped the cached tree, which is one more way of having no cache.
    let cached =
        read(repo).and_then(|(old, contents)| Some((repo.objects.diff(old, tree).ok()?, contents)));
    let (changes, mut contents) = match cached {
        Some(cached) => cached,
        None => (repo.objects.diff(repo.objects.empty_tree(), tree)?, Contents::default()),
    };
    let (done, is_bulk) = (AtomicU64::new(0), changes.len() > FILES_AT_ONCE);
    let report = || {
        progress("reading notes", done.fetch_add(1, Ordering::Relaxed) + 1, changes.len() as u64)
    };
    for part in changes.chunks(FILES_AT_ONCE) {
        part.iter().for_each(|change| {
            oversize::keep_track(&mut contents.out_of_reach, &change.path, change.new)
        });
        contents.catalog.replace_all(parse(repo, part, &report)?);
        contents.catalog.mark_rendered();
        if is_bulk && let Ok(saved) = add_layer(repo, &contents.catalog, BULK_GROWTH) {
            contents.catalog = saved;
        }
    }
    if changes.len() >= WORTH_SAVING {
        match save_with(repo, tree, &contents, if is_bulk { usize::MAX } else { USUAL_GROWTH }) {
            Ok(saved) => contents.catalog = saved,
            Err(error) => tracing::warn!(%error, "cannot save the catalog's cache"),
        }
    }
    Ok(contents)
}

fn parse(
    repo: &Repository,
    changes: &[Change],
    report: &(dyn Fn() + Sync),
) -> Result<Vec<(NotePath, Option<Arc<Entry>>)>> {
    let parse_one = |change: &Change| {
        report();
        let path = note_path(change.path.as_ref())?;
        Some(entry_for(repo, &path, change.new).map(|entry| (path, entry)))
    };
    let parse_all = |share: &[Change]| Vec::from_iter(share.iter().filter_map(parse_one));
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let mut shares = changes.chunks(changes.len().div_ceil(threads).max(FILES_PER_THREAD));
    let own = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let others = Vec::from_iter(shares.map(|share| scope.spawn(move || parse_all(share))));
        let others = others.into_iter().map(|other| other.join());
        let others =
            others.flat_map(|share| share.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        parse_all(own).into_iter().chain(others).collect()
    })
}

/// Makes `contents`, which are those of `tree`, the cache. Returns the catalog as it is read from there.
pub(crate) fn save(repo: &Repository, tree: Id, contents: &Contents) -> Result<Catalog> {
    save_with(repo, tree, contents, USUAL_GROWTH)
}

fn save_with(repo: &Repository, tree: Id, contents: &Contents, growth: usize) -> Result<Catalog> {
    let saved = add_layer(repo, &contents.catalog, growth)?;
    let layers = Vec::from_iter(saved.layers().iter().map(|layer| layer.name().to_owned()));
    let out_of_reach = contents.out_of_reach.iter().map(|path| path.to_vec()).collect();
    let manifest = Manifest { format: FORMAT.into(), tree: tree.to_string(), layers, out_of_reach };
    cairn_git::write_cache(&manifest_file(repo), &manifest)?;

    let files = repo.dirs.private_dir().join(LAYERS).read_dir().into_iter().flatten().flatten();
    let is_listed =
        |file: &Path| manifest.layers.iter().any(|name| file.file_stem() == Some(name.as_ref()));
    for file in files.map(|file| file.path()).filter(|file| !is_listed(file)) {
        let _a_later_save_tries_again = std::fs::remove_file(file);
    }
    Ok(saved)
}

/// Writes the catalog's changes as a layer, together with the layers that are too small to stay below
/// it, or whose files somebody has deleted.
fn add_layer(repo: &Repository, catalog: &Catalog, growth: usize) -> Result<Catalog> {
    repo.dirs.private_folder(LAYERS)?;
    let (mut kept, mut size) = (catalog.layers().to_vec(), catalog.unsaved_size().max(1));
    let is_on_disk = |layer: &&Layer| files_of(repo, layer.name()).iter().all(|file| file.exists());
    kept.truncate(kept.iter().take_while(is_on_disk).count());
    while let Some(layer) = kept.pop_if(|layer| layer.size() < size.saturating_mul(growth)) {
        size += layer.size();
    }

    let name = fresh_key();
    let [rows, texts] = files_of(repo, &name).map(|file| CacheWriter::new(&file));
    let (mut rows, mut texts) = (rows?, texts?);
    catalog.write_layer(kept.len(), &mut rows, &mut texts).map_err(Error::internal)?;
    rows.finish().and(texts.finish())?;
    kept.push(read_layer(repo, name).ok_or_else(|| Error::internal("a new layer cannot be read"))?);
    Ok(Catalog::of_layers(kept))
}

/// Whether there is a cache that cannot be read.
pub fn is_cache_damaged(repo: &Repository) -> bool {
    manifest_file(repo).exists() && read(repo).is_none()
}

fn manifest_file(repo: &Repository) -> PathBuf {
    repo.dirs.private_dir().join("cache/catalog")
}

fn files_of(repo: &Repository, layer: &str) -> [PathBuf; 2] {
    ["rows", "texts"].map(|part| repo.dirs.private_dir().join(format!("{LAYERS}/{layer}.{part}")))
}

fn read_layer(repo: &Repository, name: String) -> Option<Layer> {
    let [rows, texts] = files_of(repo, &name);
    Layer::new(name, map_cache(&rows)?, map_cache(&texts)?)
}

fn read(repo: &Repository) -> Option<(Id, Contents)> {
    let Manifest { format, tree, layers, out_of_reach } =
        cairn_git::read_cache(&manifest_file(repo))?;
    let tree = tree.parse().ok().filter(|_| format == FORMAT)?;
    let layers = layers.into_iter().map(|name| read_layer(repo, name)).collect::<Option<_>>()?;
    let out_of_reach = out_of_reach.into_iter().map(BString::from).collect();
    Some((tree, Contents { catalog: Catalog::of_layers(layers), out_of_reach }))
}
