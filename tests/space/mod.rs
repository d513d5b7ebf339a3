//! The file API and the event streams, over real HTTP.

#![allow(
    unused_must_use,
    reason = "here an answer is mostly checked by the methods that return it"
)]

mod events;
mod people;
mod read_only;
mod reading;
mod reconcile;
mod revisions;
mod writing;

use cairn_note::ETag;
use serde_json::{Value, json};

use crate::team::{Answer, Daemon, Machine};

/// A daemon with one page, `plan.md`.
fn serving(text: &str) -> (Machine, Daemon) {
    let ana = Machine::alone();
    let daemon = ana.serve();
    daemon.put("plan.md", text).is(200);
    (ana, daemon)
}

fn hash(text: &str) -> String {
    ETag::of(text.as_bytes()).hex()
}

fn etag(text: &str) -> String {
    format!("\"sha256:{}\"", hash(text))
}

fn edit(base: &str, proposed: &str) -> Value {
    json!({
        "baseHash": hash(base), "baseText": base,
        "proposedHash": hash(proposed), "proposedText": proposed,
    })
}

impl Daemon {
    #[track_caller]
    fn fs(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        self.request(method, &format!("/.fs/{path}"), headers, body)
    }

    #[track_caller]
    fn put(&self, path: &str, text: &str) -> Answer {
        self.fs("PUT", path, &[], text)
    }

    #[track_caller]
    fn text_of(&self, path: &str) -> String {
        self.fs("GET", path, &[], "").is(200).output
    }

    #[track_caller]
    fn listed(&self, path: &str) -> Option<Value> {
        self.get("/.fs").ok().as_array().unwrap().iter().find(|file| file["name"] == path).cloned()
    }

    /// For bytes and streams, which [`Daemon::request`] does not carry.
    fn raw(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> ureq::Body {
        let config = ureq::Agent::config_builder().proxy(None);
        let agent = config.timeout_global(Some(std::time::Duration::from_secs(60))).build();
        let mut request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let bearer = format!("Bearer {}", self.token.as_ref().unwrap());
        for (name, value) in headers.iter().chain([&("Authorization", &*bearer)]) {
            request = request.header(*name, *value);
        }
        let agent = agent.new_agent();
        let response = match body {
            [] => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body).unwrap()),
        };
        response.unwrap().into_body()
    }
}

impl Answer {
    #[track_caller]
    fn has(self, headers: &[(&str, &str)]) -> Self {
        for (name, value) in headers {
            assert_eq!(self.header(name), *value, "{name}");
        }
        self
    }

    #[track_caller]
    fn lacks(self, name: &str) -> Self {
        assert!(!self.headers.contains_key(name), "there is a {name} header");
        self
    }

    #[track_caller]
    fn reads(self, status: i32, body: &str) -> Self {
        assert_eq!((self.status, &*self.output), (status, body));
        self
    }
}
