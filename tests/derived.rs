//! `NOTEBOOK.md`, `INDEX.md` and `BACKLINKS.md`.

use serde_json::json;

use crate::team::{Machine, Team, eventually};

#[test]
fn a_folders_index_links_to_each_note_and_the_overview_shows_what_matters() {
    let ana = Machine::alone();
    let fact = ana.add("Deploys need VPN");
    ana.cairn(&["add", "Use Postgres", "--body", "x", "--kind", "decision"]).ok();
    let done = ana.cairn(&["add", "Finished chore", "--body", "x", "--kind", "task"]).receipt();
    let open = ana.cairn(&["add", "Migrate the wiki", "--body", "x", "--kind", "task"]).receipt();
    ana.cairn(&["set", &done.id, "status", "done"]).ok();

    let (folder, name) = fact.path.rsplit_once('/').unwrap();
    assert!(
        ana.read(&format!("{folder}/INDEX.md")).contains(&format!("[Deploys need VPN]({name})"))
    );
    let overview = ana.read("NOTEBOOK.md");
    assert!(overview.contains("Use Postgres") && overview.contains(&open.path), "{overview}");
    assert!(!overview.contains("Finished chore"), "{overview}");
    assert!(ana.is_clean());
}

#[test]
fn backlinks_follow_the_notes_and_derived_files_are_not_notes() {
    let ana = Machine::with_note("docs/plan.md", "Plan\n");

    ana.save("diary.md", "See [[plan]].\n").sync();
    assert!(ana.read("docs/BACKLINKS.md").contains("../diary.md"));
    assert_eq!(ana.show("docs/plan.md")["backlinks"], json!(["diary.md"]));
    assert_eq!(ana.list("path"), ["diary.md", "docs/plan.md"]);

    ana.save("diary.md", "Nothing.\n").sync();
    assert!(!ana.has("docs/BACKLINKS.md") || !ana.read("docs/BACKLINKS.md").contains("diary"));
}

#[test]
fn the_same_notes_give_the_same_bytes_in_any_order_zone_and_locale() {
    let notes =
        [("a/zebra.md", "[[Äpfel]]\n"), ("a/Äpfel.md", "[[zebra]]\n"), ("b/i.md", "[[zebra]]\n")];
    let (stepwise, at_once) = (Machine::alone(), Machine::alone());
    stepwise.save("gone/soon.md", "[[zebra]]\n").sync();
    for (path, text) in notes.iter().rev() {
        stepwise.save(path, text).sync();
        at_once.save(path, text);
    }
    stepwise.remove("gone/soon.md").sync();

    at_once
        .cairn_with_env(&[("TZ", "Pacific/Auckland"), ("LC_ALL", "tr_TR.UTF-8")], &["sync"])
        .ok();

    assert!(stepwise.has("a/INDEX.md"));
    assert_eq!(stepwise.tree(), at_once.tree());
}

#[test]
fn index_check_finds_a_stale_file_and_index_repairs_it() {
    let team = Team::with_note("docs/plan.md", "Plan\n");
    let good = team.a.read("docs/INDEX.md");
    team.b.commit("docs/INDEX.md", &format!("{good}- [Ghost](ghost.md)\n")).push_by_hand();
    let carl = team.git_clone("Carl");
    let tip = carl.tip();

    assert_eq!(carl.cairn(&["index", "--check"]).is(1).json()["stale"], json!(["docs/INDEX.md"]));
    assert_eq!(carl.tip(), tip);

    carl.cairn(&["index"]).ok();
    assert_eq!(carl.read("docs/INDEX.md"), good);
    assert_eq!(carl.cairn(&["index", "--check"]).ok()["stale"], json!([]));
}

#[test]
fn an_adopted_collection_gets_derived_files_only_where_asked() {
    for (options, in_pages, in_kinds) in [
        (&["init"][..], false, true),
        (&["init", "--derived", "all"], true, true),
        (&["init", "--derived", "none"], false, false),
    ] {
        let ana = Machine::before_init();
        ana.save("docs/plan.md", "Plan\n").cairn(options).ok();
        ana.add("VPN");
        ana.sync();

        let made = (ana.has("docs/INDEX.md"), ana.has("memory/INDEX.md"));
        assert_eq!(made, (in_pages, in_kinds), "{options:?}");
    }
}

#[test]
fn a_persons_page_with_a_derived_name_is_left_alone() {
    let ana = Machine::before_init();
    ana.save("a/INDEX.md", "Mine\n").save("b/index.md", "Also mine\n").save("b/plan.md", "Plan\n");

    ana.cairn(&["init", "--derived", "all"]).ok();
    let report = ana.sync().to_string();

    assert_eq!([ana.read("a/INDEX.md"), ana.read("b/index.md")], ["Mine\n", "Also mine\n"]);
    assert!(!ana.has_committed("b/INDEX.md"));
    assert!(!ana.git(&["check-attr", "merge", "a/INDEX.md"]).ends_with("union"));
    assert!(ana.warning("displaced_index").is_some());
    assert!(report.contains("a/INDEX.md") && report.contains("b/index.md"), "{report}");
}

#[test]
fn union_merging_covers_derived_files_and_no_note() {
    let ana = Machine::alone();
    let note = ana.add("VPN");
    let is_union = |path| ana.git(&["check-attr", "merge", path]).ends_with("union");

    assert!(["NOTEBOOK.md", "memory/INDEX.md", "memory/BACKLINKS.md"].into_iter().all(is_union));
    assert!(!is_union(&note.path) && !is_union("plan.md"));
}

#[test]
fn an_index_changed_on_both_sides_is_regenerated_not_contested() {
    let team = Team::with_note("docs/m.md", "M\n");
    team.a.save("docs/y.md", "Y\n").sync();
    team.b.save("docs/x.md", "X\n");

    assert_eq!(team.b.sync()["conflicts"], 0);

    team.settle();
    let index = team.remote.read("docs/INDEX.md");
    assert!(index.find("(x.md)").unwrap() < index.find("(y.md)").unwrap(), "{index}");
    assert!(!team.b.files().keys().any(|path| path.contains("conflict")));
}

#[test]
fn a_line_that_a_plain_union_merge_brought_back_goes_again() {
    let team = Team::with_notes(&[("docs/a.md", "A\n"), ("docs/b.md", "B\n")]);
    team.a.remove("docs/b.md").sync();
    team.remote.offline(|| team.b.save("docs/c.md", "C\n").cairn(&["sync"]).error(75, "offline"));
    team.b.git(&["pull", "--no-rebase"]);
    team.b.git(&["push"]);
    assert!(team.remote.read("docs/INDEX.md").contains("(b.md)"));

    team.settle();

    let index = team.remote.read("docs/INDEX.md");
    assert!(index.contains("(c.md)") && !index.contains("(b.md)"), "{index}");
}

#[test]
fn derived_files_that_were_put_off_for_a_stream_of_writes_catch_up_after_a_kill() {
    const WRITES: usize = 26;
    let ana = Machine::with_note("plan.md", "Plan\n");
    let daemon = ana.serve();
    // Each is waited for, so that none shares a checkpoint with the next.
    for number in 0..WRITES {
        let fact = json!({"title": format!("Fact {number}"), "body": "See [[plan]].\n"});
        let note = daemon.post("/v1/notes", fact).receipt();
        eventually("the branch has it", || ana.has_committed(&note.path));
    }
    daemon.kill();

    ana.sync();

    assert_eq!(ana.read("BACKLINKS.md").matches("[Fact ").count(), WRITES);
    ana.cairn(&["index", "--check"]).ok();
}
