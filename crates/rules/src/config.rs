//! `.cairn/config.toml`: the policy that every clone of a notebook shares.

use cairn_catalog::Derive;
use globset::{Glob, GlobSet};
use serde::Deserialize;

use crate::{Allowed, Policy};

/// Where the configuration is, in every notebook.
pub const CONFIG_PATH: &str = ".cairn/config.toml";

/// The version of the notebook's format that this Cairn reads and writes.
const FORMAT: u32 = 1;

/// The configuration, as far as it could be read.
#[derive(Clone, Debug)]
pub struct Config {
    /// The shared branch.
    pub branch: Option<String>,
    /// `None` when the file cannot be read: derived files are then left as they are.
    pub derived: Option<Derive>,
    /// What Cairn takes from the folder.
    pub capture: Capture,
    /// The further files that a save publishes.
    pub include: GlobSet,
    /// What only looks like a credential.
    pub secrets: Allowed,
    /// What is under review.
    pub review: Policy,
    /// Whether new notes may reach the shared branch by way of inboxes on the remote.
    pub inboxes: bool,
    /// What is wrong with the file. While anything is, see [`Self::no_looser_than`].
    pub problem: Option<String>,
}

/// What Cairn takes from the folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Capture {
    /// Saves, and people's commits.
    #[default]
    Saves,
    /// Only people's commits.
    Commits,
}

/// The notebook is of a later format than this Cairn knows.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("this notebook has format {0}, and this Cairn knows {FORMAT}")]
pub struct NewerFormat(i64);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    branch: Option<String>,
    derived: Option<Derive>,
    capture: Capture,
    include: Vec<String>,
    secrets: Allowed,
    review: Policy,
    sync: Sync,
    /// A newer Cairn may add keys, so an unknown one does not make the rest unreadable.
    #[serde(flatten)]
    rest: toml::Table,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Sync {
    inboxes: bool,
    #[serde(flatten)]
    rest: toml::Table,
}

impl Config {
    /// Whether new notes go by way of inboxes.
    pub fn uses_inboxes(&self) -> bool {
        self.inboxes && self.allows_inboxes()
    }

    /// Where the branch is protected, nobody could carry an inbox there.
    pub fn allows_inboxes(&self) -> bool {
        !self.review.protected
    }

