//! The `[review]` table of the shared configuration: which changes someone else must accept.

use std::collections::BTreeSet;

use cairn_catalog::Entry;
use cairn_note::{Kind, fold};
use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;

/// Which notes are under review.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Policy {
    kinds: Vec<Kind>,
    /// The table's `paths`, each in one spelling.
    patterns: BTreeSet<String>,
    paths: GlobSet,
    all: bool,
    /// The remote takes no push to the shared branch, so even derived files are proposed.
    pub protected: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Stored {
    kinds: Vec<String>,
    paths: Vec<String>,
    all: bool,
    protected: bool,
}

impl TryFrom<Stored> for Policy {
    type Error = String;

    fn try_from(Stored { kinds, paths, all, protected }: Stored) -> Result<Self, String> {
        // People know the kinds by their folders too.
        let by_folder =
            |name: &str| Kind::ATOMIC.into_iter().find(|kind| kind.folder() == Some(name));
        let kinds = kinds.iter().map(|name| by_folder(name).map_or_else(|| name.parse(), Ok));
        let spell = |path: &String| fold(path.trim().trim_start_matches("./").trim_matches('/'));
        let patterns = paths.iter().map(spell).collect();
        Ok(Self {
            kinds: kinds.collect::<Result<_, _>>().map_err(|error| error.to_string())?,
            paths: globs(&patterns).map_err(|error| error.to_string())?,
            patterns,
            all,
            protected,
        })
    }
}

/// As in a grant, a name covers its folder and its namesake page.
fn globs(patterns: &BTreeSet<String>) -> Result<GlobSet, globset::Error> {
    let forms =
        patterns.iter().flat_map(|path| [format!("{path}/**"), format!("{path}.md"), path.clone()]);
    let globs = forms.map(|form| GlobBuilder::new(&form).backslash_escape(false).build());
    globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new)
}

impl Policy {
    fn everything() -> Self {
        Self { all: true, ..Self::default() }
    }

    /// What can be saved of a configuration that has a fault. A typo must not switch review off,
    /// and a write that is proposed needlessly is not lost.
    pub(crate) fn salvaged(config: &[u8]) -> Self {
        let Ok(mut top) = toml::from_slice::<toml::Table>(config) else {
            let speaks_of_review = bstr::ByteSlice::contains_str(config, "review");
            return if speaks_of_review { Self::everything() } else { Self::default() };
        };
        let own = top.remove("review").map(|table| table.try_into().unwrap_or(Self::everything()));
        // Its keys under a misspelt name, or at the top because the line with its name is gone.
        let loose = top.iter().map(|(key, value)| match value {
            toml::Value::Table(table) => table.clone(),
            value => toml::Table::from_iter([(key.clone(), value.clone())]),
        });
        let strays = loose.filter_map(|table| table.try_into::<Self>().ok());
        strays.fold(own.unwrap_or_default(), |policy, stray| policy.and(&stray))
    }

    /// Whether nothing is under review.
    pub fn is_empty(&self) -> bool {
        !self.covers_everything() && self.kinds.is_empty() && self.patterns.is_empty()
    }

    /// Whether every write is proposed.
    pub fn covers_everything(&self) -> bool {
        self.all || self.protected
    }

    /// Whether a file at `path` is under review, whatever it holds.
    pub(crate) fn covers_path(&self, path: &str) -> bool {
        self.covers_everything() || self.paths.is_match(fold(path))
    }

    pub(crate) fn covers(&self, entry: &Entry) -> bool {
        self.covers_path(entry.path.as_str())
            || entry.meta().is_some_and(|meta| self.kinds.contains(&meta.kind))
    }

    /// The review that either asks for.
    pub(crate) fn and(&self, other: &Self) -> Self {
        let patterns = &self.patterns | &other.patterns;
        let paths = globs(&patterns);
        Self {
            kinds: [&self.kinds[..], &other.kinds].concat(),
            all: self.all || other.all || paths.is_err(),
            protected: self.protected || other.protected,
            paths: paths.unwrap_or_default(),
            patterns,
        }
    }

    /// Whether it is plain that this asks for all the review that `other` does.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        let has_every_list = other.kinds.iter().all(|kind| self.kinds.contains(kind))
            && other.patterns.is_subset(&self.patterns);
        (self.protected || !other.protected)
            && (self.covers_everything() || (!other.all && has_every_list))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_covers_its_folder_and_its_page_in_any_letter_case() {
        let policy: Policy = toml::from_str(r#"paths = ["./Rules/", "*.canvas"]"#).unwrap();
        let covered = ["rules/a/b.md", "RULES.md", "x/y.canvas", "rulesets/a.md", "a/rules.md"]
            .map(|path| policy.covers_path(path));
        assert_eq!(covered, [true, true, true, false, false]);
    }

    #[test]
    fn a_typo_never_switches_review_off() {
        let salvaged = |text: &str| Policy::salvaged(text.as_bytes());
        assert!(salvaged("[review]\nkinds = [\"decisoin\"]").all);
        assert!(salvaged("[review]\nkind = [\"decision\"]").all);
        assert!(salvaged("[review]\nkinds = [decision]").all);
        assert!(salvaged("review = { kinds = [decision] }").all);
        for start in ["derived = 7\n[review]", "[reveiw]", "[Review]", "format = 1"] {
            let policy = salvaged(&format!("{start}\nkinds = [\"decisions\"]"));
            assert_eq!(policy.kinds, [Kind::Decision], "{start}");
        }
        assert!(salvaged("derived = [").is_empty());
        assert!(salvaged("[sync]\ninboxes = true").is_empty());
    }
}
