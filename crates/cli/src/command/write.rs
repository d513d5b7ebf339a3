//! Commands that change notes. In all of them, text that starts with `-` is text, and `-` alone is stdin.

mod compose;
mod fact;
mod target;

use std::path::PathBuf;

use cairn_api::{
    Claim, Confirmation, Edit, Error, Operations, Publishing, Replacement, Resolution, Retraction,
};
use cairn_note::edit::typed;
use clap::ArgGroup;

use self::compose::Write;
use self::fact::{Fact, each_of, from_the_top};
pub(super) use self::target::Delivery;
use self::target::Target;
use crate::context::{Context, Outcome};
use crate::input::{once_only, one_value, or_stdin, read_text};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Write down one fact as a new note
    Add {
        /// The fact, in a sentence [default: write it in $EDITOR]
        #[arg(allow_hyphen_values = true)]
        title: Option<String>,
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
        /// Why it does not hold; - reads stdin
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Put text last in a note, or in one of its sections
    Append {
        #[command(flatten)]
        target: Target,
        /// The lines to add; - reads stdin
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
        /// The lines to add; - reads stdin
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// The section's heading
        #[arg(long, value_name = "HEADING", allow_hyphen_values = true)]
        section: String,
    },
    /// Change a note in $EDITOR, or replace text that occurs exactly once
    Edit {
        #[command(flatten)]
        target: Target,
        /// The text that is there
        #[arg(long = "replace", value_name = "OLD", allow_hyphen_values = true, requires = "new")]
        old: Option<String>,
        /// What takes its place; - reads stdin
        #[arg(long = "with", value_name = "NEW", allow_hyphen_values = true, requires = "old")]
        new: Option<String>,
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
        /// The new path from the top of the notebook, or a folder; end a new folder with /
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
        /// The edit holds in place of this note, which superseded or retracted it; may be repeated
        #[arg(long, value_name = "REF", conflicts_with = "delete")]
        overrule: Vec<String>,
        /// The choice was made on this version of the contested file
        #[arg(long, value_name = "ETAG")]
        if_match: Option<String>,
        #[command(flatten)]
        delivery: Delivery,
    },
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let is_private =
            matches!(&self, Self::Add { fact, .. } | Self::Supersede { fact, .. } if fact.private);
        let (verb, write) = self.prepare(context)?;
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
            if verb == compose::UNCHANGED {
                return page.line(format!("{verb} {}", receipt.path));
            }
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
    fn prepare(self, context: &Context) -> Result<(&'static str, Write), Error> {
        let folder = &context.folder;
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
            Self::Supersede { references, title, fact, delivery, .. } => {
                ("superseded by", fact.create(title, Some(references), delivery, folder)?)
            }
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
                let retraction = Retraction::default().reason(or_stdin(reason)?).options(delivery);
                ("retracted by", Box::new(|notebook| notebook.retract_note(reference, retraction)))
            }
            Self::Append { target, text, section } => {
                ("appended to", target.edit(Edit::Append { text: or_stdin(text)?, section }))
            }
            Self::Insert { target, text, section } => {
                ("inserted into", target.edit(Edit::Insert { text: or_stdin(text)?, section }))
            }
            Self::Edit { target, old: Some(old), new: Some(new) } => {
                ("edited", target.edit(replacement(old, new)?))
            }
            Self::Edit { target, .. } => {
                compose::edit(context, target.reference, target.if_match, target.delivery.into())?
            }
            Self::Set { target, key, value } => {
                ("updated", target.edit(Edit::Set { key, value: typed(one_value(value)?) }))
            }
            Self::Move { target, path } => ("moved to", target.edit(Edit::Move { path })),
            Self::Delete(Target { reference, if_match, delivery }) => (
                "deleted",
                Box::new(|notebook| notebook.delete_note(reference, delivery.into(), if_match)),
            ),
            Self::Resolve { id, keep, file, delete, overrule, if_match, delivery } => {
                let text = file.as_deref().map(read_text).transpose()?;
                let resolution = Resolution::default().keep(keep).text(text).delete(delete);
                let resolution = resolution.overrule(overrule).if_match(if_match).options(delivery);
                ("resolved", Box::new(|notebook| notebook.resolve(id, resolution)))
            }
        })
    }
}

fn replacement(old: String, new: String) -> Result<Edit, Error> {
    if old == "-" && new == "-" {
        return Err(once_only());
    }
    Ok(Edit::Replace { old: one_value(old)?, new: one_value(new)? })
}
