//! Citing code, and saying that a note still holds.

use cairn_api::{Confirmation, Receipt, State};
use cairn_catalog::Entry;
use cairn_error::{Error, Result};
use cairn_evidence::{Evidence, Statement, Verdict};
use cairn_note::{Citation, Grounds, edit};
use cairn_rules::Scope;
use cairn_store::keys::Key;
use chrono::{SubsecRound, Utc};
use serde_json::Value;

use crate::arguments::parse_review_date;
use crate::view::{View, timestamp};
use crate::write::commit::Write;
use crate::write::plan::Plan;
use crate::write::route::Writes;

/// Records the places that were `typed`, as the caller's checkout has them.
pub(super) fn cite(view: &View, typed: &[String], statement: Statement) -> Result<Vec<Citation>> {
    let typed = Vec::from_iter(typed.iter().filter(|text| !text.trim().is_empty()).cloned());
    match view.code {
        _ if typed.is_empty() => Ok(Vec::new()),
        Some(code) => cairn_evidence::cite(&code.judge, &typed, statement),
        None => Err(Error::invalid(
            "there is no linked code here to cite",
            "cite from a repository that `cairn link` has tied to the notebook, or give a source instead",
        )),
    }
}

/// The code is read from `view`, before the write waits for any lock.
pub(crate) fn confirm(
    writes: Writes,
    view: &View,
    reference: String,
    confirmation: Confirmation,
) -> Result<Receipt, cairn_api::Error> {
    let Confirmation { cites, review_by, options, .. } = confirmation;
    let key = Key::for_retries(options.idempotency_key.clone(), &(&reference, &cites, &review_by))?;
    let review_by = parse_review_date(review_by.as_deref())?;
    let entry = view.find_note(&reference)?;
    view.require_current(&entry)?;
    let note = view.note(&entry)?;
    let statement = Statement { title: &note.meta.title, body: &note.body };
    let (renewed, warning) = match cite(view, &cites, statement)? {
        given if given.is_empty() => renewed(view, &entry, statement)?,
        given => (Some(given), None),
    };

    let warnings = Vec::from_iter(warning.into_iter().chain(displaced(view, &entry)));
    let (path, seen) = (entry.path.to_string(), (note.meta.title.clone(), note.body.clone()));
    let reference = path.clone();
    let write = writes.new_write(key, move |view, _| {
        let entry = view.find_note(&path)?;
        let grounds = entry.grounds().cloned().unwrap_or_default();
        let mut fields = Vec::from_iter(renewed.iter().flat_map(|cites| renewal(&grounds, cites)));
        fields.extend(review_by.map(|day| ("stale_after", day.to_string().into())));
        fields.push(("verified", timestamp(Utc::now().trunc_subsecs(0)).into()));
        let mut plan = Plan::new(format!("Confirm: {}", seen.0), &entry.path);
        if view.note(&entry)?.body != seen.1 {
            plan.warnings.push("its text had changed on another machine; read it again".into());
        }
        plan.warnings.extend(warnings.clone());
        Ok(plan.put(&entry.path, Some(view.edited(&entry, |text| edit::set_all(text, &fields))?)))
    })?;
    let receipt = writes.edit(Scope::Write, &Write { reference, ..write }, &options)?;
    // The notebook may have a successor for it that this checkout has yet to get the code of.
    let stands_here =
        receipt.state == State::Superseded && !view.superseded_by(&entry.path).is_empty();
    Ok(if stands_here { receipt.state(State::Current) } else { receipt })
}

/// The warnings that older facts, which a revert had brought back, give way to the note again.
fn displaced(view: &View, entry: &Entry) -> Vec<String> {
    let mut older = view.earlier(&entry.path);
    older.retain(|old| view.state(old) == State::Current);
    let warning = |old| {
        format!("this hides {old}, whose code is here again; if that is the true one, undo this")
    };
    older.iter().map(warning).collect()
}

/// Nothing, if the lines are as they were cited: another commit would only push out an earlier set.
fn renewal(grounds: &Grounds, cites: &[Citation]) -> Vec<(&'static str, Value)> {
    let says =
        |citation: &Citation| (citation.path.clone(), citation.lines, citation.fingerprint.clone());
    if grounds.cites.iter().map(says).eq(cites.iter().map(says)) {
        Vec::new()
    } else {
        grounds.renewed(cites).into()
    }
}

/// The note's citations, recorded anew wherever their lines are now; or why they are left alone.
fn renewed(
    view: &View,
    entry: &Entry,
    statement: Statement,
) -> Result<(Option<Vec<Citation>>, Option<String>)> {
    let (verdicts, mut renewed) = (view.verdicts(entry), Vec::new());
    if verdicts.is_empty() {
        return Ok((None, None));
    }
    for Verdict { evidence, path, lines, citation } in verdicts.iter() {
        let typed = lines.map_or(path.clone(), |lines| format!("{path}:{lines}"));
        let is_lost = *evidence == Evidence::Gone || (lines.is_none() && citation.lines.is_some());
        match evidence {
            Evidence::Unmerged => {
                let message =
                    format!("its evidence in {path} is only on a branch that this checkout lacks");
                return Err(Error::invalid(
                    message,
                    "confirm it there, or cite what shows it here",
                ));
            }
            _ if is_lost => {
                let message = format!("the lines that it cites in {path} cannot be found any more");
                return Err(Error::invalid(
                    message,
                    "cite what shows it now; if nothing does, retract it",
                ));
            }
            // One that was typed by hand is recorded now.
            Evidence::Unknown if !citation.fingerprint.is_empty() || view.code.is_none() => {
                renewed.push(citation.clone())
            }
            _ => renewed.extend(cite(view, &[typed], statement)?),
        }
    }
    let is_unchecked = verdicts.iter().any(|verdict| {
        verdict.evidence == Evidence::Unknown && renewed.contains(&verdict.citation)
    });
    let warning = "its evidence was not renewed, since that code or its history is not at hand";
    Ok((Some(renewed), is_unchecked.then(|| warning.into())))
}
