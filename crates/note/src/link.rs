//! What a link points at, in the spellings of Markdown, Obsidian, Dendron and SilverBullet.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::LinkType;
use serde::{Deserialize, Serialize};

use crate::NotePath;

const VAULT_SCHEME: &str = "dendron://";

/// The target of a link or an embed, before it is looked up among the notes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Target {
    /// `[[name]]` or `[[name|alternative]]`, without headings or positions.
    Wiki {
        /// What comes before the pipe: the target, in most tools.
        name: String,
        /// What comes after it: a label in most tools, but the target in Dendron.
        alternative: Option<String>,
    },
    /// The decoded destination of a Markdown link, without its fragment.
    Relative(String),
}

/// One spelling for each target.
impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Wiki { name, alternative: None } => write!(f, "[[{name}]]"),
            Self::Wiki { name, alternative: Some(other) } => write!(f, "[[{name}|{other}]]"),
            Self::Relative(destination) => write!(f, "({destination})"),
        }
    }
}

impl Target {
    /// The path that a decoded `destination` in the note `from` names. A leading `/` is the top
    /// of the notebook. `None` if it leaves the notebook.
    pub fn resolve_relative(from: &NotePath, destination: &str) -> Option<NotePath> {
        let folder = if destination.starts_with('/') { "" } else { from.folder() };
        let mut names = Vec::new();
        for name in folder.split('/').chain(destination.split('/')) {
            match name {
                "" | "." => {}
                ".." => _ = names.pop()?,
                name => names.push(name),
            }
        }
        NotePath::new(&names.join("/")).ok()
    }

    /// The target of the link or image that the Markdown parser found at `span` of `body`. `None`
    /// for a URL, or a link within the page.
    pub fn of_link(
        body: &str,
        span: Range<usize>,
        kind: LinkType,
        destination: &str,
    ) -> Option<Self> {
        match kind {
            LinkType::WikiLink { .. } => Wikilink::at(body, span).map(|link| link.target(body)),
            LinkType::Autolink | LinkType::Email => None,
            _ => Self::from_destination(destination),
        }
    }

    /// The target of `[[…]]`, or of a Markdown link's `(…)`. `None` as for [`Self::of_link`].
    pub fn as_typed(link: &str) -> Option<Self> {
        match link.strip_prefix('(') {
            Some(rest) => Self::from_destination(rest.strip_suffix(')')?),
            None => Some(Wikilink::at(link, 0..link.len())?.target(link)),
        }
    }

    /// `None` for a URL, or a link within the page.
    pub(crate) fn from_destination(destination: &str) -> Option<Self> {
        let path = destination.split(['#', '?']).next()?;
        let has_scheme = path.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme));
        (!path.is_empty() && !has_scheme && !path.starts_with("//"))
            .then(|| Self::Relative(percent_decode_str(path).decode_utf8_lossy().into()))
    }
}

/// Where the names of a wikilink lie in the text.
pub(crate) struct Wikilink {
    pub(crate) name: Range<usize>,
    pub(crate) alternative: Option<Range<usize>>,
}

impl Wikilink {
    /// Reads the `[[…]]` or `![[…]]` at `span`. `None` for a URL, or a link within the page.
    pub(crate) fn at(text: &str, span: Range<usize>) -> Option<Self> {
        let source = text.get(span.clone())?.trim_start_matches('!');
        let inner = source.strip_prefix("[[")?.strip_suffix("]]")?;
        if inner.contains(['\n', '\r']) {
            return None;
        }
        let end = span.end - "]]".len();
        let start = end - inner.len();
        let Some((first, last)) = inner.split_once('|') else {
            return Some(Self { name: name_in(inner, start)?, alternative: None });
        };
        let alternative = name_in(last, end - last.len());
        if last.trim_start().starts_with(VAULT_SCHEME) {
            // No label looks like this, so the first part must not be taken for a target.
            return Some(Self { name: alternative?, alternative: None });
        }
        // In a table the pipe is written `\|`.
        let name = name_in(first.strip_suffix('\\').unwrap_or(first), start)?;
        Some(Self { name, alternative })
    }

    pub(crate) fn target(&self, text: &str) -> Target {
        Target::Wiki {
            name: text[self.name.clone()].into(),
            alternative: self.alternative.clone().map(|span| text[span].into()),
        }
    }
}

/// The span of the page name in one side of a wikilink, which starts at `offset`.
fn name_in(side: &str, offset: usize) -> Option<Range<usize>> {
    let mut name = side.trim_start();
    if let Some(in_vault) = name.strip_prefix(VAULT_SCHEME) {
        name = in_vault.split_once('/')?.1;
    } else if name.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme)) {
        return None;
    }
    name = name.strip_prefix('^').unwrap_or(name);
    let start = offset + side.len() - name.len();
    name = name.split('#').next()?.trim_end();
    if let Some((page, position)) = name.rsplit_once('@')
        && is_position(position)
    {
        name = page.trim_end();
    }
    (!name.is_empty()).then(|| start..start + name.len())
}

/// SilverBullet's `12` (an offset), `L12` or `L12c4`.
fn is_position(text: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    match text.strip_prefix(['L', 'l']) {
        Some(line) => line.splitn(2, ['C', 'c']).all(is_number),
        None => is_number(text),
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}
