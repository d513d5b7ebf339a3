//! Short runs of the trials in `cairn-bench`, and proof that their checker can fail.

use std::path::Path;

use cairn_bench::{Crashes, Faults, RemoteKind, Sabotage};

use crate::team::{Machine, skip};

const SHORT: Faults = Faults {
    seed: 1,
    remote: RemoteKind::Git,
    writes: 200,
    faults: 40,
    adders: 1,
    editors: 1,
    inboxes: false,
    lifetime: None,
    sabotage: None,
};

const NAMESPACES: &str = "command -v faketime && unshare --user --map-root-user --mount true";

/// `None` if this machine fails `needs`, which is a line of shell.
fn trial<T>(needs: &str, run: impl FnOnce(&Path, &Path) -> T) -> Option<T> {
    let machine = Machine::before_init();
    if !machine.run("sh", &["-c", needs]).succeeded() {
        skip(&format!("`{needs}` fails"));
        return None;
    }
    Some(run(&machine.dir, env!("CARGO_BIN_EXE_cairn").as_ref()))
}

/// Keeps the folder, with the record in it, if the run fails.
fn survives(needs: &str, faults: Faults) {
    let run = |_: &Path, cairn: &Path| faults.run(&std::env::temp_dir(), cairn);
    trial(needs, run).into_iter().for_each(|tally| match tally {
        Ok(tally) => println!("{tally}"),
        Err(failure) => panic!("{failure}"),
    });
}

#[track_caller]
fn assert_found<T>(verdict: Option<cairn_bench::Result<T>>, violation: &str) {
    let Some(verdict) = verdict else { return };
    let failure = verdict.err().map(|failure| failure.to_string()).unwrap_or_default();
    assert!(failure.starts_with("seed 1: ") && failure.contains(violation), "{failure:?}");
}

#[test]
fn faults_lose_and_double_nothing_on_a_git_remote() {
    survives(NAMESPACES, SHORT);
}

#[test]
fn faults_lose_and_double_nothing_on_a_bucket() {
    let needs = format!("command -v minio && {NAMESPACES}");
    survives(&needs, Faults { remote: RemoteKind::Bucket, ..SHORT });
}

#[test]
fn a_kill_or_a_power_cut_at_any_step_is_recovered_from() {
    let crashes = Crashes { seed: 1, sample: Some(15), skipped: None };
    if let Some(Err(failure)) =
        trial("strace -e none true", |_, cairn| crashes.run(&std::env::temp_dir(), cairn))
    {
        panic!("{failure}");
    }
}

#[test]
fn the_checker_finds_a_removed_fsync() {
    let crashes = Crashes { seed: 1, sample: Some(0), skipped: Some("fdatasync") };
    assert_found(
        trial("strace -e none true", |folder, cairn| crashes.run(folder, cairn)),
        "\nlost: ",
    );
}

#[test]
fn the_checker_finds_a_doubled_retry_and_a_dropped_side() {
    for (sabotage, violation) in
        [(Sabotage::DoubledRetry, "\ndoubled: "), (Sabotage::DroppedSide, "\nlost: ")]
    {
        let faults = Faults { writes: 0, faults: 0, sabotage: Some(sabotage), ..SHORT };
        assert_found(trial(NAMESPACES, |folder, cairn| faults.run(folder, cairn)), violation);
    }
}
