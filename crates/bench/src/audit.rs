//! What evidence costs: an audit as the notebook grows, and a hook beside one for notes that cite nothing.
//!
//! Every note cites a function. Later commits change the number in one function of ten, delete one of
//! fifty, and rename one file of twenty.

use std::fs;

use chrono::Utc;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::Agent;
use crate::corpus::Corpus;
use crate::lab::{Lab, output};
use crate::linked::Linked;
use crate::samples::Samples;

pub(crate) const SIZES: &[usize] = &[1000, 10_000];

const PER_FILE: usize = 10;
const FUNCTION_LINES: usize = 40;
const CITED_LINES: usize = 12;
const COMMITS: usize = 50;
const AUDITS: usize = 5;
const CONVERSATIONS: usize = 10;
const TURNS: usize = 30;

pub(crate) fn run(lab: &Lab, sizes: &[usize]) -> Result<String> {
    let mut audits = "| Notes | Findings | `cairn audit` by itself (ms) | For each note (µs) | With a server running (ms) |\n\
        |--:|--:|--:|--:|--:|\n"
        .to_owned();
    let mut hooks = String::new();
    for &notes in sizes {
        eprintln!("audit: writing {notes} notes");
        let (cited, titles) = Team::new(lab, notes, "cites")?;
        let (alone, findings) = cited.audit()?;
        let server = cited.serve()?;
        let (served, _) = cited.audit()?;
        let each = 1000.0 * alone / notes as f64;
        audits += &format!("| {notes} | {findings} | {alone:.0} | {each:.0} | {served:.0} |\n");
        server.leave()?;
        if Some(&notes) == sizes.last() {
            let (plain, _) = Team::new(lab, notes, "sources")?;
            // Fresh servers, which have judged nothing yet.
            let servers = [plain.serve()?, cited.serve()?];
            lab.flush()?;
            hooks = compare_hooks([&plain, &cited], &titles)?;
            servers.into_iter().try_for_each(Agent::leave)?;
        }
    }
    Ok(format!("{audits}\n{hooks}"))
}

struct Team<'a> {
    linked: Linked<'a>,
    notes: usize,
}

impl<'a> Team<'a> {
    /// Each note names its function under `key`. Also returns their titles.
    fn new(lab: &'a Lab, notes: usize, key: &str) -> Result<(Self, Vec<String>)> {
        let (code, files) = (format!("{key}-{notes}"), notes.div_ceil(PER_FILE));
        lab.git("", &["init", &code])?;
        let save = |file: usize, age: Age| -> Result<()> {
            let path = lab.path(&code).join(path_of(file, age));
            path.parent().map(fs::create_dir_all).transpose()?;
            let functions =
                (file * PER_FILE..(file + 1) * PER_FILE).map(|number| function(number, age));
            Ok(fs::write(path, String::from_iter(functions))?)
        };
        let commit = || {
            lab.git(&code, &["add", "."])
                .and_then(|_| lab.git(&code, &["commit", "--allow-empty", "-m", "Work"]))
        };
        (0..files).try_for_each(|file| save(file, Age::Cited))?;
        commit()?;

        let linked = Linked::new(lab, &code, &format!("{code}-notes"))?;
        let (mut agent, mut corpus, mut titles) =
            (linked.agent()?, Corpus::new(notes, Utc::now()), Vec::new());
        for number in 0..notes {
            let (mut note, start) =
                (corpus.next_note()?.request(), number % PER_FILE * FUNCTION_LINES + 1);
            let place = format!(
                "{}:{start}-{}",
                path_of(number / PER_FILE, Age::Cited),
                start + CITED_LINES - 1
            );
            (note[key], note["kind"], note["similar"]) =
                (json!([place]), json!("memory"), json!(false));
            titles.extend(note["title"].as_str().map(String::from));
            agent.call("remember", &note)?;
        }
        agent.leave()?;
        for step in 0..COMMITS {
            for file in (step..files).step_by(COMMITS) {
                fs::remove_file(lab.path(&code).join(path_of(file, Age::Cited)))?;
                save(file, Age::Later)?;
            }
            commit()?;
        }
        lab.git(&code, &["gc", "--quiet"])?;
        Ok((Self { linked, notes }, titles))
    }

