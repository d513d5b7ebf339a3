//! Finding the stretch of a note where most of the query comes together.

use tantivy::DocId;
use tantivy::schema::Field;

use crate::frequency::Cursor;
use crate::matches::Match;
use crate::schema::{BODY, OUTLINE, TAGS, TITLE};
use crate::searcher::Doc;
use crate::segment::Segment;
use crate::{Result, Searcher};

/// About a paragraph.
const PASSAGE_WORDS: u32 = 50;

/// A match, at a position in a note's body.
pub(crate) type Sighting<'a> = (u32, &'a Match);

/// What a note says in one place. Its title and tags speak of all of it, so they count everywhere.
pub(crate) struct Answer<'a> {
    /// The best way in which each clause is answered there, in the order of the clauses.
    pub(crate) matches: Vec<&'a Match>,
    /// The weight of the words that follow one another somewhere in the note as they do in the query.
    pub(crate) in_order: f32,
    /// As `matches`, for the title and the tags by themselves.
    pub(crate) in_title: Vec<&'a Match>,
    /// The length of the whole note.
    pub(crate) words: u32,
}

impl<'a> Answer<'a> {
    /// The second pass: the best passage of each of `docs`, which are in ascending order.
    pub(crate) fn of_each(
        searcher: &Searcher,
        docs: &[Doc],
        matches: &'a [Match],
    ) -> Result<Vec<Self>> {
        let mut answers = Vec::with_capacity(docs.len());
        for group in docs.chunk_by(|a, b| searcher.locate(*a).0.id == searcher.locate(*b).0.id) {
            let segment = searcher.locate(group[0]).0;
            let [title, tags, outline, body] =
                [TITLE, TAGS, OUTLINE, BODY].map(|field| Cursors::open(segment, field, matches));
            let (mut title, mut tags, mut outline, mut body) = (title?, tags?, outline?, body?);
            for (_, doc) in group.iter().map(|doc| searcher.locate(*doc)) {
                let (sightings, mut everywhere) = (body.sightings(doc), title.sightings(doc));
                let pairs: Vec<_> = followers(&everywhere).chain(followers(&sightings)).collect();
                let in_order = weight(&best_of_each(&pairs));
                everywhere.extend(tags.sightings(doc));
                let in_title = best_of_each(&everywhere);
                // What the outline has and the body lacks is in the header or the file's name.
                let in_body = best_of_each(&sightings);
                everywhere.extend(
                    outline.sightings(doc).into_iter().filter(|(_, named)| {
                        in_body.iter().all(|seen| seen.clause != named.clause)
                    }),
                );
                let (_, matches) = densest(&sightings, PASSAGE_WORDS, &best_of_each(&everywhere));
                answers.push(Self { matches, in_order, in_title, words: segment.words(doc) });
            }
        }
        Ok(answers)
    }
}

/// One for each match that a field of a segment may have.
struct Cursors<'a>(Vec<(Cursor, &'a Match)>);

impl<'a> Cursors<'a> {
    fn open(segment: &Segment, field: Field, matches: &'a [Match]) -> Result<Self> {
        let mut cursors = Vec::new();
        for matched in matches {
            let cursor = Cursor::open(segment, field, &matched.phrase)?;
            cursors.extend(cursor.map(|cursor| (cursor, matched)));
        }
        Ok(Self(cursors))
    }

    /// In the order of the text.
    fn sightings(&mut self, doc: DocId) -> Vec<Sighting<'a>> {
        let mut sightings = Vec::new();
        for (cursor, matched) in &mut self.0 {
            if cursor.seek(doc) == doc {
                sightings.extend(cursor.starts().iter().map(|start| (*start, *matched)));
            }
        }
        sightings.sort_by_key(|(position, _)| *position);
        sightings
    }
}

/// The first of the best stretches of `width` words: the index of its first sighting, and how it
/// answers each clause, with the help of what is `given`. `sightings` are in the order of the text.
pub(crate) fn densest<'a>(
    sightings: &[Sighting<'a>],
    width: u32,
    given: &[&'a Match],
) -> (usize, Vec<&'a Match>) {
    let (mut best, mut most, mut matches) = ((0, given.to_vec()), weight(given), Vec::new());
    for (first, (start, _)) in sightings.iter().enumerate() {
        given.clone_into(&mut matches);
        let near = sightings[first..].iter().take_while(|(at, _)| at - start < width);
        near.for_each(|(_, seen)| keep_best(&mut matches, seen));
        if weight(&matches) > most {
            (best, most) = ((first, matches.clone()), weight(&matches));
        }
    }
    best
}

pub(crate) fn weight(matches: &[&Match]) -> f32 {
    matches.iter().map(|matched| matched.weight).sum()
}

/// The sightings that come right after one of the clause before theirs.
fn followers<'a>(sightings: &[Sighting<'a>]) -> impl Iterator<Item = Sighting<'a>> {
    let follows =
        |pair: &&[Sighting]| pair[1].0 == pair[0].0 + 1 && pair[1].1.clause == pair[0].1.clause + 1;
    sightings.windows(2).filter(follows).map(|pair| pair[1])
}

fn best_of_each<'a>(sightings: &[Sighting<'a>]) -> Vec<&'a Match> {
    let mut matches = Vec::new();
    sightings.iter().for_each(|(_, seen)| keep_best(&mut matches, seen));
    matches
}

/// `matches` stay in the order of their clauses, so that equal passages weigh exactly the same.
fn keep_best<'a>(matches: &mut Vec<&'a Match>, seen: &'a Match) {
    match matches.binary_search_by_key(&seen.clause, |known| known.clause) {
        Ok(at) if matches[at].weight < seen.weight => matches[at] = seen,
        Ok(_) => {}
        Err(at) => matches.insert(at, seen),
    }
}
