//! `.cairn/config.toml`: the policy that every clone of a notebook shares.

use cairn_api::ErrorCode;
use cairn_catalog::Derive;
use cairn_git::{Id, Repository};
use globset::{Glob, GlobSet};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::policy::Policy;
use crate::secret::Allowed;

pub(crate) const PATH: &str = ".cairn/config.toml";

/// The version of the notebook's format that this Cairn reads and writes.
const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(crate) branch: Option<String>,
    /// `None` when the file cannot be read: derived files are then left as they are.
    pub(crate) derived: Option<Derive>,
    pub(crate) capture: Capture,
    pub(crate) include: GlobSet,
    pub(crate) secrets: Allowed,
    pub(crate) review: Policy,
    /// What is wrong with the file, for `status`.
    pub(crate) problem: Option<String>,
}

/// What Cairn takes from the folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Capture {
    #[default]
    Saves,
    Commits,
}

#[derive(Deserialize)]
struct Stored {
    branch: Option<String>,
    derived: Option<Derive>,
    #[serde(default)]
    capture: Capture,
    #[serde(default)]
    include: Vec<String>,
    #[serde(default)]
    secrets: Allowed,
    #[serde(default)]
    review: Policy,
    /// A newer Cairn may add keys, so an unknown one is only pointed out.
    #[serde(flatten)]
    rest: toml::Table,
}

impl Config {
    /// The file that `init` writes. It holds no id or date, so two `init`s never conflict.
    pub(crate) fn template(branch: &str, derived: Derive) -> String {
        let branch = toml::Value::from(branch);
        let derived = match derived {
            Derive::All => "all",
            Derive::Kinds => "kinds",
            Derive::None => "none",
        };
        format!(
            "format = {FORMAT}\n\
             branch = {branch}\n\
             # Which folders get an INDEX.md and a BACKLINKS.md: all, kinds or none.\n\
             derived = \"{derived}\"\n"
        )
    }

    /// The configuration in a tree, if the tree is a notebook.
    pub(crate) fn in_tree(repo: &Repository, tree: Id) -> Result<Option<Self>> {
        let file = repo.file(tree, PATH.into())?;
        file.map(|file| Self::read(&repo.read(file.id)?)).transpose()
    }

    /// Fails only on a newer format. A broken file must not stop writes, so it gives the policy
    /// that takes least: a typo near `capture` must not publish anybody's drafts.
    pub(crate) fn read(bytes: &[u8]) -> Result<Self> {
        let table = toml::from_slice::<toml::Table>(bytes);
        let format = table.as_ref().ok().and_then(|table| table.get("format")?.as_integer());
        if let Some(format) = format.filter(|format| *format > FORMAT.into()) {
            let message =
                format!("this notebook has format {format}, and this Cairn knows {FORMAT}");
            return Err(Error::new(ErrorCode::Unsupported, message, "upgrade Cairn"));
        }
        let broken = |why: String| Self { review: Policy::salvaged(bytes), ..Self::unusable(&why) };
        Ok(Self::parse(bytes).unwrap_or_else(broken))
    }

    pub(crate) fn unusable(problem: &str) -> Self {
        Self {
            branch: None,
            derived: None,
            capture: Capture::Commits,
            include: GlobSet::empty(),
            secrets: Allowed::default(),
            review: Policy::default(),
            problem: Some(format!("{PATH} {problem}")),
        }
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let stored: Stored = toml::from_slice(bytes).map_err(|error| {
            let before = &bytes[..error.span().map_or(0, |span| span.start).min(bytes.len())];
            let line = before.iter().filter(|byte| **byte == b'\n').count() + 1;
            // Text that is pasted from a web page or a word processor looks right, but is not.
            let text = String::from_utf8_lossy(bytes);
            let odd = text
                .lines()
                .nth(line - 1)
                .and_then(|it| it.chars().find(|c| "\u{a0}“”‘’".contains(*c)));
            let hint = odd
                .map(|c| format!("; type a plain space or quote for its U+{:04X}", u32::from(c)));
            format!(
                "cannot be read at line {line}: {}{}",
                error.message(),
                hint.unwrap_or_default()
            )
        })?;
        if let Some(branch) = stored.branch.as_ref().filter(|b| !Repository::is_branch_name(b)) {
            return Err(format!("names {branch:?}, which is not a valid branch"));
        }
        let globs = stored.include.iter().map(|pattern| Glob::new(pattern));
        let include = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        let unknown = stored.rest.keys().find(|key| *key != "format");
        Ok(Self {
            branch: stored.branch,
            derived: Some(stored.derived.unwrap_or(Derive::Kinds)),
            capture: stored.capture,
            secrets: stored.secrets,
            review: stored.review,
            include: include.map_err(|error| format!("has a bad `include`: {error}"))?,
            problem: unknown.map(|key| format!("{PATH} has the unknown key {key:?}")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let text =
            format!("\u{feff}{}", Config::template("a/b", Derive::All).replace('\n', "\r\n"));
        let config = Config::read(text.as_bytes()).unwrap();
        assert_eq!(config.problem, None);
        assert_eq!((config.branch.as_deref(), config.derived), (Some("a/b"), Some(Derive::All)));
    }

    #[test]
    fn a_typo_publishes_no_drafts_and_names_its_line() {
        let config = Config::read(b"format = 1\ncapture = \"comits\"\n").unwrap();
        assert_eq!(config.capture, Capture::Commits);
        assert!(config.problem.unwrap().contains("line 2"));
    }

    #[test]
    fn a_pasted_space_or_quote_is_named() {
        for (text, odd) in [("branch =\u{a0}\"main\"", "U+00A0"), ("branch = “main”", "U+201C")]
        {
            assert!(Config::read(text.as_bytes()).unwrap().problem.unwrap().ends_with(odd));
        }
    }

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let error = Config::read(b"format = 2\nderived = 7\n").unwrap_err();
        assert_eq!(error.to_string(), "this notebook has format 2, and this Cairn knows 1");
    }
}
