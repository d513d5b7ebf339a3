//! Awkward inputs, each at a usual size and at ten times that. A ratio near 10 is linear.

use std::fmt::Write as _;
use std::fs::{self, File};

use serde_json::json;

use crate::Result;
use crate::daemon::Daemon;
use crate::lab::{Lab, output};
use crate::samples::Samples;

/// The usual number of notes, and of the repeats in a text.
pub(crate) const USUAL: usize = 1_000;

/// Ten times this is still within the limit.
const USUAL_DEPTH: usize = 6;

const ROUNDS: usize = 3;

/// A path and its text.
type Note = (String, String);

/// Makes the input of a given size.
type Maker<T> = fn(usize) -> T;

const CROWDS: [(&str, Maker<Vec<Note>>); 8] = [
    ("Unrelated notes", |n| each(n, |n| fact(n, "tags", 0))),
    ("Equal notes", |n| each(n, |n| note(n, "Status", ""))),
    ("Equal notes, superseded", |n| {
        let mut notes = each(n, |n| note(n, "Status", ""));
        notes.push(fact(n + 1, "supersedes", 0));
        notes
    }),
    ("Equal notes, and as many links to them", |n| {
        each(n, |n| match n % 2 {
            0 => note(n, "Status", ""),
            _ => {
                let (path, text) = fact(n, "tags", 0);
                (path, text + "[[Status]]\n")
            }
        })
    }),
    ("Notes that supersede one", |n| each(n, |n| fact(n, "supersedes", 0))),
    ("Notes that retract one", |n| each(n, |n| fact(n, "retracts", 0))),
    ("A chain", |n| each(n, |n| fact(n, "supersedes", n.saturating_sub(1)))),
    ("A chain that forks at each step", |n| {
        each(n, |n| fact(n, "supersedes", n.saturating_sub(1) / 2 * 2))
    }),
];

const COMMANDS: [&[&str]; 5] =
    [&["sync"], &["add", "One more"], &["list", "--all"], &["search", "status"], &["conflicts"]];

const TEXTS: [(&str, Maker<String>); 11] = [
    ("Nested quotes", |n| ">".repeat(n) + &"x\n".repeat(n)),
    ("Nested lists", |n| "- ".repeat(n) + "x" + &"\n".repeat(n)),
    ("Nested emphasis", |n| "*a **a ".repeat(n) + &" a** a*".repeat(n)),
    ("Nested HTML", |n| "<div>".repeat(n)),
    ("A table with short rows", |n| ["|a".repeat(n), "|-".repeat(n), "x\n".repeat(n)].join("\n")),
    ("Quotes, 50 deep", |n| (">".repeat(50) + " x\n\n").repeat(n / 10)),
    ("Equal headings, and links to them", |n| "## A\n[[#A]] ==b== %%c%% ^d\n".repeat(n)),
    ("Embeds of its own parts", |n| "## A\n![[#B]]\n## B\n![[#A]]\n".repeat(n / 10)),
    ("Callouts and pictures in links", |n| "> [!note]\n> [![a](b.png)](c.md)\n\n".repeat(n)),
    ("Formulas", |n| "$\\frac{a}{b}$ ".repeat(n / 10)),
    ("Code in colours", |n| format!("```js\n{}```\n", "let a = f(/[/, `${\n".repeat(n))),
];

pub(crate) fn run(lab: &Lab, usual: usize) -> Result<String> {
    let mut report = String::from(
        "| Fetched | `sync` | `add` | `list` | `search` | `conflicts` |\n|---|--:|--:|--:|--:|--:|\n",
    );
    let deep: Maker<Vec<Note>> = |n| vec![("d/".repeat(n) + "status.md", "# Status\n".into())];
    let inputs = CROWDS.into_iter().map(|(name, make)| (name, make, usual));
    let inputs =
        inputs.chain([("A deep path", deep, USUAL_DEPTH), ("A path past the limit", deep, 100)]);
    for (number, (name, make, size)) in inputs.enumerate() {
        eprintln!("limits: {name}");
        let mut times: [[Samples; COMMANDS.len()]; 2] = Default::default();
        for round in 0..ROUNDS {
            for (size, times) in [size, 10 * size].into_iter().zip(&mut times) {
                commands(lab, &format!("crowd-{number}-{size}-{round}"), &make(size), times)?;
            }
        }
        let cells: Vec<_> =
            times[0].iter().zip(&times[1]).map(|(small, large)| ratio(small, large)).collect();
        writeln!(report, "| {name} | {} |", cells.join(" | "))?;
    }
    Ok(report + "\n" + &texts(lab, usual)? + "\n" + &proposals(lab)?)
}

