//! A running `cairn serve`, and one kept-alive connection to it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::Value;
use ureq::Agent;

use crate::Result;
use crate::lab::Lab;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

/// Longer than the other contenders' turns, so that no sample pays for a new connection.
const KEEP_ALIVE: Duration = Duration::from_secs(600);

pub(crate) struct Daemon {
    process: Child,
    pub(crate) url: String,
    pub(crate) token: String,
    pub(crate) agent: Agent,
}

impl Daemon {
    /// Serves the notebook in `folder` on a free loopback port, and waits until it is ready.
    pub(crate) fn start(lab: &Lab, folder: &str) -> Result<Daemon> {
        let token = format!("{:032x}", fastrand::u128(..));
        let log = lab.path(&format!("{folder}.log"));
        let mut serve = lab.cairn(folder);
        serve.args(["serve", "--listen", "127.0.0.1:0"]).env("CAIRN_TOKEN", &token);
        let process = serve.stdout(Stdio::piped()).stderr(File::create(&log)?).spawn()?;
        let config = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(REQUEST_TIMEOUT))
            .max_idle_age(KEEP_ALIVE);
        let mut daemon =
            Daemon { process, url: String::new(), token, agent: config.build().into() };

        let stdout = daemon.process.stdout.as_mut().ok_or("the daemon has no output")?;
        for line in BufReader::new(stdout).lines() {
            if let Some(url) = line?.strip_prefix("listening on ") {
                daemon.url = url.to_owned();
                return Ok(daemon);
            }
        }
        Err(format!("cairn serve did not start: {}", fs::read_to_string(log)?).into())
    }

    /// Sends `body` to `route` and returns the answer, which must have the status `expected`.
    pub(crate) fn post(&self, route: &str, body: &Value, expected: u16) -> Result<Value> {
        let request = self.agent.post(format!("{}{route}", self.url));
        let request = request.header("Authorization", format!("Bearer {}", self.token));
        let mut response = request.send_json(body)?;
        // Only a connection that was read to its end is used again.
        let answer = response.body_mut().read_to_string()?;
        if response.status() != expected {
            return Err(format!("POST {route} answered {}: {answer}", response.status()).into());
        }
        Ok(serde_json::from_str(&answer)?)
    }

    pub(crate) fn get(&self, route: &str, query: &[(&str, &str)]) -> Result<Value> {
        Ok(serde_json::from_str(&self.page(route, query)?)?)
    }

    pub(crate) fn page(&self, route: &str, query: &[(&str, &str)]) -> Result<String> {
        let request = self.agent.get(format!("{}{route}", self.url));
        let request = request.header("Authorization", format!("Bearer {}", self.token));
        let mut response = request.query_pairs(query.iter().copied()).call()?;
        let answer = response.body_mut().read_to_string()?;
        if response.status() != 200 {
            return Err(format!("GET {route} answered {}: {answer}", response.status()).into());
        }
        Ok(answer)
    }

    /// The paths of the hits.
    pub(crate) fn search(&self, query: &str, limit: usize) -> Result<Vec<String>> {
        let answer = self.get("/v1/search", &[("q", query), ("limit", &limit.to_string())])?;
        let hits = answer["hits"].as_array().ok_or("the answer has no hits")?;
        Ok(hits.iter().filter_map(|hit| hit["path"].as_str()).map(String::from).collect())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // These fail only if the daemon is gone already.
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
