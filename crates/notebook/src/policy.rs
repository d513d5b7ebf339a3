//! The `[review]` table of the shared configuration: which changes someone else must accept.

use std::collections::BTreeSet;

use cairn_catalog::{Catalog, Entry, Version};
use cairn_note::{Kind, Meta, NotePath, fold};
use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Stored")]
pub(crate) struct Policy {
    kinds: Vec<Kind>,
    paths: GlobSet,
    all: bool,
    /// The remote takes no push to the shared branch, so even derived files are proposed.
    pub(crate) protected: bool,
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
        let by_folder = |name: &str| Kind::ATOMIC.into_iter().find(|it| it.folder() == Some(name));
        let kinds = kinds.iter().map(|name| by_folder(name).map_or_else(|| name.parse(), Ok));
        // As in a grant, a name covers its folder and its namesake page.
        let patterns = paths.iter().flat_map(|path| {
            let path = fold(path.trim().trim_start_matches("./").trim_matches('/'));
            [format!("{path}/**"), format!("{path}.md"), path]
        });
        let globs = patterns.map(|it| GlobBuilder::new(&it).backslash_escape(false).build());
        let paths = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        Ok(Self {
            kinds: kinds.collect::<Result<_, _>>().map_err(|error| error.to_string())?,
            paths: paths.map_err(|error| error.to_string())?,
            all,
            protected,
        })
    }
}

impl Policy {
    /// What can be saved of a configuration that cannot be read. A typo must not switch review off,
    /// and a write that is proposed needlessly is not lost.
    pub(crate) fn salvaged(config: &[u8]) -> Self {
        let everything = Self { all: true, ..Self::default() };
        match toml::from_slice::<toml::Table>(config).map(|mut table| table.remove("review")) {
            Ok(Some(table)) => table.try_into().unwrap_or(everything),
            Err(_) if bstr::ByteSlice::contains_str(config, "review") => everything,
            _ => Self::default(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.covers_everything() && self.kinds.is_empty() && self.paths.is_empty()
    }

    pub(crate) fn covers_everything(&self) -> bool {
        self.all || self.protected
    }

    /// Whether it takes review to give `path` these bytes, or with `None` to delete it. Superseding
    /// or retracting a note takes what changing it would.
    pub(crate) fn covers(&self, catalog: &Catalog, path: &NotePath, bytes: Option<&[u8]>) -> bool {
        if self.covers_everything() || self.is_empty() {
            return self.covers_everything();
        }
        let new = bytes.map(|bytes| Entry::read(path.clone(), Version([0; 32]), bytes));
        let versions = [catalog.get(path.as_str()).map(|old| &**old), new.as_ref()];
        let [before, after] = versions.map(|it| it.and_then(Entry::meta).map(replaced_by));
        let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
        let others = before.symmetric_difference(&after).flat_map(|name| catalog.find(name));
        versions.into_iter().flatten().chain(others.map(|other| &**other)).any(|entry| {
            self.paths.is_match(fold(entry.path.as_str()))
                || entry.meta().is_some_and(|meta| self.kinds.contains(&meta.kind))
        })
    }
}

fn replaced_by(meta: &Meta) -> BTreeSet<&str> {
    meta.supersedes.iter().chain(&meta.retracts).map(String::as_str).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_covers_its_folder_and_its_page_in_any_letter_case() {
        let policy: Policy = toml::from_str(r#"paths = ["./Rules/", "*.canvas"]"#).unwrap();
        let covered = ["rules/a/b.md", "RULES.md", "x/y.canvas", "rulesets/a.md", "a/rules.md"]
            .map(|it| policy.covers(&Catalog::default(), &NotePath::new(it).unwrap(), Some(b"")));
        assert_eq!(covered, [true, true, true, false, false]);
    }

    #[test]
    fn a_typo_never_switches_review_off() {
        let salvaged = |text: &str| Policy::salvaged(text.as_bytes());
        assert!(salvaged("[review]\nkinds = [\"decisoin\"]").all);
        assert!(salvaged("[review]\nkind = [\"decision\"]").all);
        assert!(salvaged("[review]\nkinds = [decision]").all);
        assert!(salvaged("review = { kinds = [decision] }").all);
        assert_eq!(
            salvaged("derived = 7\n[review]\nkinds = [\"decisions\"]").kinds,
            [Kind::Decision]
        );
        assert!(!salvaged("derived = [").all);
    }
}
