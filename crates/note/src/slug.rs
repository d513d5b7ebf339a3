//! The readable part of an atomic note's name.

use unicode_normalization::char::is_combining_mark;

use crate::sibling;
use crate::spelling::nfc;

/// Leaves room for the date, the shortid, a conflict suffix and some folders within the 260
/// characters that Windows allows a path by default.
const SLUG_BYTES: usize = 60;

/// The title's words, in any script, lower-cased and joined by dashes.
pub(crate) fn slug(title: &str) -> String {
    let lower = title.to_lowercase().replace(['\'', '’'], "");
    let lower = nfc(&lower);
    let mut words: Vec<String> = lower
        .split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c))
        .map(|word| word.trim_start_matches(is_combining_mark).to_owned())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        // Code points keep titles such as "🚀" and "🎉" apart.
        words = title.chars().map(|c| format!("u{:x}", u32::from(c))).collect();
    }
    let mut slug = words.join("-");
    if slug.len() > SLUG_BYTES {
        let end = slug.floor_char_boundary(SLUG_BYTES);
        let word_end = slug[..end].rfind('-').filter(|&dash| dash > SLUG_BYTES / 2);
        slug.truncate(word_end.filter(|_| !slug[end..].starts_with('-')).unwrap_or(end));
    }
    // Followed by its shortid, "merge-conflict" would be the name of a sibling.
    if format!("-{slug}-").ends_with(sibling::INFIX) {
        slug.push_str("-note");
    }
    slug
}
