//! An MCP client that speaks raw JSON-RPC, to a `cairn mcp` of its own or to a daemon's `/mcp`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::site::CALL_DEADLINE;
use super::{Daemon, Machine, column, eventually, text};

/// The last revision of the protocol that has sessions.
const REVISION: &str = "2025-11-25";

pub(crate) struct Agent {
    link: Link,
    /// Each line or event from the server, unparsed.
    inbox: Receiver<String>,
    last_id: u64,
    /// The result of `initialize`.
    pub(crate) greeting: Value,
    /// The notifications so far.
    pub(crate) heard: Vec<Value>,
}

enum Link {
    Stdio { process: Child, log: NamedTempFile, _folder: Machine },
    Http { url: String, token: String, session: Option<String>, inbox: Sender<String> },
}

impl Machine {
    pub(crate) fn agent(&self, options: &[&str]) -> Agent {
        self.agent_with_env(&[], options)
    }

    pub(crate) fn agent_with_env(&self, env: &[(&str, &str)], options: &[&str]) -> Agent {
        let log = NamedTempFile::new_in(&self.home).unwrap();
        let mut cairn = self.cairn_command();
        cairn.envs(env.iter().copied()).arg("mcp").args(options).stderr(log.reopen().unwrap());
        let mut process = cairn.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, inbox) = mpsc::channel();
        relay(process.stdout.take().unwrap(), sender, Some);
        Agent::greet(Link::Stdio { process, log, _folder: self.clone() }, inbox)
    }
}

impl Daemon {
    pub(crate) fn agent(&self) -> Agent {
        self.agent_with_token(self.token.as_ref().unwrap())
    }

    pub(crate) fn agent_with_token(&self, token: &str) -> Agent {
        let (sender, inbox) = mpsc::channel();
        let (url, token) = (format!("{}/mcp", self.url), token.into());
        let agent = Agent::greet(Link::Http { url, token, session: None, inbox: sender }, inbox);
        agent.link.exchange("GET", String::new());
        agent
    }
}

fn relay(
    stream: impl Read + Send + 'static,
    inbox: Sender<String>,
    message: fn(String) -> Option<String>,
) {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    thread::spawn(move || lines.filter_map(message).try_for_each(|line| inbox.send(line)));
}

impl Link {
    /// Makes an HTTP request, relays the events that answer it, and returns the session's id.
    fn exchange(&self, method: &str, body: String) -> Option<String> {
        let Self::Http { url, token, session, inbox } = self else { return None };
        let mut request = ureq::http::Request::builder()
            .method(method)
            .uri(url)
            .header("Authorization", format!("Bearer {token}"))
            .header("Accept", "application/json, text/event-stream")
            .header("Content-Type", "application/json");
        if let Some(session) = session {
            request = request.header("Mcp-Session-Id", session);
        }
        let http: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let (head, events) = http.run(request.body(body).unwrap()).unwrap().into_parts();
        let data = |line: String| line.strip_prefix("data: {").map(|rest| format!("{{{rest}"));
        relay(events.into_reader(), inbox.clone(), data);
        head.headers.get("mcp-session-id").map(|id| id.to_str().unwrap().into())
    }
}

impl Agent {
    fn greet(link: Link, inbox: Receiver<String>) -> Self {
        let mut agent = Self { link, inbox, last_id: 0, greeting: Value::Null, heard: Vec::new() };
        let client = json!({"name": "e2e", "version": "1"});
        let hello = json!({"protocolVersion": REVISION, "capabilities": {}, "clientInfo": client});
        agent.greeting = agent.result("initialize", hello);
        agent.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        agent
    }

    pub(crate) fn send(&mut self, message: &impl std::fmt::Display) {
        let line = format!("{message}\n");
        print!("agent> {line:.1500}");
        let opened = self.link.exchange("POST", line.clone());
        match &mut self.link {
            Link::Http { session, .. } => *session = session.take().or(opened),
            Link::Stdio { process, .. } => {
                process.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
            }
        }
    }

    /// Whatever the server sends must be a JSON-RPC message. Returns it if it is a response.
    #[track_caller]
    fn take(&mut self, line: &str) -> Option<Value> {
        println!("agent< {line:.1500}");
        let message: Value = serde_json::from_str(line).unwrap();
        assert_eq!(message["jsonrpc"], "2.0", "{line}");
        if message.get("method").is_none() {
            return Some(message);
        }
        self.heard.push(message);
        None
    }

