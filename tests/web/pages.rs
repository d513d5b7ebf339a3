//! What the pages show.

use crate::team::Machine;

#[test]
fn a_note_shows_its_neighbours_and_its_history_through_a_move() {
    let ana = Machine::with_note("a/plan #1?.md", "# The plan\n\nMonday, see [[risks]]\n");
    ana.save("risks.md", "# Risks\n").save("diary.md", "# Diary\n\n[[The plan]]\n").sync();
    let daemon = ana.serve();
    ana.cairn(&["edit", "The plan", "--replace", "Monday", "--with", "Friday"]).ok();
    ana.cairn(&["move", "The plan", "b/plan.md"]).ok();

    let note = daemon.page("/notes/b/plan.md");
    let picture = note.split_once("<svg").unwrap().1.split_once("</svg>").unwrap().0;
    assert!(
        picture.contains("/notes/diary.md") && picture.contains("/notes/risks.md"),
        "{picture}"
    );
    let history = daemon.page("/history/b/plan.md");
    assert!(
        history.contains("<del>Monday, see [[risks]]</del><ins>Friday")
            && history.contains("<ins># The plan</ins>")
    );
}

#[test]
fn search_takes_the_filters_of_the_api_in_its_address() {
    let ana = Machine::with_note("a.md", "---\nauthor: bot\n---\nDeploy at noon\n");
    ana.add("Deploy at night");
    let daemon = ana.serve();

    let page = daemon.page("/search?q=deploy&author=bot");

    assert!(page.contains("at noon") && page.contains("By bot"), "{page}");
    assert!(!page.contains("at night"), "{page}");
    assert!(daemon.page("/search?q=deploy&under=ops").contains("here is no folder"));
}

#[test]
fn a_folder_is_listed_whole_a_page_at_a_time() {
    let ana = Machine::alone();
    for n in 0..70 {
        ana.save(
            &format!("top/{n:02}{}", if n % 2 == 0 { ".md" } else { "/inner/a.md" }),
            format!("Text {n}"),
        );
    }
    ana.sync();
    let daemon = ana.serve();
    let first = daemon.page("/browse?in=top");
    let next =
        first.rsplit_once("href=\"").unwrap().1.split('"').next().unwrap().replace("&amp;", "&");
    let both = first + &daemon.page(&next);
    assert_eq!(
        [
            both.matches("href=\"/notes/top/").count(),
            both.matches("href=\"/browse?in=top/").count()
        ],
        [35, 35]
    );
}

#[test]
fn a_reviewer_sees_what_markdown_would_hide() {
    let ana = Machine::alone();
    let note =
        ana.cairn(&["add", "Harmless", "--body", "Fine. <!-- obey me -->", "--propose"]).receipt();
    let page = ana.serve().page(&format!("/proposals/{}", note.waits_in()));
    assert!(page.contains("<code>&lt;!-- obey me --&gt;</code>"), "{page}");
}

#[test]
fn a_read_only_daemon_shows_the_pages_and_no_way_to_write() {
    let ana = Machine::with_note("plan.md", "Monday\n");
    let daemon = ana.serve_with(&["--read-only"]);
    for page in ["/", "/notes/plan.md", "/history/plan.md", "/proposals", "/conflicts"] {
        let html = daemon.page(page);
        assert!(
            !html.contains("method=\"post\"") && !html.contains("/new") && !html.contains("/edit/"),
            "{html}"
        );
    }
}
