//! Notebooks written as text.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cairn_catalog::{Catalog, Derive, Entry, Layer, Version};
use cairn_note::{ETag, NotePath};

pub(crate) fn path(text: &str) -> NotePath {
    NotePath::new(text).expect("a valid path")
}

pub(crate) fn entry(at: &str, text: &str) -> Arc<Entry> {
    let mut version = [0; 32];
    version.copy_from_slice(&ETag::of(text.as_bytes()).hex().as_bytes()[..32]);
    Arc::new(Entry::read(path(at), Version(version), text.as_bytes()))
}

/// Reads files that each start with a line `== PATH`. Lines lose their indentation.
pub(crate) fn catalog(fixture: &str) -> Catalog {
    let text: String = fixture.lines().flat_map(|line| ["\n", line.trim_start()]).collect();
    let files = text.split("\n== ").skip(1).map(|file| file.split_once('\n').unwrap_or((file, "")));
    files.map(|(at, text)| entry(at, text)).collect()
}

/// An atomic note in its kind's folder. `header` holds any further lines.
pub(crate) fn atomic(kind: &str, day: u32, title: &str, header: &str) -> Arc<Entry> {
    let folder = if kind == "memory" { kind.to_owned() } else { format!("{kind}s") };
    let slug = title.to_lowercase().replace(' ', "-");
    let at = format!("{folder}/2026-01-{day:02}-{slug}-{day:08}.md");
    entry(&at, &format!("---\nkind: {kind}\ntitle: {title}\n{header}\n---\n"))
}

/// A header line that names `notes` by id.
pub(crate) fn naming(key: &str, notes: &[&Arc<Entry>]) -> String {
    let ids: Vec<_> = notes.iter().map(|note| note.path.id().to_string()).collect();
    format!("{key}: [{}]", ids.join(", "))
}

pub(crate) fn of(entries: &[&Arc<Entry>]) -> Catalog {
    entries.iter().copied().cloned().collect()
}

pub(crate) fn names(paths: &[NotePath]) -> Vec<&str> {
    paths.iter().map(NotePath::as_str).collect()
}

pub(crate) fn paths(entries: impl IntoIterator<Item = impl AsRef<Entry>>) -> Vec<NotePath> {
    entries.into_iter().map(|entry| entry.as_ref().path.clone()).collect()
}

pub(crate) fn problems(catalog: &Catalog, at: &str) -> String {
    catalog.problems(&path(at), &|_| true).join("\n")
}

/// Every derived file, rendered from scratch.
pub(crate) fn rendered(catalog: &Catalog, derive: Derive) -> BTreeMap<NotePath, String> {
    let all = catalog.all_derived().into_iter();
    all.filter_map(|path| catalog.render(&path, derive).map(|text| (path, text))).collect()
}

pub(crate) fn take_stale(catalog: &mut Catalog) -> BTreeSet<NotePath> {
    let stale = catalog.stale();
    catalog.mark_rendered();
    stale
}

/// The same catalog, as it is read back from its `kept` oldest layers and one more.
pub(crate) fn saved(catalog: &Catalog, kept: usize) -> Catalog {
    let (mut rows, mut texts) = (Vec::new(), Vec::new());
    catalog.write_layer(kept, &mut rows, &mut texts).expect("room in memory");
    let layer = Layer::new(String::new(), rows.into(), texts.into()).expect("a whole layer");
    Catalog::of_layers([&catalog.layers()[..kept], &[layer]].concat())
}
