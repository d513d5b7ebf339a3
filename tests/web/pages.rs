//! What the pages show.

use super::{assert_lacks, assert_shows, field};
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
    for page in [
        "/",
        "/notes/plan.md",
        "/history/plan.md",
        "/proposals",
        "/conflicts",
        "/work",
        "/upkeep",
        "/author?name=Ana",
    ] {
        let html = daemon.page(page);
        assert!(
            !html.contains("method=\"post\"") && !html.contains("/new") && !html.contains("/edit/"),
            "{html}"
        );
    }
}

#[test]
fn filters_work_without_words_and_their_controls_keep_the_question() {
    let note = |author: &str, day: &str| {
        format!("---\nauthor: {author}\ncreated: {day}\ntags: [ops]\n---\nDeploy {day}\n")
    };
    let ana = Machine::with_note("web/a.md", &note("bot", "2026-01-01"));
    ana.save("web/b.md", note("Cy", "2026-02-01")).save("c.md", note("bot", "2026-03-01")).sync();
    let daemon = ana.serve();
    let found = |filters: &str| {
        let page = daemon.page(&format!("/search?{filters}"));
        String::from_iter(
            page.split(".md\" dir")
                .filter_map(|before| before.chars().last())
                .filter(|name| *name != '>'),
        )
    };

    assert_eq!(
        [
            "tag=ops",
            "author=bot",
            "under=web",
            "since=2026-01-15&until=2026-02-15",
            "author=bot&author=Cy"
        ]
        .map(found),
        ["cba", "ca", "ba", "b", "cba"]
    );
    let page = daemon.page("/search?q=deploy&author=bot&since=2d");
    assert_eq!(["q", "author", "since"].map(|name| field(&page, name)), ["deploy", "bot", "2d"]);
    assert_shows(
        &page,
        &[r#"<option value="Cy">"#, r#"<option value="web">"#, r#"<option value="ops">"#],
    );
    assert_eq!(field(&daemon.get("/search?q=deploy&since=soon").is(400).output, "q"), "deploy");
}

#[test]
fn dotted_names_are_browsed_as_a_tree() {
    let ana = Machine::alone();
    for name in
        ["ops", "ops.db", "ops.db.backups", "ops.dns", "ops-manual", "v1.2 notes", "v1.3 notes"]
    {
        ana.save(&format!("{name}.md"), format!("# On {name}\n"));
    }
    ana.sync();
    let daemon = ana.serve();

    let top = daemon.page("/browse");
    let ops = daemon.follow(&top, "On ops ›");
    let databases = daemon.follow(&ops, "On ops.db ›");

    assert_shows(&top, &["4 notes", "/notes/ops-manual.md", "/notes/v1.2%20notes.md"]);
    assert_lacks(&top, &["ops.d"]);
    assert_shows(&ops, &["/notes/ops.md", "/notes/ops.dns.md"]);
    assert_lacks(&ops, &["backups", "manual"]);
    assert_shows(&daemon.follow(&databases, "On ops.db.backups"), &["/browse?family=ops.db"]);
}

#[test]
fn an_embed_shows_only_what_the_grant_covers() {
    let ana = Machine::with_note("mine/page.md", "![[near]]\n\n![[far]]\n");
    ana.save("mine/near.md", "A quokka ![[far#Part]]\n")
        .save("vault/far.md", "# Zebra\n## Part\nA zebra\n")
        .sync();
    let mut daemon = ana.serve();
    assert_eq!(daemon.page("/notes/mine/page.md").matches("A zebra").count(), 2);

    daemon.token = Some(ana.token("guest", &["--prefix", "mine"]));
    let page = daemon.page("/notes/mine/page.md");

    assert_shows(&page, &["A quokka"]);
    assert_lacks(&page, &["ebra", "vault"]);
}

#[test]
fn a_wrong_address_is_a_page_for_a_browser_and_json_for_a_program() {
    let daemon = Machine::alone().serve();
    for (address, status) in
        [("/nothing/here", 404), ("/notes/", 404), ("/notes/%FF", 400), ("/sync", 405)]
    {
        let page = daemon.request("GET", address, &[("Accept", "text/html,*/*")], "").is(status);

        assert!(
            page.says("<h1>Not found</h1>")
                && page.header("content-security-policy").contains("'none'")
        );
        assert!(daemon.get(address).is(status).json()["error"].is_object());
    }
}
