//! Clean and smudge filters, with the real git-crypt and git-lfs.

use serde_json::json;

use super::credential;
use crate::team::{Machine, Team, column, eventually, files_under, skip, text};

const DIARY: &str = "# Walrus plans\n\nEighty clams, see [[open]].\n";
const MAP: &str = "<svg>Eighty clams</svg>";

/// `vault/` is encrypted, and only Ana has the key.
fn encrypted() -> Option<Team> {
    let team = Team::with_note("open.md", "Open\n");
    if !team.a.has_program("git-crypt") {
        skip("git-crypt is not installed");
        return None;
    }
    drop(team.a.run("git-crypt", &["init"]).is(0));
    drop(team.a.run("git-crypt", &["export-key", "../key"]).is(0));
    team.a.save(".gitattributes", team.a.read(".gitattributes") + "vault/** filter=git-crypt\n");
    team.a.save("vault/diary.md", DIARY).sync();
    team.b.sync();
    Some(team)
}

fn with_lfs() -> Option<Team> {
    let team = Team::new();
    if !team.a.has_program("git-lfs") {
        skip("git-lfs is not installed");
        return None;
    }
    for machine in [&team.a, &team.b] {
        machine.git(&["lfs", "install"]);
    }
    team.a.git(&["lfs", "track", "*.svg"]);
    team.settle();
    Some(team)
}

/// Whether anything under `.git`, such as a cache or the journal, holds these words.
fn has_on_disk(machine: &Machine, words: &str) -> bool {
    let files = ["cairn", "lfs"].map(|folder| machine.dir.join(".git").join(folder));
    let files =
        files.iter().filter(|folder| folder.exists()).flat_map(|folder| files_under(folder));
    machine.stores(words)
        || files.into_iter().any(|(_, bytes)| String::from_utf8_lossy(&bytes).contains(words))
}

#[test]
fn an_encrypted_note_is_read_as_in_the_folder_and_is_in_no_derived_file_or_cache() {
    let Some(team) = encrypted() else { return };
    let daemon = team.a.serve();

    assert_eq!(daemon.note("vault/diary.md").ok()["title"], "Walrus plans");
    assert_eq!(daemon.get("/.fs/vault/diary.md").output, DIARY);
    assert_eq!(column(&daemon.get("/v1/search?q=clams").ok()["hits"], "path"), ["vault/diary.md"]);
    let revision = daemon.get("/.revisions/vault/diary.md").ok()["revisions"][0]["rev"].take();
    assert_eq!(
        daemon.get(&format!("/.revisions/vault/diary.md?rev={}", text(&revision))).output,
        DIARY
    );
    daemon.stop();

    team.settle();
    team.b.cairn(&["index", "--check"]).ok();
    team.a.cairn(&["check"]).ok();
    assert!(team.remote.has("vault/diary.md") && !team.remote.read("INDEX.md").contains("vault"));
    assert!(!team.remote.stores("walrus") && !has_on_disk(&team.a, "Walrus"));
    assert!(team.a.is_clean());
}

#[test]
fn cairn_writes_no_note_under_a_filter_and_repeats_none_outside_it() {
    let Some(team) = encrypted() else { return };
    let accepted = team.a.accepted();
    for write in [
        &["add", "Pay", "--in", "vault"][..],
        &["add", "Pay", "--in", "vault", "--propose"],
        &["append", "vault/diary.md", "More"],
        &["move", "vault/diary.md", "diary.md"],
        &["move", "open.md", "vault/open.md"],
        &["supersede", "vault/diary.md", "Other plans", "--in", "."],
    ] {
        assert!(
            team.a.cairn(write).error(1, "unsupported").to_string().contains("git-crypt"),
            "{write:?}"
        );
    }
    assert_eq!(team.a.accepted(), accepted);
}