fn ratio(small: &Samples, large: &Samples) -> String {
    format!("{:.1} ({:.0} ms)", large.median() / small.median(), large.median())
}

fn each(count: usize, make: Maker<Note>) -> Vec<Note> {
    (0..count).map(make).collect()
}

fn id(number: usize) -> String {
    format!("2026-01-01-v-{number:08x}")
}

fn note(number: usize, title: &str, header: &str) -> Note {
    let path = format!("memory/2026-01/{}/{}.md", number / 200, id(number));
    (path, format!("---\nkind: memory\ntitle: {title}\n{header}---\nText\n"))
}

/// A note of its own, which names another under `key` unless it is the first.
fn fact(number: usize, key: &str, other: usize) -> Note {
    let header = if number == 0 { String::new() } else { format!("{key}: [{}]\n", id(other)) };
    note(number, &format!("Status {number}"), &header)
}

/// Makes an empty notebook, in step with a remote of its own.
fn notebook(lab: &Lab, folder: &str) -> Result<()> {
    lab.notebook(folder, 0)?;
    output(lab.cairn(folder).arg("sync")).map(drop)
}

/// Makes `branch` of the notebook's remote one commit of `notes` on the shared branch.
fn push(lab: &Lab, folder: &str, branch: &str, notes: &[Note]) -> Result<()> {
    let mut stream = format!(
        "commit refs/heads/{branch}\ncommitter T <t@example.com> {} +0000\ndata 4\nPush\nfrom refs/heads/main^0\n",
        chrono::Utc::now().timestamp()
    );
    for (path, text) in notes {
        writeln!(stream, "M 100644 inline {path}\ndata {}\n{text}", text.len())?;
    }
    fs::write(lab.path("stream"), stream)?;
    let mut import = lab.program("git");
    import.args(["-C", &format!("{folder}.git"), "fast-import", "--quiet"]);
    output(import.stdin(File::open(lab.path("stream"))?)).map(drop)
}

fn commands(lab: &Lab, folder: &str, notes: &[Note], times: &mut [Samples]) -> Result<()> {
    notebook(lab, folder)?;
    push(lab, folder, "main", notes)?;
    for (arguments, times) in COMMANDS.into_iter().zip(times) {
        times.time(|| output(lab.cairn(folder).args(arguments)))?;
    }
    notes.last().map_or(Ok(()), |(path, _)| lab.committed(folder, path).map(drop))
}

fn texts(lab: &Lab, usual: usize) -> Result<String> {
    notebook(lab, "texts")?;
    let daemon = Daemon::start(lab, "texts")?;
    let mut report = String::from("| A note of | Writing it | Its web page |\n|---|--:|--:|\n");
    for (name, make) in TEXTS {
        let mut times: [[Samples; 2]; 2] = Default::default();
        for round in 0..ROUNDS {
            for (size, [write, page]) in [usual, 10 * usual].into_iter().zip(&mut times) {
                let note =
                    json!({"title": format!("{name} {round}"), "body": make(size) + "\n[[link]]"});
                let path = write.time(|| daemon.add(&note))?;
                page.time(|| daemon.page(&format!("/notes/{path}"), &[]))?;
            }
        }
        let [write, page] = [0, 1].map(|step| ratio(&times[0][step], &times[1][step]));
        writeln!(report, "| {name} | {write} | {page} |")?;
    }
    daemon.stop().map(|()| report)
}

fn proposals(lab: &Lab) -> Result<String> {
    let mut report = String::from("| A proposal of | `proposals` |\n|---|--:|\n");
    // Equal folders of equal files, which git stores once.
    let copy: Maker<Note> =
        |n| (format!("{}/{}/{}.md", n / 1000, n / 100 % 10, n % 100), "Text\n".into());
    for (name, size) in [("900 files", 900), ("20,000 files, which is past the limit", 20_000)] {
        let mut times: [Samples; 2] = Default::default();
        for (size, times) in [size, 10 * size].into_iter().zip(&mut times) {
            let folder = format!("proposal-{size}");
            notebook(lab, &folder)?;
            push(lab, &folder, "cairn/proposals/large", &each(size, copy))?;
            for _ in 0..ROUNDS {
                let listed = times.time(|| output(lab.cairn(&folder).arg("proposals")))?;
                if !listed.contains("large") {
                    return Err(format!("the proposal is not listed: {listed}").into());
                }
            }
        }
        writeln!(report, "| {name} | {} |", ratio(&times[0], &times[1]))?;
    }
    Ok(report)
}
