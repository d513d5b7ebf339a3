//! An MCP server on standard input and output, and a client for it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::Result;
use crate::lab::Process;

pub(crate) struct Agent {
    process: Process,
    replies: BufReader<ChildStdout>,
    log: PathBuf,
    last_id: u64,
}

impl Agent {
    /// Starts a server, and returns once it has answered `initialize`.
    pub(crate) fn start(server: &mut Command, log: PathBuf) -> Result<Agent> {
        server.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log)?);
        let mut process = server.spawn().map_err(|error| format!("{server:?}: {error}"))?;
        let replies = BufReader::new(process.stdout.take().ok_or("the server has no output")?);
        let mut agent = Agent { process: Process(process), replies, log, last_id: 0 };
        let hello = json!({
            "protocolVersion": "2025-11-25", "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        });
        agent.request("initialize", &hello)?;
        agent.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(agent)
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let input = self.process.0.stdin.as_mut().ok_or("the server has no input")?;
        Ok(input.write_all(format!("{message}\n").as_bytes())?)
    }

    /// Returns the result, which must not be an error of the protocol's or of a tool's.
    pub(crate) fn request(&mut self, method: &str, params: &Value) -> Result<Value> {
        self.last_id += 1;
        let id = self.last_id;
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))?;
        for line in (&mut self.replies).lines() {
            let mut reply: Value = serde_json::from_str(&line?)?;
            if reply["id"] != id {
                continue;
            }
            if reply["result"].is_null() || reply["result"]["isError"] == true {
                return Err(format!("{method} failed: {reply}").into());
            }
            return Ok(reply["result"].take());
        }
        Err(format!("the server exited: {}", fs::read_to_string(&self.log)?).into())
    }

    /// Returns a tool's structured result.
    pub(crate) fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value> {
        let call = json!({"name": tool, "arguments": arguments});
        Ok(self.request("tools/call", &call)?["structuredContent"].take())
    }

    /// Whether the server uses next to no processor time just now, by Linux's account.
    pub(crate) fn is_idle(&self) -> Result<bool> {
        let used = || -> Result<u64> {
            let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.0.id()))?;
            // After the name come eleven fields, then the ticks in user and in kernel mode.
            let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
            fields.skip(11).take(2).map(|ticks| Ok(ticks.parse::<u64>()?)).sum()
        };
        let before = used()?;
        std::thread::sleep(std::time::Duration::from_millis(500));
        // A tick is a hundredth of a second.
        Ok(used()? - before <= 5)
    }

    /// Closes the server's input, and waits for it to exit.
    pub(crate) fn leave(mut self) -> Result<()> {
        Ok(self.process.0.wait().map(drop)?)
    }
}
