//! `cairn import`: atomic notes from a memory file, an agents' guide or decision records.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cairn_api::{Error, ErrorCode, ListQuery, LogQuery, NewNote, Operations, WriteOptions};
use cairn_host::Handle;
use cairn_note::NotePath;
use cairn_note::import::{self, Record};
use cairn_rules::is_private;
use serde::Serialize;

use crate::context::{Context, Outcome};
use crate::error::invalid;
use crate::input::read_text;
use crate::output::{Page, count};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// Markdown files such as MEMORY.md or AGENTS.md, or folders of them or of ADRs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder that the notes belong to, such as projects/work
    #[arg(long = "in", value_name = "FOLDER")]
    within: Option<String>,
    /// A tag for each note; may be repeated
    #[arg(long = "tag", value_name = "T")]
    tags: Vec<String>,
    /// Into your personal notebook, not the team's
    #[arg(long)]
    private: bool,
    /// Offer the notes for review, as one proposal
    #[arg(long)]
    propose: bool,
    /// Only show what would be imported
    #[arg(long)]
    dry_run: bool,
}

/// A note to be.
struct Item {
    note: NewNote,
    source: String,
    /// The sources of the records that it replaces.
    replaces: Vec<String>,
}

#[derive(Default, Serialize)]
struct Report {
    imported: Vec<Imported>,
    /// How many the notebook had already.
    duplicates: usize,
    skipped: Vec<Skipped>,
    proposal: Option<String>,
    /// The first of its commits, by which `undo` takes back the whole import.
    commit: Option<String>,
    #[serde(skip)]
    batch: String,
}

#[derive(Serialize)]
struct Imported {
    title: String,
    source: String,
    /// `None` in a dry run.
    path: Option<String>,
}

#[derive(Serialize)]
struct Skipped {
    source: String,
    reason: String,
}