#[test]
fn without_the_key_nothing_under_the_filter_is_published() {
    let Some(team) = encrypted() else { return };
    let worker = team.newcomer("Worker");
    worker.pull_from(&team.remote.url()).ok();

    team.b.save("vault/new.md", DIARY).save("other.md", "Other\n").sync();
    assert!(team.b.why_left_out("vault/new.md").unwrap().contains("git-crypt"));
    drop(team.b.serve().request("PUT", "/.fs/vault/map.svg", &[], MAP).is(422));
    assert!(worker.save("vault/map.svg", MAP).publish("Map").is(1).says("git-crypt"));
    team.b.commit("vault/new.md", DIARY).sync();

    assert!(team.remote.has("other.md") && !team.remote.stores("clams"));
}

#[test]
fn a_commit_made_without_the_key_is_not_pushed_once_the_key_is_there() {
    let Some(team) = encrypted() else { return };
    let ben = &team.b;
    ben.cairn(&["check"]).ok();
    ben.commit("vault/new.md", DIARY);
    drop(ben.run("git-crypt", &["unlock", "../key"]).is(0));

    ben.pass_after_the_quiet_period();
    ben.sync();
    assert!(!team.remote.stores("clams"));

    ben.follow_reset_in(&ben.warning("commits_waiting").unwrap());
    ben.git(&["add", "--renormalize", "."]);
    ben.commit_all("Again").sync();
    assert!(team.remote.has("vault/new.md") && !team.remote.stores("clams"));
}

#[test]
fn a_clone_without_the_key_works_and_says_how_to_unlock() {
    let Some(team) = encrypted() else { return };
    let cloned = team.newcomer("Cara").cairn(&["clone", &team.remote.url(), "."]).ok();
    assert!(cloned["notices"].to_string().contains("git-crypt unlock"), "{cloned}");
}

#[test]
fn notes_stay_encrypted_when_a_teammate_removes_their_rule() {
    for is_pulled_by_hand in [false, true] {
        let Some(team) = encrypted() else { return };
        let (ana, rules) = (&team.a, team.b.read(".gitattributes"));
        team.b.commit(".gitattributes", &rules.replace("vault/** filter=git-crypt\n", "")).sync();
        if is_pulled_by_hand {
            ana.git(&["pull"]);
        }
        ana.sync();

        ana.save("vault/diary.md", format!("{DIARY}More\n")).sync();
        ana.sync();

        assert!(!team.remote.stores("walrus"), "{is_pulled_by_hand}");
        assert!(ana.why_left_out("vault/diary.md").unwrap().contains(".gitattributes"));
        ana.commit_all("In the clear").sync();
        ana.save("vault/diary.md", "Open now\n").sync();
        assert_eq!(team.remote.read("vault/diary.md"), "Open now\n");
    }
}

#[test]
fn renaming_an_encrypted_folder_waits_for_a_rule_that_covers_the_new_name() {
    let Some(team) = encrypted() else { return };
    team.a.rename("vault", "safe").sync();
    assert!(team.remote.has("vault/diary.md") && !team.remote.stores("walrus"));
    assert!(team.a.why_left_out("safe/diary.md").unwrap().contains("git-crypt"));

    team.a.save(".gitattributes", team.a.read(".gitattributes").replace("vault/", "safe/")).sync();
    assert!(team.remote.has("safe/diary.md") && !team.remote.has("vault/diary.md"));
    assert!(!team.remote.stores("walrus"));
}

#[test]
fn an_encrypted_note_that_is_moved_out_and_edited_stays_encrypted() {
    for name in ["diary.md", "journal.md"] {
        let Some(team) = encrypted() else { return };
        team.a.remove("vault/diary.md").save(name, format!("{DIARY}\nOne more line\n")).sync();
        assert!(team.remote.has("vault/diary.md") && !team.remote.stores("walrus"), "{name}");
        assert!(team.a.why_left_out(name).unwrap().contains("git-crypt"), "{name}");
    }
}

#[test]
fn a_running_daemon_follows_unlocking_and_locking() {
    let Some(team) = encrypted() else { return };
    let (daemon, tip) = (team.b.serve(), team.remote.tip());
    let is_readable = || daemon.note("vault/diary.md").ok()["title"] == "Walrus plans";
    assert!(!is_readable());

    drop(team.b.run("git-crypt", &["unlock", "../key"]).is(0));
    eventually("the note is readable", is_readable);
    drop(team.b.run("git-crypt", &["lock"]).is(0));
    eventually("the note is not readable", || !is_readable());

    daemon.sync();
    assert_eq!(team.remote.tip(), tip);
}

