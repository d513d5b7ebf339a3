//! The notes that a new one might replace or repeat.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use cairn_note::{NotePath, nfc};

use crate::english::{is_negation, is_stop_word};
use crate::fusion::{Near, within};
use crate::passage::Answer;
use crate::query::{Clause, Phrase, Query, Wanted, words};
use crate::register::Register;
use crate::scoring::Scoring;
use crate::term::{lower, stem};
use crate::{Result, Searcher};

/// A note's title and first sentences say what it is about.
const MOST_TERMS: usize = 32;
const MOST_BYTES: usize = 2000;

/// How many of the best scores are looked at closely.
const CANDIDATES: usize = 16;

/// A word that more notes have does not choose those, unless a text has hardly any rarer ones.
const COMMON: usize = 2000;
const ALWAYS_SCORED: usize = 4;

/// A word that a whole notebook shares still says something of two notes that share all of theirs.
const LEAST_SURPRISE: f32 = 1.0;

// Fitted to labelled corrections, restatements and unrelated facts: see docs/performance.md.
const WORDS_BAR: f32 = 1.52;
const MEANING_BAR: f32 = 0.666;

/// What wording that reaches its own bar adds to closeness.
const WORDS_WEIGHT: f32 = 0.05;

/// Wording that is this far past its bar counts whatever the model makes of it.
const UNMISTAKABLE: f32 = 2.0;

/// In a notebook on one subject all facts are close. So a fact counts by how far it stands out from
/// the crowd: the notes at these places in the order of closeness.
const CROWD: std::ops::Range<usize> = 1..6;
const CROWD_WEIGHT: f32 = 0.3;

/// The crowd is taken to be this close. Below it the notebook is too small to tell, and above it
/// the crowd repeats the new note too.
const USUAL_CROWD: std::ops::RangeInclusive<f32> = 0.3..=0.8;

/// A note that shares words with a new one.
#[derive(Clone, Debug, PartialEq)]
pub struct Alike {
    /// Where it is.
    pub path: NotePath,
    /// From 1 on, it shares enough to be named.
    pub likeness: f32,
}

impl Searcher {
    /// The notes that `admits` accepts and that share most of their wording with `text`.
    pub fn alike(&self, text: &str, admits: impl FnMut(&NotePath) -> bool) -> Result<Vec<Alike>> {
        let text = nfc(&text[..text.floor_char_boundary(MOST_BYTES)]);
        let mut clauses = Vec::new();
        for term in terms(&text) {
            let register = Register::of(&term);
            let clause = Clause { wanted: Wanted::Exact(vec![(0, term)]), register, share: 1.0 };
            if register != Register::Chatter
                && clauses.len() < MOST_TERMS
                && !clauses.contains(&clause)
            {
                clauses.push(clause);
            }
        }
        let common = self.take_common(&mut clauses)?;
        let mut query = Query { clauses, ..Query::default() };
        let mut scored = Scoring::run(self, &query)?;
        for (clause, holders) in common {
            scored.add_unscored(self, &clause, phrase_of(&clause).clone(), holders);
            query.clauses.push(clause);
        }
        for found in &mut scored.matches {
            found.surprise = found.surprise.max(LEAST_SURPRISE);
        }
        // A correction differs in just its number, so one that is not shared counts for nothing.
        for (asked, clause) in scored.asked.iter_mut().zip(&query.clauses) {
            asked.missed = match &clause.wanted {
                Wanted::Exact(terms) if terms[0].1.parse::<u64>().is_ok() => 0.0,
                _ => asked.missed.max(LEAST_SURPRISE),
            };
        }
        let (docs, found) = self.shortlist(&mut scored, CANDIDATES, admits);
        let length = words(&text).len() as f32;
        let likeness = |answer: Answer| {
            let (shared, missed) = (answer.shared(), answer.missed(&scored.asked));
            let is_accident = answer.matches.len() < 2 && missed > 0.0;
            // What the other note says beyond the shared words is judged by its length.
            let brevity = (length / answer.words.max(1) as f32).min(2.0).powf(0.25);
            if is_accident { 0.0 } else { shared / (shared + missed).sqrt() * brevity / WORDS_BAR }
        };
        let likenesses = Answer::of_each(self, &docs, &scored.matches)?.into_iter().map(likeness);
        let alike = found.into_iter().zip(likenesses);
        Ok(alike.map(|(hit, likeness)| Alike { path: hit.path, likeness }).collect())
    }