impl Arguments {
    pub(super) fn run(mut self, context: &Context) -> Outcome {
        let mut report = Report { batch: uuid::Uuid::new_v4().to_string(), ..Report::default() };
        let items = self.paths.iter().map(|path| read(path, &mut report.skipped));
        let items = items.collect::<Result<Vec<_>, _>>()?;
        context.private_if(self.private)?.as_owner(|notebooks| {
            self.within = self.within.take().or(notebooks.project().map(Into::into));
            let notebook = notebooks.handle(None)?;
            items
                .into_iter()
                .flatten()
                .try_for_each(|item| self.add(&notebook, item, &mut report))?;
            let first = report.imported.first().and_then(|note| note.path.clone());
            if let Some(path) = first.filter(|_| report.proposal.is_none()) {
                let log = notebook.log(LogQuery::default().reference(path))?;
                report.commit = log.commits.last().map(|entry| entry.commit.clone());
            }
            Ok(())
        })?;
        context.output.print(&report, |report, page| self.describe(report, page));
        Ok(if report.skipped.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn add(&self, notebook: &Handle, item: Item, report: &mut Report) -> Result<(), Error> {
        let Item { mut note, source, replaces } = item;
        let from = |source: &str| {
            let query = ListQuery::default()
                .field([format!("sources={source}")])
                .under(self.within.clone());
            notebook.list_notes(query.all(true).limit(usize::MAX)).map(|list| list.notes)
        };
        // A note that has been edited or superseded since is still the one that was imported.
        for earlier in from(&source)? {
            let is_same = note.kind.is_some()
                || (earlier.title == note.title
                    && notebook.read_note(earlier.path)?.body.contains(note.body.trim()));
            if is_same {
                report.duplicates += 1;
                return Ok(());
            }
        }
        for source in replaces {
            note.supersedes.extend(from(&source)?.into_iter().map(|old| old.id));
        }

        let options =
            WriteOptions::default().propose(self.propose).proposal(report.proposal.clone());
        let options = options.batch(report.batch.clone());
        let note =
            note.sources([source.clone()]).folder(self.within.clone()).tags(self.tags.clone());
        let title = note.title.clone();
        match (!self.dry_run).then(|| notebook.create_note(note.options(options))).transpose() {
            Ok(Some(receipt)) if receipt.duplicate => report.duplicates += 1,
            Ok(receipt) => {
                let (path, proposal) =
                    receipt.map(|receipt| (receipt.path, receipt.proposal)).unzip();
                report.proposal = proposal.flatten();
                report.imported.push(Imported { title, source, path });
            }
            Err(error) if error.code == ErrorCode::Superseded => report.duplicates += 1,
            Err(error)
                if matches!(
                    error.code,
                    ErrorCode::Secret | ErrorCode::TooLarge | ErrorCode::Rejected
                ) =>
            {
                let reason = format!("{}; {}", error.message, error.next);
                report.skipped.push(Skipped { source, reason });
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn describe(&self, report: &Report, page: &mut Page) {
        for Imported { title, source, .. } in &report.imported {
            page.line(format!("{title}  ({source})"));
        }
        for Skipped { source, reason } in &report.skipped {
            page.line(format!("skipped a note from {source}: {reason}"));
        }
        let (verb, notes) =
            (if self.dry_run { "would import" } else { "imported" }, report.imported.len());
        page.line(format!("{verb} {}; {} already there", count(notes, "note"), report.duplicates));
        if notes > 0 && report.duplicates > 0 {
            page.line("note: if one of these corrects an earlier note, withdraw that with `cairn retract`");
        }
        report.commit.iter().for_each(|commit| {
            page.line(format!("`cairn undo {commit:.12}` takes the import back"))
        });
        if let Some(id) = &report.proposal {
            page.line(format!("they wait for review in proposal {id}"));
        }
    }
}

/// In a folder of decision records, other files are its index and its template.
fn read(path: &Path, skipped: &mut Vec<Skipped>) -> Result<Vec<Item>, Error> {
    let unreadable = |error: &dyn std::error::Error| {
        invalid(format!("cannot read {}: {error}", path.display()), "check the path")
    };
    let path = path.canonicalize().map_err(|error| unreadable(&error))?;
    // So that a source is spelled the same from any folder, and on any machine.
    let top = path.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&path);
    let top = top.parent().unwrap_or(top);
    let walk = walkdir::WalkDir::new(&path).sort_by_file_name().into_iter();
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");

    let (mut records, mut facts) = (Vec::new(), Vec::new());
    for file in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
        let file = file.map_err(|error| unreadable(&error))?;
        let name = NotePath::new(&file.file_name().to_string_lossy()).ok();
        let is_wanted =
            |name: &NotePath| file.path().is_file() && (file.depth() == 0 || name.is_markdown());
        let Some(name) = name.filter(is_wanted) else { continue };
        let parts =
            file.path().strip_prefix(top).into_iter().flatten().map(|part| part.to_string_lossy());
        let (source, text) = (parts.collect::<Vec<_>>().join("/"), read_text(file.path())?);
        if is_private(text.as_bytes()) {
            let reason = "its header says `private: true`; take that line out to import it".into();
            skipped.push(Skipped { source, reason });
            continue;
        }
        match import::record(&name, &text) {
            Some(_) if name.stem().to_lowercase().ends_with("template") && file.depth() > 0 => {}
            Some(record) => records.push((source, record)),
            None => facts.extend(import::facts(&text).into_iter().map(|fact| Item {
                source: fact.section.map_or(source.clone(), |name| format!("{source}#{name}")),
                note: NewNote::default().title(fact.title).body(fact.body),
                replaces: Vec::new(),
            })),
        }
    }
    records.sort_by_key(|(_, record)| record.number);
    match (&records[..], facts.is_empty()) {
        ([], true) if skipped.is_empty() => {
            let message = format!("{} has no Markdown text to import", path.display());
            Err(invalid(message, "name a file such as MEMORY.md, or a folder of ADRs"))
        }
        ([], _) => Ok(facts),
        _ => {
            Ok(records.iter().map(|(source, record)| decision(source, record, &records)).collect())
        }
    }
}

fn decision(source: &str, record: &Record, all: &[(String, Record)]) -> Item {
    let replaces = |new: &Record, old: &Record| {
        new.number > old.number
            && (new.supersedes == Some(old.number) || old.superseded_by == Some(new.number))
    };
    let has_successor = all.iter().any(|(_, other)| replaces(other, record));
    // Otherwise a rejected idea would read as a decision in force.
    let title = match record.status.as_deref() {
        Some(status) if status != "accepted" && !has_successor => {
            format!("{} ({status})", record.title)
        }
        _ => record.title.clone(),
    };
    let older = all.iter().filter(|(_, old)| replaces(record, old));
    Item {
        note: NewNote::default().kind("decision".to_owned()).title(title).body(&record.body),
        source: source.into(),
        replaces: older.map(|(source, _)| source.clone()).collect(),
    }
}
