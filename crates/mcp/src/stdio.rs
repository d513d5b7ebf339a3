//! Messages as lines on standard input and output.
//!
//! The SDK's own transport passes over a line that it cannot read, and the client then waits for
//! ever. This one answers it, under the request's id wherever that can be made out.

use std::io::{self, BufRead, Read, Write};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::mpsc;

/// The largest request: a note at its limit with every character escaped as `\uXXXX`, and the rest.
pub const REQUEST_BYTES: usize = cairn_note::limits::NOTE_BYTES * 6 + (1 << 20);

/// Clients put a request's id first or last, so it is within this much of either end.
const END_BYTES: usize = 256;

pub(crate) struct Stdio(mpsc::Receiver<ClientJsonRpcMessage>);

impl Stdio {
    /// Starts to read. The thread ends with the input, or with the process.
    pub(crate) fn open() -> Self {
        let (sender, receiver) = mpsc::channel(1);
        std::thread::spawn(move || {
            let mut input = io::stdin().lock();
            while let Ok(Some(line)) = next_line(&mut input, REQUEST_BYTES) {
                let is_heard = match line.read() {
                    Ok(message) => sender.blocking_send(message).is_ok(),
                    Err(answer) => {
                        answer.is_none_or(|answer| write_line(answer.to_string()).is_ok())
                    }
                };
                if !is_heard {
                    return;
                }
            }
        });
        Self(receiver)
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let line = serde_json::to_string(&message);
        async move { tokio::task::spawn_blocking(|| write_line(line?)).await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.0.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_line(line: String) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all((line + "\n").as_bytes()).and_then(|()| output.flush())
}

struct Line {
    /// Of one that is too long, only the two ends.
    bytes: Vec<u8>,
    is_too_long: bool,
}

fn next_line(input: &mut impl BufRead, limit: usize) -> io::Result<Option<Line>> {
    let (mut bytes, mut is_too_long) = (Vec::new(), false);
    while input.take(limit as u64).read_until(b'\n', &mut bytes)? == limit
        && !bytes.ends_with(b"\n")
    {
        is_too_long = true;
        bytes.drain(END_BYTES..bytes.len() - END_BYTES);
    }
    Ok((!bytes.is_empty()).then_some(Line { bytes, is_too_long }))
}

impl Line {
    /// The message, or else the answer to give, if the line calls for one.
    fn read(&self) -> Result<ClientJsonRpcMessage, Option<Value>> {
        let json =
            self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes).trim_ascii();
        if json.is_empty() {
            return Err(None);
        }
        if self.is_too_long {
            let message = format!(
                "the request is over the limit of {} MiB; split the text over several notes",
                REQUEST_BYTES >> 20
            );
            return Err(Some(refusal(&id_in(json), ErrorCode::INVALID_REQUEST, message)));
        }
        let value: Value = serde_json::from_slice(json).map_err(|error| {
            let message = format!(
                "the request is not JSON in UTF-8, or has a text that was cut within an emoji: {error}; mend it and send it again"
            );
            Some(refusal(&id_in(json), ErrorCode::PARSE_ERROR, message))
        })?;
        // The SDK would take a request whose id or parameters are amiss for a notification.
        let read = serde_json::from_slice(json).ok();
        let is_misread = !matches!(read, Some(ClientJsonRpcMessage::Request(_)))
            && value.get("id").and(value.get("method")).is_some();
        read.filter(|_| !is_misread).ok_or_else(|| answer_to(&value))
    }
}

/// For JSON that is no message of the protocol. A notification or a response gets no answer.
fn answer_to(value: &Value) -> Option<Value> {
    let refuse = |request: &Value, why: &str| {
        let is_response = request.get("method").is_none()
            && request.get("result").or(request.get("error")).is_some();
        let is_notification = request.get("method").is_some() && request.get("id").is_none();
        (!is_response && !is_notification)
            .then(|| refusal(&request["id"], ErrorCode::INVALID_REQUEST, why.into()))
    };
    match value.as_array().filter(|batch| !batch.is_empty()) {
        Some(batch) => {
            let answers = batch.iter().filter_map(|request| {
                refuse(request, "send each request on a line of its own, not in a batch")
            });
            Some(Value::from_iter(answers)).filter(|answers| *answers != json!([]))
        }
        None => refuse(
            value,
            "a request needs \"jsonrpc\": \"2.0\", a text or a whole number as `id`, a `method`, and an object as `params`",
        ),
    }
}

fn refusal(id: &Value, code: ErrorCode, message: String) -> Value {
    let id = Some(id).filter(|id| id.is_number() || id.is_string());
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// The id of a request that cannot be parsed, if it stands before the parameters or after them.
fn id_in(json: &[u8]) -> Value {
    let [head, tail] =
        [&json[..json.len().min(END_BYTES)], &json[json.len().saturating_sub(END_BYTES)..]];
    let [head, tail] = [head, tail].map(String::from_utf8_lossy);
    let before = head.split("\"params\"").next().unwrap_or_default();
    let after = tail.trim_end_matches('}').rsplit('}').next().unwrap_or_default();
    let read = |part: &str| {
        let value = part.split_once("\"id\"")?.1.trim_start().strip_prefix(':')?;
        serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
    };
    read(before).or_else(|| read(after)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ids that are refused, with lines of up to 1,000 bytes.
    fn refused(mut input: &[u8]) -> Value {
        let lines = std::iter::from_fn(|| next_line(&mut input, 1000).unwrap());
        let answers = lines.filter_map(|line| line.read().err().flatten());
        let answers = answers.flat_map(|answer| answer.as_array().cloned().unwrap_or(vec![answer]));
        answers.map(|answer| answer["id"].clone()).collect()
    }

    #[test]
    fn a_request_that_cannot_be_read_is_refused_under_its_id() {
        let long = "x".repeat(5000);
        for line in [
            br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"cut \ud83d"}}"#.to_vec(),
            br#"{"method":"tools/call","params":{"arguments":{"id":1,"a":"\ud83d"}},"jsonrpc":"2.0","id":7}"#.to_vec(),
            b"{\"jsonrpc\":\"2.0\",\"id\": 7,\"method\":\"caf\xe9\"}".to_vec(),
            br#"{"jsonrpc":"2.0","id":7,"method":"tools/li"#.to_vec(),
            br#"{"id":7,"method":"ping"}"#.to_vec(),
            br#"{"jsonrpc":"2.0","id":7}"#.to_vec(),
            br#"{"jsonrpc":"2.0","id":7,"method":"ping","error":null}"#.to_vec(),
            br#"[{"jsonrpc":"2.0","id":7,"method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"}]"#.to_vec(),
            format!(r#"{{"jsonrpc":"2.0","id":7,"method":"a","params":{{"a":"{long}"}}}}"#).into(),
            format!(r#"{{"method":"a","params":{{"a":"{long}"}},"jsonrpc":"2.0","id":7}}"#).into(),
        ] {
            let input = [&line[..], b"\n", br#"{"jsonrpc":"2.0","id":8,"method":"ping"}"#].concat();
            assert_eq!(refused(&input), json!([7]), "{:.100}", String::from_utf8_lossy(&line));
        }
    }

    #[test]
    fn without_an_id_only_what_may_be_a_request_is_answered() {
        assert_eq!(
            refused(b"not json\n3\n{\"jsonrpc\":\"2.0\",\"id\":[],\"method\":\"ping\"}\n"),
            json!([null, null, null])
        );
        assert_eq!(refused(b"\r\n{\"method\":\"a\"}\n{\"id\":null,\"error\":3}\n"), json!([]));
    }
}
