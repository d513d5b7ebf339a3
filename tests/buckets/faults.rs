//! One fault at a time, at the worst moment.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};

use super::SWAP;
use crate::team::{Bucket, Fault, Machine, Proxy, eventually};

fn times_committed(bucket: &Bucket, checker: &str, subject: &str) -> usize {
    bucket
        .git_clone(checker)
        .git(&["log", "--format=%s"])
        .lines()
        .filter(|line| *line == subject)
        .count()
}

/// Ana has a checkout, and reaches the store through the proxy.
fn scene() -> Option<(Bucket, Proxy, Machine)> {
    let bucket = Bucket::on_minio()?;
    let (proxy, ana) = (Proxy::before(&bucket.address), bucket.with_plan());
    ana.use_store(&proxy.address);
    Some((bucket, proxy, ana))
}

/// Holds the first request that starts so between two waits at the barrier.
fn hold_first(proxy: &Proxy, start: &'static str) -> Arc<Barrier> {
    let (barrier, is_first) = (Arc::new(Barrier::new(2)), AtomicBool::new(true));
    let held = barrier.clone();
    proxy.judge(move |request| {
        if request.starts_with(start) && is_first.swap(false, Ordering::SeqCst) {
            held.wait();
            held.wait();
        }
        Fault::None
    });
    barrier
}

#[test]
fn a_swap_that_is_misreported_is_settled_by_reading_back() {
    let Some((bucket, proxy, ana)) = scene() else { return };
    let faults = [
        Fault::LoseReply,
        Fault::Misreport(412),
        Fault::Misreport(500),
        Fault::Drop,
        Fault::Answer(409, String::new()),
    ];
    for (n, fault) in faults.into_iter().enumerate() {
        let is_first = AtomicBool::new(true);
        proxy.judge(move |request| {
            match request == SWAP && is_first.swap(false, Ordering::SeqCst) {
                true => fault.clone(),
                false => Fault::None,
            }
        });
        assert_eq!(ana.save(&format!("{n}.md"), "New\n").publish("Add").ok()["filesChanged"], 1);
    }
    assert_eq!(times_committed(&bucket, "Checker", "Add"), 5);
}

#[test]
fn a_commit_whose_fate_is_unknown_is_never_called_ok_nor_made_twice() {
    let Some((bucket, proxy, ana)) = scene() else { return };
    let is_down = AtomicBool::new(false);
    proxy.judge(move |request| match is_down.fetch_or(request == SWAP, Ordering::SeqCst) {
        true => Fault::Drop,
        false if request == SWAP => Fault::LoseReply,
        false => Fault::None,
    });
    ana.save("plan.md", "Ship on Friday\n");
    let error = ana.publish("Delay").refusal("STORAGE_FAILURE", "PUBLICATION_UNPROVEN");
    assert_eq!(error["action"], "PULL");

    // Had the commit not been recognised, this would clash with Ana's own line.
    bucket.checkout("Ben").save("plan.md", "Ship in May\n").publish("Delay more").ok();
    proxy.judge(|_| Fault::None);
    assert_eq!(ana.publish("Delay").ok()["filesChanged"], 0);
    assert_eq!(ana.read("plan.md"), "Ship in May\n");
    assert_eq!(times_committed(&bucket, "Checker", "Delay"), 1);
}

#[test]
fn a_kill_during_the_swap_loses_no_edit_and_doubles_none() {
    let Some((bucket, proxy, ana)) = scene() else { return };
    let (barrier, before) = (hold_first(&proxy, SWAP), bucket.manifest());
    let mut commit = ana.save("plan.md", "Ship on Friday\n").start(&["commit", ".", "-m", "Delay"]);
    barrier.wait();
    commit.kill().and_then(|()| commit.wait()).unwrap();
    barrier.wait();
    eventually("the swap lands", || bucket.manifest() != before);

    ana.save("plan.md", "Ship on Friday, at noon\n").publish("Name the hour").ok();
    assert_eq!(times_committed(&bucket, "Checker", "Delay"), 1);
    assert_eq!(bucket.checkout("Ben").read("plan.md"), "Ship on Friday, at noon\n");
}

#[test]
fn a_file_saved_during_a_pull_is_not_replaced() {
    let Some((bucket, proxy, ana)) = scene() else { return };
    bucket.checkout("Ben").save("plan.md", "Ship on Friday\n").publish("Delay").ok();
    let barrier = hold_first(&proxy, "GET");
    let mut pull = ana.start(&["pull", "."]);
    barrier.wait();
    ana.save("plan.md", "Ship on Monday\nTell Ben\n");
    barrier.wait();
    assert!(pull.wait().unwrap().success());

    assert_eq!(ana.read("plan.md"), "Ship on Monday\nTell Ben\n");
    ana.publish("Tell").ok();
    assert_eq!(ana.read("plan.md"), "Ship on Friday\nTell Ben\n");
}

#[test]
fn a_slow_reader_outlives_the_clean_up_of_its_packs() {
    let Some((bucket, proxy, ana)) = scene() else { return };
    ana.use_store(&bucket.address).configure("cairn.checkpointPacks", "2");
    let (first, ben) = (bucket.packs().remove(0), bucket.worker("Ben"));
    let barrier = hold_first(&proxy, "GET /notes/team/packs/");
    let mut pull = ben.use_store(&proxy.address).start(&["pull", ".", "--remote", Bucket::URL]);
    barrier.wait();
    let mut count = 0;
    eventually("the first pack is deleted", || {
        count += 1;
        ana.save("log.md", format!("{count}\n")).publish("Count").ok();
        !bucket.packs().contains(&first)
    });
    barrier.wait();
    assert!(pull.wait().unwrap().success());
    assert_eq!(ben.files(), ana.files());
}

#[test]
fn a_store_that_ignores_conditions_is_refused_before_anything_is_published() {
    let Some((bucket, proxy, ana)) = scene() else { return };
    drop(bucket.mc(&["anonymous", "set", "public", "s3/notes"]).is(0));
    proxy.judge(|_| Fault::Unconditional);
    let before = bucket.manifest();
    ana.save("new.md", "New\n").publish("Add").refusal("INCOMPATIBLE_STORE", "INCOMPATIBLE_STORE");
    assert_eq!(bucket.manifest(), before);
}
