//! Reading why a remote did not do what was asked.

use crate::Fault;
use crate::address::without_credentials;
use crate::command::Output;

/// What servers say when another push got in first, if git could not tell beforehand.
const RACE_WORDS: [&str; 7] = [
    "(stale info)",
    "(fetch first)",
    "(non-fast-forward)",
    "cannot lock ref",
    "failed to update ref",
    "incorrect old value",
    "reference already exists",
];

/// What servers say when they know who is asking and the answer is no, or when another branch has
/// a part of the name. That reads like a race, but waiting does not end it.
const DENIAL_WORDS: [&str; 5] =
    ["error: 403", "denied to", "not allowed to push", "exists; cannot create", "refname conflict"];

/// What is said when the way to the remote fails, or when the remote asks for another try.
const BREAKDOWN_WORDS: [&str; 18] = [
    "timed out",
    "stopped because",
    "hung up",
    "unexpected disconnect",
    "rpc failed",
    "broken pipe",
    "connection ",
    "connect to",
    "could not resolve",
    "no route",
    "unreachable",
    "empty reply",
    "recv failure",
    "send failure",
    "error: 5",
    "error: 429",
    "try again",
    "does not appear to be a git repository",
];

/// How git's progress lines start, with or without `remote: ` before them.
const PROGRESS: [&str; 11] = [
    "Transferring objects",
    "Enumerating objects",
    "Counting objects",
    "Compressing objects",
    "Writing objects",
    "Receiving objects",
    "Resolving deltas",
    "Delta compression",
    "Total ",
    "Cloning into",
    "hint:",
];

/// A hook can print without end, and its words are kept for `status`.
const MESSAGE_CHARS: usize = 2000;

/// Why a remote did not do what was asked, in git's or the remote's words.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    /// No answer came, or none that git shows as one. A push may have landed all the same.
    #[error("{0}")]
    Unreachable(String),
    /// Another push got in first.
    #[error("{0}")]
    Outrun(String),
    /// The remote said no.
    #[error("{0}")]
    Refused(String),
    /// The fault is on this machine.
    #[error(transparent)]
    Local(#[from] crate::Error),
}

impl RemoteError {
    /// Sorts the words of a push that failed.
    pub(crate) fn of_push(words: String) -> Self {
        let says = |any: &[&str]| any.iter().any(|phrase| words.contains(phrase));
        if says(&RACE_WORDS) && !says(&DENIAL_WORDS) {
            Self::Outrun(words)
        } else if says(&["[remote rejected]", "[rejected]"]) || says(&DENIAL_WORDS) {
            Self::Refused(words)
        } else {
            Self::Unreachable(words)
        }
    }

    /// The failure of a push that did not land, although the remote answered before it and after it.
    /// Each forge, and each hook, says no in words of its own, so only a breakdown is told by its words.
    #[must_use]
    pub fn between_good_fetches(self) -> Self {
        let is_a_breakdown = |words: &str| {
            let lower = words.to_lowercase();
            BREAKDOWN_WORDS.iter().any(|phrase| lower.contains(phrase))
                || Fault::named_in(words).is_some()
        };
        match self {
            Self::Unreachable(words) if !is_a_breakdown(&words) => Self::Refused(words),
            other => other,
        }
    }
}

/// What a command printed, if it reached the remote.
pub(crate) fn reached(output: Output) -> Result<String, RemoteError> {
    if output.success { Ok(output.stdout) } else { Err(RemoteError::Unreachable(words(&output))) }
}

/// What a failed command said, without its progress meters.
pub(crate) fn words(output: &Output) -> String {
    all_words(output).chars().take(MESSAGE_CHARS).collect()
}

/// As [`words`], however many they are.
pub(crate) fn all_words(output: &Output) -> String {
    let verdicts = output.stdout.lines().filter(|line| line.starts_with('!'));
    let verdicts = verdicts.filter_map(|line| line.rsplit('\t').next());
    let lines = output.stderr.split(['\r', '\n']).map(str::trim).filter(|line| {
        let text = line.trim_start_matches("remote:").trim();
        !text.is_empty() && !PROGRESS.iter().any(|meter| text.starts_with(meter))
    });
    let text = verdicts.chain(lines).collect::<Vec<_>>().join("; ");
    let text: Vec<_> = text.split(' ').map(without_credentials).collect();
    text.join(" ").chars().filter(|c| !c.is_control()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_push_that_fails_between_good_fetches_is_refused_unless_the_way_broke_down() {
        let is_refused = |words: &str| {
            matches!(
                RemoteError::of_push(words.into()).between_good_fetches(),
                RemoteError::Refused(_)
            )
        };
        for words in [
            "ERROR: The key you are authenticating with has been marked as read only.; fatal: Could not read from remote repository.",
            "remote: You can't push code to an archived project.",
            "lint failed; error: failed to push some refs to 'origin'",
            "(failed to update ref); cannot lock ref 'refs/heads/cairn/proposals/a': 'refs/heads/cairn' exists; cannot create",
        ] {
            assert!(is_refused(words), "{words}");
        }
        for words in [
            "timed out: no answer for 60.0 s",
            "error: RPC failed; HTTP 502",
            "Connection reset by peer",
            "(fetch first)",
        ] {
            assert!(!is_refused(words), "{words}");
        }
    }

    #[test]
    fn a_refusal_keeps_the_remotes_words_and_drops_meters_and_passwords() {
        let output = Output {
            success: false,
            stdout: "To x\n!\tabc:refs/heads/main\t[remote rejected] (hook declined)\nDone".into(),
            stderr: "Writing objects: 50%\rWriting objects: 100%\nremote: main is protected  \n\
                     error: failed to push some refs to 'https://ana:hunter2@example.com/a@b'"
                .into(),
        };
        assert_eq!(
            words(&output),
            "[remote rejected] (hook declined); remote: main is protected; \
             error: failed to push some refs to 'https://example.com/a@b'"
        );
    }
}
