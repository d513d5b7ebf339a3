//! Many writers at once, and a long history.

use std::sync::Mutex;
use std::time::Duration;

use crate::team::{Bucket, Fault, Proxy, at_once, eventually};

/// Cairn's default for the packs that a bucket holds before a checkpoint merges them.
const USUAL_PACKS: usize = 32;
/// With this limit a short run meets checkpoints too.
const FEW_PACKS: usize = 16;

/// Each writer adds a file and a line of its own page with every commit. A commit that fails is
/// made again, as its `retryable` says. Returns how many failed.
fn crowd(bucket: &Bucket, address: &str, writers: usize, commits: usize, packs: usize) -> usize {
    let failures = at_once(writers, |n| {
        let (writer, mut log, mut failures) = (bucket.worker(&format!("w{n}")), String::new(), 0);
        let mut insist = |call: &dyn Fn() -> crate::team::Answer| {
            while let answer = call()
                && !answer.succeeded()
            {
                assert!(answer.json()["retryable"] == true && failures < 50, "{}", answer.output);
                failures += 1;
            }
        };
        writer.use_store(address).configure("cairn.checkpointPacks", &packs.to_string());
        insist(&|| writer.pull_from(Bucket::URL));
        for k in 0..commits {
            log += &format!("- step {k}\n");
            writer
                .save(&format!("w{n}/{k}.md"), format!("{n} {k}\n"))
                .save(&format!("w{n}.md"), &log);
            insist(&|| writer.publish(&format!("Commit {n} {k}")));
        }
        failures
    });

    let clone = bucket.git_clone("Checker");
    let history = clone.git(&["log", "--format=%an: %s"]);
    for n in 0..writers {
        let log: String = (0..commits).map(|k| format!("- step {k}\n")).collect();
        assert_eq!(clone.read(&format!("w{n}.md")), log);
        for k in 0..commits {
            assert_eq!(clone.read(&format!("w{n}/{k}.md")), format!("{n} {k}\n"));
            let made = history.lines().filter(|line| *line == format!("w{n}: Commit {n} {k}"));
            assert_eq!(made.count(), 1, "commit {k} of writer {n}");
        }
    }
    clone.cairn(&["index", "--check"]).ok();
    failures.into_iter().sum()
}

#[test]
fn twelve_writers_commit_three_times_each() {
    let Some(bucket) = Bucket::on_minio() else { return };
    assert_eq!(crowd(&bucket, &bucket.address, 12, 3, FEW_PACKS), 0);
}

#[test]
#[ignore = "takes minutes"]
fn thirty_two_writers_commit_three_times_each() {
    let Some(bucket) = Bucket::on_minio() else { return };
    assert_eq!(crowd(&bucket, &bucket.address, 32, 3, USUAL_PACKS), 0);
}

#[test]
fn a_smaller_crowd_on_seaweedfs() {
    let Some(bucket) = Bucket::on_seaweedfs() else { return };
    crowd(&bucket, &bucket.address, 3, 3, USUAL_PACKS);
}

fn crowd_behind_a_faulty_proxy(writers: usize, commits: usize, packs: usize) {
    let Some(bucket) = Bucket::on_minio() else { return };
    let (proxy, dice) = (Proxy::before(&bucket.address), Mutex::new(fastrand::Rng::with_seed(7)));
    proxy.judge(move |request| {
        let mut dice = dice.lock().unwrap();
        // Swaps get most of it, since there a fault can mislead.
        match dice.u32(..if request == super::SWAP { 12 } else { 50 }) {
            0 => Fault::LoseReply,
            1 => Fault::Drop,
            2 => Fault::Answer(409, String::new()),
            3 => Fault::Answer(500, String::new()),
            4 => Fault::Misreport(500),
            5 => Fault::Delay(Duration::from_millis(dice.u64(..500))),
            6 if request == super::SWAP => Fault::Misreport(412),
            _ => Fault::None,
        }
    });
    let failures = crowd(&bucket, &proxy.address, writers, commits, packs);
    println!("{failures} calls had to be made again");
}

#[test]
fn a_crowd_loses_and_doubles_nothing_through_a_faulty_proxy() {
    crowd_behind_a_faulty_proxy(6, 4, FEW_PACKS);
}

#[test]
#[ignore = "takes minutes"]
fn thirty_two_writers_through_a_faulty_proxy() {
    crowd_behind_a_faulty_proxy(32, 10, USUAL_PACKS);
}

fn requests_after(commits: usize) {
    let Some(bucket) = Bucket::on_minio() else { return };
    let ana = bucket.checkout("Ana");
    for k in 0..commits {
        ana.save(&format!("{}/{k}.md", k / 100), format!("Note {k}\n")).publish("Add").ok();
    }
    let named = || bucket.manifest().matches(".pack").count();
    eventually("the checkpoint is done", || named() <= 32);
    assert!(bucket.packs().len() < 70, "replaced packs are not cleaned up");

    let (proxy, ben) = (Proxy::before(&bucket.address), bucket.worker("Ben"));
    ben.use_store(&proxy.address).configure("cairn.checkpointPacks", "100");
    let cold = proxy.count(|| assert_eq!(ben.pull_from(Bucket::URL).ok()["generation"], commits));
    let warm = proxy.count(|| ben.pull().ok());
    // The first write through a new endpoint probes it.
    ben.save("first.md", "First\n").publish("First").ok();
    let commit = proxy.count(|| ben.save("second.md", "Second\n").publish("Second").ok());
    let counts = [cold.len(), warm.len(), commit.len()];
    println!("requests: {counts:?}");
    assert!(matches!(counts, [..=70, 1, ..=4]), "{cold:?} {warm:?} {commit:?}");
}

#[test]
fn requests_stay_few_however_many_commits_there_are() {
    // Enough for two checkpoints, and to break the bounds of 70 if packs were not merged or deleted.
    requests_after(72);
}

#[test]
#[ignore = "takes minutes"]
fn requests_stay_few_after_two_thousand_commits() {
    requests_after(2000);
}

#[test]
fn a_writer_who_died_in_the_line_is_passed_over_and_its_ticket_is_taken_away() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let ana = bucket.with_plan();
    let ticket = "HEAD:refs/cairn/tickets/0000000000-gone";
    bucket.git_clone("Ben").git(&["push", "--quiet", "origin", ticket]);
    assert!(bucket.manifest().contains("tickets"));

    ana.save("next.md", "Next\n").publish("Next").ok();

    assert!(!bucket.manifest().contains("tickets"), "{}", bucket.manifest());
    assert_eq!(bucket.git_clone("Checker").read("next.md"), "Next\n");
}
