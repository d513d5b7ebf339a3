//! The names of places in a text.
//!
//! Editors spell the same heading differently in a link: as it is typed, or as a slug. Both a heading
//! and a link's fragment are made into a [`slug`], and a heading has one name for each way in which an
//! editor may have spelled it. So a link needs no look at the note that it leads to.

use std::collections::HashMap;

use cairn_note::nfc;

/// Obsidian writes a space for each of these in a link, where others leave it out.
const SPACED: [char; 7] = [':', '#', '|', '^', '\\', '[', ']'];

/// Names the headings of one text, in their order.
#[derive(Default)]
pub(super) struct Outline {
    repeats: HashMap<String, usize>,
    plain_repeats: HashMap<String, usize>,
    /// The level and the name of each heading that the next may be below.
    above: Vec<(u8, String)>,
}

impl Outline {
    /// The next heading's own name, and its other ones. `with_html` is its `text` with its tags.
    pub(super) fn name(&mut self, level: u8, text: &str, with_html: &str) -> (String, Vec<String>) {
        let text = text.trim_start_matches('^');
        let (spaced, [plain, plainest]) = (slug(&text.replace(SPACED, " ")), plainer(text));
        self.above.retain(|(own, _)| *own < level);
        let mut others = Vec::from_iter(self.above.iter().map(|(_, above)| nested(above, &spaced)));
        self.above.push((level, spaced.clone()));
        others.extend([
            numbered(plain, &mut self.plain_repeats),
            plainest,
            spaced,
            slug(with_html),
        ]);
        others.extend(plainer(with_html));
        (numbered(slug(text), &mut self.repeats), others)
    }
}

/// Lower-case words joined by dashes. It keeps what tells `C++` from `C`, `1.10` from `11.0` and one
/// emoji from another. A slug is its own slug.
pub(super) fn slug(text: &str) -> String {
    let text = nfc(text.trim()).to_lowercase();
    let text = text.strip_prefix('^').map_or(text.clone(), |block| format!("block_{block}"));
    let is_kept = |c: char| c.is_alphanumeric() || "_+.".contains(c) || is_symbol(c);
    let words = text.split(|c: char| c.is_whitespace() || c == '-');
    let words = words.map(|word| word.replace(|c| !is_kept(c), "").trim_matches('.').to_owned());
    let slug = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    if slug.is_empty() { "section".into() } else { slug }
}

/// Arrows, shapes and emoji.
fn is_symbol(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

/// What GitHub and Dendron make of a heading: with its emoji, and without.
fn plainer(text: &str) -> [String; 2] {
    let text = text.replace(['+', '.'], "");
    [slug(&text), slug(&text.replace(is_symbol, ""))]
}

/// Counts on from `name` as `name-1`, `name-2`.
fn numbered(name: String, repeats: &mut HashMap<String, usize>) -> String {
    let mut free = name.clone();
    while repeats.contains_key(&free) {
        let count = repeats.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        free = format!("{name}-{count}");
    }
    repeats.insert(free.clone(), 0);
    free
}

/// The one place that a fragment leads to: the start of Dendron's range `a,1:#b`, or the last of
/// Obsidian's nested headings `a#b`.
pub(super) fn start_of(fragment: &str) -> &str {
    let start = without_range(fragment);
    let last = start.rsplit_once('#').map(|(_, last)| last);
    last.filter(|last| last.starts_with(|c: char| !c.is_whitespace())).unwrap_or(start)
}

/// The name of the anchor at that place. Obsidian's `a#b` is the `b` that is below `a`.
pub(super) fn name_of(fragment: &str) -> String {
    let (whole, last) = (without_range(fragment), start_of(fragment));
    let above =
        whole[..whole.len() - last.len()].rsplit('#').nth(1).filter(|above| !above.is_empty());
    match above {
        Some(above) => nested(&slug(above), &slug(last)),
        None if fragment.is_empty() => String::new(),
        None => slug(last),
    }
}

fn without_range(fragment: &str) -> &str {
    with_offset(fragment.split(":#").next().unwrap_or_default()).0
}

fn nested(above: &str, name: &str) -> String {
    format!("{above:.100}_{name}")
}

/// Dendron's `heading,1` starts one block after the heading.
pub(super) fn with_offset(start: &str) -> (&str, usize) {
    let parts = start.trim_end_matches(':').rsplit_once(',');
    let parts = parts.filter(|(name, offset)| offset.len() <= 2 && !name.contains(' '));
    parts.and_then(|(name, offset)| Some((name, offset.parse().ok()?))).unwrap_or((start, 0))
}