    /// Takes out the words that so many notes have that reading them all would be most of the work,
    /// and would hardly change which are looked at closely. Each comes with about that number.
    fn take_common(&self, clauses: &mut Vec<Clause>) -> Result<Vec<(Clause, usize)>> {
        // The estimate counts hidden notes too, so it is not for a reader who sees only a part.
        if self.count <= COMMON || self.count < self.live.len() / 10 * 9 {
            return Ok(Vec::new());
        }
        let count = |clause: Clause| {
            Ok((self.about_how_many_have(&phrase_of(&clause)[0].1)?.min(self.count), clause))
        };
        let mut counted = clauses.drain(..).map(count).collect::<Result<Vec<_>>>()?;
        counted.sort_by_key(|(holders, _)| *holders);
        let rare = counted.partition_point(|(holders, _)| *holders <= COMMON);
        let common = counted.split_off(rare.max(ALWAYS_SCORED).min(counted.len()));
        clauses.extend(counted.into_iter().map(|(_, clause)| clause));
        Ok(common.into_iter().map(|(holders, clause)| (clause, holders)).collect())
    }
}

fn phrase_of(clause: &Clause) -> &Phrase {
    match &clause.wanted {
        Wanted::Exact(phrase) => phrase,
        _ => unreachable!("a new note's words are asked for exactly"),
    }
}

/// Those of `by_meaning` that `admits` accepts and that [`similar`] would look at. It is asked about
/// the closest first, and about no more than that takes.
pub fn nearest(
    mut by_meaning: Vec<Near>,
    by_words: &[Alike],
    admits: impl Fn(&NotePath) -> bool,
) -> Vec<Near> {
    by_meaning.sort_unstable_by(|a, b| b.closeness.total_cmp(&a.closeness));
    let mut nearest = Vec::new();
    for near in by_meaning {
        let is_wanted =
            nearest.len() < CANDIDATES || by_words.iter().any(|note| note.path == near.path);
        nearest.extend((is_wanted && admits(&near.path)).then_some(near));
    }
    nearest
}

/// The notes to name beside a new one: first any whose title denies its `title`, then the nearest.
/// A note is judged by meaning if it is in `by_meaning`, and else by its words.
pub fn similar<T: AsRef<str>>(
    title: &str,
    by_words: Vec<Alike>,
    mut by_meaning: Vec<Near>,
    title_of: impl Fn(&NotePath) -> T,
) -> Vec<NotePath> {
    by_meaning.sort_unstable_by(|a, b| b.closeness.total_cmp(&a.closeness));
    let crowd = by_meaning.get(CROWD).unwrap_or_default().iter().map(|near| near.closeness);
    let crowd = within(crowd.sum::<f32>() / CROWD.len() as f32, USUAL_CROWD);

    let by_words: HashMap<_, _> =
        by_words.into_iter().map(|note| (note.path, note.likeness)).collect();
    let mut likeness = by_words.clone();
    for (place, near) in by_meaning.into_iter().enumerate() {
        let words = by_words.get(&near.path).copied();
        if place < CANDIDATES || words.is_some() {
            let shared = WORDS_WEIGHT * words.unwrap_or(0.0).min(1.0);
            let meaning = (near.closeness + shared - CROWD_WEIGHT * crowd) / MEANING_BAR;
            let least = if words.is_some_and(|words| words >= UNMISTAKABLE) { 1.0 } else { 0.0 };
            likeness.insert(near.path, meaning.max(least));
        }
    }

    let judged = likeness
        .into_iter()
        .map(|(path, near)| (denies(title, title_of(&path).as_ref()), near, path));
    let mut named: Vec<_> = judged.filter(|(denies, near, _)| *denies || *near >= 1.0).collect();
    // The bits of numbers that are not negative are in the same order as the numbers.
    named.sort_by_key(|(denies, near, path)| Reverse((*denies, near.to_bits(), path.clone())));
    named.into_iter().map(|(.., path)| path).collect()
}

/// Whether two statements have much the same words, and only one of them is negated.
pub(crate) fn denies(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|text| {
        let text = nfc(text);
        let is_negated =
            words(&text).into_iter().any(|word| is_negation(&lower(&text[word.bytes])));
        let is_filler = |term: &String| Register::of(term) == Register::Chatter || term == "longer";
        (is_negated, terms(&text).filter(|term| !is_filler(term)).collect::<BTreeSet<_>>())
    });
    let (shared, all) = (one.1.intersection(&other.1).count(), one.1.union(&other.1).count());
    one.0 != other.0 && shared > 0 && 3 * shared >= 2 * all
}

/// The terms of substance, in order.
pub(crate) fn terms(text: &str) -> impl Iterator<Item = String> {
    let all = words(text).into_iter().map(|word| lower(&text[word.bytes]));
    all.filter(|word| !is_stop_word(word) && !is_negation(word)).map(|word| stem(&word))
}
