//! `link`, `unlink` and `notebooks`.

use std::fs;

use serde_json::json;

use super::NOTHING;
use crate::team::{Machine, Mode, Team, column, text};

#[test]
fn a_teammate_needs_only_the_committed_file_and_a_bare_link() {
    let (team, ana, ben) = Team::in_code();

    let note = ana.add("Deploys need the VPN");
    ana.sync();
    ben.sync();

    assert!(note.path.starts_with("shop/memory/") && team.remote.has(&note.path));
    assert_eq!(ben.show(&note.id)["project"], "shop");
    assert!(ana.is_clean() && ben.is_clean());
}

#[test]
fn subfolders_and_worktrees_are_linked_even_on_a_branch_without_the_file() {
    let (_team, ana, _) = Team::in_code();
    ana.git(&["worktree", "add", "--detach", "../old", "HEAD~"]);

    ana.cd("src").add("From a subfolder");
    ana.cd("../old/src").agent(&["--linked"]).remember("From a worktree");

    assert_eq!(ana.list("project"), ["shop", "shop"]);
}

#[test]
fn commands_that_need_no_writer_use_the_linked_notebook_too() {
    let (_team, ana, _) = Team::in_code();
    let note = ana.add("Deploys need the VPN");
    ana.sync();

    assert_eq!(ana.cairn(&["check"]).ok()["problems"], json!([]));
    ana.cairn(&["pull", "../checkout"]).ok();
    ana.save("MEMORY.md", "- Imported\n").cairn(&["import", "MEMORY.md"]).ok();

    assert!(ana.cd("../checkout").has(&note.path));
    assert_eq!(ana.list("project"), ["shop", "shop"]);
    ana.serve().note(&note.id).ok();
}

#[test]
fn a_side_branch_leaves_the_code_alone_and_says_who_can_read_it() {
    let team = Team::before_init();
    let ana = team.a.new_code("shop");
    ana.git(&["remote", "add", "origin", &team.remote.url()]);
    ana.git(&["push", "origin", "main"]);
    let refs = ana.git(&["for-each-ref"]);

    let linked = ana.link(&["--branch", "notes", "--project", "apps/shop"]);
    let note = ana.cairn(&["add", "Deploys need the VPN", "--publish"]).receipt();

    assert!(linked["notices"].to_string().contains("whoever can read the code can read the notes"));
    assert_eq!(ana.git(&["for-each-ref"]), refs);
    assert_eq!(team.remote.tip(), ana.tip());
    let on_the_branch = team.remote.git(&["ls-tree", "-r", "--name-only", "notes"]);
    assert!(on_the_branch.contains(&note.path) && !on_the_branch.contains("Cargo.toml"));

    ana.commit(".cairn.toml", &ana.read(".cairn.toml")).git(&["push", "origin", "main"]);
    let ben = team.b.clone_code(&team.remote.url(), "other-name");
    assert_eq!(ben.link(&[])["project"], "apps/shop");
    assert_eq!(ben.list("id"), [note.id]);
}

#[test]
fn no_branch_of_the_code_becomes_a_notebook() {
    let team = Team::before_init();
    let ana = team.a.new_code("shop");
    ana.cairn(&["link", "--branch", "notes"]).error(1, "not_found");
    ana.git(&["remote", "add", "origin", &team.remote.url()]);
    ana.git(&["push", "origin", "main"]);
    ana.git(&["branch", "unpushed"]);
    let before = team.remote.git(&["for-each-ref"]);

    for arguments in [&["--branch", "main"][..], &["--branch", "unpushed"], &[&team.remote.url()]] {
        drop(ana.cairn(&[&["link"], arguments].concat()).is(1));
    }

    assert_eq!(team.remote.git(&["for-each-ref"]), before);
    assert_eq!(ana.cairn(&["notebooks"]).ok(), json!({"notebooks": [], "links": []}));
    assert!(ana.is_clean());
}

