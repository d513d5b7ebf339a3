//! What a command or a request answered.

use serde::Deserialize;
use serde_json::Value;
use ureq::http::HeaderMap;

/// Enough of each call and answer to follow a failure, without megabytes of note in the output.
const SHOWN_CHARACTERS: usize = 1500;

#[must_use = "say what the answer should be"]
pub(crate) struct Answer {
    /// The exit status of a command, or the HTTP status of a request.
    pub(crate) status: i32,
    /// Standard output, or the response's body.
    pub(crate) output: String,
    pub(crate) stderr: String,
    pub(crate) headers: HeaderMap,
    call: String,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Receipt {
    pub(crate) id: String,
    pub(crate) path: String,
    pub(crate) etag: Option<String>,
    pub(crate) state: String,
    pub(crate) published: bool,
    pub(crate) duplicate: bool,
    pub(crate) proposal: Option<String>,
    pub(crate) link: Option<String>,
}

impl Receipt {
    /// The proposal that it must be waiting in.
    #[track_caller]
    pub(crate) fn waits_in(&self) -> &str {
        assert!(self.proposal.is_some(), "not proposed: {self:?}");
        self.proposal.as_deref().unwrap()
    }

    pub(crate) fn shortid(&self) -> &str {
        self.id.rsplit('-').next().unwrap()
    }
}

impl Answer {
    pub(super) fn new(call: String, status: i32, output: String, stderr: String) -> Self {
        let answer = Self { status, output, stderr, headers: HeaderMap::new(), call };
        println!("{}", answer.transcript());
        answer
    }

    pub(crate) fn succeeded(&self) -> bool {
        matches!(self.status, 0 | 200 | 201)
    }

    #[track_caller]
    pub(crate) fn is(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.transcript());
        self
    }

    /// The JSON of a call that must have succeeded.
    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert!(self.succeeded(), "{}", self.transcript());
        self.json()
    }

    #[track_caller]
    pub(crate) fn receipt(self) -> Receipt {
        serde_json::from_value(self.ok()).unwrap()
    }

    /// The error object of a call that must have failed, with a cause and a next step.
    #[track_caller]
    pub(crate) fn error(self, status: i32, code: &str) -> Value {
        let error = self.is(status).json()["error"].take();
        assert_eq!(error["code"], code, "{error}");
        assert_eq!(error["retryable"], matches!(status, 75 | 503), "{error}");
        assert!(!text(&error["message"]).is_empty() && !text(&error["next"]).is_empty(), "{error}");
        error
    }

    /// The failure of a pull or a commit, which must have this code and reason.
    #[track_caller]
    pub(crate) fn refusal(self, code: &str, reason: &str) -> Value {
        let error = self.json();
        assert_eq!([&error["code"], &error["reason"]], [code, reason], "{error}");
        assert!(!text(&error["message"]).is_empty() && !text(&error["next"]).is_empty(), "{error}");
        drop(self.is(if error["retryable"] == true { 75 } else { 1 }));
        error
    }

    /// A command's refusal, whose message has these `words`.
    #[track_caller]
    pub(crate) fn refused(self, code: &str, words: &str) {
        let error = self.error(1, code);
        assert!(text(&error["message"]).contains(words), "{error}");
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        let parsed = serde_json::from_str(&self.output);
        assert!(parsed.is_ok(), "not one JSON value: {}", self.transcript());
        parsed.unwrap()
    }

    #[track_caller]
    pub(crate) fn header(&self, name: &str) -> &str {
        assert!(self.headers.contains_key(name), "no {name} header: {}", self.transcript());
        self.headers[name].to_str().unwrap()
    }

    /// Whether either stream holds these words.
    pub(crate) fn says(&self, words: &str) -> bool {
        self.output.contains(words) || self.stderr.contains(words)
    }

    fn transcript(&self) -> String {
        let Self { call, status, output, stderr, .. } = self;
        let most = SHOWN_CHARACTERS;
        format!("{call:.most$} -> {status}\n{output:.most$}{stderr:.most$}").trim_end().to_owned()
    }
}

#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    assert!(value.is_string(), "not text: {value}");
    value.as_str().unwrap()
}

/// One text field of each object in a list.
#[track_caller]
pub(crate) fn column(rows: &Value, field: &str) -> Vec<String> {
    assert!(rows.is_array(), "not a list: {rows}");
    rows.as_array().unwrap().iter().map(|row| text(&row[field]).to_owned()).collect()
}

/// The message and next step of the warning with this code, in a status or a sync's report.
#[track_caller]
pub(crate) fn warning(report: &Value, code: &str) -> Option<String> {
    let found = report["warnings"].as_array().unwrap().iter().find(|row| row["code"] == code)?;
    assert!(!text(&found["next"]).is_empty(), "no next step: {found}");
    Some(format!("{}\n{}", text(&found["message"]), text(&found["next"])))
}
