//! The tools that keep a notebook true. Their arguments and results are those of the JSON API.

use cairn_api::{Audit, AuditQuery, Operations, Proposals, Undone};
use serde_json::{Value, json};

use super::definition::{Effect, Run, Tool};
use super::note::OFFSET;
use crate::argument::Type::{Flag, Name};
use crate::argument::{Arguments, optional};
use crate::error::Result;
use crate::{bound, outline};

pub(super) const UNDO: &str = "undo_write";

pub(super) const TOOLS: &[Tool] = &[
    Tool {
        name: "get_audit",
        effect: Effect::Reads,
        about: "Notes that are stale or alike; with a git `base`, those your change puts in doubt.",
        parameters: &[optional("base", Name, ""), OFFSET],
        output: || outline::of_some::<Audit>(0, |name| matches!(name, "findings" | "hint")),
        run: Run::Notes(audit),
    },
    Tool {
        name: "list_proposals",
        effect: Effect::Reads,
        about: "Open proposals, and why others were rejected.",
        parameters: &[],
        output: || {
            outline::of_some::<Proposals>(0, |name| matches!(name, "proposals" | "rejected"))
        },
        run: Run::Notes(|notes, _| Ok(json!(notes.proposals()?))),
    },
    Tool {
        name: UNDO,
        effect: Effect::Changes,
        about: "Undo your last write, or that which hid or changed `ref`.",
        parameters: &[optional("ref", Name, ""), optional("dry_run", Flag, "")],
        output: || outline::of_some::<Undone>(0, |name| matches!(name, "commit" | "removed")),
        run: Run::Notes(|notes, given| Ok(json!(notes.undo(given.request()?)?))),
    },
];

fn audit(notes: &dyn Operations, mut arguments: Arguments) -> Result<Value> {
    let offset = arguments.take("offset")?;
    let mut audit = notes.audit(arguments.request::<AuditQuery>()?)?;
    let (start, all) = (bound::within(offset, audit.findings.len())?, audit.findings.len());
    let end = start + bound::fitting(&audit.findings[start..]);
    audit.findings = audit.findings[start..end].into();
    Ok(bound::hinted(audit, bound::by_offset(end, all, "findings")))
}