#[test]
fn a_password_in_the_address_reaches_neither_the_file_nor_the_list() {
    let team = Team::new();
    let server = team.over_http();
    server.set(Mode::Private);
    let ben = team.newcomer("Cy").new_code("shop");

    let linked = ben.link(&[&server.url().replace("://", "://ana:secret@")]);

    assert!(ben.read(".cairn.toml").contains(&server.url()));
    let list = fs::read_to_string(ben.home.join(".config/cairn/notebooks.toml")).unwrap();
    for shown in
        [ben.read(".cairn.toml"), list, linked.to_string(), ben.cairn(&["notebooks"]).is(0).output]
    {
        assert!(!shown.contains("secret"), "{shown}");
    }
    assert!(ben.cairn(&["add", "It works", "--publish"]).receipt().published);
}

#[test]
fn a_folder_is_started_and_shared_only_once_it_has_a_remote() {
    let team = Team::before_init();
    let (ana, notes) = (team.a.new_code("shop"), team.a.cd("notes"));

    assert_eq!(ana.link(&["../notes"])["written"], json!(null));
    assert!(notes.has(&ana.add("Deploys need the VPN").path) && ana.is_clean());

    notes.git(&["remote", "add", "origin", &team.remote.url()]);
    ana.link(&[]);
    assert!(ana.read(".cairn.toml").contains(&team.remote.url()));
}

#[test]
fn a_folder_of_other_files_is_not_adopted_in_passing() {
    let ana = Machine::before_init();
    ana.save("diary/today.md", "Private\n");

    ana.new_code("shop").cairn(&["link", "../diary"]).error(1, "not_found");

    assert!(!ana.has("diary/.git"));
}

#[test]
fn a_bad_project_or_folder_links_nothing() {
    let ana = Machine::before_init();
    ana.cairn(&["link", "notes"]).error(1, "not_found");
    let code = ana.new_code("shop");

    code.cairn(&["link"]).error(1, "not_found");
    code.cairn(&["link", "../ntoes.git"]).error(1, "not_found");
    for project in ["../up", ".git", "/top", "a:b", ""] {
        code.cairn(&["link", "../notes", "--project", project]).error(1, "invalid_request");
    }

    assert!(!ana.has("notes"));
}

#[test]
fn repositories_share_one_clone_and_unlinking_one_keeps_the_rest() {
    let (team, shop, _) = Team::in_code();
    let web = team.a.new_code("web");
    web.link(&[&format!("file://{}", team.remote.url())]);
    let note = web.add("Unpublished");
    let listed = web.cairn(&["notebooks"]).ok();
    assert_eq!(column(&listed["notebooks"], "name"), ["remote"]);
    assert_eq!(column(&listed["links"], "project"), ["shop", "web"]);

    web.cairn(&["unlink"]).ok();

    assert!(web.is_clean() && web.cairn(&["list"]).is(1).says("cairn link"));
    assert_eq!(shop.list("id"), [note.id]);
    assert_eq!(shop.cairn(&["unlink"]).ok()["has_file"], true);
    assert!(shop.is_clean() && shop.cairn(&["list"]).is(1).says("cairn link"));
}

#[test]
fn the_list_and_the_clones_follow_the_xdg_variables() {
    let team = Team::new();
    let (code, elsewhere) = (team.newcomer("Cy").new_code("shop"), team.newcomer("elsewhere"));
    let (config, data) = (elsewhere.cd("config").location(), elsewhere.cd("data").location());
    let variables = [("XDG_CONFIG_HOME", &*config), ("XDG_DATA_HOME", &*data)];

    let linked = code.cairn_with_env(&variables, &["link", &team.remote.url()]).ok();

    assert!(
        text(&linked["path"]).starts_with(&data) && elsewhere.has("config/cairn/notebooks.toml")
    );
    assert_eq!(column(&code.cairn_with_env(&variables, &["list"]).ok()["notes"], "id"), NOTHING);
    code.cairn(&["list"]).error(1, "not_found");
}

#[test]
fn a_notebook_that_is_gone_is_named_and_linking_again_mends_it() {
    let (_team, ana, _) = Team::in_code();
    let note = ana.cairn(&["add", "Kept on the remote", "--publish"]).receipt();
    fs::remove_dir_all(text(&ana.cairn(&["notebooks"]).ok()["notebooks"][0]["path"])).unwrap();

    assert!(ana.cairn(&["add", "Lost"]).is(1).says("cairn link"));
    ana.link(&[]);

    assert_eq!(ana.list("id"), [note.id]);
}
