//! Tags, in frontmatter and in prose.

use std::collections::HashSet;

use unicode_normalization::char::is_combining_mark;

use crate::fold;

/// Splits tags typed as one text: `ops, db`, `#ops #db` or `["ops", "db"]`.
pub fn split_tags(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c == ',' || c.is_whitespace());
    distinct(words.map(|word| word.trim_matches(['[', ']', '"', '\''])))
}

/// Whether `tag` is `outer` or is nested in it, as `project/alpha` is in `project`. Both are folded.
pub fn is_within_tag(tag: &str, outer: &str) -> bool {
    tag.strip_prefix(outer.trim_end_matches('/'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The tags without their `#`, each in the first spelling that appears.
pub(crate) fn distinct<'a>(tags: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut seen = HashSet::new();
    tags.into_iter()
        .map(|tag| tag.trim_start_matches(|c: char| c == '#' || c.is_whitespace()).trim_end())
        .filter(|tag| !tag.is_empty() && seen.insert(fold(tag)))
        .map(String::from)
        .collect()
}

/// The `#tags` in a run of prose. `opens_word` says whether the run starts a word.
pub(crate) fn inline(prose: &str, opens_word: bool) -> impl Iterator<Item = &str> {
    let in_tag = |c: char| c.is_alphanumeric() || is_combining_mark(c) || "_-/.".contains(c);
    prose.match_indices('#').filter_map(move |(at, _)| {
        if !prose[..at].chars().next_back().map_or(opens_word, char::is_whitespace) {
            return None;
        }
        let tag = prose[at + 1..].split(|c| !in_tag(c)).next()?.trim_end_matches(['.', '-', '/']);
        (tag.contains(char::is_alphabetic) && !tag.starts_with(['.', '/'])).then_some(tag)
    })
}
