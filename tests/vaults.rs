//! Vaults as editors leave them.

use serde_json::json;

use crate::team::{Machine, Team, column};

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_picture_is_published_by_a_link_wherever_an_editor_puts_one() {
    let team = Team::before_init();
    let pictures = ["files/short.png", "tag.png", "files/cover.png", "files/card.png"];
    team.a.save(
        "n/a.md",
        "---\ncover: \"[[cover.png]]\"\n---\n![](short.png) <img src=\"../tag.png\">\n",
    );
    team.a.save("board.canvas", r#"{"nodes": [{"type": "file", "file": "files/card.png"}]}"#);
    pictures.iter().chain(&["unlinked.png"]).for_each(|path| _ = team.a.save(path, path));

    team.a.cairn(&["init", "--remote", &team.remote.url()]).ok();

    assert!(pictures.iter().all(|path| team.remote.has(path)) && !team.remote.has("unlinked.png"));
    assert_eq!(
        team.a.cairn(&["links", "files/card.png"]).ok()["backlinks"],
        json!(["board.canvas"])
    );
}

#[test]
fn a_canvas_stays_in_a_folder_that_never_offered_canvases() {
    let team = Team::new();
    team.a.git(&["config", "--unset", "cairn.canvases"]);

    let status = team
        .a
        .save("mine.canvas", r#"{"nodes": [{"file": "mine.png"}]}"#)
        .save("mine.png", "PNG")
        .sync();

    assert!(!team.remote.has("mine.canvas") && !team.remote.has("mine.png"));
    assert!(status["left_out"].to_string().contains("cairn.canvases"));
}

#[test]
fn a_page_in_utf16_is_found_edited_and_relinked_and_stays_utf16() {
    let ana = Machine::alone();
    ana.save("log.md", utf16("# Log\r\n\r\n- a stork, see [[old]]\r\n"))
        .save("old.md", "Old\n")
        .sync();

    ana.cairn(&["append", "log.md", "- an ibis"]).ok();
    ana.cairn(&["move", "old.md", "new.md"]).ok();

    assert_eq!(column(&ana.cairn(&["search", "stork"]).ok()["hits"], "path"), ["log.md"]);
    assert_eq!(ana.bytes("log.md"), utf16("# Log\r\n\r\n- a stork, see [[new]]\r\n- an ibis\r\n"));
}

#[test]
fn an_editors_backups_are_neither_notes_nor_published() {
    let team = Team::new();

    team.a
        .save("pages/Ana.md", "- now\n")
        .save("logseq/bak/pages/Ana/1.Desktop.md", "- then\n")
        .sync();

    assert_eq!(team.a.list("path"), ["pages/Ana.md"]);
    assert!(!team.remote.has("logseq/bak/pages/Ana/1.Desktop.md"));
}

#[test]
fn status_names_submodules_and_nested_repositories() {
    let ana = Machine::alone();
    ana.cd("clients/wiki").save("a.md", "A\n").git(&["init", "--quiet"]);
    ana.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},team", ana.tip())]);
    ana.git(&["commit", "--quiet", "--message", "Add a submodule"]);
    std::fs::create_dir(ana.dir.join("team")).unwrap();

    ana.sync();

    let warnings = column(&ana.cairn(&["status"]).ok()["warnings"], "message");

    let named =
        warnings.iter().filter_map(|message| Some(message.split_once(" is a submodule")?.0));
    assert_eq!(Vec::from_iter(named), ["clients/wiki", "team"]);
}

#[test]
fn a_renamed_pages_links_take_its_new_name_although_its_title_is_the_old_one() {
    let ana = Machine::with_note("Plan.md", "# Plan\n");
    ana.save("a.md", "[[Plan]]\n").sync();

    ana.cairn(&["move", "Plan.md", "Roadmap.md"]).ok();

    assert_eq!(ana.read("a.md"), "[[Roadmap]]\n");
}

#[test]
fn a_move_waits_for_a_link_that_is_only_saved() {
    let ana = Machine::with_note("old.md", "Text\n");
    ana.save("a.md", "[[old]]\n").sync();
    ana.save("a.md", "[[old]]\n\nAnd [[old]].\n");

    ana.cairn(&["move", "old.md", "new.md"]).error(1, "edit_failed");
    ana.sync();
    ana.cairn(&["move", "old.md", "new.md"]).ok();

    assert_eq!(ana.read("a.md"), "[[new]]\n\nAnd [[new]].\n");
}