    /// The whole response.
    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let id = self.last_id;
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        loop {
            let line = self.inbox.recv_timeout(CALL_DEADLINE).unwrap();
            if let Some(response) = self.take(&line).filter(|response| response["id"] == id) {
                return response;
            }
        }
    }

    #[track_caller]
    pub(crate) fn result(&mut self, method: &str, params: Value) -> Value {
        let mut response = self.request(method, params);
        assert!(response["result"].is_object(), "{response}");
        response["result"].take()
    }

    /// The names of the tools, sorted.
    #[track_caller]
    pub(crate) fn tools(&mut self) -> Vec<String> {
        let mut names = column(&self.result("tools/list", json!({}))["tools"], "name");
        names.sort();
        names
    }

    /// The whole response to a call.
    #[track_caller]
    pub(crate) fn try_call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    #[track_caller]
    fn outcome(&mut self, tool: &str, arguments: Value, is_error: bool) -> Value {
        let mut result = self.result("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(result["isError"], is_error, "{:.1500}", result.to_string());
        let as_text: Value = serde_json::from_str(text(&result["content"][0]["text"])).unwrap();
        assert_eq!(as_text, result["structuredContent"]);
        result["structuredContent"].take()
    }

    /// The structured result of a call that must succeed.
    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.outcome(tool, arguments, false)
    }

    /// The error of a call that must fail with this code, and with a next step.
    #[track_caller]
    pub(crate) fn refusal(&mut self, tool: &str, arguments: Value, code: &str) -> Value {
        let error = self.outcome(tool, arguments, true)["error"].take();
        assert!(error["code"] == code && !text(&error["next"]).is_empty(), "{error}");
        error
    }

    /// Returns the new note's path.
    #[track_caller]
    pub(crate) fn remember(&mut self, title: &str) -> String {
        text(&self.call("remember", json!({"title": title}))["path"]).into()
    }

    /// Waits for a notification about a resource, or with no `uri` about the list of them.
    #[track_caller]
    pub(crate) fn hears_of(&mut self, uri: Option<&str>) {
        let what = if uri.is_some() { "updated" } else { "list_changed" };
        self.hears(&format!("notifications/resources/{what}"), uri);
    }

    #[track_caller]
    pub(crate) fn hears(&mut self, method: &str, uri: Option<&str>) {
        eventually(&format!("{method} {uri:?} arrives"), || {
            while let Ok(line) = self.inbox.try_recv() {
                self.take(&line);
            }
            self.heard
                .iter()
                .any(|heard| heard["method"] == method && heard["params"]["uri"] == json!(uri))
        });
    }

    pub(crate) fn session(&self) -> &str {
        let Link::Http { session, .. } = &self.link else { panic!("stdio has no session id") };
        session.as_ref().unwrap()
    }

    /// Closes the server's input, as a client does when it is done.
    #[track_caller]
    pub(crate) fn leave(self) -> ExitStatus {
        self.end(|process| drop(process.stdin.take()))
    }

    #[track_caller]
    pub(crate) fn stop_with(self, signal: Signal) -> ExitStatus {
        self.end(|process| kill_process(Pid::from_child(process), signal).unwrap())
    }

    #[track_caller]
    fn end(mut self, how: impl FnOnce(&mut Child)) -> ExitStatus {
        let Link::Stdio { process, .. } = &mut self.link else { panic!("there is no process") };
        how(process);
        eventually("the server exits", || process.try_wait().unwrap().is_some());
        let status = process.wait().unwrap();
        while let Ok(line) = self.inbox.recv_timeout(CALL_DEADLINE) {
            self.take(&line);
        }
        status
    }

    pub(crate) fn log(&self) -> String {
        let Link::Stdio { log, .. } = &self.link else { return String::new() };
        fs::read_to_string(log).unwrap_or_default()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let Link::Stdio { process, .. } = &mut self.link else { return };
        // Both fail only if the process has already gone.
        let _ = process.kill();
        let _ = process.wait();
        let log = self.log();
        println!("--- log of cairn mcp ---\n{log:.20000}");
        assert!(thread::panicking() || !log.contains("panicked at"), "the server panicked");
    }
}
