//! The two sides of `[[a|b]]`. Obsidian has the target first, and Dendron the label.

use comrak::Node;
use comrak::nodes::NodeValue;

use super::tree::words;

const VAULT_SCHEME: &str = "dendron://";

pub(super) struct Wikilink {
    pub(super) first: String,
    pub(super) second: Option<String>,
    pub(super) is_embed: bool,
}

impl Wikilink {
    pub(super) fn of(node: Node) -> Option<Self> {
        let NodeValue::WikiLink(link) = &node.data().value else { return None };
        let label = Some(words(node, |_| None)).filter(|label| *label != link.url);
        // The parser leaves the pipe of `[[a\|b]]` in the name.
        let (first, second) = match link.url.split_once('|') {
            Some((first, second)) => (first.trim(), Some(second.trim().into())),
            None => (link.url.as_str(), label),
        };
        Some(Self { first: first.into(), second, is_embed: link.embed })
    }

    /// Whether the second side is the target, as far as its spelling tells.
    pub(super) fn looks_like_dendron(&self) -> bool {
        let is_dotted = |side: &str| {
            let name = split(side).0;
            name.trim_matches('.').contains('.') && !name.contains(' ')
        };
        self.second.as_deref().is_some_and(|second| {
            self.first.is_empty()
                || second.starts_with(VAULT_SCHEME)
                || (is_dotted(second) && !is_dotted(&self.first))
        })
    }

    /// The target and the label.
    pub(super) fn sides(&self, is_label_first: bool) -> (&str, Option<&str>) {
        let (target, label) = match &self.second {
            Some(second) if is_label_first => (second, Some(&self.first)),
            second => (&self.first, second.as_ref()),
        };
        (target, label.map(String::as_str).filter(|label| !label.is_empty()))
    }

    /// What it reads as, without a look at the notebook.
    pub(super) fn words(node: Node) -> Option<String> {
        let link = Self::of(node)?;
        let (target, label) = link.sides(link.looks_like_dendron());
        Some(label.unwrap_or(target).into())
    }
}

/// A target's name, without Dendron's vault, and its fragment.
pub(super) fn split(target: &str) -> (&str, &str) {
    let (name, fragment) = target.split_once('#').unwrap_or((target, ""));
    let in_vault = name.strip_prefix(VAULT_SCHEME).and_then(|rest| Some(rest.split_once('/')?.1));
    (in_vault.unwrap_or(name).trim(), fragment)
}
