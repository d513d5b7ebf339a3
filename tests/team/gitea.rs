//! A real Gitea on loopback, with one repository.

use std::process::{Child, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::site::{Site, call, free_port};
use super::{Answer, Machine, eventually_within, skip};

const USER: &str = "ana";
const PASSWORD: &str = "not-to-be-shown";

/// Gitea works through queues, each of which takes its time.
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Gitea {
    server: Child,
    site: Arc<Site>,
    address: String,
    pub(crate) token: String,
}

impl Gitea {
    pub(crate) fn start() -> Option<Self> {
        let site = Site::new();
        let (host, port) = (Machine::new(&site, "forge"), free_port());
        if !host.has_program("gitea") {
            skip("Gitea is not installed");
            return None;
        }
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 30000\n\
             [security]\nINSTALL_LOCK = true\n\
             [actions]\nENABLED = false\n\
             [cron.update_checker]\nENABLED = false\n"
        );
        host.save("app.ini", settings);
        let (folder, file) = (host.location(), format!("{}/app.ini", host.location()));
        let place = ["--work-path", &folder, "--config", &file];
        let gitea =
            |arguments: &[&str]| host.run("gitea", &[arguments, &place].concat()).is(0).output;
        gitea(&["migrate"]);
        gitea(&[
            "admin",
            "user",
            "create",
            "--username",
            USER,
            "--password",
            PASSWORD,
            "--email",
            "ana@example.invalid",
            "--must-change-password=false",
        ]);
        let token = gitea(&[
            "admin",
            "user",
            "generate-access-token",
            "--username",
            USER,
            "--scopes",
            "all",
            "--raw",
        ]);
        let token = token.lines().last().unwrap().to_owned();

        let mut web = host.command("gitea");
        let server = web.arg("web").args(place).stdout(Stdio::null()).stderr(Stdio::null());
        let forge = Self {
            server: server.spawn().unwrap(),
            site,
            address: format!("127.0.0.1:{port}"),
            token,
        };
        eventually_within(PATIENCE, "Gitea answers", || {
            forge.try_api("GET", "/version", &Value::Null).is_some()
        });
        let repository = json!({"name": "notes", "default_branch": "main", "private": true});
        forge.try_api("POST", "/user/repos", &repository).unwrap().ok();
        Some(forge)
    }

    fn try_api(&self, method: &str, route: &str, body: &Value) -> Option<Answer> {
        let (url, token) =
            (format!("http://{}/api/v1{route}", self.address), format!("token {}", self.token));
        call(method, &url, &[("Authorization", &token)], body)
    }

    /// `route` is below the repository's own.
    pub(crate) fn api(&self, method: &str, route: &str, body: Value) -> Answer {
        self.try_api(method, &format!("/repos/{USER}/notes{route}"), &body).unwrap()
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}/{USER}/notes.git", self.address)
    }

    /// Someone with an empty folder, whose git knows the password.
    pub(crate) fn member(&self, name: &str) -> Machine {
        let machine = Machine::new(&self.site, name);
        let helper = machine
            .script("credentials", &format!("echo username={USER}\necho password={PASSWORD}"));
        machine.git(&["config", "--global", "credential.helper", &helper]);
        machine
    }

    pub(crate) fn protect_main(&self) {
        // A new repository counts as empty for a moment after its first push.
        eventually_within(PATIENCE, "Gitea sees main", || {
            self.api("GET", "", Value::Null).ok()["empty"] == false
        });
        self.api("POST", "/branch_protections", json!({"rule_name": "main", "enable_push": false}))
            .ok();
    }

    pub(crate) fn open_pull_requests(&self) -> Vec<Value> {
        self.api("GET", "/pulls?state=open&limit=50", Value::Null).ok().as_array().unwrap().clone()
    }

    /// `style` is `merge`, `squash` or `rebase`. Fails on a conflict.
    #[track_caller]
    pub(crate) fn merge(&self, pull_request: &Value, style: &str) {
        let route = format!("/pulls/{}/merge", pull_request["number"]);
        eventually_within(PATIENCE, "Gitea has found it mergeable", || {
            let answer = self.api("POST", &route, json!({"Do": style}));
            assert!(answer.succeeded() || answer.says("try again later"), "{}", answer.output);
            answer.succeeded()
        });
    }

    pub(crate) fn branches(&self) -> Vec<String> {
        let heads = self.member("onlooker").git(&["ls-remote", "--heads", &self.url()]);
        heads.lines().map(|line| line.split_once("refs/heads/").unwrap().1.to_owned()).collect()
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        // Both fail only if the process has already gone.
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
