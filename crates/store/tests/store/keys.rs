use std::time::Duration;

use cairn_error::{ErrorCode, Result};
use cairn_git::Id;
use cairn_note::NotePath;
use cairn_store::author::cairn;
use cairn_store::keys::{KEPT_SECONDS, Key, Keys};
use cairn_store::{Clock, Store, Transaction};

use crate::head::put;
use crate::scratch::Scratch;
use crate::writer::open;

fn key(request: &str) -> Key {
    Key::new(Some("retry-1".into()), &request).unwrap()
}

fn carry_out(head: &mut Transaction, key: &Key) -> Result<Id> {
    let message = format!("Write\n{}", key.trailers(&NotePath::new("plan.md")?));
    head.commit(&Default::default(), cairn(), message).map(|()| head.now.commit)
}

fn find(keys: &Keys, store: &Store<()>, key: &Key) -> Result<Option<Id>> {
    Ok(keys.find(&store.snapshot(), key, |_, _| Ok(true))?.map(|(commit, _)| commit))
}

#[test]
fn a_key_finds_its_own_request_and_refuses_another() {
    let scratch = Scratch::new();
    let (store, keys) = (open(&scratch.notebook("a"), ()), Keys::new(Clock::default()));

    let commit = store.write(|head| carry_out(head, &key("append"))).unwrap();

    assert_eq!(find(&keys, &store, &key("append")), Ok(Some(commit)));
    assert_eq!(find(&keys, &store, &key("delete")).unwrap_err().code, ErrorCode::KeyReused);
}

#[test]
fn a_trial_that_was_dropped_has_used_no_key() {
    let scratch = Scratch::new();
    let (store, keys) = (open(&scratch.notebook("a"), ()), Keys::new(Clock::default()));

    let dropped = carry_out(&mut store.trial().unwrap(), &key("append")).unwrap();
    keys.catch_up(&store.repo, dropped).unwrap();

    assert_eq!(find(&keys, &store, &key("append")), Ok(None));
}

#[test]
fn keys_are_forgotten_once_no_client_would_retry() {
    let (scratch, clock) = (Scratch::new(), Clock::default());
    let (store, keys) = (open(&scratch.notebook("a"), ()), Keys::new(clock.clone()));
    let commit = store.write(|head| carry_out(head, &key("append"))).unwrap();
    let after = |seconds: i64| {
        clock.advance(Duration::from_secs(seconds as u64));
        store.write(|head| put(head, "plan.md", &seconds.to_string())).unwrap();
        find(&keys, &store, &key("append")).unwrap()
    };

    assert_eq!(after(0), Some(commit));
    assert_eq!(after(KEPT_SECONDS - 7200), Some(commit));
    assert_eq!(after(7201), None);
}
