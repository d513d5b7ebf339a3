//! The speed of search, beside SQLite's FTS5 and `git grep`.

use std::fs;

use chrono::Utc;
use fastrand::Rng;

use crate::Result;
use crate::corpus::Corpus;
use crate::daemon::Daemon;
use crate::fts::Fts;
use crate::lab::{Lab, output};
use crate::samples::{Samples, TABLE_HEAD};

pub(crate) const SIZES: &[usize] = &[100_000];

const QUERIES: usize = 500;
const COMMANDS: usize = 15;
const HITS: usize = 10;

pub(crate) fn run(lab: &Lab, sizes: &[usize]) -> Result<String> {
    let rows = sizes.iter().map(|&size| measure(lab, size));
    Ok(TABLE_HEAD.to_owned() + &rows.collect::<Result<String>>()?)
}

fn measure(lab: &Lab, size: usize) -> Result<String> {
    let (seed, folder) = (format!("seed-{size}.git"), format!("notes-{size}"));
    lab.import(&seed, size)?;
    lab.clone_detached(&seed, &folder)?;
    lab.adopt(&folder)?;
    let (notes, queries) = notes_and_queries(size)?;
    let command = |query: &str| -> Result<()> {
        let answer = output(lab.cairn(&folder).args(["search", "--json", query]))?;
        if answer.contains("\"path\"") {
            Ok(())
        } else {
            Err(format!("{query} was not found").into())
        }
    };
    lab.flush()?;

    let [mut loading, mut indexing, mut cold] = <[Samples; 3]>::default();
    let mut fts = loading.time(|| Fts::load(&lab.path(&format!("{size}.db")), &notes))?;
    fs::remove_dir_all(lab.path(&folder).join(".git/cairn/cache")).ok();
    cold.time(|| command(&queries[0]))?;
    fs::remove_dir_all(lab.path(&folder).join(".git/cairn/cache/search")).ok();
    indexing.time(|| command(&queries[0]))?;
    lab.flush()?;

    // The longest word tends to be the rarest, which leaves `git grep` little to print.
    let words = queries.iter().filter_map(|query| query.split(' ').max_by_key(|word| word.len()));
    let words: Vec<_> = words.take(COMMANDS).collect();
    let [mut alone, mut grep, mut forwarded, mut served, mut sqlite] = <[Samples; 5]>::default();
    for word in &words {
        alone.time(|| command(word))?;
        grep.time(|| lab.git(&folder, &["grep", "-i", "-l", "-F", word]))?;
    }

    let daemon = Daemon::start(lab, &folder)?;
    daemon.search(&queries[0], HITS)?;
    for query in &queries {
        let ours = served.time(|| daemon.search(query, HITS))?;
        let theirs = sqlite.time(|| fts.search(query, HITS))?;
        if ours.is_empty() || theirs.is_empty() {
            return Err(format!("{query} was not found").into());
        }
    }
    words.iter().try_for_each(|word| forwarded.time(|| command(word)))?;

    let rows = [
        ("Cairn: GET /v1/search", &served, &served),
        ("FTS5: a query", &sqlite, &served),
        ("Cairn: `cairn search`, daemon running", &forwarded, &forwarded),
        ("`git grep`, against that", &grep, &forwarded),
        ("Cairn: `cairn search`, no daemon", &alone, &alone),
        ("`git grep`, against that", &grep, &alone),
        ("Cairn: first `cairn search`, no search index", &indexing, &indexing),
        ("FTS5: loading the notes, against that", &loading, &indexing),
        ("Cairn: first `cairn search`, no cache at all", &cold, &cold),
        ("FTS5: loading the notes, against that", &loading, &cold),
    ];
    Ok(rows.map(|(name, samples, cairn)| samples.row(size, name, cairn)).concat())
}

/// Each a path and a text.
type Notes = Vec<(String, String)>;

pub(crate) fn notes_and_queries(size: usize) -> Result<(Notes, Vec<String>)> {
    let (mut corpus, mut notes, mut titles) = (Corpus::new(size, Utc::now()), vec![], vec![]);
    for _ in 0..size {
        let note = corpus.next_note()?;
        notes.push((note.path.to_string(), String::from_utf8(note.bytes)?));
        titles.push(note.draft.title);
    }
    Ok((notes, queries(&titles)))
}

/// A query is the first one to five words of some note's title, so common words are as common in
/// queries as in notes.
pub(crate) fn queries(titles: &[String]) -> Vec<String> {
    let mut rng = Rng::with_seed(1);
    let query = |_: usize| {
        // The shortest made-up words include some of English's stop words.
        let words = titles[rng.usize(..titles.len())]
            .split(' ')
            .filter(|word| !["in", "on"].contains(&&*word.to_lowercase()));
        words.take(rng.usize(1..=5)).collect::<Vec<_>>().join(" ")
    };
    (0..).map(query).filter(|query| !query.is_empty()).take(QUERIES).collect()
}
