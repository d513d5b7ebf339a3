//! Pull requests: on a real Gitea, and as they are handed to `gh` and to GitLab's push options.

use std::time::Duration;

use serde_json::{Value, json};

use crate::team::{Gitea, Team, at_once, column, eventually_within, text};

const PATIENCE: Duration = Duration::from_secs(90);

#[test]
fn six_proposals_from_three_clones_merge_in_any_order_on_a_protected_gitea() {
    let Some(forge) = Gitea::start() else { return };
    let clones = ["Ana", "Ben", "Cara"].map(|name| forge.member(name));
    clones[0].cairn(&["init", "--remote", &forge.url()]).ok();
    let old = clones[0].add("The port is 80");
    clones[0].share_setting("review", "{ protected = true }");
    forge.protect_main();
    clones[1..].iter().for_each(|clone| drop(clone.cairn(&["clone", &forge.url(), "."]).ok()));
    let daemons = clones.each_ref().map(|clone| clone.serve_with(&["--sync-every", "2"]));

    // With the correction, that is two proposals for each style of merge.
    let mut notes = at_once(5, |n| daemons[n % 3].add(&format!("Fact number {n}")));
    notes.push(clones[1].supersede(&old, "The port is 443"));

    let is_derived = |pull: &Value| pull["head"]["ref"] == "cairn/proposals/derived";
    let mut pulls = forge.open_pull_requests();
    pulls.retain(|pull| !is_derived(pull));
    assert_eq!(pulls.len(), 6);
    for note in &notes {
        let pull =
            pulls.iter().find(|pull| pull["html_url"].as_str() == note.link.as_deref()).unwrap();
        assert!(
            text(&pull["head"]["ref"]).ends_with(note.waits_in())
                && text(&pull["body"]).contains("### ")
        );
    }
    let correction = pulls.iter().find(|pull| text(&pull["title"]).ends_with("443")).unwrap();
    assert!(
        ["<table>", "The port is 80", "Corrected."]
            .iter()
            .all(|words| text(&correction["body"]).contains(words))
    );

    fastrand::Rng::with_seed(8).shuffle(&mut pulls);
    for (pull, style) in pulls.iter().zip(["merge", "squash", "rebase"].iter().cycle()) {
        forge.merge(pull, style);
    }
    for daemon in &daemons {
        eventually_within(PATIENCE, "every note is found", || {
            let hits = daemon.get("/v1/search?q=fact+port&limit=50").ok();
            notes.iter().all(|note| column(&hits["hits"], "id").contains(&note.id))
        });
    }
    daemons.iter().for_each(|daemon| drop(daemon.sync()));
    let standing = forge.open_pull_requests();
    assert!(standing.len() == 1 && is_derived(&standing[0]), "{standing:?}");
    forge.merge(&standing[0], "squash");

    eventually_within(PATIENCE, "the branches are tidied away", || forge.branches() == ["main"]);
    for (daemon, clone) in daemons.iter().zip(&clones) {
        let status = daemon.sync();
        assert!(
            ["unpublished", "conflicts", "proposals"].iter().all(|count| status[count] == 0),
            "{status}"
        );
        clone.cairn(&["index", "--check"]).ok();
    }
    let onlooker = forge.member("Dan");
    onlooker.git(&["clone", "--quiet", &forge.url(), "."]);
    onlooker.cairn(&["index", "--check"]).ok();
    assert_eq!(onlooker.list("title").len(), 6);
}

