//! A daemon at a million notes, beside daemons at smaller sizes.

use std::time::Instant;

use chrono::{SecondsFormat, Utc};
use serde_json::json;

use crate::corpus::Corpus;
use crate::daemon::Daemon;
use crate::lab::Lab;
use crate::samples::Samples;
use crate::table::Table;
use crate::table::Target::AtMost;
use crate::{Result, search, write};

pub(crate) const SIZES: &[usize] = &[1_000, 100_000, 1_000_000];

const ROUNDS: usize = 5;

/// The queries are from the titles of this many notes, which every size but the smallest has.
const TITLES: usize = 10_000;

struct Site {
    notes: usize,
    corpus: Corpus,
    daemon: Daemon,
    /// A time after the import, and before the writes that are timed.
    started: String,
    writes: Samples,
    searches: Samples,
    past_searches: Samples,
}

pub(crate) fn run(lab: &Lab, sizes: &[usize]) -> Result<String> {
    let mut sites = sizes.iter().map(|&notes| load(lab, notes)).collect::<Result<Vec<_>>>()?;
    let titles = Corpus::new(TITLES, Utc::now()).next_notes(TITLES)?;
    let queries = search::queries(&Vec::from_iter(titles.into_iter().map(|note| note.draft.title)));
    lab.flush()?;
    for queries in queries.chunks(queries.len() / ROUNDS) {
        sites.iter_mut().try_for_each(|site| site.round(lab, queries))?;
    }

    let [small, middle, large] = &sites[..] else { return Err("give three sizes".into()) };
    let mut table = Table::default();
    let measure =
        |what: &str, other: &Site| format!("{what} at {} ÷ at {}", large.notes, other.notes);
    table.times(&measure("A write", small), &large.writes, &small.writes, AtMost(1.5));
    table.times(&measure("A search", middle), &large.searches, &middle.searches, AtMost(5.0));
    write::memory(&mut table, &large.daemon, large.notes, 300.0)?;
    let past = measure("A search as of before those writes", middle);
    table.times(&past, &large.past_searches, &middle.past_searches, AtMost(10.0));
    Ok(table.to_string())
}

fn folder(notes: usize) -> String {
    format!("cairn-{notes}")
}

fn load(lab: &Lab, notes: usize) -> Result<Site> {
    let (seed, folder, start) = (format!("seed-{notes}"), folder(notes), Instant::now());
    let corpus = lab.import_split(&seed, notes, notes.div_ceil(1000))?;
    lab.clone_detached(&seed, &folder)?;
    eprintln!("million: git has {notes} notes after {:.0?}", start.elapsed());
    lab.adopt(&folder)?;
    eprintln!("million: adopted after {:.0?}", start.elapsed());
    crate::lab::output(lab.cairn(&folder).args(["search", "deploy"]))?;
    eprintln!("million: indexed after {:.0?}", start.elapsed());
    let daemon = Daemon::start(lab, &folder)?;
    let (writes, searches, past_searches) = Default::default();
    let started = Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true);
    Ok(Site { notes, corpus, daemon, started, writes, searches, past_searches })
}

impl Site {
    fn round(&mut self, lab: &Lab, queries: &[String]) -> Result<()> {
        let mut written = Vec::new();
        for note in self.corpus.next_notes(write::WRITES_PER_ROUND)? {
            let request = note.request();
            written.push((self.writes.time(|| self.daemon.add(&request))?, note.draft.body));
        }
        self.daemon.post("/v1/sync", &json!({}), 200)?;
        for (path, body) in &written {
            lab.wait_for_write(&folder(self.notes), path, body)?;
        }
        for query in queries {
            self.searches.time(|| self.daemon.search(query, 10))?;
        }
        let query = [("q", queries[0].as_str()), ("as_of", &self.started)];
        self.past_searches.time(|| self.daemon.get("/v1/search", &query)).map(drop)
    }
}