#[test]
fn an_attachment_is_encrypted_at_every_door_and_stays_so() {
    let Some(team) = encrypted() else { return };
    let (daemon, work) = (team.a.serve(), team.a.cd("../work"));

    drop(daemon.request("PUT", "/.fs/vault/put.svg", &[], MAP).is(200));
    team.a.cairn(&["move", "vault/put.svg", "vault/moved.svg"]).ok();
    team.a.cairn(&["move", "vault/moved.svg", "moved.svg"]).error(1, "unsupported");
    team.a.cairn(&["pull", &work.location()]).ok();
    assert_eq!([work.read("vault/moved.svg"), work.read("vault/diary.md")], [MAP, DIARY]);
    work.save("vault/checkout.svg", MAP).publish("Map").ok();
    assert_eq!(work.pull().ok()["filesChanged"], 0);

    for path in ["vault/moved.svg", "vault/checkout.svg"] {
        assert_eq!([team.a.read(path), daemon.get(&format!("/.fs/{path}")).output], [MAP, MAP]);
    }
    assert!(team.remote.has("vault/checkout.svg") && !team.a.stores("clams"));
}

#[test]
fn a_rule_that_has_just_been_saved_covers_the_notes_saved_before_it() {
    let Some(team) = encrypted() else { return };
    let daemon = team.a.serve();
    team.a.save("late/a.md", "Walrus\n");
    daemon.comes_to_read("late/a.md", "Walrus\n");

    team.a.save("late/.gitattributes", "*.md filter=git-crypt\n");
    daemon.sync();

    assert!(team.remote.has("late/a.md") && !team.remote.stores("walrus"));
    assert_eq!(daemon.note("late/a.md").ok()["body"], "Walrus\n");
}

#[test]
fn lfs_works_through_every_door() {
    let Some(team) = with_lfs() else { return };
    let (daemon, worker) = (team.a.serve(), team.newcomer("Worker"));
    worker.git(&["lfs", "install", "--skip-repo"]);

    let written = daemon.request("PUT", "/.fs/put.svg", &[], MAP);
    team.a.agent(&[]).call("write_file", json!({"path": "agent.svg", "content": MAP}));
    team.a.save("saved.svg", MAP).save("plan.md", "![](saved.svg)\n").sync();
    worker.pull_from(&team.remote.url()).ok();
    worker.save("checkout.svg", "<svg>Other clams</svg>").publish("Map").ok();
    team.b.sync();

    let bens = team.b.serve();
    for path in ["put.svg", "agent.svg", "saved.svg"] {
        let served = bens.get(&format!("/.fs/{path}"));
        assert_eq!([&served.output, &team.b.read(path), &worker.read(path)], [MAP; 3]);
        assert_eq!(served.header("etag"), written.header("etag"));
    }
    assert_eq!(team.b.read("checkout.svg"), "<svg>Other clams</svg>");
    let listing = bens.request("GET", "/.fs", &[("X-Sync-Mode", "true")], "").ok();
    let listed = listing.as_array().unwrap().iter().find(|file| file["name"] == "put.svg").unwrap();
    assert_eq!(listed["size"], MAP.len());
    assert!(team.remote.read("put.svg").starts_with("version ") && !team.remote.stores("clams"));
    assert!(team.b.is_clean());
}

#[test]
fn lfs_is_no_way_around_the_search_for_secrets() {
    let Some(team) = with_lfs() else { return };
    let secret = credential();

    drop(team.a.serve().request("PUT", "/.fs/put.svg", &[], &secret).is(422));
    team.a.save("saved.svg", &secret).save("plan.md", "![](saved.svg)\n").sync();
    assert!(!has_on_disk(&team.a, &secret));

    team.a.commit("saved.svg", &secret).sync();
    assert!(!team.remote.has("saved.svg"));
}
