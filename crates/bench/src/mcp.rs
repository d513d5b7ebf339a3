//! What MCP costs: a note beside the same write over HTTP, and start-up beside basic-memory.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::json;

use crate::Result;
use crate::agent::Agent;
use crate::corpus::Corpus;
use crate::daemon::Daemon;
use crate::lab::Lab;
use crate::samples::Samples;

pub(crate) const SIZES: &[usize] = &[10_000];

const ROUNDS: usize = 6;
const WRITES_PER_ROUND: usize = 50;

/// Each way of writing, and whether its receipts list similar notes.
const WAYS: [(Door, bool); 6] = [
    (Door::Http, false),
    (Door::Writer, false),
    (Door::Forwarder, false),
    (Door::Http, true),
    (Door::Writer, true),
    (Door::Forwarder, true),
];

/// basic-memory would otherwise upgrade itself, report usage and ask PyPI for news of FastMCP.
const QUIET: [(&str, &str); 6] = [
    ("BASIC_MEMORY_AUTO_UPDATE", "false"),
    ("BASIC_MEMORY_NO_PROMOS", "1"),
    ("BASIC_MEMORY_CLOUD_PROMO_OPT_OUT", "true"),
    ("BASIC_MEMORY_LOGFIRE_ENABLED", "false"),
    ("FASTMCP_CHECK_FOR_UPDATES", "off"),
    ("HF_HUB_OFFLINE", "1"),
];

#[derive(Clone, Copy, PartialEq)]
enum Door {
    Http,
    Writer,
    Forwarder,
}

pub(crate) fn run(lab: &Lab, sizes: &[usize], basic_memory: Option<&Path>) -> Result<String> {
    let mut writes = "### One new note from an agent\n\n\
        | Notes | Operation | Similar notes | Median (ms) | ÷ HTTP without | ÷ HTTP alike |\n\
        |--:|---|---|--:|--:|--:|\n"
        .to_owned();
    let mut starts = "\n### From launch to the answer to `initialize`\n\n\
        | Notes | Server | Median (ms) | ÷ Cairn's | Tools | Tool list (bytes) |\n\
        |--:|---|--:|--:|--:|--:|\n"
        .to_owned();
    for &notes in sizes {
        eprintln!("mcp: loading {notes} notes");
        let [seed, served, alone] =
            ["seed", "served", "alone"].map(|name| format!("{name}-{notes}"));
        let mut corpus = lab.import(&seed, notes)?;
        for folder in [&served, &alone] {
            lab.clone_detached(&seed, folder)?;
            lab.adopt(folder)?;
        }
        lab.flush()?;
        writes += &time_writes(lab, notes, &mut corpus, [&served, &alone])?;
        starts += &time_starts(lab, notes, &alone, basic_memory)?;
    }
    Ok(writes + &starts)
}

pub(crate) fn cairn_mcp(lab: &Lab, folder: &str) -> Result<Agent> {
    Agent::start(lab.cairn(folder).arg("mcp"), lab.path(&format!("{folder}-mcp.log")))
}

fn time_writes(
    lab: &Lab,
    notes: usize,
    corpus: &mut Corpus,
    [served, alone]: [&str; 2],
) -> Result<String> {
    let daemon = Daemon::start(lab, served)?;
    let (mut writer, mut forwarder) = (cairn_mcp(lab, alone)?, cairn_mcp(lab, served)?);
    for agent in [&mut writer, &mut forwarder] {
        // A search waits for the index, whose first build would slow whatever ran beside it.
        agent.call("search_notes", &json!({"query": "deploy"}))?;
    }
    let mut times = WAYS.map(|_| Samples::default());
    for round in 1..=ROUNDS {
        eprintln!("mcp: round {round} of {ROUNDS}");
        for ((door, similar), samples) in WAYS.into_iter().zip(&mut times) {
            let mut written = Vec::new();
            for _ in 0..WRITES_PER_ROUND {
                let note = corpus.next_note()?;
                let mut request = note.request();
                request["similar"] = similar.into();
                let receipt = samples.time(|| match door {
                    Door::Http => daemon.post("/v1/notes", &request, 201),
                    Door::Writer => writer.call("remember", &request),
                    Door::Forwarder => forwarder.call("remember", &request),
                })?;
                let path = receipt["path"].as_str().ok_or("a receipt has no path")?;
                written.push((path.to_owned(), note.draft.body));
            }
            for (path, body) in &written {
                lab.wait_for_write(if door == Door::Writer { alone } else { served }, path, body)?;
            }
        }
    }
    writer.leave()?;
    forwarder.leave()?;

    let [plain, .., with_similar, _, _] = &times;
    let row = |((door, similar), samples): ((Door, bool), &Samples)| {
        let operation = match door {
            Door::Http => "`POST /v1/notes`",
            Door::Writer => "`remember`, with no daemon",
            Door::Forwarder => "`remember`, through a daemon",
        };
        let (similar, alike) = if similar { ("yes", with_similar) } else { ("no", plain) };
        let median = samples.median();
        let (to_plain, to_alike) = (median / plain.median(), median / alike.median());
        format!(
            "| {notes} | {operation} | {similar} | {median:.2} | {to_plain:.2} | {to_alike:.2} |\n"
        )
    };
    Ok(WAYS.into_iter().zip(&times).map(row).collect())
}

/// basic-memory starts on an empty project, which can only favour it.
fn time_starts(lab: &Lab, notes: usize, folder: &str, rival: Option<&Path>) -> Result<String> {
    let mut contenders = vec![(notes, "Cairn", None, Samples::default(), String::new())];
    if rival.is_some() {
        contenders.push((0, "basic-memory", rival, Samples::default(), String::new()));
    }
    for round in 0..=ROUNDS {
        for (_, _, program, samples, tools) in &mut contenders {
            let start =
                || program.map_or_else(|| cairn_mcp(lab, folder), |rival| basic_memory(lab, rival));
            // The first start fills caches, and makes basic-memory's database.
            let mut agent = if round == 0 { start()? } else { samples.time(start)? };
            let list = agent.request("tools/list", &json!({}))?;
            let count = list["tools"].as_array().ok_or("there is no list of tools")?.len();
            *tools = format!("{count} | {}", list.to_string().len());
            agent.leave()?;
        }
    }
    let cairns = contenders[0].3.median();
    let rows = contenders.iter().map(|(notes, name, _, samples, tools)| {
        let median = samples.median();
        format!("| {notes} | {name} | {median:.1} | {:.1} | {tools} |\n", median / cairns)
    });
    Ok(rows.collect())
}

/// In a home of its own, with none of the user's settings or notes.
pub(crate) fn basic_memory(lab: &Lab, program: &Path) -> Result<Agent> {
    let home = lab.path("basic-memory");
    fs::create_dir_all(&home)?;
    let mut server = Command::new(program.canonicalize()?);
    server.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path))).envs(QUIET);
    server.env("HOME", &home).env("USERPROFILE", &home).current_dir(&home).arg("mcp");
    Agent::start(&mut server, lab.path("basic-memory.log"))
}
