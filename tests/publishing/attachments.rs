//! Files that leave because a note links to them.

use serde_json::json;

use super::credential;
use crate::team::Team;

#[test]
fn a_link_by_a_confined_token_or_a_teammate_takes_no_file_from_this_disk() {
    let team = Team::new();
    team.a.save("hr/pay.csv", "ana,100\n").save("work/chart.csv", "1,2\n");
    let (token, mut daemon) = (team.a.token("bot", &["--prefix", "work"]), team.a.serve());
    daemon.token = Some(token);
    daemon.post("/v1/notes", json!({"title": "Budget", "body": "[[pay.csv]] [[chart.csv]]"})).ok();
    daemon.stop();
    team.b.save("ben.md", "[pay](hr/pay.csv)\n").sync();

    team.settle();

    assert!(team.remote.has("work/chart.csv") && !team.remote.stores("ana,100"));
    assert!(team.a.why_left_out("hr/pay.csv").unwrap().contains("link to it yourself"));
    team.a.save("ana.md", "[[pay.csv]]\n").sync();
    assert!(team.remote.has("hr/pay.csv"));
}

#[test]
fn a_link_in_a_staged_note_takes_no_file() {
    let team = Team::new();
    team.a.save("plan.md", "![](map.png)\n").save("map.png", "\0Map").git(&["add", "plan.md"]);
    team.a.sync();
    assert!(!team.remote.has("map.png"));
}

#[test]
fn adopting_a_collection_offers_what_its_notes_link_to() {
    let team = Team::before_init();
    team.a.git(&["init", "--initial-branch=main"]);
    team.a.commit("plan.md", "![](map.png)\n").save("map.png", "\0Map");
    team.a.cairn(&["init", "--remote", &team.remote.url()]).ok();
    team.a.sync();
    assert!(team.remote.has("map.png"));
}

#[test]
fn a_large_attachment_and_an_included_dotfile_are_searched_too() {
    let (team, secret) = (Team::new(), credential());
    team.a.share_setting("include", r#"[".env"]"#);
    team.a.save("run.log", "A line of the log\n".repeat(60_000) + &secret).save(".env", &secret);

    team.a.save("plan.md", "[log](run.log)\n").sync();

    assert!(team.a.why_left_out("run.log").unwrap().contains("line 60001"));
    assert!(team.a.why_left_out(".env").unwrap().contains("secret"));
    assert!(team.remote.has("plan.md") && !team.a.stores(&secret));
}

#[test]
fn renaming_a_folder_keeps_a_teammates_pictures_shared() {
    let team = Team::new();
    team.b.save("p/plan.md", "![](map.png)\n").save("p/map.png", "\0Map").sync();
    team.a.sync();

    team.a.rename("p", "q").save("q/mine.png", "\0Own").sync();
    assert!(team.remote.has("q/map.png") && !team.remote.has("p/map.png"));

    team.a.git(&["mv", "q", "r"]);
    team.a.git(&["commit", "-m", "Rename"]);
    team.a.pass_after_the_quiet_period();
    assert!(team.remote.has("r/map.png") && !team.remote.stores("Own"));
}
