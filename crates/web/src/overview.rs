//! The first page: how sync is doing, what waits, and who has been writing what.

use cairn_api::{
    ContextItem, ContextQuery, Error, FileStatus, Operations, RecentWrite, Status, SyncOptions,
};
use cairn_note::count;
use cairn_rules::Scope;
use maud::{Markup, html};

use crate::address;
use crate::fields::Fields;
use crate::layout::Page;
use crate::piece::{self};
use crate::visitor::{Reply, Visitor};

const WRITES_EACH: usize = 5;
const LISTED: usize = 6;

/// What goes away by itself, or is how someone chose to work.
const HARMLESS: [&str; 3] = ["unpublished", "no_remote", "displaced_index"];

pub(crate) fn show(visitor: &Visitor, _: String, _: Fields) -> Result<Page, Error> {
    let notebook = &visitor.notebook;
    let (status, activity) = (notebook.status()?, notebook.recent_writes()?);
    let context = notebook.context(ContextQuery::default().budget(1500))?;
    let body = html! {
        h1.unseen { "Overview" }
        #live {
            (health(visitor, &status))
            .columns {
                section { h2 { "Recent activity" } (by_author(&activity)) }
                aside { (listed("Active work", &context.work)) (listed("Latest decisions", &context.decisions)) }
            }
        }
    };
    Ok(Page::new("Overview", body).section("Overview"))
}

pub(crate) fn sync(visitor: &Visitor, _: String, _: Fields) -> Result<Reply, Error> {
    let report = visitor.notebook.sync(SyncOptions::default())?;
    let received = count(report.pulled, "change");
    let done = format!("Synced: received {received}, and published {}.", report.pushed);
    Ok(Reply::Redirect("/".into(), vec![done]))
}

fn health(visitor: &Visitor, status: &Status) -> Markup {
    let has = |code: &str| status.warnings.iter().any(|warning| warning.code == code);
    let troubles: Vec<_> =
        status.warnings.iter().filter(|warning| !HARMLESS.contains(&&*warning.code)).collect();
    let (state, detail) = match status.unpublished {
        _ if has("no_remote") => ("Not shared", "There is no remote".into()),
        0 if troubles.is_empty() => ("In sync", "The remote has everything".into()),
        _ if troubles.is_empty() => ("Publishing", count(status.unpublished, "change") + " to go"),
        0 => ("Needs attention", "See below".into()),
        _ => ("Needs attention", count(status.unpublished, "change") + " not published"),
    };
    let tile = |address: &str, number: usize, noun: &str, purpose: &str| {
        html! {
            a.tile.calls[number > 0 && !purpose.is_empty()] href=(address) {
                strong { (number) } span { (noun) @if number != 1 { "s" } (purpose) }
            }
        }
    };
    html! {
        .tiles {
            .tile.calls[!troubles.is_empty()].well[state == "In sync"] {
                strong { (state) }
                span title=[&status.remote] { (detail) }
                @if !has("no_remote") && visitor.may(Scope::Propose, None) {
                    form method="post" action="/sync" { (visitor.form_key()) button.plain { "Sync now" } }
                }
            }
            (tile("/browse", status.notes, "note", ""))
            (tile("/proposals", status.proposals, "proposal", " to review"))
            (tile("/conflicts", status.conflicts, "conflict", " to settle"))
        }
        @for trouble in troubles {
            p.alert { strong { (piece::sentence(&trouble.message)) } " " (piece::sentence(&trouble.next)) }
        }
        @if !status.left_out.is_empty() {
            details.quiet {
                summary { (count(status.left_out.len(), "file")) " in the folder that Cairn does not publish" }
                ul { @for file in &status.left_out { li { code { (file.path) } " " (piece::sentence(&file.reason)) } } }
            }
        }
    }
}

fn by_author(activity: &[RecentWrite]) -> Markup {
    let mut authors: Vec<&str> = Vec::new();
    for write in activity {
        if !authors.contains(&write.revision.author.as_str()) {
            authors.push(&write.revision.author);
        }
    }
    html! {
        @if authors.is_empty() { p.empty { "Nothing has been written yet. What people and agents add shows up here." } }
        @for author in authors {
            .card {
                h3 { (author) }
                ul.rows {
                    @for write in activity.iter().filter(|write| write.revision.author == author).take(WRITES_EACH) {
                        li.timed { div { (deed(write)) } (piece::ago_millis(write.revision.timestamp)) }
                    }
                }
            }
        }
    }
}

fn deed(write: &RecentWrite) -> Markup {
    let subject = &write.revision.message;
    let verb = |status: &FileStatus| match status {
        _ if subject.starts_with("Retracted") => "",
        FileStatus::Added if subject.starts_with("Supersede") => "Corrected to ",
        FileStatus::Added => "Added ",
        FileStatus::Deleted => "Deleted ",
        _ => "Edited ",
    };
    html! {
        @match &write.files[..] {
            [(status, note)] if !write.has_more => { span.quiet { (verb(status)) } (piece::link(note)) (piece::marks(note)) }
            files => {
                span.quiet { (subject) }
                small {
                    @for (at, (_, note)) in files.iter().enumerate() { @if at > 0 { ", " } (piece::link(note)) }
                    @if write.has_more && !files.is_empty() { ", …" }
                }
            }
        }
    }
}

fn listed(heading: &str, notes: &[ContextItem]) -> Markup {
    html! {
        section {
            h2 { (heading) }
            @if notes.is_empty() { p.quiet { "None." } }
            ul.rows { @for note in notes.iter().take(LISTED) { li { a href=(address::of("notes", &note.id)) { (note.title) } } } }
        }
    }
}
