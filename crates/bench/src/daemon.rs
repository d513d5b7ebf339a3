//! A running `cairn serve`, and a client that keeps its connections to it alive.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use ureq::Agent;

use crate::Result;
use crate::lab::{Lab, Process};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

const EMBEDDING_POLL: Duration = Duration::from_secs(1);

/// More than any scenario has writers.
const CONNECTIONS: usize = 64;

pub(crate) struct Daemon {
    pub(crate) process: Process,
    pub(crate) client: Client,
}

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) url: String,
    pub(crate) token: String,
    agent: Agent,
}

impl Daemon {
    /// Serves the notebook in `folder` on a free loopback port, and waits until it is ready.
    pub(crate) fn start(lab: &Lab, folder: &str) -> Result<Daemon> {
        Self::launch(lab.cairn(folder), &[], &lab.path(&format!("{folder}.log")))
    }

    /// As [`Self::start`], once every note is embedded. `model` is a value for `cairn.embeddings`.
    pub(crate) fn with_embeddings(lab: &Lab, folder: &str, model: &str) -> Result<Daemon> {
        lab.git(folder, &["config", "cairn.embeddings", model])?;
        let (daemon, start) = (Daemon::start(lab, folder)?, Instant::now());
        while let Some(warning) =
            daemon.get("/v1/search", &[("q", "word")])?["warnings"][0].as_str()
        {
            if !warning.contains("still loading") && !warning.contains("not embedded yet") {
                return Err(warning.into());
            }
            std::thread::sleep(EMBEDDING_POLL);
        }
        eprintln!("embedded the notebook {folder:?} in {:.0?}", start.elapsed());
        Ok(daemon)
    }

    /// As [`Self::start`], by a command that ends in `cairn -C FOLDER`.
    pub(crate) fn launch(mut cairn: Command, options: &[&str], log: &Path) -> Result<Daemon> {
        let token = format!("{:032x}", fastrand::u128(..));
        cairn.args(["serve", "--listen", "127.0.0.1:0"]).args(options).env("CAIRN_TOKEN", &token);
        cairn.stdout(Stdio::piped()).stderr(File::options().create(true).append(true).open(log)?);
        let mut process = Process(cairn.spawn()?);
        let config = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(REQUEST_TIMEOUT))
            .max_idle_connections(CONNECTIONS)
            .max_idle_connections_per_host(CONNECTIONS);

        let mut line = String::new();
        let stdout = process.0.stdout.as_mut().ok_or("the daemon has no output")?;
        BufReader::new(stdout).read_line(&mut line)?;
        let Some(url) = line.trim().strip_prefix("listening on ") else {
            return Err(format!("cairn serve did not start: {}", fs::read_to_string(log)?).into());
        };
        let client = Client { url: url.into(), token, agent: config.build().into() };
        Ok(Daemon { process, client })
    }

    /// Lets it finish what it is doing in the background.
    pub(crate) fn stop(mut self) -> Result<()> {
        self.shut_down()
    }

    /// As [`Self::stop`], for a daemon that is part of something else.
    pub(crate) fn shut_down(&mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.process.0), Signal::TERM)?;
        let status = self.process.0.wait()?;
        if status.success() { Ok(()) } else { Err(format!("cairn serve: {status}").into()) }
    }

    /// A figure from Linux's account of the process, such as `VmRSS`, in MiB.
    pub(crate) fn memory(&self, figure: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.0.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix(figure)?.strip_prefix(':'));
        let kib =
            line.and_then(|line| line.split_whitespace().next()).ok_or("the daemon is gone")?;
        Ok(kib.parse::<f64>()? / 1024.0)
    }
}

impl std::ops::Deref for Daemon {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Client {
    /// Returns the status and the body of the answer.
    pub(crate) fn send(
        &self,
        method: &str,
        route: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<(u16, String)> {
        let mut request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{route}", self.url))
            .header("Authorization", format!("Bearer {}", self.token));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let mut response = match body {
            [] => self.agent.run(request.body(())?)?,
            body => self.agent.run(request.body(body)?)?,
        };
        // Only a connection that was read to its end is used again.
        Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
    }

    /// Sends `body` to `route` and returns the answer, which must have the status `expected`.
    pub(crate) fn post(&self, route: &str, body: &Value, expected: u16) -> Result<Value> {
        match self.send("POST", route, &[], body.to_string().as_bytes())? {
            (status, answer) if status == expected => Ok(serde_json::from_str(&answer)?),
            (status, answer) => Err(format!("POST {route} answered {status}: {answer}").into()),
        }
    }

    /// Writes a new note, and returns its path.
    pub(crate) fn add(&self, note: &Value) -> Result<String> {
        let receipt = self.post("/v1/notes", note, 201)?;
        Ok(receipt["path"].as_str().ok_or("a receipt has no path")?.into())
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
