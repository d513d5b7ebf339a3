//! Markdown as the words that a reader sees.

use cairn_note::plain::{self, Addresses};
use cairn_note::{one_line, truncate};
use pulldown_cmark::Options;

pub(crate) const DIALECT: Options = Options::ENABLE_WIKILINKS.union(Options::ENABLE_FOOTNOTES);

/// The most that a title takes from one heading, lead-in or text.
const TITLE_PART_CHARS: usize = 100;

/// All of `markdown` on one line.
pub(crate) fn visible(markdown: &str) -> String {
    plain::joined(&plain::blocks(markdown, Addresses::Dropped))
}

/// The runs of letters and digits in `text`, in lower case.
pub(crate) fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// Whether `word` is among those of `list`, which has spaces between them.
pub(crate) fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Whether `typed` is `known`, or a slip of one letter in a word that is too long to be another.
pub(crate) fn is_spelled(typed: &str, known: &str) -> bool {
    typed == known
        || (known.len() >= 6
            && typed.len().abs_diff(known.len()) <= 1
            && strsim::damerau_levenshtein(typed, known) == 1)
}

/// The sentences of one line of text.
pub(crate) fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let is_end = |at: &usize| {
        let last_word = line[..*at].rsplit(' ').next().unwrap_or_default();
        let is_short_for_more = ["e.g", "i.e", "vs", "(e.g", "(i.e"].contains(&last_word)
            || last_word.bytes().all(|byte| byte.is_ascii_digit()) && last_word.len() == *at;
        line[at + 2..].starts_with(char::is_uppercase) && !is_short_for_more
    };
    let ends = line.match_indices(". ").map(|(at, _)| at).filter(is_end).map(|at| at + 2);
    ends.chain([line.len()]).scan(0, |start, end| Some(&line[std::mem::replace(start, end)..end]))
}

/// `text` as a part of a title.
pub(crate) fn title_part(text: &str) -> String {
    cut(one_line(text).trim_end_matches(['.', ':', '：']), TITLE_PART_CHARS)
}

/// `text`, or as many of its words as fit.
pub(crate) fn cut(text: &str, chars: usize) -> String {
    match truncate(text, chars) {
        whole if whole == text => whole.into(),
        _ => {
            let start = truncate(text, chars - 1);
            format!("{}…", start.rsplit_once(' ').map_or(start, |(words, _)| words))
        }
    }
}

/// The name of the file at `path`, without its extensions.
pub(crate) fn stem(path: &str) -> &str {
    let mut name = path.rsplit('/').next().unwrap_or(path);
    while let Some((rest, extension)) = name.rsplit_once('.')
        && is_in("md markdown mdx mdc html", &extension.to_lowercase())
    {
        name = rest;
    }
    name
}

/// The folder of the file at `path`.
pub(crate) fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `use-postgres` as "Use postgres".
pub(crate) fn from_slug(slug: &str) -> String {
    let words = one_line(&if slug.trim().contains(' ') {
        slug.into()
    } else {
        slug.replace(['-', '_'], " ")
    });
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
