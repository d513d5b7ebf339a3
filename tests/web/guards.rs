//! Sessions, and what keeps other sites out of them.

use super::{FORM, encoded, field};
use crate::team::{Daemon, Machine, skip};

impl Daemon {
    /// Signs in with the daemon's token, which is then sent no more. Returns the cookie.
    fn sign_in(&mut self, token: &str) -> String {
        self.token = None;
        let answer = self.submit("/sign-in", &[("token", &format!(" {token}\n"))]).is(303);
        assert!(
            answer.header("set-cookie").contains("HttpOnly; SameSite=Lax")
                && !answer.header("set-cookie").contains(token)
        );
        answer.header("set-cookie").split(';').next().unwrap().into()
    }
}

#[test]
fn a_form_from_elsewhere_changes_nothing() {
    let ana = Machine::alone();
    let mut daemon = ana.serve();
    let [cookie, other] = ["one", "two"].map(|name| daemon.sign_in(&ana.token(name, &[])));
    let key_of = |cookie| {
        field(&daemon.request("GET", "/new", &[("Cookie", cookie)], "").output, "form_key")
            .to_owned()
    };
    let add = |key: &str, origin: &str| {
        let form = encoded(&[("title", "Typed words"), ("form_key", key)]);
        daemon.request("POST", "/new", &[FORM, ("Cookie", &cookie), ("Origin", origin)], &form)
    };

    assert!(add("", &daemon.url).is(403).says("Typed words"));
    drop(add(&key_of(&other), &daemon.url).is(403));
    drop(add(&key_of(&cookie), "http://elsewhere.invalid").is(403));
    drop(
        daemon
            .request("POST", "/v1/notes", &[("Cookie", &cookie)], r#"{"title": "By cookie"}"#)
            .is(401),
    );
    assert!(ana.list("title").is_empty());
    drop(add(&key_of(&cookie), &daemon.url).is(303));
    assert_eq!(ana.list("author"), ["one"]);
}

#[test]
fn revoking_a_token_signs_its_browser_out_and_the_text_is_handed_back() {
    let ana = Machine::alone();
    let mut daemon = ana.serve();
    let cookie = daemon.sign_in(&ana.token("guest", &[]));
    let headers = [FORM, ("Cookie", &cookie)];
    let key = field(&daemon.request("GET", "/new", &headers, "").output, "form_key").to_owned();

    ana.cairn(&["token", "revoke", "guest"]).ok();

    let form = encoded(&[("title", "A title"), ("body", "An hour's <work>"), ("form_key", &key)]);
    assert!(daemon.request("POST", "/new", &headers, &form).is(401).says("An hour's &lt;work&gt;"));
}

#[test]
fn signing_in_leads_only_to_this_site() {
    let daemon = Machine::alone().serve();
    let token = daemon.token.as_deref().unwrap();
    let next = |next| {
        daemon
            .submit("/sign-in", &[("token", token), ("next", next)])
            .is(303)
            .header("location")
            .to_owned()
    };
    assert_eq!(next("/search?q=a"), "/search?q=a");
    for elsewhere in [
        "//elsewhere.invalid",
        "/\\elsewhere.invalid",
        "/\t/elsewhere.invalid",
        "http://elsewhere.invalid",
    ] {
        assert_eq!(next(elsewhere), "/");
    }
    drop(daemon.submit("/sign-in", &[("token", "wrong")]).is(401));
    drop(daemon.get("/sign-in?code=wrong").is(401));
}

#[test]
fn every_page_has_the_policy_and_no_attachment_can_run() {
    let ana = Machine::alone();
    ana.save("page.md", "[](a.js) [](b.html) ![](c.svg)")
        .save("a.js", "a()")
        .save("b.html", "<b>")
        .save("c.svg", "<svg/>")
        .sync();
    let daemon = ana.serve();
    for page in ["/", "/notes/page.md", "/notes/missing.md", "/sign-in"] {
        let policy = daemon.get(page).header("content-security-policy").to_owned();
        assert!(
            policy.starts_with("default-src 'none'; script-src 'self';")
                && !policy.contains("unsafe"),
            "{policy}"
        );
    }
    for (name, kind) in [
        ("a.js", "application/octet-stream"),
        ("b.html", "application/octet-stream"),
        ("c.svg", "image/svg+xml"),
    ] {
        let file = daemon.get(&format!("/files/{name}")).is(200);
        assert_eq!(
            [file.header("content-type"), file.header("x-content-type-options")],
            [kind, "nosniff"]
        );
        assert!(file.header("content-security-policy").starts_with("sandbox;"));
    }
}

#[test]
fn a_link_a_token_and_a_sign_in_each_end_at_their_time() {
    let ana = Machine::alone();
    if !ana.has_program("faketime") {
        return skip("faketime is not installed");
    }
    let clock = ana.home.join("clock");
    let set_clock = |offset: &str| {
        std::fs::write(clock.with_extension("new"), offset).unwrap();
        std::fs::rename(clock.with_extension("new"), &clock).unwrap();
    };
    set_clock("+0");
    let mut daemon = ana.serve_in_time(&clock);
    let later_link = ana.cairn(&["open", "--print"]).ok()["url"].as_str().unwrap().to_owned();
    let links = [daemon.sign_in_link(), later_link].map(|link| link.replace(&daemon.url, ""));
    let brief_token = ana.token("brief", &["--expires", "2h"]);
    let cookies =
        [brief_token.clone(), ana.token("lasting", &[])].map(|token| daemon.sign_in(&token));
    let statuses = || {
        cookies
            .each_ref()
            .map(|cookie| daemon.request("GET", "/new", &[("Cookie", cookie)], "").status)
    };

    set_clock("+55m");
    drop(daemon.get(&links[0]).is(303));
    set_clock("+65m");
    assert!(daemon.get(&links[1]).is(401).says("over an hour old"));
    assert_eq!(statuses(), [200, 200]);
    set_clock("+3h");
    assert_eq!(statuses(), [401, 200]);
    assert!(daemon.submit("/sign-in", &[("token", &brief_token)]).is(401).says("expired"));
    set_clock("+29d");
    assert_eq!(statuses(), [401, 200]);
    set_clock("+31d");
    assert_eq!(statuses(), [401, 401]);
}

#[test]
fn a_sign_in_is_stored_without_its_secret_or_its_token() {
    let ana = Machine::alone();
    let token = ana.token("guest", &[]);
    let cookie = ana.serve().sign_in(&token);

    let stored = format!(
        "{:?}",
        crate::team::files_under(&ana.dir.join(".git/cairn/state/sign-ins"))
            .into_iter()
            .map(|(name, bytes)| name + &String::from_utf8(bytes).unwrap())
            .collect::<Vec<_>>()
    );

    assert!(stored.contains("ends"), "{stored}");
    assert!(
        !stored.contains(&token) && !stored.contains(cookie.split_once('=').unwrap().1),
        "{stored}"
    );
}
