//! Reading why a remote did not do what was asked.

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

/// What servers say when they know who is asking, and the answer is no.
const DENIAL_WORDS: [&str; 3] = ["error: 403", "denied to", "not allowed to push"];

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
    /// No answer came, or a pre-push hook failed. A push may have landed all the same.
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
        if says(&RACE_WORDS) {
            Self::Outrun(words)
        } else if says(&["[remote rejected]", "[rejected]"]) || says(&DENIAL_WORDS) {
            Self::Refused(words)
        } else {
            Self::Unreachable(words)
        }
    }
}

/// What a command printed, if it reached the remote.
pub(crate) fn reached(output: Output) -> Result<String, RemoteError> {
    if output.success { Ok(output.stdout) } else { Err(RemoteError::Unreachable(words(&output))) }
}

/// What a failed command said, without its progress meters.
pub(crate) fn words(output: &Output) -> String {
    let verdicts = output.stdout.lines().filter(|line| line.starts_with('!'));
    let verdicts = verdicts.filter_map(|line| line.rsplit('\t').next());
    let lines = output.stderr.split(['\r', '\n']).map(str::trim).filter(|line| {
        let text = line.trim_start_matches("remote:").trim();
        !text.is_empty() && !PROGRESS.iter().any(|meter| text.starts_with(meter))
    });
    let text = verdicts.chain(lines).collect::<Vec<_>>().join("; ");
    let text: Vec<_> = text.split(' ').map(without_credentials).collect();
    text.join(" ").chars().filter(|c| !c.is_control()).take(MESSAGE_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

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
