//! A person in a real browser.

use crate::team::{Browser, Team};

const DOWN: &str = "\u{e015}";
const ENTER: &str = "\u{e007}";

#[test]
fn a_person_signs_in_searches_settles_a_conflict_and_accepts_a_proposal() {
    let team = Team::with_note("plan.md", "# Plan\n\nShip on Monday\n");
    let Some(browser) = Browser::on(&team.b) else { return };
    team.a.add("Deploys need the VPN");
    team.a.save("plan.md", "# Plan\n\nShip on Tuesday\n").sync();
    team.b.save("plan.md", "# Plan\n\nShip on Friday\n").sync();
    let daemon = team.b.serve_and_sync();

    browser.open(&daemon.url).shows("Sign in");
    browser.open(&daemon.sign_in_link()).shows("Recent activity");

    // By keyboard alone, and before the word is whole.
    browser.press("/deplo").shows("Worth knowing").press(DOWN).press(ENTER).shows("Linked from");
    assert_eq!(
        browser.evaluate("document.querySelector('h1').textContent"),
        "Deploys need the VPN"
    );

    browser.click(None, "Conflicts").shows("changed the same part").click(None, "Plan");
    browser.shows("Ship on Tuesday").click(Some("Ben"), "Keep this").shows("Settled");
    assert_eq!(team.remote.read("plan.md"), "# Plan\n\nShip on Friday\n");

    // It arrives from another machine while the page is open.
    browser.click(None, "Proposals").shows("Nothing to review");
    let note = team.a.propose("Backups run at night");
    browser.shows("Backups run at night").click(None, "Backups").shows("Worth knowing");
    browser.click(None, "Accept").shows("Accepted: ");
    assert!(team.remote.has(&note.path) && team.remote.proposals().is_empty());

    browser.click(None, "Overview").shows("In sync");
    team.a.cairn(&["add", "Seen without reloading", "--publish"]).ok();
    browser.shows("Seen without reloading");

    browser.click(None, "Sign out").shows("Token");
    browser.open(&daemon.sign_in_link()).shows("has been used");
    browser.fill("token", &team.b.token("Cara", &["--scopes", "read"])).press(ENTER).shows("Cara");
    assert_eq!(browser.complaints(), [0; 0]);
}

#[test]
fn on_a_phone_a_hostile_note_is_inert_and_a_failed_save_keeps_the_text() {
    let team = Team::new();
    let Some(browser) = Browser::on(&team.a) else { return };
    let long = "wide".repeat(100);
    let hostile = format!(
        "\n# <b>{long}</b>\n\n<script>document.title='ran'</script>\n\n<img src=x onerror=\"document.title='ran'\">\n\n\
         |{long}|{long}|\n|-|-|\n\n```\n</textarea>{long}\n```\n[[other]]\n"
    );
    team.a.save("page.md", &hostile).save("other.md", "[[page]]").sync();
    let proposal = format!(
        "/proposals/{}",
        team.a.cairn(&["append", "page.md", &long, "--propose"]).receipt().waits_in()
    );
    let daemon = team.a.serve();
    browser.open(&daemon.sign_in_link());

    let backgrounds = ["light", "dark"].map(|theme| {
        browser.emulate(360, theme);
        for page in [
            "/",
            "/browse",
            "/search?q=ran",
            "/notes/page.md",
            "/history/page.md",
            "/new",
            &proposal,
        ] {
            browser.open(&format!("{}{page}", daemon.url));
            assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), 360, "{page}");
            assert_ne!(browser.evaluate("document.title"), "ran");
        }
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(backgrounds[0], backgrounds[1]);

    browser.open(&format!("{}/edit/page.md", daemon.url));
    assert_eq!(browser.evaluate("document.querySelector('textarea').value"), hostile);
    daemon.append("page.md", "Theirs").ok();
    browser
        .fill("text", "Mine\nalone")
        .click(None, "Save")
        .shows("nothing was saved")
        .shows("Theirs");
    assert_eq!(browser.evaluate("document.querySelector('textarea').value"), "Mine\nalone");
    browser.click(None, "Save").shows("Saved.");
    assert_eq!(team.a.read("page.md"), "Mine\nalone");
    assert_eq!(browser.complaints(), [0; 0]);
}