#[test]
fn a_gitea_request_is_opened_once_it_can_be_then_updated_and_closed() {
    let Some(forge) = Gitea::start() else { return };
    let ana = forge.member("Ana");
    ana.cairn(&["init", "--remote", &forge.url()]).ok();
    forge.protect_main();

    let answer =
        ana.cairn_with_env(&[("CAIRN_FORGE_TOKEN", "wrong")], &["add", "First", "--propose"]);
    assert!(answer.says("401"));
    let note = answer.receipt();
    assert!(
        note.link.as_ref().unwrap().contains(note.waits_in())
            && forge.open_pull_requests().is_empty()
    );
    assert!(ana.warning("no_pull_request").is_some());

    ana.cairn_with_env(&[("CAIRN_FORGE_TOKEN", &forge.token)], &["sync"]).ok();
    ana.cairn(&["add", "Second", "--proposal", note.waits_in()]).ok();
    let [pull] = &forge.open_pull_requests()[..] else { panic!("not one pull request") };
    assert!(
        text(&pull["title"]).ends_with("First (and 1 more)")
            && text(&pull["body"]).contains("Second")
    );
    assert_eq!(ana.warning("no_pull_request"), None);

    ana.cairn(&["reject", note.waits_in()]).ok();
    eventually_within(PATIENCE, "it is closed", || forge.open_pull_requests().is_empty());
}

#[test]
fn github_is_asked_through_gh_and_without_it_the_link_is_printed() {
    let team = Team::new();
    team.a.configure("cairn.forgeUrl", "https://github.invalid/acme/notes");
    let stand_in = r#"
        printf '%s\n' "$@" >>"$HOME/asked"
        for last; do :; done
        cat "${last#--field=body=@}" >>"$HOME/asked"
        test -e "$HOME/signed-in" || { echo 'run gh auth login' >&2; exit 4; }
        test "$2" = create && ! mkdir "$HOME/open" && { printf 'a pull request already exists:\nhttps://github.invalid/acme/notes/pull/7\n' >&2; exit 1; }
        echo https://github.invalid/acme/notes/pull/7"#;
    team.a.script("bin/gh", stand_in);
    let path = format!("{}/bin:{}", team.a.home.display(), std::env::var("PATH").unwrap());
    let cairn = |arguments: &[&str]| team.a.cairn_with_env(&[("PATH", &path)], arguments);

    let note = cairn(&["add", "--web $(false) `false`", "--propose"]).receipt();
    let id = note.waits_in();
    assert_eq!(
        note.link,
        Some(format!("https://github.invalid/acme/notes/compare/main...cairn/proposals/{id}"))
    );

    std::fs::write(team.a.home.join("signed-in"), "").unwrap();
    cairn(&["sync"]).ok();
    let joined = cairn(&["add", "Second", "--proposal", id]).receipt();

    assert_eq!(joined.link.unwrap(), "https://github.invalid/acme/notes/pull/7");
    let asked = std::fs::read_to_string(team.a.home.join("asked")).unwrap();
    let create = format!(
        "pr\ncreate\n--base=main\n--head=cairn/proposals/{id}\n--repo=github.invalid/acme/notes\n--title=Add memory: --web $(false) `false`\n"
    );
    assert!(
        asked.contains(&create)
            && asked.contains("\nrepos/acme/notes/pulls/7\n--hostname=github.invalid\n"),
        "{asked}"
    );
    assert!(asked.contains("\n    Second\n"), "{asked}");
}

#[test]
fn gitlab_is_asked_through_push_options_where_the_remote_takes_them() {
    let team = Team::new();
    team.a.configure("cairn.forge", "gitlab");
    assert!(team.a.propose("Without options").published);

    team.remote.git(&["config", "receive.advertisePushOptions", "true"]);
    team.remote.guard(
        "env | grep ^GIT_PUSH_OPTION_ | sort >options\n\
         echo 'View merge request for it:'; echo '  https://gitlab.invalid/a/b/-/merge_requests/3'",
    );
    let note =
        team.a.cairn(&["add", "With options", "--body", r"a\n/merge", "--propose"]).receipt();

    assert_eq!(note.link.unwrap(), "https://gitlab.invalid/a/b/-/merge_requests/3");
    let options = std::fs::read_to_string(format!("{}/options", team.remote.url())).unwrap();
    for option in [
        "create\n",
        "target=main\n",
        "title=Add memory: With options\n",
        r"description=Proposed by\n",
    ] {
        assert!(options.contains(&format!("=merge_request.{option}")), "{option} in {options}");
    }
    assert!(options.contains("/merge") && !options.contains(r"\n/merge"), "{options}");
}

