//! New notes that reach the branch in another machine's push.

use std::path::Path;
use std::sync::atomic::Ordering;

use cairn_error::ErrorCode;
use cairn_sync::{Background, Repair};

use crate::head::{put, text};
use crate::scratch::{Scratch, commit, git};
use crate::{Machine, Mishap, PERIOD};

const CONFIG: &str = "format = 1\nbranch = \"main\"\nderived = \"none\"\n[sync]\ninboxes = true\n";

fn note(number: usize) -> String {
    format!("memory/2026-01-01-fact-{number:08}.md")
}

fn set_config(folder: &Path, text: &str) {
    git(folder, &["pull", "-q"]);
    commit(folder, ".cairn/config.toml", text);
    git(folder, &["push", "-q"]);
}

/// A person's push from `folder`, just before each of so many of a machine's.
fn races(folder: &Path, count: usize) -> impl Iterator<Item = Mishap> {
    (0..count).map(|number| {
        let folder = folder.to_owned();
        Mishap::Before(Box::new(move || {
            git(&folder, &["pull", "-q"]);
            commit(&folder, "race.md", &number.to_string());
            git(&folder, &["push", "-q"]);
        }))
    })
}

fn routine_pass(machine: &Machine) {
    Background::new(machine.syncer.clone(), Some(PERIOD)).step();
}

fn inboxes(scratch: &Scratch) -> usize {
    git(&scratch.path().join("remote"), &["for-each-ref", "refs/cairn/inboxes"]).lines().count()
}

fn published_files(scratch: &Scratch) -> String {
    git(&scratch.path().join("remote"), &["ls-tree", "-r", "--name-only", "main"])
}

/// Leaves `head` in an inbox by hand, as if it had been made on `base` at `time`.
fn post_by_hand(folder: &Path, head: &str, base: &str, time: Option<&str>) {
    let id = |name: &str| git(folder, &["rev-parse", name]).trim().to_owned();
    let now = format!("{} +0000", std::time::UNIX_EPOCH.elapsed().unwrap().as_secs());
    let who = format!("Ana <ana@example.com> {}", time.unwrap_or(&now));
    let (tree, head, base) = (id(&format!("{head}^{{tree}}")), id(head), id(base));
    let label = format!(
        "tree {tree}\nparent {head}\nparent {base}\nauthor {who}\ncommitter {who}\n\nInbox\n"
    );
    std::fs::write(folder.join(".git/label"), label).unwrap();
    let label = git(folder, &["hash-object", "-w", "-t", "commit", ".git/label"]);
    git(folder, &["push", "-q", "origin", &format!("{}:refs/cairn/inboxes/by-hand", label.trim())]);
}

fn add_by_hand(folder: &Path, number: usize) {
    std::fs::create_dir_all(folder.join("memory")).unwrap();
    commit(folder, &note(number), "New\n");
}

#[test]
fn the_next_winner_carries_the_notes_of_a_daemon_that_lost() {
    let scratch = Scratch::new();
    let [a, b, person] = scratch.clones(["a", "b", "person"]);
    set_config(&person, CONFIG);
    let (loser, winner) = (Machine::new(&a, races(&person, 1)), Machine::new(&b, []));
    loser.add(&note(1));
    routine_pass(&loser);
    assert_eq!((loser.pushes(), inboxes(&scratch)), (1, 1));
    assert_ne!(loser.syncer.remote.unpublished(loser.store.snapshot().commit).unwrap(), 0);

    winner.add(&note(2));
    let tally = winner.syncer.pass().unwrap();
    routine_pass(&loser);

    assert_eq!(tally.pushed, 1);
    assert_eq!(scratch.published(&note(1)), "New\n");
    assert_eq!(loser.pushes(), 1);
    assert_eq!(loser.store.snapshot().commit, winner.store.snapshot().commit);
}

#[test]
fn a_daemon_that_always_loses_has_every_note_carried_once_and_a_deleted_one_stays_deleted() {
    let scratch = Scratch::new();
    let [a, b, person] = scratch.clones(["a", "b", "person"]);
    set_config(&person, CONFIG);
    let (loser, winner) = (Machine::new(&a, []), std::sync::Arc::new(Machine::new(&b, [])));

    for number in 0..6 {
        // The winner carries the last inbox while the next is on its way, so the histories cross.
        let winner = winner.clone();
        loser.network.mishaps.lock().push_back(Mishap::Before(Box::new(move || {
            if number == 4 {
                let deletion = [(note(1).into(), None)].into();
                winner
                    .store
                    .write(|head| {
                        head.commit(&deletion, cairn_store::author::cairn(), "Delete\n".into())
                    })
                    .unwrap();
            }
            winner.add(&note(100 + number));
            winner.syncer.pass().unwrap();
        })));
        loser.add(&note(number));
        loser.store.clock.advance(PERIOD * 100);
        routine_pass(&loser);
    }
    winner.syncer.pass().unwrap();
    loser.syncer.pass().unwrap();

    let files = published_files(&scratch);
    let notes = Vec::from_iter(files.lines().filter(|path| path.starts_with("memory/")));
    assert_eq!(notes, Vec::from_iter([0, 2, 3, 4, 5].into_iter().chain(100..106).map(note)));
    assert_eq!(loser.store.snapshot().commit, winner.store.snapshot().commit);
}

