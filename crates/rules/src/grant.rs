//! Who is asking, and what they may do.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use cairn_note::{NotePath, PathError, fold, nfc, sibling};
use serde::{Deserialize, Serialize};

/// Why a grant cannot be made.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct GrantError {
    message: String,
    /// What to do about it.
    pub next: String,
}

impl GrantError {
    fn new(message: impl ToString, next: impl ToString) -> Self {
        Self { message: message.to_string(), next: next.to_string() }
    }
}

impl From<PathError> for GrantError {
    fn from(error: PathError) -> Self {
        Self::new(&error, error.next())
    }
}

/// Someone, or some agent, who works on a notebook.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    /// The author of their commits.
    pub name: String,
    /// The author's address.
    pub email: String,
    /// What they may see and change.
    pub grant: Grant,
    /// They came with a named token. They may not accept what they proposed, nor publish the
    /// commits of the person at this machine.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_guest: bool,
    /// The top of the worktree of linked code in which they work, against which evidence is judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// They do not use git, so its own errors would tell them nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wants_plain_words: bool,
}

impl Caller {
    /// Someone who is no guest, and has no code at hand.
    pub fn new(name: String, email: String, grant: Grant) -> Self {
        Self { name, email, grant, is_guest: false, code: None, wants_plain_words: false }
    }

    /// The same caller, at work in the worktree with this top.
    #[must_use]
    pub fn in_code(self, top: Option<&Path>) -> Self {
        Self { code: top.and_then(Path::to_str).map(Into::into), ..self }
    }

    /// The same caller, with the right to all that they may ask for in a proposal.
    #[must_use]
    pub fn as_proposer(&self) -> Self {
        Self { grant: self.grant.for_proposing(), ..self.clone() }
    }
}

/// A kind of access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// See a file.
    Read,
    /// Make or change one.
    Write,
    /// Remove one.
    Delete,
    /// Ask for any change, which someone else then accepts or rejects. `Write` includes it.
    Propose,
}

impl Scope {
    /// The scopes that together allow everything.
    pub const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Delete];

    /// Every scope that has a name.
    pub const NAMED: [Self; 4] = [Self::Read, Self::Write, Self::Delete, Self::Propose];

    fn is_in(self, scopes: &BTreeSet<Self>) -> bool {
        scopes.contains(&self) || (self == Self::Propose && scopes.contains(&Self::Write))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Delete => "delete",
            Self::Propose => "propose",
        })
    }
}

impl FromStr for Scope {
    type Err = GrantError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_meant = |scope: &Self| text.trim().eq_ignore_ascii_case(&scope.to_string());
        Self::NAMED.into_iter().find(is_meant).ok_or_else(|| {
            let message =
                format!("{text:?} is not a scope: those are read, write, delete and propose");
            GrantError::new(message, "list some of them, such as read,write")
        })
    }
}

/// Prefixes, each with its scopes. The longest prefix that covers a path decides.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    /// The empty prefix is the whole notebook.
    rules: BTreeMap<String, BTreeSet<Scope>>,
    /// A grant that must allow it too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    outer: Option<Box<Grant>>,
}

impl Grant {
    /// Every scope, everywhere.
    pub fn everything() -> Self {
        Self { rules: [(String::new(), Scope::ALL.into())].into(), outer: None }
    }

    /// Reading alone, everywhere.
    pub fn reading() -> Self {
        Self { rules: [(String::new(), [Scope::Read].into())].into(), outer: None }
    }

    /// `scopes` under each of `prefixes` (everywhere, if there is none), and reading alone under
    /// each of `read_only`, whether that lies inside a prefix or not.
    pub fn new(
        prefixes: &[String],
        scopes: &[Scope],
        read_only: &[String],
    ) -> Result<Self, GrantError> {
        if scopes.is_empty() {
            let next = "give some of read, write, delete and propose";
            return Err(GrantError::new("a grant with no scope would allow nothing", next));
        }
        if !read_only.is_empty() && !scopes.contains(&Scope::Read) {
            let message = "a read-only prefix would allow reading, which the scopes leave out";
            return Err(GrantError::new(message, "add the scope read, or drop that prefix"));
        }
        let mut rules = BTreeMap::new();
        if prefixes.is_empty() {
            rules.insert(String::new(), scopes.iter().copied().collect());
        }
        for prefix in prefixes {
            rules.insert(parse_prefix(prefix)?, scopes.iter().copied().collect());
        }
        for prefix in read_only {
            rules.insert(parse_prefix(prefix)?, [Scope::Read].into());
        }
        Ok(Self { rules, outer: None })
    }

