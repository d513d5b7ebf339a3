//! Commands that change notes. Text that starts with `-` is text in all of them.

use std::path::{Path, PathBuf};

use cairn_api::{
    Claim, Confirmation, Edit, EditNote, Error, NewNote, Operations, Publishing, Receipt,
    Replacement, Resolution, Retraction, WriteOptions,
};
use cairn_library::Notebooks;
use cairn_note::Citation;
use clap::{ArgGroup, Args};
use serde_json::Value;

use crate::context::{Context, Outcome};
use crate::input::read_text;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Write down one fact as a new note
    Add {
        /// The fact, in a sentence
        #[arg(allow_hyphen_values = true)]
        title: String,
        #[command(flatten)]
        fact: Fact,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Replace facts with a new note, or with one that exists; the old ones stay, marked as superseded
    Supersede {
        /// The notes to replace, with commas between them
        #[arg(value_name = "REF[,REF…]")]
        references: String,
        /// The new fact, in a sentence
        #[arg(allow_hyphen_values = true, required_unless_present = "by")]
        title: Option<String>,
        /// The note that takes their place, instead of a new one
        #[arg(long, value_name = "REF", conflicts_with_all = ["title", "Fact"])]
        by: Option<String>,
        #[command(flatten)]
        fact: Fact,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Say that a note still holds, and renew its evidence
    Confirm {
        /// The note
        #[arg(value_name = "REF")]
        reference: String,
        /// What it rests on from now; may be repeated [default: what it cites, wherever that is now]
        #[arg(long = "cite", value_name = "PATH[:START-END]")]
        cites: Vec<String>,
        /// When it is next due for a look: a date, or a span such as 90d
        #[arg(long, value_name = "DATE")]
        review_by: Option<String>,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Take a task, unless someone on any machine has
    Claim {
        /// The task
        #[arg(value_name = "REF")]
        reference: String,
        /// Give it back
        #[arg(long)]
        release: bool,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Finish a task
    Done {
        /// The task
        #[arg(value_name = "REF")]
        reference: String,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Withdraw a fact that has no replacement
    Retract {
        /// The note to withdraw
        #[arg(value_name = "REF")]
        reference: String,
        /// Why it does not hold
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Put text last in a note, or in one of its sections
    Append {
        #[command(flatten)]
        target: Target,
        /// The lines to add
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// The section's heading
        #[arg(long, value_name = "HEADING", allow_hyphen_values = true)]
        section: Option<String>,
    },
    /// Put text first in a section
    Insert {
        #[command(flatten)]
        target: Target,
        /// The lines to add
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// The section's heading
        #[arg(long, value_name = "HEADING", allow_hyphen_values = true)]
        section: String,
    },
    /// Replace text that occurs exactly once
    Edit {
        #[command(flatten)]
        target: Target,
        /// The text that is there
        #[arg(long = "replace", value_name = "OLD", allow_hyphen_values = true)]
        old: String,
        /// What takes its place
        #[arg(long = "with", value_name = "NEW", allow_hyphen_values = true)]
        new: String,
    },
    /// Set a key in a note's header
    Set {
        #[command(flatten)]
        target: Target,
        /// The key
        key: String,
        /// Text, or a JSON list, number or boolean; null removes the key
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Move a note, and the links to it and in it
    Move {
        #[command(flatten)]
        target: Target,
        /// The new path from the top of the notebook, or a folder
        path: String,
    },
    /// Delete a note; git's history keeps it
    Delete(Target),
    /// Settle a conflict
    #[command(group = ArgGroup::new("choice").required(true))]
    Resolve {
        /// The conflict, as `cairn conflicts` names it
        id: String,
        /// Keep this side, given by its path
        #[arg(long, value_name = "SIDE", group = "choice")]
        keep: Option<String>,
        /// Take this file's text instead of any side; - reads stdin
        #[arg(long, value_name = "F", group = "choice")]
        file: Option<PathBuf>,
        /// Delete the contested file
        #[arg(long, group = "choice")]
        delete: bool,
        /// The choice was made on this version of the contested file
        #[arg(long, value_name = "ETAG")]
        if_match: Option<String>,
        #[command(flatten)]
        delivery: Delivery,
    },
}

#[derive(Args)]
pub(crate) struct Fact {
    /// The note's Markdown text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// Read the text from a file; - reads stdin
    #[arg(long, value_name = "F", conflicts_with = "body")]
    file: Option<PathBuf>,
    /// memory, decision, work-state, person or task [default: memory, or the old note's]
    #[arg(long, value_name = "K")]
    kind: Option<String>,
    /// A tag; may be repeated
    #[arg(long = "tag", value_name = "T")]
    tags: Vec<String>,
    /// Where the fact comes from; may be repeated
    #[arg(long = "source", value_name = "S")]
    sources: Vec<String>,
    /// Lines or a file of the linked code that show it, as in src/db.rs:10-20; may be repeated
    #[arg(long = "cite", value_name = "PATH[:START-END]")]
    cites: Vec<String>,
    /// When it is due for another look: a date, or a span such as 90d
    #[arg(long, value_name = "DATE")]
    review_by: Option<String>,
    /// Show it to an agent that touches such a file of the code, as in src/db/**; may be repeated
    #[arg(long, value_name = "GLOB")]
    applies_to: Vec<String>,
    /// Show it to an agent at every start, in every project of the notebook
    #[arg(long)]
    pin: bool,
    /// Do not pin it, although the old note was
    #[arg(long, conflicts_with = "pin")]
    no_pin: bool,
    /// Write it to your personal notebook, not the team's
    #[arg(long)]
    private: bool,
    /// The folder it belongs to [default: the linked repository's project, or the top]
    #[arg(long = "in", value_name = "FOLDER")]
    within: Option<String>,
    /// Do not look for similar notes, which saves reading the search index
    #[arg(long)]
    no_similar: bool,
}

#[derive(Args)]
pub(crate) struct Target {
    /// The note
    #[arg(value_name = "REF")]
    reference: String,
    /// Only if the note still has this etag
    #[arg(long, value_name = "ETAG")]
    if_match: Option<String>,
    #[command(flatten)]
    delivery: Delivery,
}

#[derive(Args)]
pub(crate) struct Delivery {
    /// Succeed only once the remote has it
    #[arg(long)]
    publish: bool,
    /// Have it reviewed first: it is no part of the notebook until someone accepts it
    #[arg(long)]
    propose: bool,
    /// Add it to this open proposal
    #[arg(long, value_name = "ID")]
    proposal: Option<String>,
    /// Make this write only once, however often the command is repeated with the key
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

type Write = Box<dyn FnOnce(&Notebooks) -> Result<Receipt, Error>>;

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let is_private =
            matches!(&self, Self::Add { fact, .. } | Self::Supersede { fact, .. } if fact.private);
        let (verb, write) = self.prepare(&context.folder)?;
        let (receipt, delivery) = context.private_if(is_private)?.as_owner(|notebooks| {
            let mut receipt = write(notebooks)?;
            let notebook = notebooks.handle(receipt.notebook.as_deref())?;
            if let Some(branch) = notebook.other_branch().filter(|_| receipt.proposal.is_none()) {
                receipt.warnings.push(format!(
                    "this went to the shared branch, not to {branch}; for a pull request, use --propose"
                ));
            }
            let delivery = match notebook.publishing() {
                _ if receipt.published && receipt.proposal.is_some() => "pushed",
                _ if receipt.published => "published",
                Ok(Publishing::NoRemote) => "saved here; there is no remote",
                Ok(Publishing::InBackground) => {
                    "saved here, not published yet; the daemon will push it"
                }
                _ => "saved here, not published yet; `cairn sync` pushes it",
            };
            Ok((receipt, delivery))
        })?;
        context.succeed(&receipt, |receipt, page| {
            let verb = match (&receipt.proposal, receipt.duplicate) {
                (None, false) => verb,
                (None, true) => "already there:",
                (Some(_), false) => "proposed",
                (Some(_), true) => "already proposed:",
            };
            let place = receipt.notebook.as_ref().map(|name| format!(" in the notebook {name}"));
            page.line(format!("{verb} {}{}", receipt.path, place.unwrap_or_default()));
            match &receipt.proposal {
                Some(id) => page.line(format!("  waits for review in proposal {id}; {delivery}")),
                None => page.line(format!("  {delivery}")),
            }
            receipt.link.iter().for_each(|link| page.line(format!("  {link}")));
            if !receipt.similar.is_empty() {
                page.line("similar notes, in case one is now outdated:");
                receipt.similar.iter().for_each(|note| page.summary(note));
            }
            receipt.warnings.iter().for_each(|warning| page.line(format!("note: {warning}")));
        })
    }

    /// Reads any input first, so that a slow pipe does not keep the notebook's lock.
    fn prepare(self, folder: &Path) -> Result<(&'static str, Write), Error> {
        Ok(match self {
            Self::Add { title, fact, delivery } => {
                ("added", fact.create(title, None, delivery, folder)?)
            }
            Self::Supersede { references, by: Some(by), delivery, .. } => (
                "superseded by",
                Box::new(move |notebooks| {
                    let old = Replacement::default().supersedes(each_of(notebooks, references));
                    notebooks.supersede_by(by, old.options(delivery))
                }),
            ),
            Self::Supersede { references, title, fact, delivery, .. } => (
                "superseded by",
                fact.create(title.unwrap_or_default(), Some(references), delivery, folder)?,
            ),
            Self::Confirm { reference, cites, review_by, delivery } => {
                let confirmation = Confirmation::default().cites(from_the_top(cites, folder));
                let confirmation = confirmation.review_by(review_by).options(delivery);
                ("confirmed", Box::new(|notebooks| notebooks.confirm_note(reference, confirmation)))
            }
            Self::Claim { reference, release, delivery } => {
                let claim = Claim::default().release(release).options(delivery);
                let verb = if release { "released" } else { "claimed" };
                (verb, Box::new(|notebooks| notebooks.claim_task(reference, claim)))
            }
            Self::Done { reference, delivery } => (
                "finished",
                Box::new(|notebooks| notebooks.finish_task(reference, delivery.into())),
            ),
            Self::Retract { reference, reason, delivery } => {
                let retraction = Retraction::default().reason(reason).options(delivery);
                ("retracted by", Box::new(|notebook| notebook.retract_note(reference, retraction)))
            }
            Self::Append { target, text, section } => {
                ("appended to", target.edit(Edit::Append { text, section }))
            }
            Self::Insert { target, text, section } => {
                ("inserted into", target.edit(Edit::Insert { text, section }))
            }
            Self::Edit { target, old, new } => ("edited", target.edit(Edit::Replace { old, new })),
            Self::Set { target, key, value } => {
                ("updated", target.edit(Edit::Set { key, value: typed(value) }))
            }
            Self::Move { target, path } => ("moved to", target.edit(Edit::Move { path })),
            Self::Delete(Target { reference, if_match, delivery }) => (
                "deleted",
                Box::new(|notebook| notebook.delete_note(reference, delivery.into(), if_match)),
            ),
            Self::Resolve { id, keep, file, delete, if_match, delivery } => {
                let text = file.as_deref().map(read_text).transpose()?;
                let resolution = Resolution::default().keep(keep).text(text).delete(delete);
                let resolution = resolution.if_match(if_match).options(delivery);
                ("resolved", Box::new(|notebook| notebook.resolve(id, resolution)))
            }
        })
    }
}

impl Fact {
    fn create(
        self,
        title: String,
        supersedes: Option<String>,
        delivery: Delivery,
        folder: &Path,
    ) -> Result<Write, Error> {
        let filed = self.file.as_deref().map(read_text).transpose()?;
        // The mark belongs to the file, and would end up in the middle of the note's.
        let filed = filed.map(|text| text.trim_start_matches('\u{feff}').to_owned());
        let note = NewNote::default()
            .title(title)
            .body(self.body.or(filed).unwrap_or_default())
            .kind(self.kind)
            .tags(self.tags)
            .sources(self.sources)
            .cites(from_the_top(self.cites, folder))
            .review_by(self.review_by)
            .applies_to(self.applies_to)
            .pin((self.pin || self.no_pin).then_some(self.pin))
            .folder(self.within)
            .similar(!self.no_similar)
            .options(delivery);
        Ok(Box::new(|notebooks| {
            let old = supersedes.map(|references| each_of(notebooks, references));
            notebooks.create_note(note.supersedes(old.unwrap_or_default()))
        }))
    }
}

/// A page's name or a title may have a comma of its own.
fn each_of(notebooks: &Notebooks, references: String) -> Vec<String> {
    let parts = references.split(',').map(str::trim).filter(|part| !part.is_empty());
    match Vec::from_iter(parts.map(String::from)) {
        parts
            if parts.is_empty()
                || (parts.len() > 1 && notebooks.links(references.clone()).is_ok()) =>
        {
            vec![references]
        }
        parts => parts,
    }
}

/// A person names a file from where they are. One that is not there is taken to be from the top.
fn from_the_top(cites: Vec<String>, folder: &Path) -> Vec<String> {
    let whole = |typed: String| {
        let named = std::path::absolute(folder)
            .ok()
            .filter(|here| here.join(Citation::split(&typed).0).exists());
        named.and_then(|here| Some(here.join(&typed).to_str()?.into())).unwrap_or(typed)
    };
    cites.into_iter().map(whole).collect()
}

impl Target {
    fn edit(self, edit: Edit) -> Write {
        let edit = EditNote::new(edit, self.delivery.into());
        Box::new(|notebook| notebook.edit_note(self.reference, edit, self.if_match))
    }
}

impl From<Delivery> for WriteOptions {
    fn from(delivery: Delivery) -> Self {
        let Delivery { publish, propose, proposal, idempotency_key } = delivery;
        let options = Self::default().publish(publish).idempotency_key(idempotency_key);
        options.propose(propose).proposal(proposal)
    }
}

/// A number that would be written back otherwise than typed, such as version 1.10, stays text.
fn typed(text: String) -> Value {
    match serde_json::from_str(&text) {
        Ok(Value::Number(number)) if number.to_string() == text => number.into(),
        Ok(value @ (Value::Array(_) | Value::Bool(_) | Value::Null)) => value,
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_value_is_typed_only_where_nothing_is_lost() {
        let typed =
            ["3", "1.10", "007", "true", r#"["a"]"#, "done"].map(|text| super::typed(text.into()));
        assert_eq!(json!(typed), json!([3, "1.10", "007", true, ["a"], "done"]));
    }
}
