//! A running `cairn serve`, and a client for it.

use std::fs;
use std::process::{Child, Command, ExitStatus};
use std::thread;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use ureq::http::Request;

use super::site::CALL_DEADLINE;
use super::{Answer, Machine, Receipt, eventually};

const TOKEN: &str = "a-token-made-for-the-end-to-end-tests";

pub(crate) struct Daemon {
    process: Child,
    log: NamedTempFile,
    agent: ureq::Agent,
    pub(crate) url: String,
    /// Where it serves the notebooks that were named with `--also`.
    pub(crate) other_urls: Vec<String>,
    pub(crate) token: Option<String>,
    /// Keeps the scratch folder until the process is gone.
    machine: Machine,
}

impl Machine {
    /// A daemon that syncs only when asked.
    pub(crate) fn serve(&self) -> Daemon {
        self.serve_with(&["--sync-every", "0"])
    }

    /// A daemon that syncs by itself, several times a second.
    pub(crate) fn serve_and_sync(&self) -> Daemon {
        self.serve_with(&["--sync-every", "0.25"])
    }

    pub(crate) fn serve_with(&self, options: &[&str]) -> Daemon {
        self.serve_by(self.cairn_command(), options)
    }

    /// A daemon that may have only so many files open.
    pub(crate) fn serve_with_files(&self, files: usize) -> Daemon {
        let mut shell = self.command("sh");
        shell.args([
            "-c",
            &format!(r#"ulimit -n {files} && exec "$0" "$@""#),
            env!("CARGO_BIN_EXE_cairn"),
        ]);
        self.serve_by(shell, &[])
    }

    /// A daemon whose clock is ahead by what the file `offset` says, such as `+2h`.
    pub(crate) fn serve_in_time(&self, offset: &std::path::Path) -> Daemon {
        let library =
            self.run("faketime", &["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).is(0).output;
        let mut cairn = self.cairn_command();
        cairn.env("LD_PRELOAD", library.trim()).env("FAKETIME_TIMESTAMP_FILE", offset);
        cairn.env("FAKETIME_NO_CACHE", "1").env("DONT_FAKE_MONOTONIC", "1");
        self.serve_by(cairn, &["--sync-every", "0"])
    }

    fn serve_by(&self, mut cairn: Command, options: &[&str]) -> Daemon {
        let mut daemon = Daemon::start(self, cairn.env("CAIRN_TOKEN", TOKEN), options);
        daemon.token = Some(TOKEN.to_owned());
        daemon
    }

    pub(crate) fn serve_without_token(&self, options: &[&str]) -> Daemon {
        Daemon::start(self, &mut self.cairn_command(), options)
    }
}

impl Daemon {
    fn start(machine: &Machine, cairn: &mut Command, options: &[&str]) -> Self {
        let file = || NamedTempFile::new_in(&machine.home).unwrap();
        let (stdout, log) = (file(), file());
        let any_port =
            if options.contains(&"--listen") { &[][..] } else { &["--listen", "127.0.0.1:0"] };
        cairn.arg("serve").args(any_port).args(options);
        cairn.stdout(stdout.reopen().unwrap()).stderr(log.reopen().unwrap());
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(CALL_DEADLINE))
            .build()
            .into();
        let (process, machine) = (cairn.spawn().unwrap(), machine.clone());
        let mut daemon = Self {
            process,
            log,
            agent,
            url: String::new(),
            other_urls: Vec::new(),
            token: None,
            machine,
        };

        let printed = || fs::read_to_string(&stdout).unwrap();
        eventually("the daemon listens", || {
            assert_eq!(daemon.process.try_wait().unwrap(), None, "the daemon exited");
            printed().matches('\n').count()
                > options.iter().filter(|option| **option == "--also").count()
        });
        let printed = printed();
        assert!(printed.starts_with("listening on http://127.0.0.1:"), "{printed}");
        let mut urls = printed.lines().map(|line| line.split(' ').nth(2).unwrap().to_owned());
        daemon.url = urls.next().unwrap();
        daemon.other_urls = urls.collect();
        daemon
    }

    pub(crate) fn try_request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Result<Answer, ureq::Error> {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let (head, mut reply) = if body.is_empty() {
            self.agent.run(request.body(())?)?
        } else {
            let is_typed = headers.iter().any(|(name, _)| *name == "Content-Type");
            let request =
                if is_typed { request } else { request.header("Content-Type", "application/json") };
            self.agent.run(request.body(body)?)?
        }
        .into_parts();
        let call = format!("{method} {}{path} {body}", self.url);
        let mut answer =
            Answer::new(call, head.status.as_u16().into(), reply.read_to_string()?, String::new());
        answer.headers = head.headers;
        Ok(answer)
    }

    #[track_caller]
    pub(crate) fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Answer {
        self.try_request(method, path, headers, body).unwrap()
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Answer {
        self.request("GET", path, &[], "")
    }

    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: Value) -> Answer {
        self.request("POST", path, &[], &body.to_string())
    }

    #[track_caller]
    pub(crate) fn add(&self, title: &str) -> Receipt {
        self.post("/v1/notes", json!({"title": title, "body": "Worth knowing.\n"})).receipt()
    }

    #[track_caller]
    pub(crate) fn note(&self, reference: &str) -> Answer {
        self.get(&note_url(reference))
    }

    /// Waits until a read of the note gives this body.
    #[track_caller]
    pub(crate) fn comes_to_read(&self, reference: &str, body: &str) {
        let what = format!("{reference} reads {body:?}");
        eventually(&what, || self.note(reference).json()["body"] == body);
    }

    #[track_caller]
    pub(crate) fn edit(&self, reference: &str, operation: Value) -> Answer {
        self.post(&format!("{}/edits", note_url(reference)), operation)
    }

    #[track_caller]
    pub(crate) fn append(&self, reference: &str, text: &str) -> Answer {
        self.edit(reference, json!({"op": "append", "text": text}))
    }

    #[track_caller]
    pub(crate) fn sync(&self) -> Value {
        self.request("POST", "/v1/sync", &[], "").ok()
    }

    #[track_caller]
    pub(crate) fn status(&self) -> Value {
        self.get("/v1/status").ok()
    }

    /// One value from `/metrics`, named without its prefix.
    #[track_caller]
    pub(crate) fn metric(&self, name: &str) -> f64 {
        let text = self.get("/metrics").is(200).output;
        let value = text.lines().find_map(|line| line.strip_prefix(&format!("cairn_{name} ")));
        value.unwrap().parse().unwrap()
    }

    /// The one-time link that it printed.
    pub(crate) fn sign_in_link(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap();
        log.split_whitespace().find(|word| word.contains("/sign-in?")).unwrap().to_owned()
    }

    pub(crate) fn id(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    #[track_caller]
    pub(crate) fn stop_with(self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.exit()
    }

    /// Waits for it to end.
    #[track_caller]
    pub(crate) fn exit(mut self) -> ExitStatus {
        eventually("the daemon exits", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap()
    }

    #[track_caller]
    pub(crate) fn stop(self) {
        assert_eq!(self.stop_with(Signal::TERM).code(), Some(0));
    }

    /// Stops it, and starts another at the same address.
    pub(crate) fn restart(self, options: &[&str]) -> Self {
        let (machine, address) = (self.machine.clone(), self.url.replace("http://", ""));
        self.stop();
        machine.serve_with(&[&["--sync-every", "0", "--listen", &address], options].concat())
    }

    pub(crate) fn kill(self) {
        self.stop_with(Signal::KILL);
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Both fail only if the process has already gone.
        let _ = self.process.kill();
        let _ = self.process.wait();
        // Printed even if all is well so far: the harness shows it should the test fail later.
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        println!("--- log of the daemon in {} ---\n{log}", self.machine.location());
        assert!(thread::panicking() || !log.contains("panicked at"), "the daemon panicked");
    }
}

pub(crate) fn note_url(reference: &str) -> String {
    format!("/v1/notes/{}", utf8_percent_encode(reference, NON_ALPHANUMERIC))
}
