//! A line of a note that shows why it was found.

use std::collections::HashMap;
use std::ops::Range;

use cairn_note::nfc;

use crate::matches::Match;
use crate::passage::{Sighting, densest};
use crate::term::Analyzer;
use crate::word::{self, Word};

/// A snippet's length over this is about how many words fit after its lead.
const CHARS_PER_WORD: usize = 8;

/// How far before the first match a snippet may start, in tenths of its length.
const LEAD_TENTHS: usize = 3;

/// Knows what a query matched.
#[derive(Clone, Debug, Default)]
pub struct Highlighter {
    pub(crate) matches: Vec<Match>,
}

/// One line of a note's text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snippet {
    /// Plain text, with `…` where it was cut.
    pub text: String,
    /// The bytes of `text` that matched, in order and apart.
    pub highlights: Vec<Range<usize>>,
}

impl Highlighter {
    /// The `length` characters of `text` that answer most of the query; its start if none do.
    pub fn snippet(&self, text: &str, length: usize) -> Snippet {
        let text = nfc(text);
        let (sightings, places) = self.sight(&text);
        let (first, _) = densest(&sightings, (length / CHARS_PER_WORD) as u32, &[]);
        let shown = window(&text, places.get(first).map_or(0, |place| place.start), length);

        let opening = if shown.start > 0 { "…" } else { "" };
        let closing = if shown.end < text.len() { "…" } else { "" };
        let moved = |at: usize| at.min(shown.end) - shown.start + opening.len();
        let mut highlights: Vec<Range<usize>> = Vec::new();
        for place in places.iter().filter(|place| shown.contains(&place.start)) {
            let (start, end) = (moved(place.start), moved(place.end));
            match highlights.last_mut() {
                Some(last) if start <= last.end => last.end = last.end.max(end),
                _ => highlights.push(start..end),
            }
        }
        Snippet { text: format!("{opening}{}{closing}", &text[shown]), highlights }
    }

    /// Every match in `text`, and the bytes of each.
    fn sight(&self, text: &str) -> (Vec<Sighting<'_>>, Vec<Range<usize>>) {
        let mut words = Vec::new();
        word::split(text, &mut words);
        let terms = self.matches.iter().flat_map(|matched| &matched.phrase);
        let mut places: HashMap<&str, Vec<Word>> =
            terms.map(|(_, term)| (&**term, Vec::new())).collect();
        let (mut analyzer, mut term) = (Analyzer::default(), String::new());
        for word in words {
            analyzer.term(&text[word.bytes.clone()], &mut term);
            if let Some(places) = places.get_mut(term.as_str()) {
                places.push(word);
            }
        }

        let mut found = Vec::new();
        for matched in &self.matches {
            let Some((_, first)) = matched.phrase.first() else { continue };
            for start in &places[first.as_str()] {
                let end = matched.phrase.iter().try_fold(0, |_, (offset, term)| {
                    let words = &places[term.as_str()];
                    let at = words
                        .binary_search_by_key(&(start.position + offset), |word| word.position);
                    Some(words[at.ok()?].bytes.end)
                });
                found.extend(end.map(|end| ((start.position, matched), start.bytes.start..end)));
            }
        }
        found.sort_by_key(|(_, bytes)| bytes.start);
        found.into_iter().unzip()
    }
}

/// The bytes to show around `focus`: from the start of its sentence if that is near, and never
/// part of a word where there are spaces to cut at.
fn window(text: &str, focus: usize, length: usize) -> Range<usize> {
    let after = |start: usize| text[start..].char_indices().nth(length).map(|(at, _)| start + at);
    if after(0).is_none() {
        return 0..text.len();
    }
    let start = match text[..focus].char_indices().nth_back(length * LEAD_TENTHS / 10) {
        None => 0,
        Some((earliest, _)) => {
            let lead = &text[earliest..focus];
            let sentence = [". ", "! ", "? ", "; "].iter().filter_map(|end| lead.rfind(end)).max();
            earliest + sentence.map(|at| at + 2).or(lead.find(' ').map(|at| at + 1)).unwrap_or(0)
        }
    };
    let Some(latest) = after(start) else { return start..text.len() };
    start..text[focus..latest].rfind(' ').map_or(latest, |at| focus + at)
}
