//! How sync is doing, and what waits. It says "In sync" only of what the remote has just confirmed.

use cairn_api::{Error, Operations, Status, SyncOptions, Warning};
use cairn_note::count;
use cairn_rules::Scope;
use chrono::{DateTime, TimeDelta, Utc};
use maud::{Markup, html};

use crate::fields::Fields;
use crate::reply::Reply;
use crate::visitor::Visitor;
use crate::{piece, words};

/// What goes away by itself, is how someone chose to work, or is said by the first tile.
const HARMLESS: [&str; 4] = ["unpublished", "no_remote", "displaced_index", "slow_remote"];

/// Several of a daemon's usual looks at the remote.
const FRESH: TimeDelta = TimeDelta::seconds(60);

const IN_SYNC: &str = "In sync";

pub(crate) fn sync(visitor: &Visitor, _: String, _: &Fields) -> Result<Reply, Error> {
    let report = visitor.notebook.sync(SyncOptions::default())?;
    let received = count(report.pulled, "change");
    let done = format!("Synced: received {received}, and published {}.", report.pushed);
    Ok(Reply::Redirect("/".into(), vec![done]))
}

fn synced(status: &Status) -> Option<DateTime<Utc>> {
    status.synced.as_deref()?.parse().ok()
}

fn has(status: &Status, code: &str) -> bool {
    status.warnings.iter().any(|warning| warning.code == code)
}

fn troubles(status: &Status) -> impl Iterator<Item = &Warning> {
    status.warnings.iter().filter(|warning| !HARMLESS.contains(&&*warning.code))
}

fn headline(status: &Status, now: DateTime<Utc>) -> &'static str {
    match () {
        () if has(status, "no_remote") => "Not shared",
        () if has(status, "offline") => "Offline",
        () if troubles(status).next().is_some() => "Needs attention",
        () if has(status, "slow_remote") => "No answer yet",
        () if status.unpublished > 0 => "Not published yet",
        () if synced(status).is_some_and(|time| now - time < FRESH) => IN_SYNC,
        () => "Not checked lately",
    }
}

pub(super) fn tiles(visitor: &Visitor, status: &Status) -> Markup {
    let troubles = Vec::from_iter(troubles(status));
    let state = headline(status, Utc::now());
    let tile = |address: &str, number: usize, noun: &str, purpose: &str| {
        html! {
            a.tile.calls[number > 0 && !purpose.is_empty()] href=(address) {
                strong { (number) } span { (noun) @if number != 1 { "s" } (purpose) }
            }
        }
    };
    html! {
        .tiles {
            .tile.sync.calls[!troubles.is_empty() || has(status, "slow_remote")].well[state == IN_SYNC] {
                strong { (state) }
                @if has(status, "no_remote") { span { "There is no remote" } } @else {
                    @if has(status, "slow_remote") { span { "Waiting for the remote" } }
                    @if status.unpublished > 0 { span { (count(status.unpublished, "change")) " only on this machine" } }
                    span { @match synced(status) { Some(time) => { "Last synced " (piece::ago(time)) } None => "Never synced" } }
                    @if visitor.may(Scope::Propose, None) { (visitor.form("/sync", html! { button.plain { "Sync now" } })) }
                }
            }
            (tile("/browse", status.notes, "note", ""))
            (tile("/proposals", status.proposals, "proposal", " to review"))
            (tile("/conflicts", status.conflicts, "conflict", " to settle"))
        }
        @for trouble in troubles { (words::trouble(&trouble.message, &trouble.next)) }
        @if !status.left_out.is_empty() {
            details.quiet {
                summary { "Files in the folder that Cairn does not publish" }
                ul { @for file in &status.left_out { li { code { (file.path) } " " (words::remark(&file.reason)) } } }
                @if status.more_left_out > 0 { p { "And " (status.more_left_out) " more." } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_in_sync_only_if_the_remote_has_just_said_so() {
        let now = "2030-01-01T12:00:00Z".parse().unwrap();
        let fresh = Status::default().synced("2030-01-01T11:59:50Z".to_owned());
        let with = |code: &str| fresh.clone().warnings([Warning::default().code(code)]);
        let old = Status::default().synced("2030-01-01T11:00:00Z".to_owned());

        assert_eq!(headline(&fresh, now), IN_SYNC);
        for status in [
            with("offline"),
            with("slow_remote"),
            with("refused"),
            old,
            Status::default(),
            fresh.clone().unpublished(1usize),
        ] {
            assert_ne!(headline(&status, now), IN_SYNC, "{status:?}");
        }
    }
}
