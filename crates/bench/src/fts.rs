//! SQLite's FTS5, through the `sqlite3` shell: the baseline for search.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};

use crate::Result;
use crate::lab::Process;

/// FTS5 has no list of its own, and does much worse without one.
const STOP_WORDS: &str = "a an and are as at be been by did do does for from had has have he her \
    him his how i in is it its of on or s she that the their them they this to was were what when \
    where which who why will with would you";

/// No row is empty, so an empty line ends an answer.
const END: &str = "SELECT '';";

pub(crate) struct Fts {
    _shell: Process,
    input: BufWriter<ChildStdin>,
    output: BufReader<ChildStdout>,
}

impl Fts {
    /// Loads notes, each a path and a text, into a new database in one transaction.
    pub(crate) fn load(file: &Path, notes: &[(String, String)]) -> Result<Fts> {
        let mut shell = Command::new("sqlite3");
        shell.args(["-batch", "-bail", "-list", "-noheader"]).arg(file);
        let shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut shell =
            shell.map_err(|error| format!("cannot run sqlite3; install it: {error}"))?;
        let input = BufWriter::new(shell.stdin.take().ok_or("sqlite3 has no input")?);
        let output = BufReader::new(shell.stdout.take().ok_or("sqlite3 has no output")?);
        let mut fts = Fts { _shell: Process(shell), input, output };
        fts.run("CREATE VIRTUAL TABLE notes USING fts5(path UNINDEXED, text, tokenize = 'porter unicode61'); BEGIN;")?;
        for (path, text) in notes {
            let (path, text) = (literal(path), literal(text));
            writeln!(fts.input, "INSERT INTO notes VALUES ({path}, {text});")?;
        }
        fts.run("COMMIT;")?;
        Ok(fts)
    }

    /// The paths of the best notes by BM25 for any of the query's words.
    pub(crate) fn search(&mut self, query: &str, limit: usize) -> Result<Vec<String>> {
        let query = query.to_lowercase();
        let words = query.split(|c: char| !c.is_alphanumeric());
        let words = words
            .filter(|word| !word.is_empty() && !STOP_WORDS.split(' ').any(|stop| stop == *word));
        let any = words.map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" OR ");
        if any.is_empty() {
            return Ok(Vec::new());
        }
        self.run(&format!("SELECT path FROM notes({}) ORDER BY rank LIMIT {limit};", literal(&any)))
    }

    fn run(&mut self, sql: &str) -> Result<Vec<String>> {
        writeln!(self.input, "{sql}\n{END}")?;
        self.input.flush()?;
        let mut rows = Vec::new();
        for row in (&mut self.output).lines() {
            match row? {
                row if row.is_empty() => return Ok(rows),
                row => rows.push(row),
            }
        }
        Err("sqlite3 stopped".into())
    }
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