    /// What both this grant and `outer` allow.
    #[must_use]
    pub fn within(self, outer: &Self) -> Self {
        let outer = self.outer.map_or_else(|| outer.clone(), |own| own.within(outer));
        Self { rules: self.rules, outer: Some(outer.into()) }
    }

    /// What may be asked for in a proposal.
    pub fn for_proposing(&self) -> Self {
        let mut rules = self.rules.clone();
        for scopes in rules.values_mut().filter(|scopes| scopes.contains(&Scope::Propose)) {
            scopes.extend([Scope::Write, Scope::Delete]);
        }
        Self { rules, outer: self.outer.as_ref().map(|outer| outer.for_proposing().into()) }
    }

    /// Each prefix at which access changes, in order, with the scopes that hold there. The empty
    /// prefix is the whole notebook.
    pub fn rules(&self) -> Vec<(&str, Vec<Scope>)> {
        let prefixes: BTreeSet<_> = self.prefixes().collect();
        let scopes_at = |prefix: &str| {
            let is_implied = |scope| scope == Scope::Propose && self.covers(Scope::Write, prefix);
            let is_listed = |scope: &Scope| self.covers(*scope, prefix) && !is_implied(*scope);
            Scope::NAMED.into_iter().filter(is_listed).collect()
        };
        prefixes.into_iter().map(|prefix| (prefix.as_str(), scopes_at(prefix))).collect()
    }

    /// Whether no path is without `scope`.
    pub fn allows_everywhere(&self, scope: Scope) -> bool {
        self.layers().all(|Self { rules, .. }| {
            rules.contains_key("") && rules.values().all(|scopes| scope.is_in(scopes))
        })
    }

    /// Whether any path has `scope`.
    pub fn allows_somewhere(&self, scope: Scope) -> bool {
        self.prefixes().any(|prefix| self.covers(scope, prefix))
    }

    /// Whether `path` has `scope`. A sibling holds its original's text, so it shares its access.
    pub fn allows(&self, scope: Scope, path: &NotePath) -> bool {
        self.allows_everywhere(scope)
            || self.covers(scope, sibling::original(path).as_ref().unwrap_or(path).as_str())
    }

    /// Where new notes go by default: the one folder that can be written, if there is just one.
    pub fn home(&self) -> &str {
        let folders = self.prefixes().filter(|prefix| !prefix.ends_with(".md"));
        let writable: BTreeSet<_> =
            folders.filter(|folder| self.covers(Scope::Write, folder)).collect();
        let outermost =
            writable.first().filter(|top| writable.iter().all(|prefix| is_under(prefix, top)));
        outermost.map_or("", |prefix| prefix)
    }

    fn prefixes(&self) -> impl Iterator<Item = &String> {
        self.layers().flat_map(|layer| layer.rules.keys())
    }

    fn layers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |grant| grant.outer.as_deref())
    }

    /// Spelling a name in another case neither gains a right nor escapes a restriction, since on
    /// many disks it is the same file.
    fn covers(&self, scope: Scope, path: &str) -> bool {
        self.layers().all(|layer| {
            layer.decides(scope, path, nfc) && layer.decides(scope, path, |name| fold(name).into())
        })
    }

    fn decides(&self, scope: Scope, path: &str, spell: fn(&str) -> Cow<'_, str>) -> bool {
        let path = spell(path);
        let verdicts = self.rules.iter().filter_map(|(prefix, scopes)| {
            let prefix = spell(prefix);
            is_under(&path, &prefix).then(|| (prefix.len(), !scope.is_in(scopes)))
        });
        // Between two spellings of one prefix, the refusal wins.
        verdicts.max().is_some_and(|(_, refuses)| !refuses)
    }
}

/// A prefix covers its folder and its namesake page, by whole segments.
fn is_under(path: &str, prefix: &str) -> bool {
    let rest = path.strip_prefix(prefix);
    prefix.is_empty()
        || rest.is_some_and(|rest| matches!(rest, "" | ".md") || rest.starts_with('/'))
}

