//! Which of many notes repeat or contradict each other, at a cost that follows their number.
//!
//! Two notes are compared only if they share one or two of their weightiest terms, and no note is
//! compared with more than a few others for each of those.

use std::collections::{BTreeSet, HashMap};

use cairn_note::nfc;

use crate::register::Register;
use crate::similar::{denies, terms};

/// A note's first sentences say what it is about.
pub const COMPARED_BODY_BYTES: usize = 300;

/// How many of a note's terms lead to the notes that it is compared with.
const WEIGHTIEST: usize = 8;

/// With how many of the notes that share those terms each of them is compared.
const NEIGHBOURS: usize = 8;

/// What a term of the body weighs beside one of the title.
const IN_THE_BODY: f32 = 0.7;

/// In a small notebook every word is rare, or in half of the notes. So it counts as having this many more.
const UNSEEN_NOTES: f32 = 30.0;

// Fitted to labelled corrections, restatements and unrelated facts: see docs/performance.md.
const BAR: f32 = 0.35;

/// A note's terms by their numbers, in that order, with their weights.
type Wording = Vec<(usize, f32)>;

/// The pairs of `notes`, each a title and a body, that are worded alike. The lesser index comes first.
pub fn alike_pairs(notes: &[(&str, &str)]) -> BTreeSet<[usize; 2]> {
    let (wordings, holders) = wordings(notes);
    let mut crowds = HashMap::<[usize; 2], Vec<usize>>::new();
    for (note, wording) in wordings.iter().enumerate() {
        let mut shared = Vec::from_iter(wording.iter().filter(|(term, _)| holders[*term] > 1));
        shared.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        shared.truncate(WEIGHTIEST);
        for (at, (one, _)) in shared.iter().enumerate() {
            // A term that few notes have is enough by itself.
            let others = if holders[*one] <= NEIGHBOURS { &shared[at..=at] } else { &shared[at..] };
            for (other, _) in
                others.iter().filter(|(other, _)| other == one || holders[*other] > NEIGHBOURS)
            {
                crowds.entry([*one.min(other), *one.max(other)]).or_default().push(note);
            }
        }
    }
    let mut pairs = BTreeSet::new();
    for crowd in crowds.values() {
        for (at, &one) in crowd.iter().enumerate() {
            for &other in crowd[at + 1..].iter().take(NEIGHBOURS) {
                let likeness = likeness(&wordings[one], &wordings[other]);
                if likeness >= BAR
                    || (likeness >= BAR / 2.0 && denies(notes[one].0, notes[other].0))
                {
                    pairs.insert([one, other]);
                }
            }
        }
    }
    pairs
}

/// Each of length 1, and how many notes have each term.
fn wordings(notes: &[(&str, &str)]) -> (Vec<Wording>, Vec<usize>) {
    let (mut numbers, mut is_figure, mut wordings) = (HashMap::new(), Vec::new(), Vec::new());
    for (title, body) in notes {
        let mut wording = Wording::new();
        for (text, weight) in
            [(*title, 1.0), (&body[..body.floor_char_boundary(COMPARED_BODY_BYTES)], IN_THE_BODY)]
        {
            for term in terms(&nfc(text)).filter(|term| Register::of(term) != Register::Chatter) {
                let number = *numbers.entry(term).or_insert_with_key(|term: &String| {
                    is_figure.push(term.parse::<u64>().is_ok());
                    is_figure.len() - 1
                });
                wording.push((number, weight));
            }
        }
        wording.sort_by_key(|(term, _)| *term);
        wording.dedup_by_key(|(term, _)| *term);
        wordings.push(wording);
    }
    let mut holders = vec![0; is_figure.len()];
    wordings.iter().flatten().for_each(|(term, _)| holders[*term] += 1);
    for wording in &mut wordings {
        for (term, weight) in wording.iter_mut() {
            // A term that one note alone has is no rarer than one that its correction shares.
            *weight *= ((notes.len() as f32 + UNSEEN_NOTES) / holders[*term].max(2) as f32).ln();
            // A correction often differs in just its figure.
            *weight *= if is_figure[*term] { 0.6 } else { 1.0 };
        }
        let length = wording.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        wording.iter_mut().for_each(|(_, weight)| *weight /= length);
    }
    (wordings, holders)
}

/// One word in common is chance, unless it is all that either says.
fn likeness(one: &Wording, other: &Wording) -> f32 {
    let shared = |(term, weight): &(usize, f32)| {
        Some(weight * other[other.binary_search_by_key(term, |(term, _)| *term).ok()?].1)
    };
    let (count, cosine) =
        one.iter().filter_map(shared).fold((0, 0.0), |(count, sum), part| (count + 1, sum + part));
    if count > 1 || count == one.len().max(other.len()) { cosine } else { 0.0 }
}
