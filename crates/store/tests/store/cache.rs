//! The catalog on disk, which is only ever a shortcut.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cairn_store::{Clock, Place, Progress, Snapshot, Store, save_catalog};

use crate::head::put;
use crate::scratch::{Scratch, commit, git};
use crate::writer::open;

const PAGES: usize = 120;

/// Large enough for its catalog to be saved at the first start.
fn notebook(scratch: &Scratch) -> PathBuf {
    let folder = scratch.notebook("a");
    for number in 1..PAGES {
        fs::write(folder.join(format!("{number}.md")), "See [[plan]]\n").unwrap();
    }
    commit(&folder, "plan.md", "# Plan\n");
    folder
}

/// What a new process knows, and how many files it read for that.
fn restart(folder: &Path) -> (Vec<String>, u64) {
    let read = Arc::new(AtomicU64::new(0));
    let count = read.clone();
    let progress: Progress = Arc::new(move |_, _, _| {
        count.fetch_add(1, Ordering::Relaxed);
    });
    let store = Store::open(Place::find(folder).unwrap(), Clock::default(), &progress, |_| Ok(()));
    (known(&store.unwrap().snapshot()), read.load(Ordering::Relaxed))
}

fn known(Snapshot { catalog, .. }: &Snapshot) -> Vec<String> {
    let describe =
        |entry: Arc<cairn_catalog::Entry>| format!("{entry:?} {:?}", catalog.links(&entry.path));
    catalog.entries("", None).map(describe).collect()
}

fn cache_files(folder: &Path) -> Vec<PathBuf> {
    let layers = fs::read_dir(folder.join(".git/cairn/cache/layers")).unwrap();
    let mut files = Vec::from_iter(layers.map(|file| file.unwrap().path()));
    files.sort_by_key(|file| file.extension().map(std::ffi::OsStr::to_owned));
    files.push(folder.join(".git/cairn/cache/catalog"));
    files
}

#[test]
fn a_second_start_reads_no_note() {
    let scratch = Scratch::new();
    let folder = notebook(&scratch);

    let [first, second] = [(); 2].map(|()| restart(&folder));

    assert_eq!(first.0.len(), PAGES);
    assert!(first.1 >= PAGES as u64);
    assert_eq!(second, (first.0, 0));
}

#[test]
fn any_damage_to_any_of_its_files_has_it_rebuilt() {
    let scratch = Scratch::new();
    let folder = notebook(&scratch);
    let whole = restart(&folder);
    let damages: [fn(&Path, Vec<u8>); 5] = [
        |file, _| fs::remove_file(file).unwrap(),
        |file, _| fs::write(file, "").unwrap(),
        |file, bytes| fs::write(file, &bytes[..bytes.len() / 2]).unwrap(),
        |file, bytes| fs::write(file, vec![0; bytes.len()]).unwrap(),
        |file, mut bytes| {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            fs::write(file, bytes).unwrap();
        },
    ];

    for (damage, number) in
        damages.iter().flat_map(|damage| [0, 1, 2].map(|number| (damage, number)))
    {
        let file = &cache_files(&folder)[number];
        damage(file, fs::read(file).unwrap());

        assert_eq!(restart(&folder), whole, "{}", file.display());
        assert_eq!(cache_files(&folder).len(), 3);
    }
}

#[test]
fn one_of_another_commit_is_brought_up_to_date_from_what_differs() {
    let scratch = Scratch::new();
    let folder = notebook(&scratch);
    restart(&folder);
    fs::remove_file(folder.join("7.md")).unwrap();
    commit(&folder, "plan.md", "# Another title\n");
    git(&folder, &["update-ref", "refs/cairn/head", "HEAD"]);

    let (from_cache, read) = restart(&folder);

    fs::remove_dir_all(folder.join(".git/cairn/cache")).unwrap();
    assert_eq!((from_cache, read), (restart(&folder).0, 2));
}

#[test]
fn a_process_that_saves_its_changes_keeps_none_in_memory_and_answers_the_same() {
    let scratch = Scratch::new();
    let folder = notebook(&scratch);
    let store = open(&folder, ());

    for round in 0..3 {
        store.write(|head| put(head, &format!("new/{round}.md"), "[[7]]\n")).unwrap();
        let before = known(&store.snapshot());
        if round == 2 {
            fs::remove_dir_all(folder.join(".git/cairn/cache")).unwrap();
        }

        save_catalog(&store).unwrap();

        let head = store.trial().unwrap().now;
        assert_eq!((known(&head), head.catalog.unsaved_size()), (before, 0));
    }
    assert!(!cairn_store::is_cache_damaged(&store.repo));
}

#[test]
fn a_start_knows_the_committed_filters_also_with_no_folder_to_read_them_from() {
    let scratch = Scratch::new();
    let folder = notebook(&scratch);
    fs::create_dir(folder.join("vault")).unwrap();
    fs::write(folder.join("vault/diary.md"), "Sealed\n").unwrap();
    commit(&folder, "vault/.gitattributes", "*.md filter=seal\n");
    git(scratch.path(), &["clone", "-q", "--bare", "a", "bare"]);

    for _with_and_without_a_cache in 0..2 {
        let head = open(&scratch.path().join("bare"), ()).snapshot();
        let is_filtered =
            |path: &str| head.filtered.filter_on(&head.catalog.get(path).unwrap().path).is_some();
        assert!(is_filtered("vault/diary.md") && !is_filtered("plan.md"));
    }
}
