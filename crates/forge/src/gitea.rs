//! Pull requests through the API of Gitea, which Forgejo shares.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cairn_git::{Patience, Repository};
use serde_json::{Value, json};
use ureq::http::Request;

use crate::site::Description;

/// The exchange with the remote waits for this, and edits wait for the exchange.
const TIMEOUT: Duration = Duration::from_secs(15);

/// The most that Gitea gives by default.
const PAGE: usize = 50;

const ALREADY_OPEN: u16 = 409;

pub(crate) struct Api {
    agent: ureq::Agent,
    pulls: String,
    authorization: String,
}

impl Api {
    pub(crate) fn at(
        repo: &Repository,
        token: Option<&str>,
        site: &str,
        patience: &Patience,
    ) -> Result<Self, String> {
        let [name, owner, root] = site.rsplitn(3, '/').collect::<Vec<_>>()[..] else {
            return Err(format!("{site} is not a repository's address"));
        };
        let authorization = match token {
            Some(token) if !token.trim().is_empty() => format!("token {}", token.trim()),
            _ => {
                let found = repo.remote.credentials(patience).map_err(|error| error.to_string())?;
                let (user, password) = found.ok_or("git has no password for the forge")?;
                format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
            }
        };
        let config = cairn_http::config_for(site).http_status_as_error(false);
        let agent = config.timeout_global(Some(TIMEOUT)).build().into();
        let pulls = format!("{root}/api/v1/repos/{owner}/{name}/pulls");
        Ok(Self { agent, authorization, pulls })
    }

    /// Opens or updates a pull request, and returns its address.
    pub(crate) fn open(
        &self,
        base: &str,
        branch: &str,
        text: &Description,
    ) -> Result<String, String> {
        let Description { title, body } = text;
        let new = json!({"base": base, "head": branch, "title": title, "body": body});
        let pull = match self.call("POST", "", &new) {
            Err((ALREADY_OPEN, _)) => self.find(branch).and_then(|number| {
                self.call("PATCH", &format!("/{number}"), &json!({"title": title, "body": body}))
            }),
            opened => opened,
        };
        let address = pull.map_err(|(_, why)| why)?["html_url"].as_str().map(Into::into);
        address.ok_or_else(|| "the forge did not answer as Gitea does".into())
    }

    /// The number of the open pull request for `branch`. A lookup by branch can give a closed one.
    fn find(&self, branch: &str) -> Result<u64, (u16, String)> {
        for page in 1.. {
            let query = format!("?state=open&limit={PAGE}&page={page}");
            let pulls = self.call("GET", &query, &Value::Null)?;
            let Some(pulls) = pulls.as_array().filter(|pulls| !pulls.is_empty()) else { break };
            let found = pulls.iter().find(|pull| pull["head"]["ref"] == branch);
            if let Some(number) = found.and_then(|pull| pull["number"].as_u64()) {
                return Ok(number);
            }
        }
        Err((ALREADY_OPEN, "the forge says that one is open, but lists none".into()))
    }

    /// A failure comes with its HTTP status, or 0.
    fn call(&self, method: &str, rest: &str, body: &Value) -> Result<Value, (u16, String)> {
        let request = Request::builder().method(method).uri(format!("{}{rest}", self.pulls));
        let request = request.header("Authorization", &self.authorization);
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let request = request.header("Content-Type", "application/json").body(body);
        let response = request.map_err(Into::into).and_then(|request| self.agent.run(request));
        let mut response =
            response.map_err(|error| (0, format!("cannot reach the forge: {error}")))?;
        let (status, answer) = (response.status(), response.body_mut().read_json::<Value>());
        let answer = answer.unwrap_or_default();
        if status.is_success() {
            return Ok(answer);
        }
        let words = cairn_note::one_line(answer["message"].as_str().unwrap_or_default());
        Err((status.as_u16(), format!("the forge answered {status}: {words:.300}")))
    }
}