#[test]
fn a_request_does_not_quote_a_persons_draft() {
    let team = Team::new();
    let old = team.a.add("The port is 80");
    team.a.share_setting("capture", r#""commits""#);
    team.a.configure("cairn.forge", "gitlab");
    team.remote.git(&["config", "receive.advertisePushOptions", "true"]);
    team.remote.guard("env | grep ^GIT_PUSH_OPTION_ | sort >>options");
    team.a.save(&old.path, team.a.read(&old.path) + "Unfinished\n");

    let new = json!({"title": "The port is 443", "supersedes": [old.id], "propose": true});
    team.a.serve().post("/v1/notes", new).ok();

    let options = std::fs::read_to_string(format!("{}/options", team.remote.url())).unwrap();
    assert!(options.contains("The port is 80") && !options.contains("Unfinished"), "{options}");
}

/// Has `gh` open a request for every title but `Bad`, and returns the `PATH` with it.
fn choosy_gh(team: &Team) -> String {
    team.a.script("bin/gh", r#"case "$*" in *Bad*) exit 1;; esac; echo "$*" >>"$HOME/opened"; echo https://github.invalid/pull/1"#);
    format!("{}/bin:{}", team.a.home.display(), std::env::var("PATH").unwrap())
}

#[test]
fn one_request_that_fails_holds_up_no_other() {
    let team = Team::new();
    team.a.configure("cairn.forgeUrl", "https://github.invalid/acme/notes");
    let path = choosy_gh(&team);
    team.remote.offline(|| ["A", "Bad", "C", "Bad too", "E"].map(|title| team.a.propose(title)));

    team.a.cairn_with_env(&[("PATH", &path)], &["sync"]).ok();

    assert_eq!(std::fs::read_to_string(team.a.home.join("opened")).unwrap().lines().count(), 3);
}

#[test]
fn the_forge_is_told_through_gits_and_sshs_other_names_and_an_unknown_one_is_named() {
    let team = Team::new();
    let path = choosy_gh(&team);
    // It stands in for ssh: it says what an alias means, and otherwise runs git's command here.
    let ssh = format!(
        r#"[ "$1" = -G ] && {{ [ "$2" = work ] && echo hostname github.invalid; exit 0; }}
        for last; do :; done; exec ${{last%% *}} {}"#,
        team.remote.url()
    );
    team.a.script("bin/ssh", &ssh);
    team.a.configure("url.git@work:.insteadOf", "w:").configure("url.git@other:.insteadOf", "o:");
    let propose = |remote: &str| {
        team.a.git(&["remote", "set-url", "origin", remote]);
        team.a.cairn_with_env(&[("PATH", &path)], &["add", remote, "--propose"])
    };

    assert_eq!(
        propose("w:acme/notes.git").receipt().link.unwrap(),
        "https://github.invalid/pull/1"
    );
    assert!(
        propose("o:acme/notes.git")
            .says("cannot tell what sort of forge https://other/acme/notes is")
    );
}

#[test]
fn gitlabs_warning_that_it_opened_no_request_is_passed_on() {
    let team = Team::new();
    team.a.configure("cairn.forge", "gitlab");
    team.remote.git(&["config", "receive.advertisePushOptions", "true"]);
    team.remote.guard(
        r#"echo ========; echo WARNINGS:; echo Error encountered with push options
        env | sed -n "s/^GIT_PUSH_OPTION_[0-9]=\(.*\)/'\1'/p" | fold -s -w 70; echo "'last': Merge requests are"
        echo not enabled; echo ========"#,
    );

    let answer = team.a.cairn(&["add", "Long", "--body", &"a request ".repeat(400), "--propose"]);

    assert!(answer.says("GitLab says: Merge requests are not enabled\""));
}