/// A daemon that has lost a race and posted its first note, and a machine that can carry it.
fn poster_and_carrier(scratch: &Scratch) -> (Machine, Machine) {
    let [a, b, person] = scratch.clones(["a", "b", "person"]);
    set_config(&person, CONFIG);
    // It makes the poster's patience outlast any test that does not put the clock forward.
    git(&a, &["config", "cairn.pushSeconds", "500"]);
    let poster = Machine::new(&a, races(&person, 1));
    poster.add(&note(1));
    routine_pass(&poster);
    (poster, Machine::new(&b, []))
}

#[test]
fn a_daemon_whose_posts_are_carried_stays_off_the_branch() {
    let scratch = Scratch::new();
    let (poster, carrier) = poster_and_carrier(&scratch);

    for number in 2..5 {
        carrier.syncer.pass().unwrap();
        poster.store.clock.advance(PERIOD * 6);
        poster.add(&note(number));
        routine_pass(&poster);
    }
    carrier.syncer.pass().unwrap();

    assert_eq!(poster.pushes(), 1);
    assert_eq!(scratch.published(&note(4)), "New\n");
}

#[test]
fn a_daemon_whose_post_nobody_carries_posts_no_more_and_then_pushes_itself() {
    let scratch = Scratch::new();
    let (poster, _) = poster_and_carrier(&scratch);
    let posted = || git(&scratch.path().join("remote"), &["for-each-ref", "refs/cairn/inboxes"]);
    let first = posted();

    poster.add(&note(2));
    routine_pass(&poster);
    assert_eq!((poster.pushes(), posted()), (1, first));

    poster.store.clock.advance(PERIOD * 100);
    routine_pass(&poster);
    assert_eq!(poster.pushes(), 2);
    assert!([1, 2].iter().all(|number| published_files(&scratch).contains(&note(*number))));
}

#[test]
fn a_daemon_that_waits_for_its_carrier_leaves_the_remote_alone_between_pushes() {
    let scratch = Scratch::new();
    let (poster, _) = poster_and_carrier(&scratch);
    let mut background = Background::new(poster.syncer.clone(), Some(PERIOD));
    background.step();
    let fetches = poster.network.fetches.load(Ordering::SeqCst);

    background.step();

    assert_eq!(poster.network.fetches.load(Ordering::SeqCst), fetches);
}

#[test]
fn a_daemon_that_only_posts_carries_no_inbox_that_was_withdrawn_meanwhile() {
    let scratch = Scratch::new();
    let [a, person, other] = scratch.clones(["a", "person", "other"]);
    set_config(&person, CONFIG);
    git(&a, &["config", "cairn.pushSeconds", "500"]);
    add_by_hand(&other, 9);
    post_by_hand(&other, "HEAD", "origin/main", None);
    let poster = Machine::new(&a, races(&person, 1));
    poster.add(&note(1));
    routine_pass(&poster);
    git(&other, &["push", "-q", "origin", ":refs/cairn/inboxes/by-hand"]);

    poster.store.write(|head| put(head, "plan.md", "Edited\n")).unwrap();
    routine_pass(&poster);

    assert_eq!(scratch.published("plan.md"), "Edited\n");
    assert!(!published_files(&scratch).contains(&note(9)));
}

#[test]
fn a_head_with_an_edit_goes_to_no_inbox() {
    let scratch = Scratch::new();
    let [a, person] = scratch.clones(["a", "person"]);
    set_config(&person, CONFIG);
    let machine = Machine::new(&a, races(&person, 1));
    machine.add(&note(1));
    machine.store.write(|head| put(head, "plan.md", "Edited\n")).unwrap();

    routine_pass(&machine);

    assert_eq!((machine.pushes(), inboxes(&scratch)), (2, 0));
    assert_eq!(scratch.published("plan.md"), "Edited\n");
}

#[test]
fn an_inbox_is_carried_only_while_the_shared_config_says_so() {
    let scratch = Scratch::new();
    let [a, person, poster] = scratch.clones(["a", "person", "poster"]);
    add_by_hand(&poster, 1);
    post_by_hand(&poster, "HEAD", "origin/main", None);
    let machine = Machine::new(&a, []);

    machine.syncer.pass().unwrap();
    assert_eq!(text(&machine.store.snapshot(), &note(1)), None);

    set_config(&person, CONFIG);
    machine.syncer.pass().unwrap();
    assert_eq!(scratch.published(&note(1)), "New\n");
}

