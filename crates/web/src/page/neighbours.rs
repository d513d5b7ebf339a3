//! A picture of a note between those that link to it and those that it links to. It runs downwards,
//! so that it fits a phone and leaves room for titles.

use cairn_api::{NotePage, Summary};
use maud::{Markup, html};

use crate::{address, piece};

/// On each side.
const SHOWN: usize = 6;
const TITLE_CHARS: usize = 34;

const WIDTH: usize = 300;
const ROW: usize = 26;

/// Where the note's own dot is, and where its neighbours' are.
const TRUNK: usize = 12;
const BRANCH: usize = 52;

pub(super) fn picture(page: &NotePage) -> Markup {
    let note = &page.summary;
    let cited = &page.links[..page.links.len().min(SHOWN)];
    let citing = &page.backlinks.items[..page.backlinks.items.len().min(SHOWN)];
    let height_of = |row: usize| row * ROW + ROW / 2;
    let middle = height_of(citing.len());
    let (edge, near) = (BRANCH - 8, 11);
    let neighbour = |other: &Summary, y: usize, curve: String| {
        html! {
            path d=(curve) marker-end="url(#arrow)" {}
            a href=(address::file(&other.path)) {
                title { (other.title) }
                circle cx=(BRANCH) cy=(y) r="4" {}
                text.old[piece::is_outdated(other)] x=(BRANCH + 11) y=(y + 4) { (shortened(&other.title)) }
            }
        }
    };
    html! {
        @if !citing.is_empty() || !cited.is_empty() {
            section {
                h2 { "Neighbours" }
                svg.neighbours viewBox=(format!("0 0 {WIDTH} {}", (citing.len() + 1 + cited.len()) * ROW)) role="group" aria-label="Notes that link here, then this note, then those that it links to" {
                    marker #arrow viewBox="0 0 6 6" refX="5" refY="3" markerWidth="6" markerHeight="6" orient="auto" { polygon points="0,0 6,3 0,6" {} }
                    @for (row, other) in citing.iter().enumerate() {
                        @let y = height_of(row);
                        (neighbour(other, y, format!("M{edge} {y} H{} Q{TRUNK} {y} {TRUNK} {} V{}", TRUNK + near, y + near, middle - 8)))
                    }
                    circle.own cx=(TRUNK) cy=(middle) r="7" {}
                    text.own x=(TRUNK + 15) y=(middle + 4) { (shortened(&note.title)) }
                    @for (row, other) in cited.iter().enumerate() {
                        @let y = height_of(citing.len() + 1 + row);
                        (neighbour(other, y, format!("M{TRUNK} {} V{} Q{TRUNK} {y} {} {y} H{edge}", middle + 8, y - near, TRUNK + near)))
                    }
                }
            }
        }
    }
}

fn shortened(title: &str) -> String {
    // Chinese and Japanese characters are twice as wide.
    let mut room = TITLE_CHARS as isize;
    let fits = |c: &char| {
        room -= if *c >= '\u{2e80}' { 2 } else { 1 };
        room >= 0
    };
    let start: String = title.chars().take_while(fits).collect();
    if start.len() < title.len() { start + "…" } else { start }
}