    /// The file that `init` writes. It holds no id or date, so two `init`s never conflict.
    pub fn template(branch: &str, derived: Derive) -> String {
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

    /// Fails only on a newer format. A broken file must not stop writes, so it gives the policy
    /// that takes least: a typo near `capture` must not publish anybody's drafts.
    pub fn read(bytes: &[u8]) -> Result<Self, NewerFormat> {
        let table = toml::from_slice::<toml::Table>(bytes);
        let format = table.as_ref().ok().and_then(|table| table.get("format")?.as_integer());
        if let Some(format) = format.filter(|format| *format > FORMAT.into()) {
            return Err(NewerFormat(format));
        }
        if table.is_ok_and(|table| table.is_empty()) {
            return Ok(Self::unusable("is empty"));
        }
        let mut config = Self::parse(bytes).unwrap_or_else(|why| Self::unusable(&why));
        if config.problem.is_some() {
            config.review = Policy::salvaged(bytes);
        }
        Ok(config)
    }

    /// The configuration of a notebook whose file is gone.
    pub fn missing() -> Self {
        Self::unusable("is missing")
    }

    /// This configuration, with every restriction of an `earlier` one. A file that has a problem
    /// may have lost them by accident, so it is laid over each version back to a sound one.
    #[must_use]
    pub fn no_looser_than(mut self, earlier: &Self) -> Self {
        self.review = self.review.and(&earlier.review);
        self.secrets = self.secrets.and(&earlier.secrets);
        self.inboxes &= earlier.inboxes;
        if earlier.capture == Capture::Commits {
            self.capture = Capture::Commits;
        }
        self
    }

    /// This configuration in a clone that shares `branch`, where naming another is a problem.
    #[must_use]
    pub fn on_branch(mut self, branch: String) -> Self {
        let wrong = self.wrong_branch(&branch);
        self.problem = self.problem.or(wrong);
        self.branch = Some(branch);
        self
    }

    /// What is wrong, if this names another branch than `shared`.
    pub fn wrong_branch(&self, shared: &str) -> Option<String> {
        let named = self.branch.as_ref().filter(|named| *named != shared)?;
        Some(format!(
            "{CONFIG_PATH} names the branch {named:?}, but this notebook stays on {shared:?}, \
             unless that is first renamed with `git branch -m`"
        ))
    }

    /// Whether putting this in place of `old` takes review. Where nothing is reviewed, a person may
    /// still excuse one value that only looks like a secret, as its refusal tells them to.
    pub(crate) fn loosens(&self, old: &Self) -> bool {
        !self.review.includes(&old.review)
            || self.secrets.has_more_paths_than(&old.secrets)
            || (self.secrets.has_more_values_than(&old.secrets) && !old.review.is_empty())
            || (self.inboxes && !old.inboxes && !old.review.is_empty())
    }

    /// Whether git allows this as the name of a branch.
    fn is_branch_name(branch: &str) -> bool {
        let name = format!("refs/heads/{branch}");
        !branch.starts_with('-') && gix_validate::reference::name(name.as_str().into()).is_ok()
    }

    fn unusable(problem: &str) -> Self {
        Self {
            branch: None,
            derived: None,
            capture: Capture::Commits,
            include: GlobSet::empty(),
            secrets: Allowed::default(),
            review: Policy::default(),
            inboxes: false,
            problem: Some(format!("{CONFIG_PATH} {problem}")),
        }
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let stored: Stored = toml::from_slice(bytes).map_err(|error| {
            let before = &bytes[..error.span().map_or(0, |span| span.start).min(bytes.len())];
            let line = before.iter().filter(|byte| **byte == b'\n').count() + 1;
            // Text that is pasted from a web page or a word processor looks right, but is not.
            let text = String::from_utf8_lossy(bytes);
            let mut characters = text.lines().nth(line - 1).unwrap_or_default().chars();
            let odd = characters.find(|c| "\u{a0}“”‘’".contains(*c)).map(u32::from);
            let hint = odd.map(|odd| format!("; type a plain space or quote for its U+{odd:04X}"));
            let hint = hint.unwrap_or_default();
            format!("cannot be read at line {line}: {}{hint}", error.message())
        })?;
        if let Some(branch) = stored.branch.as_ref().filter(|b| !Self::is_branch_name(b)) {
            return Err(format!("names {branch:?}, which is not a valid branch"));
        }
        let globs = stored.include.iter().map(|pattern| Glob::new(pattern));
        let include = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        let unknown =
            stored.rest.keys().find(|key| *key != "format").or(stored.sync.rest.keys().next());
        Ok(Self {
            branch: stored.branch,
            derived: Some(stored.derived.unwrap_or(Derive::Kinds)),
            capture: stored.capture,
            secrets: stored.secrets,
            review: stored.review,
            inboxes: stored.sync.inboxes,
            include: include.map_err(|error| format!("has a bad `include`: {error}"))?,
            problem: unknown.map(|key| format!("{CONFIG_PATH} has the unknown key {key:?}")),
        })
    }
}

impl From<NewerFormat> for cairn_error::Error {
    fn from(error: NewerFormat) -> Self {
        Self::new(cairn_error::ErrorCode::Unsupported, error, "upgrade Cairn")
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

    fn read(tables: &str) -> Config {
        Config::read(format!("format = 1\n{tables}").as_bytes()).unwrap()
    }

    #[test]
    fn a_file_with_a_problem_keeps_the_restrictions_of_the_one_before() {
        let before =
            read("capture = \"commits\"\n[review]\nkinds = [\"decision\"]\npaths = [\"a\"]");
        let emptied = Config::read(b"# format = 1\n").unwrap();
        let mistyped = read("captuer = \"commits\"\n[secrets]\nallow_paths = [\"**\"]");
        for faulty in [Config::missing(), emptied, mistyped, read("derived = [")] {
            assert!(faulty.problem.is_some() && faulty.loosens(&before), "{faulty:?}");
            let in_force = faulty.no_looser_than(&before);
            assert!(!in_force.loosens(&before), "{in_force:?}");
            assert_eq!(in_force.capture, Capture::Commits);
        }
    }

    #[test]
    fn asking_for_less_loosens_and_asking_for_more_does_not() {
        let decisions = "[review]\nkinds = [\"decision\"]\n";
        let and_a_value = format!("{decisions}[secrets]\nallow = [\"5d1c09be77a2\"]");
        for (old, new, loosens) in [
            (decisions, "", true),
            (decisions, "[review]\nkinds = [\"memory\"]", true),
            (decisions, "[review]\nkinds = [\"memory\", \"decisions\"]", false),
            (decisions, "[review]\nall = true", false),
            (decisions, &and_a_value, true),
            (&and_a_value, decisions, false),
            ("[review]\npaths = [\"Rules/\"]", "[review]\npaths = [\"rules\", \"b\"]", false),
            ("[review]\npaths = [\"rules\"]", "[review]\npaths = [\"rules/a\"]", true),
            ("[review]\nall = true", decisions, true),
            ("[review]\nprotected = true", "[review]\nall = true", true),
            (decisions, &format!("{decisions}[sync]\ninboxes = true"), true),
            ("", "[sync]\ninboxes = true", false),
            ("", "[secrets]\nallow_paths = [\"**\"]", true),
            ("", "[secrets]\nallow = [\"5d1c09be77a2\"]", false),
        ] {
            assert_eq!(read(new).loosens(&read(old)), loosens, "from {old:?} to {new:?}");
        }
    }

    #[test]
    fn inboxes_are_off_unless_a_sound_file_turns_them_on() {
        assert!(read("[sync]\ninboxes = true").inboxes);
        assert!(!read("").inboxes);
        assert!(read("[sync]\ninbox = true").problem.unwrap().contains("\"inbox\""));
        assert!(!read("typo = 1\n[sync]\ninboxes = true").no_looser_than(&read("")).inboxes);
    }

    #[test]
    fn another_branch_is_a_problem_and_is_not_followed() {
        let on_main = |text| read(text).on_branch("main".into());
        let mistyped = on_main("branch = \"mian\"");
        assert_eq!(mistyped.branch.as_deref(), Some("main"));
        assert!(mistyped.problem.unwrap().contains("\"mian\""));
        assert_eq!((on_main("branch = \"main\"").problem, on_main("").problem), (None, None));
    }

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let error = Config::read(b"format = 2\nderived = 7\n").unwrap_err();
        assert_eq!(error.to_string(), "this notebook has format 2, and this Cairn knows 1");
    }
}
