//! Recall on a team's notebook: short facts beside long pages, asked about in other words and by
//! whole prompts. It also counts how often `context` and `similar` rightly say nothing.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::Result;
use crate::agent::Agent;
use crate::daemon::Daemon;
use crate::fts::Fts;
use crate::lab::Lab;
use crate::samples::Samples;

const BOOK: &str = "team";

/// A labelled set. A label is a fact's `key` or a page's path.
#[derive(Deserialize)]
struct Set {
    facts: Vec<Fact>,
    questions: Vec<Asked>,
    prompts: Vec<Asked>,
    /// Texts that no note helps with.
    silent: Vec<String>,
    corrections: Vec<NewFact>,
    restatements: Vec<NewFact>,
    /// Facts that replace and repeat none.
    fresh: Vec<NewFact>,
}

#[derive(Deserialize)]
struct Fact {
    key: String,
    kind: String,
    title: String,
    body: String,
    tags: Vec<String>,
}

#[derive(Deserialize)]
struct Asked {
    #[serde(alias = "q")]
    text: String,
    #[serde(alias = "helpful")]
    answers: Vec<String>,
}

#[derive(Deserialize)]
struct NewFact {
    title: String,
    body: String,
    #[serde(alias = "same_as")]
    replaces: Option<String>,
}

/// A notebook of the set, and the key of each fact by its id.
struct Book<'a> {
    daemon: &'a Daemon,
    keys: &'a HashMap<String, String>,
}

/// `model` is a value for `cairn.embeddings`.
pub(crate) fn run(lab: &Lab, data: &Path, pages: &Path, model: Option<&str>) -> Result<String> {
    let bytes = fs::read(data).map_err(|error| format!("{}: {error}", data.display()))?;
    let set: Set = serde_json::from_slice(&bytes).map_err(|error| format!("the set: {error}"))?;
    let pages = read_pages(pages)?;
    set.check_labels(&pages)?;

    let named = pages
        .iter()
        .map(|(path, text)| (path.clone(), format!("{}\n{text}", path.trim_end_matches(".md"))));
    let facts =
        set.facts.iter().map(|fact| (fact.key.clone(), format!("{}\n{}", fact.title, fact.body)));
    let mut fts = Fts::load(&lab.path("team.db"), &named.chain(facts).collect::<Vec<_>>())?;
    let mut plain = set.ranking(|query| fts.search(query, 3))?;
    plain.push(helped(&set.prompts, 3, |query| fts.search(query, 3))?.to_string());
    let mut columns = vec![("FTS5", plain)];

    lab.adopt_pages(BOOK, &pages)?;
    let (daemon, mut keys) = (Daemon::start(lab, BOOK)?, HashMap::new());
    for Fact { key, kind, title, body, tags } in &set.facts {
        let note = json!({"title": title, "body": body, "kind": kind, "tags": tags});
        keys.insert(id(&daemon.post("/v1/notes", &note, 201)?)?, key.clone());
    }
    columns.push(("Cairn", Book { daemon: &daemon, keys: &keys }.measure(lab, &set)?));
    let mut daemon = daemon;
    if let Some(model) = model {
        daemon.stop()?;
        daemon = Daemon::with_embeddings(lab, BOOK, model)?;
        columns
            .push(("With embeddings", Book { daemon: &daemon, keys: &keys }.measure(lab, &set)?));
    }
    Ok(set.table(&columns) + &audit(&daemon, &set, keys)?)
}

/// Adds all the new facts, and counts how many of them an audit finds alike to the fact that they are about.
fn audit(daemon: &Daemon, set: &Set, mut keys: HashMap<String, String>) -> Result<String> {
    let mut added = Vec::new();
    for fact in set.corrections.iter().chain(&set.restatements).chain(&set.fresh) {
        let new = id(&daemon.post(
            "/v1/notes",
            &json!({"title": fact.title, "body": fact.body}),
            201,
        )?)?;
        keys.insert(new.clone(), fact.replaces.clone().unwrap_or(new.clone()));
        added.push(new);
    }
    let groups = daemon.get("/v1/audit", &[])?["findings"].take();
    let groups = groups
        .as_array()
        .into_iter()
        .flatten()
        .map(|found| serde_json::from_value(found["notes"].clone()));
    let groups: Vec<Vec<String>> = groups.collect::<std::result::Result<_, _>>()?;
    let is_right =
        |group: &&Vec<String>| group.iter().all(|note| keys.get(note) == keys.get(&group[0]));
    let found = |notes: &[String]| {
        groups.iter().filter(is_right).flatten().filter(|note| notes.contains(note)).count()
    };
    let (corrections, rest) = added.split_at(set.corrections.len());
    Ok(format!(
        "\nWith all of them added, `audit` pairs {} of {} corrections and {} of {} restatements with their facts. \
        {} of its {} findings join notes that are not about one fact.\n",
        found(corrections),
        corrections.len(),
        found(&rest[..set.restatements.len()]),
        set.restatements.len(),
        groups.len() - groups.iter().filter(is_right).count(),
        groups.len(),
    ))
}

/// Each a path and a text.
fn read_pages(folder: &Path) -> Result<Vec<(String, String)>> {
    let mut pages = Vec::new();
    for file in WalkDir::new(folder).sort_by_file_name() {
        let file = file?.into_path();
        if file.extension().is_some_and(|extension| extension == "md") {
            let path = file.strip_prefix(folder)?.to_string_lossy().into_owned();
            pages.push((path, fs::read_to_string(&file)?));
        }
    }
    Ok(pages)
}

