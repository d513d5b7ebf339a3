//! What a hook adds to an agent's step, beside the commands that do the least of its work.

use serde_json::json;

use crate::Result;
use crate::daemon::Daemon;
use crate::lab::{Lab, output};
use crate::linked::Linked;
use crate::samples::Samples;
use crate::search::notes_and_queries;

pub(crate) const SIZES: &[usize] = &[10_000];

const CONVERSATIONS: usize = 10;
const TURNS: usize = 30;

/// Each has a note that applies to it.
const FOLDERS: usize = CONVERSATIONS * TURNS;

const PRIVATE_NOTES: usize = 50;

pub(crate) fn run(lab: &Lab, sizes: &[usize], embeddings: Option<&str>) -> Result<String> {
    let mut table = "| Notes | A personal notebook | Command | Median (ms) | p99 | Ratio | To |\n\
        |--:|---|---|--:|--:|--:|---|\n"
        .to_owned();
    for &notes in sizes {
        eprintln!("hook: loading {notes} notes");
        let (notebook, code) = (format!("notes-{notes}"), format!("code-{notes}"));
        lab.notebook(&notebook, notes)?;
        if let Some(model) = embeddings {
            // For the personal notebook too.
            lab.git("", &["config", "--global", "cairn.embeddings", model])?;
            drop(Daemon::with_embeddings(lab, &notebook, model)?);
        }
        lab.git("", &["init", &code])?;
        let bench = Bench {
            linked: Linked::new(lab, &code, &notebook)?,
            prompts: notes_and_queries(notes)?.1,
        };

        let mut agent = bench.linked.agent()?;
        for folder in 0..FOLDERS {
            let (title, files) = (format!("Part {folder} is fragile"), format!("src/{folder}/**"));
            agent.call("remember", &json!({"title": title, "applies_to": [files]}))?;
        }
        for (personal, private_notes) in [("no", 0), ("yes", PRIVATE_NOTES)] {
            for prompt in &bench.prompts[..private_notes] {
                agent.call(
                    "remember",
                    &json!({"title": format!("I like {prompt}"), "private": true}),
                )?;
            }
            agent.call("search_notes", &json!({"query": "fragile"}))?;
            while !agent.is_idle()? {}
            if let Some(warning) =
                agent.call("search_notes", &json!({"query": "fragile"}))?.get("warnings")
            {
                return Err(format!("the search is not ready: {warning}").into());
            }
            lab.flush()?;
            table += &bench.measure(&format!("| {notes} | {personal}"))?;
        }
        agent.leave()?;
    }
    Ok(table)
}

struct Bench<'a> {
    linked: Linked<'a>,
    prompts: Vec<String>,
}

impl Bench<'_> {
    fn measure(&self, row_start: &str) -> Result<String> {
        let [mut version, mut search, mut start, mut prompt, mut file, mut other_file] =
            <[Samples; 6]>::default();
        let (linked, mut prompts_answered) = (&self.linked, 0);
        for conversation in 0..CONVERSATIONS {
            let session = format!("{row_start} {conversation}");
            linked.hook(&session, json!({"hook_event_name": "SessionStart"}), &mut start)?;
            for turn in conversation * TURNS..(conversation + 1) * TURNS {
                let words = &self.prompts[turn];
                version.time(|| output(linked.cairn().arg("--version")))?;
                search.time(|| output(linked.cairn().args(["search", words])))?;
                let told = linked.hook(
                    &session,
                    json!({"hook_event_name": "UserPromptSubmit", "prompt": words}),
                    &mut prompt,
                )?;
                prompts_answered += usize::from(!told.is_empty());
                if !linked
                    .hook(&session, linked.read(&format!("src/{turn}/a.rs")), &mut file)?
                    .contains("fragile")
                {
                    return Err(format!("the note on part {turn} was not told").into());
                }
                linked.hook(&session, linked.read("README.md"), &mut other_file)?;
            }
        }
        if prompts_answered == 0 || linked.has_a_hook_given_up() {
            return Err("a hook gave up, or no prompt was answered".into());
        }
        let (to_version, to_search) =
            (("`cairn --version`", &version), ("`cairn search`", &search));
        let rows = [
            ("`cairn --version`", &version, to_version),
            ("A file's hook, with a note to tell", &file, to_version),
            ("A file's hook, with none", &other_file, to_version),
            ("`cairn search`", &search, to_search),
            ("A prompt's hook", &prompt, to_search),
            ("A start's hook, with its fetch", &start, to_search),
        ];
        let row = |(name, samples, (to, base)): (&str, &Samples, (&str, &Samples))| {
            let (median, p99) = (samples.median(), samples.percentile(99));
            format!(
                "{row_start} | {name} | {median:.2} | {p99:.2} | {:.2} | {to} |\n",
                median / base.median()
            )
        };
        Ok(rows.map(row).concat())
    }
}