fn parse_prefix(text: &str) -> Result<String, GrantError> {
    let prefix = text.trim_end_matches('/');
    match prefix.strip_prefix("./").unwrap_or(prefix) {
        "." => Ok(String::new()),
        // An unset shell variable must not open the whole notebook.
        "" => {
            Err(GrantError::new("a prefix is empty", "name a folder, or . for the whole notebook"))
        }
        // Taken literally, a read-only pattern would protect nothing.
        pattern if pattern.contains('*') => Err(GrantError::new(
            format!("the prefix {pattern:?} is a pattern"),
            "name the folder itself: a prefix covers all that is inside it",
        )),
        folder => Ok(nfc(NotePath::new(folder)?.as_str()).into()),
    }
}

impl From<GrantError> for cairn_error::Error {
    fn from(error: GrantError) -> Self {
        Self::invalid(&error, &error.next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn try_grant(prefixes: &[&str], read_only: &[&str]) -> Result<Grant, GrantError> {
        let owned = |texts: &[&str]| texts.iter().map(ToString::to_string).collect::<Vec<_>>();
        Grant::new(&owned(prefixes), &[Scope::Read, Scope::Write], &owned(read_only))
    }

    fn grant(prefixes: &[&str], read_only: &[&str]) -> Grant {
        try_grant(prefixes, read_only).unwrap()
    }

    /// The initial of each scope that holds, for each path.
    fn access<const N: usize>(grant: &Grant, paths: [&str; N]) -> [String; N] {
        paths.map(|path| {
            let path = NotePath::new(path).unwrap();
            let held = Scope::ALL.into_iter().filter(|scope| grant.allows(*scope, &path));
            held.map(|scope| scope.to_string().remove(0)).collect()
        })
    }

    #[test]
    fn a_prefix_covers_its_folder_and_its_page_by_whole_segments() {
        let paths = ["a/b/c.md", "a/b.md", "a/b-conflict-0123abcd.md", "a/bc.md", "a.md", "A/b.md"];
        assert_eq!(access(&grant(&["./a/b/"], &[]), paths), ["rw", "rw", "rw", "", "", ""]);
    }

    #[test]
    fn the_longest_prefix_wins_and_read_only_wins_a_tie() {
        let paths = ["a/x.md", "a/b/x.md", "a/b/c/x.md", "a/b/C/x.md", "d/x.md", "e/x.md"];
        let grant = grant(&["a/b", "d"], &["a", "a/b/c", "D"]);
        assert_eq!(access(&grant, paths), ["r", "rw", "r", "r", "r", ""]);
    }

    #[test]
    fn composed_and_decomposed_accents_are_one_name() {
        let paths = ["caf\u{e9}/x.md", "cafe\u{301}/x.md"];
        assert_eq!(access(&grant(&["cafe\u{301}"], &[]), paths), ["rw", "rw"]);
        assert_eq!(access(&grant(&[], &["caf\u{e9}"]), paths), ["r", "r"]);
    }

    #[test]
    fn a_grant_within_another_allows_only_what_both_do() {
        let both = grant(&["a/b", "c"], &["d"]).within(&grant(&["a"], &["a/b/r"]));
        let paths = ["a/x.md", "a/b/x.md", "a/b/r/x.md", "c/x.md", "d/x.md"];
        assert_eq!(access(&both, paths), ["", "rw", "r", "", ""]);
        assert_eq!(both.home(), "a/b");
        assert!(!Grant::everything().within(&both).allows_everywhere(Scope::Read));
        assert!(!grant(&["a"], &[]).within(&grant(&["b"], &[])).allows_somewhere(Scope::Read));
    }

    #[test]
    fn a_slip_of_the_hand_opens_nothing() {
        for slip in ["", "/", "a/*", "../a", "/a", ".git", "a\\b"] {
            assert!(try_grant(&[slip], &[]).is_err(), "{slip:?}");
            assert!(try_grant(&["a"], &[slip]).is_err(), "{slip:?}");
        }
        assert!(Grant::new(&[], &[Scope::Write], &["a".into()]).is_err());
    }
}
