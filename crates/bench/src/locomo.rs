//! Recall on LoCoMo (Maharana et al., 2024): long conversations, and questions whose evidence its
//! authors labelled. All conversations share one notebook, and each question is asked unchanged.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::Result;
use crate::daemon::Daemon;
use crate::fts::Fts;
use crate::lab::Lab;
use crate::samples::Samples;

const HITS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
enum Grain {
    Session,
    Turn,
}

#[derive(Default)]
struct Dataset {
    /// Each a path, which says nothing, and a text.
    notes: Vec<(String, String)>,
    questions: Vec<Question>,
}

struct Question {
    text: String,
    evidence: BTreeSet<String>,
}

/// `model` is a value for `cairn.embeddings`.
pub(crate) fn run(lab: &Lab, data: &Path, model: Option<&str>) -> Result<String> {
    let bytes = fs::read(data).map_err(|error| format!("{}: {error}", data.display()))?;
    let conversations: Vec<Value> = serde_json::from_slice(&bytes)?;
    let mut table = format!(
        "| One note per | Notes | Questions | Search | recall@{HITS} | Median (ms) |\n\
         |---|--:|--:|---|--:|--:|\n"
    );
    for (name, grain) in [("session", Grain::Session), ("turn", Grain::Turn)] {
        let dataset = Dataset::read(&conversations, grain).ok_or("this is not a LoCoMo file")?;
        let mut row = |search: &str, scores: String| {
            let (notes, questions) = (dataset.notes.len(), dataset.questions.len());
            table += &format!("| {name} | {notes} | {questions} | {search} | {scores} |\n");
        };
        let mut fts = Fts::load(&lab.path(&format!("{name}.db")), &dataset.notes)?;
        row("FTS5", dataset.score(|query| fts.search(query, HITS))?);

        lab.adopt_pages(name, &dataset.notes)?;
        let daemon = Daemon::start(lab, name)?;
        row("Cairn", dataset.score(|query| daemon.search(query, HITS))?);

        if let Some(model) = model {
            drop(daemon);
            let daemon = Daemon::with_embeddings(lab, name, model)?;
            row("Cairn with embeddings", dataset.score(|query| daemon.search(query, HITS))?);
        }
    }
    Ok(table)
}

impl Dataset {
    /// A note is the session's date, then `speaker: text` lines. A question whose evidence names
    /// no turn is left out.
    fn read(conversations: &[Value], grain: Grain) -> Option<Dataset> {
        let mut dataset = Dataset::default();
        for sample in conversations {
            let (conversation, mut path_of_turn) = (&sample["conversation"], HashMap::new());
            for session in (1..).map(|session| format!("session_{session}")) {
                let Some(turns) = conversation[&session].as_array() else { break };
                let date = conversation[format!("{session}_date_time")].as_str()?;
                for turns in turns.chunks(if grain == Grain::Turn { 1 } else { usize::MAX }) {
                    let (path, mut text) =
                        (format!("n{}.md", dataset.notes.len()), format!("{date}\n"));
                    for turn in turns {
                        text +=
                            &format!("{}: {}\n", turn["speaker"].as_str()?, turn["text"].as_str()?);
                        path_of_turn.insert(turn["dia_id"].as_str()?, path.clone());
                    }
                    dataset.notes.push((path, text));
                }
            }
            for question in sample["qa"].as_array()? {
                let labels = question["evidence"].as_array()?.iter().filter_map(Value::as_str);
                let turns = labels.flat_map(|label| label.split([' ', ',', ';']));
                let evidence: BTreeSet<_> =
                    turns.filter_map(|turn| path_of_turn.get(turn).cloned()).collect();
                if !evidence.is_empty() {
                    let text = question["question"].as_str()?.to_owned();
                    dataset.questions.push(Question { text, evidence });
                }
            }
        }
        Some(dataset).filter(|dataset| !dataset.questions.is_empty())
    }

    /// The last two cells of a row.
    fn score(&self, mut search: impl FnMut(&str) -> Result<Vec<String>>) -> Result<String> {
        let (mut sum, mut times) = (0.0, Samples::default());
        for question in &self.questions {
            let hits = times.time(|| search(&question.text))?;
            let found = hits.iter().filter(|hit| question.evidence.contains(*hit)).count();
            sum += found as f64 / question.evidence.len() as f64;
        }
        Ok(format!("{:.3} | {:.2}", sum / self.questions.len() as f64, times.median()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recall_is_the_share_of_evidence_notes_found() -> Result<()> {
        let turn = |id, text| serde_json::json!({"speaker": "Ana", "dia_id": id, "text": text});
        let sample = [serde_json::json!({
            "conversation": {"session_1_date_time": "1 May", "session_1": [turn("D1:1", "Hi"), turn("D1:2", "Bye")]},
            "qa": [{"question": "?", "evidence": ["D1:1; D1:2"]}, {"question": "?", "evidence": []}],
        })];
        for (grain, text, recall) in [
            (Grain::Session, "1 May\nAna: Hi\nAna: Bye\n", "1.000"),
            (Grain::Turn, "1 May\nAna: Hi\n", "0.500"),
        ] {
            let dataset = Dataset::read(&sample, grain).ok_or("unread")?;
            assert_eq!(dataset.notes[0].1, text);
            assert!(dataset.score(|_| Ok(vec!["n0.md".into()]))?.starts_with(recall));
        }
        Ok(())
    }
}
