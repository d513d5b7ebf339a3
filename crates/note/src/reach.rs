//! When an agent is shown a note without asking: at every start, or on touching a file of the code.

use serde::{Deserialize, Serialize};

use crate::Citation;
use crate::frontmatter::Frontmatter;
use crate::limits::CODE_PATH_BYTES;
use crate::spelling::{excerpt, nfc};

/// The most patterns that one note has, and the most files that it cites.
const PER_NOTE: usize = 32;

/// Each pair of braces multiplies the ways in which a pattern can match.
const BRACE_PAIRS: usize = 4;
const COMMAS: usize = 16;

/// A file that a fact is about is named near its start.
const MENTIONED_WITHIN: usize = 4096;

/// What a note says about when it matters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    /// The header's `pinned`.
    pub is_pinned: bool,
    /// The header's `applies_to`.
    pub applies_to: Vec<FilePattern>,
    /// The files in the header's `cites` and `sources`, and the paths that a fact's own words name.
    pub cited: Vec<String>,
}

/// Files of a code repository, as `.gitignore` would name them, with `{a,b}` besides.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilePattern(String);

/// Why some text is no [`FilePattern`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PatternError(String);

impl Reach {
    /// `None` for most notes, which say nothing of it. `words` are searched for paths.
    pub(crate) fn read(
        header: &mut Frontmatter,
        cites: &[Citation],
        words: &[&str],
    ) -> Option<Self> {
        let is_yes = |text: String| ["true", "yes"].contains(&&*text.to_lowercase());
        let is_pinned = header.text("pinned").is_some_and(is_yes);
        let applies_to = FilePattern::list(&header.list("applies_to")).unwrap_or_else(|error| {
            header.report("applies_to", error);
            Vec::new()
        });

        let sources = header.list("sources");
        let mentioned = words.iter().flat_map(|text| mentioned_paths(text));
        let named = sources.iter().map(String::as_str).chain(mentioned);
        let mut cited: Vec<_> = named.filter_map(cited_file).take(PER_NOTE).collect();
        cited.extend(cites.iter().map(|citation| nfc(&citation.path).into_owned()));
        cited.sort();
        cited.dedup();
        Some(Self { is_pinned, applies_to, cited }).filter(|reach| *reach != Self::default())
    }

    /// Whether the note applies to `file` or cites it. `file` is from the top of the code.
    pub fn covers(&self, file: &str) -> bool {
        self.cited.iter().any(|cited| cited == file)
            || self.applies_to.iter().any(|pattern| pattern.matches(file))
    }
}

/// The words that have a folder in them, without the punctuation around them.
fn mentioned_paths(text: &str) -> impl Iterator<Item = &str> {
    let text = &text[..text.floor_char_boundary(MENTIONED_WITHIN)];
    let words = text.split(|c: char| c.is_whitespace() || "`\"'(),;<>*".contains(c));
    let paths =
        words.filter(|word| word.contains('/')).map(|word| word.trim_end_matches(['.', '!', '?']));
    paths.filter(|path| path.rsplit('/').next().is_some_and(|name| name.contains('.')))
}

/// `src/db.rs` for `./src/db.rs:10-20` or `src/db.rs#L10`.
fn cited_file(text: &str) -> Option<String> {
    let path = text.trim().split([':', '#']).next()?.trim_start_matches("./");
    (!text.contains("://") && (1..=CODE_PATH_BYTES).contains(&path.len())).then(|| nfc(path).into())
}

impl FilePattern {
    /// The patterns in `items`, each of which may hold several, with commas between them.
    pub fn list(items: &[String]) -> Result<Vec<Self>, PatternError> {
        let typed = items.iter().flat_map(|item| {
            let mut depth = 0;
            item.split(move |c| {
                depth += i32::from(c == '{') - i32::from(c == '}');
                c == ',' && depth == 0
            })
        });
        let typed: Vec<_> = typed.map(str::trim).filter(|text| !text.is_empty()).collect();
        if typed.len() > PER_NOTE {
            return Err(PatternError(format!("there are over {PER_NOTE} patterns")));
        }
        typed.into_iter().map(Self::new).collect()
    }

    fn new(text: &str) -> Result<Self, PatternError> {
        let fault = if text.len() > CODE_PATH_BYTES {
            format!("is over {CODE_PATH_BYTES} bytes long")
        } else if text.matches('{').count() > BRACE_PAIRS || text.matches(',').count() > COMMAS {
            format!("has over {BRACE_PAIRS} pairs of braces or {COMMAS} commas")
        } else if text.starts_with('!') {
            "starts with !, but a pattern can only take files in".into()
        } else if text.split('/').any(|name| name == "..") {
            "leads out of the repository".into()
        } else if let Err(error) = fast_glob::validate(text) {
            format!("is no pattern: {error}")
        } else {
            return Ok(Self(nfc(text).into()));
        };
        Err(PatternError(format!("{:?} {fault}", excerpt(text))))
    }

    /// As it was typed.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The folder that holds all it matches, without a `/` at its end. Empty for the top.
    pub fn folder(&self) -> &str {
        let (pattern, _) = self.parts();
        let literal = pattern.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
        literal.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    /// Whether it names `file` or a folder that holds it.
    pub fn matches(&self, file: &str) -> bool {
        let (pattern, is_from_the_top) = self.parts();
        // Some frameworks put brackets into the names of files.
        let fits = |text: &str| text == pattern || fast_glob::glob_match(pattern, text);
        if !is_from_the_top {
            return file.split('/').any(fits);
        }
        fits(file) || file.match_indices('/').any(|(end, _)| fits(&file[..end]))
    }

    /// The pattern without slashes at its ends, and whether it starts at the top of the code.
    fn parts(&self) -> (&str, bool) {
        let typed = self.0.trim_end_matches('/');
        (typed.strip_prefix("./").unwrap_or(typed).trim_start_matches('/'), typed.contains('/'))
    }
}

impl From<PatternError> for cairn_error::Error {
    fn from(error: PatternError) -> Self {
        Self::invalid(error, "name files from the top of the code, as in src/db/** or *.sql")
    }
}
