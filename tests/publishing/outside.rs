//! What lies outside the repository: proxies, certificates, other users, hooks and forges.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::json;

use crate::team::{Bucket, Machine, Team, column, eventually, login_name, skip};

/// A proxy that never answers.
struct DeadProxy(TcpListener, String);

impl DeadProxy {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        Self(listener, url)
    }

    fn variables(&self) -> Vec<(&str, &str)> {
        ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy"].map(|name| (name, &*self.1)).into()
    }

    fn was_called(&self) -> bool {
        !self.0.accept().is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

#[test]
fn a_daemon_on_this_machine_is_reached_without_the_proxy() {
    let (ana, proxy) = (Machine::alone(), DeadProxy::start());
    let daemon = ana.serve();
    let env = [proxy.variables(), vec![("CAIRN_TOKEN", daemon.token.as_deref().unwrap())]].concat();

    let mut agent = ana.agent_with_env(&env, &["--url", &daemon.url]);
    agent.remember("A fact");
    agent.call("list_files", json!({}));

    assert!(!proxy.was_called());
}

#[test]
fn a_bucket_on_this_machine_is_reached_without_the_proxy() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let (ana, proxy) = (bucket.worker("Ana"), DeadProxy::start());

    let status = ana.cairn_with_env(&proxy.variables(), &["init", "--remote", Bucket::URL]).ok();

    assert_eq!(status["unpublished"], 0);
    assert!(!proxy.was_called());
}

#[test]
fn a_server_is_trusted_by_the_systems_certificates() {
    let ana = Machine::before_init();
    if !ana.has_program("openssl") {
        return skip("openssl is not installed");
    }
    let script = "
        key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        openssl req -x509 $key -keyout ca.key -out ca.pem -subj /CN=Company &&
        openssl req -x509 $key -keyout site.key -out site.pem -subj /CN=Notes -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    drop(ana.run("sh", &["-c", script]).is(0));
    // It prints what it is sent, for as long as its input stays open.
    let server = ana.script(
        "server",
        "exec openssl s_server -accept 127.0.0.1:0 -cert site.pem -key site.key >heard",
    );
    let mut server = ana.start_program(&server);
    let heard = || fs::read_to_string(ana.dir.join("heard")).unwrap_or_default();
    let address = || {
        Some(
            heard()
                .split_inclusive('\n')
                .find(|line| line.ends_with('\n') && line.starts_with("ACCEPT "))?[7..]
                .trim()
                .to_owned(),
        )
    };
    eventually("the server listens", || address().is_some());

    let (authority, url) =
        (ana.dir.join("ca.pem").display().to_string(), format!("https://{}", address().unwrap()));
    let env = [("SSL_CERT_FILE", &*authority), ("CAIRN_TOKEN", "a-token-made-for-this-test")];
    let mut agent = ana.agent_with_env(&env, &["--url", &url]);
    agent.send(&json!({"jsonrpc": "2.0", "id": 99, "method": "tools/list"}));

    eventually("the request arrives", || heard().contains("GET /v1/status"));
    server.kill().and_then(|()| server.wait()).unwrap();
}

#[test]
fn another_users_repository_is_refused_until_git_is_told_to_trust_it() {
    let team = Team::new();
    team.a.add("A fact");
    let hook = team.a.script("hooks/pre-push", "touch \"$HOME/ran\"");
    fs::copy(hook, team.a.dir.join(".git/hooks/pre-push")).unwrap();
    let give_away = |owner: &str| {
        let chown = r#"chown -R "$0" . 2>/dev/null || sudo --non-interactive chown -R "$0" ."#;
        team.a
            .run("sh", &["-c", &format!("chmod -R a+rwX . 2>/dev/null; {chown}"), owner])
            .succeeded()
    };
    if !give_away("12345") {
        return skip("only root can give a folder to another user");
    }

    for command in [&["sync"][..], &["list"], &["init"], &["check"], &["serve", "--read-only"]] {
        assert!(
            team.a.cairn(command).error(1, "unsupported").to_string().contains("safe.directory")
        );
    }
    assert!(!team.a.home.join("ran").exists());

    team.a.cd("..").configure("safe.directory", &team.a.location());
    team.a.sync();
    assert!(team.a.home.join("ran").exists() && give_away(login_name()));
}

#[test]
fn a_hook_gets_the_environment_that_plain_git_gives_it() {
    let team = Team::new();
    let hook = team.a.script("hooks/pre-push", "{ env; echo \"remote $1\"; } >\"$HOME/seen\"");
    fs::copy(hook, team.a.dir.join(".git/hooks/pre-push")).unwrap();
    let seen = || -> BTreeSet<String> {
        let lines = fs::read_to_string(team.a.home.join("seen")).unwrap();
        lines.lines().map(Into::into).collect()
    };

    team.a.cairn(&["add", "A fact", "--publish"]).ok();
    let by_cairn = seen();
    drop(team.a.commit("a.md", "A\n").run("git", &["push"]).is(0));

    // With nobody at a terminal, a prompt could only hang.
    assert_eq!(Vec::from_iter(by_cairn.symmetric_difference(&seen())), ["GIT_TERMINAL_PROMPT=0"]);
}

#[test]
fn a_title_or_a_name_gives_no_order_to_a_forge() {
    let team = Team::new();
    let title = "Fixes #1 for @ana [skip ci]";
    let key = ["--idempotency-key", title];

    let note = team.a.cairn(&[&["add", title][..], &key].concat()).receipt();
    let proposal = team.a.propose(&format!("{title} too"));
    team.a.save("[skip ci] @ana.md", "A\n").sync();
    team.a.cairn(&["append", "[skip ci] @ana.md", "B", "--idempotency-key", "k"]).ok();
    let titles = column(&team.a.cairn(&["proposals"]).ok()["proposals"], "title");
    team.a.cairn(&["accept", proposal.waits_in()]).ok();
    let worker = team.newcomer("Worker");
    worker.pull_from(&team.remote.url()).ok();
    worker.save("b.md", "B\n").publish(&format!("B\n\n{title}")).ok();

    let messages = team.remote.git(&["log", "--all", "--format=%B"]);
    assert!(["#1", "@ana", "skip ci"].iter().all(|order| !messages.contains(order)), "{messages}");
    assert_eq!(titles, [format!("Add memory: {title} too")]);
    assert!(team.a.cairn(&["log", &note.id]).says(title));
    let again =
        team.b.cairn(&["append", "[skip ci] @ana.md", "B", "--idempotency-key", "k"]).receipt();
    assert!(again.duplicate && again.path == "[skip ci] @ana.md");
}

#[test]
fn a_title_cannot_turn_a_derived_file_or_the_terminal_around() {
    let ana = Machine::alone();
    let note = ana.add("Run \u{202e}hs.live");

    assert!(ana.cairn_plain(&["list"]).says("Run hs.live"));
    let index = note.path.rsplit_once('/').unwrap().0.to_owned() + "/INDEX.md";
    assert!(ana.read(&index).contains("[Run hs.live]"));
    assert_eq!(ana.show(&note.id)["title"], "Run \u{202e}hs.live");
}
