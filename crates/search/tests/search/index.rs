//! The index on disk.

use std::fs;

use cairn_search::{Change, Error, Index, Query, Searcher};

use crate::{deletion, found, note};

fn save(index: &mut Index, changes: impl IntoIterator<Item = Change>, marker: &str) {
    index.save::<Error>(changes.into_iter().map(Ok), marker).expect("a save");
}

#[test]
fn saves_and_layers_rank_exactly_as_a_fresh_index() {
    let folder = tempfile::tempdir().unwrap();
    let mut index = Index::open(folder.path());
    let mut layered = Searcher::default();
    let text = |round: usize| format!("apple {} pear", "plum ".repeat(round));
    // Enough saves for segments to be merged.
    for round in 0..12 {
        let changes = [
            note("edited", &text(round)),
            note(&format!("n{round}"), &text(round % 3)),
            deletion("n1"),
        ];
        let changes = &changes[..if round == 5 { 3 } else { 2 }];
        save(&mut index, changes.to_vec(), &round.to_string());
        layered = layered.with(changes.to_vec()).unwrap();
    }
    let last = (0..12).filter(|n| *n != 1).map(|n| note(&format!("n{n}"), &text(n % 3)));
    let fresh = Searcher::default().with(last.chain([note("edited", &text(11))])).unwrap();

    let reopened = Index::open(folder.path());
    assert_eq!(reopened.marker(), Some("11"));
    let hits =
        |notes: &Searcher| notes.search(&Query::parse("apple plum"), 20, |_| true).unwrap().hits;
    assert_eq!(hits(&fresh).len(), 12);
    for notes in [index.searcher(), reopened.searcher(), layered] {
        assert_eq!(hits(&notes), hits(&fresh));
    }
}

#[test]
fn a_failed_save_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut index = Index::open(folder.path());
    save(&mut index, [note("a", "apple")], "1");
    let changes = [Ok(deletion("a")), Err(Error::Io(std::io::Error::other("unreadable")))];
    assert!(index.save(changes, "2").is_err());
    let index = Index::open(folder.path());
    assert_eq!((index.marker(), &*found(&index.searcher(), "apple")), (Some("1"), "a"));
}

#[test]
fn damage_to_any_file_empties_the_index_and_the_next_save_mends_it() {
    let damages: [fn(&mut Vec<u8>); 2] = [|bytes| bytes.truncate(3), |bytes| bytes[0] ^= 0x55];
    for ending in ["meta.json", ".managed.json", ".idx", ".term", ".pos", ".fast", ".fieldnorm"] {
        for damage in damages {
            let folder = tempfile::tempdir().unwrap();
            save(&mut Index::open(folder.path()), [note("a", "apple")], "1");
            let mut files = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
            let file = files.find(|file| file.to_str().unwrap().ends_with(ending)).unwrap();
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();

            let mut index = Index::open(folder.path());
            assert_eq!(index.marker(), None, "{ending}");
            save(&mut index, [note("b", "apple")], "2");
            assert_eq!(found(&Index::open(folder.path()).searcher(), "apple"), "b");
        }
    }
}

#[test]
fn a_save_of_more_long_notes_than_it_queues_is_still_all_or_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut index = Index::open(folder.path());
    save(&mut index, [note("a", "apple")], "1");
    let (path, mut long) = note("b", "pear");
    long.iter_mut().for_each(|long| long.body += &" ".repeat(17 << 20));
    let changes = || [deletion("a"), (path.clone(), long.clone()), note("c", "plum")];
    let saved = || found(&Index::open(folder.path()).searcher(), "apple pear plum");

    let unreadable = Err(Error::Io(std::io::Error::other("unreadable")));
    assert!(index.save(changes().map(Ok).into_iter().chain([unreadable]), "2").is_err());
    assert_eq!(saved(), "a");

    save(&mut index, changes(), "2");
    assert!(matches!(&*saved(), "b c" | "c b"));
}
