//! The conflict markers that the file API leaves in a page, as SilverBullet writes them.

use crate::ETag;

const OPEN: &str = "<<<<<<< SB ";
const BASE: &str = "||||||| SB BASE ";
const MIDDLE: &str = "=======";
const CLOSE: &str = ">>>>>>> SB ";

/// Whether some line starts as a hunk does, however it goes on. Such a text is not merged again.
pub fn are_in(text: &str) -> bool {
    text.lines().any(|line| line.strip_prefix(OPEN).is_some_and(|rest| rest.starts_with("sha256:")))
}

/// Adds one hunk: the first side, the base and the second side, each with the tag of its whole text.
pub fn write(text: &mut String, [first, base, second]: [(ETag, &str); 3]) {
    let parts = [
        (format!("{OPEN}{}", first.0), first.1),
        (format!("{BASE}{}", base.0), base.1),
        (MIDDLE.into(), second.1),
        (format!("{CLOSE}{}", second.0), ""),
    ];
    for (marker, lines) in parts {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.extend([&marker, "\n", lines]);
    }
}

/// The tags of the two sides of the first whole hunk.
pub fn sides(text: &str) -> Option<[ETag; 2]> {
    // Asked of every note, and far quicker to rule out than to parse.
    text.contains(OPEN).then(|| Some(hunks(text).next()?.sides))?
}

/// The text with every hunk replaced by its lines from `side`. `None` if a hunk has no such side,
/// or if the text has a line like the middle marker, so that it is unclear where the side starts.
pub fn keep(text: &str, side: ETag) -> Option<String> {
    let (mut kept, mut done) = (String::new(), 0);
    for hunk in hunks(text) {
        let chosen = hunk.texts[hunk.sides.iter().position(|tag| *tag == side)?]?;
        kept.extend([&text[done..hunk.start], chosen]);
        done = hunk.end;
    }
    Some(kept + &text[done..])
}

struct Hunk<'a> {
    start: usize,
    end: usize,
    sides: [ETag; 2],
    texts: [Option<&'a str>; 2],
}

fn hunks(text: &str) -> impl Iterator<Item = Hunk<'_>> {
    let tag = |line: &str, marker| line.strip_prefix(marker)?.parse::<ETag>().ok();
    let (mut open, mut base, mut middles) = (None, None, Vec::new());
    let mut end = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        let start = end;
        end += line.len();
        if let Some(first) = tag(line, OPEN) {
            (open, base, middles) = (Some((first, start..end)), None, Vec::new());
        } else if tag(line, BASE).is_some() {
            base = base.or(Some(start));
        } else if base.is_some() && line.trim_end() == MIDDLE {
            middles.push(end);
        }
        let second = tag(line, CLOSE)?;
        let ((first, opening), middle) = (open.take()?, *middles.first()?);
        let texts =
            [Some(&text[opening.end..base?]), (middles.len() == 1).then(|| &text[middle..start])];
        Some(Hunk { start: opening.start, end, sides: [first, second], texts })
    })
}
