//! A person in a real browser.

use crate::team::{Browser, Machine, Mode, Nginx, Team, eventually};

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
    browser
        .search_for("deplo")
        .shows("Worth knowing")
        .press(DOWN)
        .press(ENTER)
        .shows("Linked from");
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
            "/work",
            "/upkeep",
            "/author?name=Ana",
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
    daemon
        .edit("page.md", serde_json::json!({"op": "replace", "old": "[[other]]", "new": "Theirs"}))
        .ok();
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

#[test]
fn back_returns_to_the_hits_erases_nobodys_line_and_shows_nothing_once_signed_out() {
    let ana = Machine::with_note("plan.md", "# Plan\n\nMonday\n\n## Risks\n\nRain\n");
    let Some(browser) = Browser::on(&ana) else { return };
    ana.add("Deploys need the VPN");
    let daemon = ana.serve();
    let typed = || {
        browser.evaluate("document.querySelector('textarea').value").as_str().unwrap().to_owned()
    };

    browser.open(&daemon.sign_in_link()).search_for("deplo").shows("Worth knowing");
    browser.press(DOWN).press(ENTER).shows("Linked from");
    browser.back().shows("1 note").shows("Worth knowing").back().shows("Recent activity");

    for (day, is_forgotten) in [("Tuesday", false), ("Friday", true)] {
        browser.open(&format!("{}/edit/plan.md", daemon.url));
        if is_forgotten {
            browser.forget_pages();
        }
        let text = typed().replace("Tuesday", day).replace("Monday", day);
        browser.fill("text", &text).click(None, "Save").shows("Saved.");
        daemon.append("plan.md", &format!("Told on {day}")).ok();
        if is_forgotten {
            browser.forget_pages();
        }
        browser.back().shows("Propose for review");
        assert_eq!(typed().contains(&format!("Told on {day}")), is_forgotten);
        browser
            .fill("text", &typed().replace("Risks", "More Risks"))
            .click(None, "Save")
            .shows("Saved.");
        assert!(
            ana.read("plan.md").ends_with(&format!("Told on {day}\n")),
            "{}",
            ana.read("plan.md")
        );
    }
    assert_eq!(ana.read("plan.md").matches("More").count(), 2);

    browser.click(None, "Edit").shows("Propose for review").click(None, "Browse").shows("Plan");
    browser.click(None, "Sign out").shows("Token");
    for _ in ["Browse", "Edit", "the note"] {
        browser.back().shows("Token");
        assert_eq!(browser.evaluate("document.body.textContent.includes('Plan')"), false);
    }
    assert_eq!(browser.complaints(), [0; 0]);
}

#[test]
fn the_overview_keeps_up_under_the_focus_and_says_when_the_remote_or_the_daemon_is_silent() {
    let team = Team::with_note("plan.md", "Monday\n");
    let Some(browser) = Browser::on(&team.a) else { return };
    let (server, token) = (team.over_http(), team.a.token("Cara", &[]));
    let daemon = team.a.serve_and_sync();
    let says_in_sync = || browser.evaluate("document.body.innerText.includes('In sync')");
    browser
        .open(&daemon.url)
        .fill("token", &token)
        .press(ENTER)
        .shows("In sync")
        .shows("Last synced just now");

    browser.evaluate("document.querySelector('#live a').focus({focusVisible: true})");
    server.set(Mode::Silent);
    daemon.add("Written meanwhile");
    browser.shows("Written meanwhile").shows("Waiting for the remote");
    assert_eq!(browser.evaluate("document.activeElement.getAttribute('href')"), "/browse");
    assert_eq!(says_in_sync(), false);
    server.set(Mode::Down);
    browser.shows("Offline").open(&format!("{}/edit/plan.md", daemon.url));
    browser
        .fill("text", "Friday")
        .click(None, "Save")
        .shows("not shared yet")
        .click(None, "Overview");
    server.set(Mode::Working);
    browser.shows("In sync");

    team.a.cairn(&["token", "revoke", "Cara"]).ok();
    browser.shows("You are signed out. Reload the page to sign in. What follows");
    assert_eq!(says_in_sync(), false);
    browser.fill("q", "meanwhile").shows("You are signed out");
    daemon.stop();
    browser.press("x");
    eventually("the search says so", || {
        browser.evaluate("document.getElementById('found').innerText.includes('does not answer')")
            == true
    });
}

#[test]
fn behind_tls_a_form_outlasts_a_restart_and_a_new_sign_in() {
    let ana = Machine::with_note(
        "plan.md",
        "# Plan\n\n[[#Risks]] $x^2$\n\n|a|\n|-:|\n|1|\n\n```json\n[1]\n```\n\n## Risks\n",
    );
    let Some(browser) = Browser::on(&ana) else { return };
    let daemon = ana.serve_with(&["--sync-every", "0", "--allow-host", Nginx::NAME]);
    let Some(nginx) = Nginx::before(&daemon, &ana) else { return };
    let fill_in = |title: &str| {
        browser
            .click(None, "New note")
            .fill("title", title)
            .fill("body", "One\nTwo")
            .fill("in", "ops");
        browser.evaluate("document.querySelector('select').value = 'decision'");
    };

    browser.open(&daemon.sign_in_link().replace(&daemon.url, &nginx.url)).shows("Recent activity");
    assert_eq!(browser.cookies()[0]["secure"], true);
    browser.click(None, "Plan").shows("Risks").click(None, "Risks");
    let style = |element: &str, property: &str| {
        browser
            .evaluate(&format!("getComputedStyle(document.querySelector('{element}')).{property}"))
    };
    assert_eq!(browser.evaluate("document.querySelector('h2:target').textContent"), "Risks");
    assert_eq!(
        [style("td", "textAlign"), style("msup", "display")],
        ["-webkit-right", "block math"]
    );
    assert_ne!(style(".code-constant", "color"), style("pre", "color"));

    fill_in("Before the restart");
    let _daemon = daemon.restart(&["--allow-host", Nginx::NAME]);
    browser.click(None, "Add the note").shows("Added.").click(None, "Sign out").shows("Token");

    browser.fill("token", &ana.token("Cara", &[])).press(ENTER).shows("Cara");
    fill_in("Before the revocation");
    ana.cairn(&["token", "revoke", "Cara"]).ok();
    browser.click(None, "Add the note").shows("You were signed out");
    browser.fill("token", &ana.token("Cara", &[])).press(ENTER).shows("Nothing is saved yet");
    browser.click(None, "Send it now").shows("Added.");

    for title in ["Before the restart", "Before the revocation"] {
        let note = ana.show(title);
        assert_eq!(
            [&note["kind"], &note["project"], &note["body"]],
            ["decision", "ops", "One\nTwo\n"]
        );
    }
    assert_eq!(browser.complaints(), [0; 0]);
}