impl Set {
    /// A label that names nothing would count as a miss, and hide that the folder is the wrong one.
    fn check_labels(&self, pages: &[(String, String)]) -> Result<()> {
        let asked = self.questions.iter().chain(&self.prompts).flat_map(|asked| &asked.answers);
        let replaced = self.corrections.iter().chain(&self.restatements);
        for label in asked.chain(replaced.flat_map(|fact| &fact.replaces)) {
            let mut known =
                pages.iter().map(|(path, _)| path).chain(self.facts.iter().map(|fact| &fact.key));
            if !known.any(|name| name == label) {
                return Err(
                    format!("{label} is neither a fact of the set nor one of the pages").into()
                );
            }
        }
        Ok(())
    }

    /// The first two cells of a column.
    fn ranking(&self, mut search: impl FnMut(&str) -> Result<Vec<String>>) -> Result<Vec<String>> {
        let counts = [1, 3].map(|top| helped(&self.questions, top, &mut search));
        counts.into_iter().map(|count| Ok(count?.to_string())).collect()
    }

    fn table(&self, columns: &[(&str, Vec<String>)]) -> String {
        let rows = [
            format!("Questions: the right note first, of {}", self.questions.len()),
            "In the top three".into(),
            format!("Prompts that `context` helps, of {}", self.prompts.len()),
            format!("`context` is silent, of {}", self.silent.len()),
            format!("`similar` names the corrected fact, of {}", self.corrections.len()),
            format!("The restated one, of {}", self.restatements.len()),
            format!("It fires on a new fact, of {}", self.fresh.len()),
            "A search, median (ms)".into(),
            "A search's reply over MCP, mean (bytes)".into(),
        ];
        let names: Vec<_> = columns.iter().map(|(name, _)| *name).collect();
        let mut table =
            format!("| | {} |\n|---|{}\n", names.join(" | "), "--:|".repeat(names.len()));
        for (at, row) in rows.iter().enumerate() {
            let cells = columns.iter().map(|(_, cells)| cells.get(at).map_or("", String::as_str));
            table += &format!("| {row} | {} |\n", cells.collect::<Vec<_>>().join(" | "));
        }
        table
    }
}

impl Book<'_> {
    /// A column of the table.
    fn measure(&self, lab: &Lab, set: &Set) -> Result<Vec<String>> {
        let mut times = Samples::default();
        let mut search =
            |query: &str| times.time(|| self.daemon.get("/v1/search", &[("q", query)]));
        let mut cells = set.ranking(|query| self.labels(&search(query)?["hits"]))?;
        let context =
            |text: &str| self.labels(&self.daemon.get("/v1/context", &[("q", text)])?["notes"]);
        let is_named = |fact: &NewFact| {
            Ok(self.similar(fact)?.iter().any(|key| Some(key) == fact.replaces.as_ref()))
        };
        let counts = [
            helped(&set.prompts, 3, context)?,
            count(&set.silent, |text| Ok(context(text)?.is_empty()))?,
            count(&set.corrections, is_named)?,
            count(&set.restatements, is_named)?,
            count(&set.fresh, |fact| Ok(!self.similar(fact)?.is_empty()))?,
        ];
        cells.extend(counts.map(|count| count.to_string()));

        let (mut agent, mut bytes) =
            (Agent::start(lab.cairn(BOOK).arg("mcp"), lab.path("mcp.log"))?, 0);
        for question in &set.questions {
            bytes +=
                agent.call("search_notes", &json!({"query": question.text}))?.to_string().len();
        }
        agent.leave()?;
        cells.extend([
            format!("{:.1}", times.median()),
            (bytes / set.questions.len().max(1)).to_string(),
        ]);
        Ok(cells)
    }

    /// Adds the fact and takes it out again, so that each meets the same notebook.
    fn similar(&self, fact: &NewFact) -> Result<Vec<String>> {
        let note = json!({"title": fact.title, "body": fact.body, "similar": true});
        let receipt = self.daemon.post("/v1/notes", &note, 201)?;
        match self.daemon.send("DELETE", &format!("/v1/notes/{}", id(&receipt)?), &[], &[])? {
            (200, _) => self.labels(&receipt["similar"]),
            (status, answer) => Err(format!("DELETE answered {status}: {answer}").into()),
        }
    }

    fn labels(&self, notes: &Value) -> Result<Vec<String>> {
        let label = |note| id(note).map(|id| self.keys.get(&id).cloned().unwrap_or(id));
        notes.as_array().into_iter().flatten().map(label).collect()
    }
}

fn id(note: &Value) -> Result<String> {
    Ok(note["id"].as_str().ok_or("a note has no id")?.into())
}

/// For how many of `all` one of the `top` notes found is an answer.
fn helped(
    all: &[Asked],
    top: usize,
    mut find: impl FnMut(&str) -> Result<Vec<String>>,
) -> Result<usize> {
    count(all, |asked| {
        Ok(find(&asked.text)?.iter().take(top).any(|hit| asked.answers.contains(hit)))
    })
}

fn count<T>(all: &[T], mut holds: impl FnMut(&T) -> Result<bool>) -> Result<usize> {
    all.iter().map(|item| holds(item).map(usize::from)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_counts_only_within_the_top() -> Result<()> {
        let asked = [Asked { text: "?".into(), answers: vec!["b".into(), "z".into()] }];
        let find = |_: &str| Ok(vec!["a".into(), "b".into()]);
        assert_eq!([helped(&asked, 1, find)?, helped(&asked, 2, find)?], [0, 1]);
        Ok(())
    }

    #[test]
    fn the_set_that_is_kept_here_is_refused_without_its_pages() -> Result<()> {
        let set: Set = serde_json::from_str(include_str!("../sets/dendron.json"))?;
        let error = set.check_labels(&[]).err().ok_or("accepted")?;
        assert!(error.to_string().contains(".md is neither a fact"), "{error}");
        Ok(())
    }
}