#[test]
fn an_inbox_that_changes_a_file_is_not_carried_even_if_it_changes_it_back() {
    let scratch = Scratch::new();
    let [a, poster] = scratch.clones(["a", "poster"]);
    set_config(&poster, CONFIG);
    commit(&poster, "plan.md", "Changed\n");
    commit(&poster, "plan.md", "Plan\n");
    add_by_hand(&poster, 1);
    post_by_hand(&poster, "HEAD", "origin/main", None);

    Machine::new(&a, []).syncer.pass().unwrap();

    assert!(!published_files(&scratch).contains(&note(1)));
}

#[test]
fn an_inbox_on_history_that_was_purged_is_not_carried() {
    let scratch = Scratch::new();
    let [a, poster] = scratch.clones(["a", "poster"]);
    set_config(&poster, CONFIG);
    add_by_hand(&poster, 1);
    add_by_hand(&poster, 2);
    post_by_hand(&poster, "HEAD", "HEAD~", None);

    Machine::new(&a, []).syncer.pass().unwrap();

    assert!(!published_files(&scratch).contains("memory/"));
}

#[test]
fn a_daemon_that_loses_to_a_purge_leaves_no_inbox() {
    let scratch = Scratch::new();
    let [a, person] = scratch.clones(["a", "person"]);
    set_config(&person, CONFIG);
    let purge = Mishap::Before(Box::new(move || {
        git(&person, &["commit", "-q", "--amend", "-m", "Purged"]);
        git(&person, &["push", "-q", "--force"]);
    }));
    let machine = Machine::new(&a, [purge]);
    machine.add(&note(1));

    assert_eq!(machine.syncer.pass().err().unwrap().code, ErrorCode::Rewritten);

    let objects =
        git(&scratch.path().join("remote"), &["cat-file", "--batch-all-objects", "--batch-check"]);
    let blob = machine.store.repo.objects.blob_id(b"New\n").unwrap();
    assert!(!objects.contains(&blob.to_string()) && inboxes(&scratch) == 0);
}

#[test]
fn a_squash_takes_back_the_inbox_that_has_the_old_history() {
    let scratch = Scratch::new();
    let [a, b, person] = scratch.clones(["a", "b", "person"]);
    set_config(&person, CONFIG);
    let machine = Machine::new(&a, races(&person, 1));
    machine.add(&note(1));
    routine_pass(&machine);
    assert_eq!(inboxes(&scratch), 1);
    machine
        .store
        .write(|head| {
            head.commit(
                &[(note(1).into(), None)].into(),
                cairn_store::author::cairn(),
                "Delete\n".into(),
            )
        })
        .unwrap();

    let squash = Repair { squash: true, ..Repair::default() };
    machine.syncer.pass_after(|exchange| exchange.repair(squash)).unwrap();
    Machine::new(&b, []).syncer.pass().unwrap();

    assert!(!published_files(&scratch).contains(&note(1)));
}

#[test]
fn an_inbox_with_a_secret_or_one_that_the_remote_refuses_holds_up_nobody() {
    let key =
        ["-----BEGIN RSA PRIVATE", " KEY-----\nMIIEowIBAAKCAQEAx3Jk9fQm2Lr8TzVb7NcYd4HsWp6GuEa1\n"]
            .concat();
    for (text, mishap) in [(&*key, None), ("New\n", Some(Mishap::Refused))] {
        let scratch = Scratch::new();
        let [a, poster] = scratch.clones(["a", "poster"]);
        set_config(&poster, CONFIG);
        std::fs::create_dir(poster.join("memory")).unwrap();
        commit(&poster, &note(1), text);
        post_by_hand(&poster, "HEAD", "origin/main", None);
        let machine = Machine::new(&a, mishap);
        machine.add(&note(2));

        machine.syncer.pass().unwrap();

        let files = published_files(&scratch);
        assert!(files.contains(&note(2)) && !files.contains(&note(1)), "{files}");
    }
}

#[test]
fn an_old_inbox_is_deleted_and_not_carried() {
    let scratch = Scratch::new();
    let [a, poster] = scratch.clones(["a", "poster"]);
    set_config(&poster, CONFIG);
    add_by_hand(&poster, 1);
    post_by_hand(&poster, "HEAD", "origin/main", Some("1700000000 +0000"));

    Machine::new(&a, []).syncer.pass().unwrap();

    assert_eq!(inboxes(&scratch), 0);
    assert!(!published_files(&scratch).contains(&note(1)));
}

#[test]
fn a_machine_knows_that_its_pushes_keep_losing_also_after_a_restart() {
    let scratch = Scratch::new();
    let [a, person] = scratch.clones(["a", "person"]);
    let machine = Machine::new(&a, races(&person, 6));
    assert!(!machine.syncer.races.are_often_lost());

    machine.add(&note(1));
    routine_pass(&machine);
    drop(machine);

    assert!(Machine::new(&a, []).syncer.races.are_often_lost());
}
