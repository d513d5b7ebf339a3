//! Who is asking, and what they may do.

use cairn_note::{NotePath, fold, sibling};
use serde::{Deserialize, Serialize};

/// Someone, or some agent, who works on a notebook.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    /// The author of their commits.
    pub name: String,
    /// The author's address.
    pub email: String,
    /// What they may see and change.
    pub grant: Grant,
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
}

/// Prefixes, each with its scopes. The longest prefix that covers a path decides.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    rules: Vec<Rule>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Rule {
    /// Empty for the whole notebook.
    prefix: String,
    scopes: Vec<Scope>,
}

impl Grant {
    /// Every scope, everywhere.
    pub fn everything() -> Self {
        let scopes = vec![Scope::Read, Scope::Write, Scope::Delete];
        Self { rules: vec![Rule { prefix: String::new(), scopes }] }
    }

    /// Whether no path is without `scope`.
    pub(crate) fn allows_everywhere(&self, scope: Scope) -> bool {
        self.rules.iter().any(|rule| rule.prefix.is_empty())
            && self.rules.iter().all(|rule| rule.scopes.contains(&scope))
    }

    /// Whether any path has `scope`.
    pub fn allows_somewhere(&self, scope: Scope) -> bool {
        self.rules.iter().any(|rule| rule.scopes.contains(&scope))
    }

    /// A sibling holds its original's text, so it shares its original's access.
    pub(crate) fn allows(&self, scope: Scope, path: &NotePath) -> bool {
        if self.allows_everywhere(scope) {
            return true;
        }
        let original = sibling::original(path);
        let path = original.as_ref().unwrap_or(path).as_str();
        // Spelling a name in another case neither gains a right nor escapes a restriction,
        // since on many disks it is the same file.
        self.decides(scope, path, str::to_owned) && self.decides(scope, path, fold)
    }

    fn decides(&self, scope: Scope, path: &str, spell: fn(&str) -> String) -> bool {
        let path = spell(path);
        let covers = |rule: &&Rule| {
            rule.prefix.is_empty()
                || path
                    .strip_prefix(&spell(&rule.prefix))
                    .is_some_and(|rest| matches!(rest, "" | ".md") || rest.starts_with('/'))
        };
        let longest = self.rules.iter().filter(covers).max_by_key(|rule| rule.prefix.len());
        longest.is_some_and(|rule| rule.scopes.contains(&scope))
    }

    /// Where new notes go by default: the one prefix that can be written, if there is just one.
    pub(crate) fn home(&self) -> &str {
        let mut writable = self.rules.iter().filter(|rule| rule.scopes.contains(&Scope::Write));
        match (writable.next(), writable.next()) {
            (Some(rule), None) => &rule.prefix,
            _ => "",
        }
    }
}