    fn serve(&self) -> Result<Agent> {
        let mut agent = self.linked.agent()?;
        agent.call("search_notes", &json!({"query": "anything"}))?;
        while !agent.is_idle()? {}
        Ok(agent)
    }

    /// The median time, and how many findings there were.
    fn audit(&self) -> Result<(f64, usize)> {
        let (mut times, mut findings) = (Samples::default(), Vec::new());
        for _ in 0..AUDITS {
            let printed = times.time(|| output(self.linked.cairn().args(["audit", "--json"])))?;
            findings = serde_json::from_value(
                serde_json::from_str::<Value>(&printed)?["findings"].take(),
            )?;
        }
        let of_type =
            |name: &str| findings.iter().filter(|found: &&Value| found["type"] == name).count();
        let expected = |fate| (0..self.notes).filter(|number| fate_of(*number) == fate).count();
        if [of_type("changed"), of_type("gone")] != [Fate::Changed, Fate::Gone].map(expected) {
            return Err(format!(
                "the audit found {} changed and {} gone",
                of_type("changed"),
                of_type("gone")
            )
            .into());
        }
        Ok((times.median(), findings.len()))
    }
}

/// Each turn is about notes and a file that its conversation has not met.
fn compare_hooks(teams: [&Team; 2], titles: &[String]) -> Result<String> {
    let (mut prompts, mut files) = (<[Samples; 2]>::default(), <[Samples; 2]>::default());
    let (file_count, mut flagged) = (titles.len() / PER_FILE, 0);
    for turn in 0..CONVERSATIONS * TURNS {
        let prompt = json!({"hook_event_name": "UserPromptSubmit", "prompt": titles[turn * 31 % titles.len()]});
        let file = path_of(turn * 3 % file_count, Age::Later);
        for (side, Team { linked, .. }) in teams.iter().enumerate() {
            let session = format!("{} {}", linked.code, turn / TURNS);
            let mut told = linked.hook(&session, prompt.clone(), &mut prompts[side])?;
            told += &linked.hook(&session, linked.read(&file), &mut files[side])?;
            flagged += usize::from(told.contains("changed"));
        }
    }
    if flagged == 0 || teams[0].linked.has_a_hook_given_up() {
        return Err("a hook gave up, or none told of changed evidence".into());
    }
    let row = |(name, [plain, cited]): (&str, &[Samples; 2])| {
        let (without, with) = (plain.median(), cited.median());
        let tails = [plain, cited].map(|samples| samples.percentile(99));
        format!(
            "| {name} | {without:.2} | {with:.2} | {:.2} | {:.1} | {:.1} |\n",
            with / without,
            tails[0],
            tails[1]
        )
    };
    let rows = [("A prompt's", &prompts), ("A file's", &files)].map(row).concat();
    Ok(format!(
        "| Hook | Median without citations (ms) | With | Ratio | p99 without | With |\n|---|--:|--:|--:|--:|--:|\n{rows}"
    ))
}

#[derive(Clone, Copy, PartialEq)]
enum Age {
    Cited,
    Later,
}

#[derive(PartialEq)]
enum Fate {
    Kept,
    Changed,
    Gone,
}

fn fate_of(function: usize) -> Fate {
    match function % 50 {
        7 => Fate::Gone,
        number if number % 10 == 3 => Fate::Changed,
        _ => Fate::Kept,
    }
}

fn path_of(file: usize, age: Age) -> String {
    let name = if age == Age::Later && file % 20 == 11 { "piece" } else { "part" };
    format!("src/area{}/{name}{file}.rs", file % 25)
}

fn function(number: usize, age: Age) -> String {
    let limit = match fate_of(number) {
        Fate::Gone if age == Age::Later => return String::new(),
        Fate::Changed if age == Age::Later => 20,
        _ => 10,
    };
    let step =
        |line| format!("    let step{line}_of{number} = work{number}(state.part{line}, limit)?;\n");
    let steps = String::from_iter((0..FUNCTION_LINES - 4).map(step));
    format!(
        "pub fn task{number}(state: &State) -> Result<()> {{\n    let limit = {limit} * scale{number};\n{steps}    Ok(())\n}}\n"
    )
}
