//! Taking writes back. The page shows what that would do, and its form names exactly those writes.

use cairn_api::{Error, ErrorCode, Operations, Undo, Undone};
use cairn_note::count;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::Page;
use crate::reply::Reply;
use crate::visitor::Visitor;
use crate::{address, piece, words};

/// A longer list starts folded.
const UNFOLDED: usize = 50;

pub(crate) fn preview(visitor: &Visitor, _: String, query: &Fields) -> Result<Page, Error> {
    let author = query.get("author");
    let dry_run = |undo: Undo| visitor.notebook.undo(undo.dry_run(true));
    let commits = match query.given("commit") {
        Some(commit) => vec![commit],
        None => {
            // A user's name stands for their agents too, but those have pages of their own.
            let all =
                dry_run(Undo::default().author(query.given("author")).since(query.given("since")));
            let writes = all.map(|found| found.writes).or_else(|error| {
                if error.code == ErrorCode::NotFound { Ok(Vec::new()) } else { Err(error) }
            })?;
            writes
                .into_iter()
                .filter(|write| write.author == author)
                .map(|write| write.commit)
                .collect()
        }
    };
    if commits.is_empty() {
        let message = format!("{author} has written nothing in that time");
        return Err(Error::new(ErrorCode::NotFound, message, "go back, and choose a longer one"));
    }
    let plan = dry_run(Undo::default().commits(commits.clone()))?;
    let title = format!("Undo {}", count(plan.writes.len(), "write"));
    let controls = html! {
        (piece::hidden("commits", &commits.join(" "))) (piece::hidden("author", author))
        (visitor.save_buttons(&title, &address::author(author)))
    };
    let body = html! {
        .narrow {
            h1 { (title) }
            p.quiet { "Later work by others is kept. History keeps everything, and the undo can itself be undone." }
            @if plan.removed.is_empty() && plan.restored.is_empty() { p.empty { "There is nothing left to take back. It has been undone already, or later work builds on it." } }
            @else { (effects(&plan)) (visitor.form("/undo", controls)) }
        }
    };
    Ok(Page::new(title, body))
}

pub(crate) fn undo(visitor: &Visitor, _: String, form: &Fields) -> Result<Reply, Error> {
    let commits = Vec::from_iter(form.get("commits").split_whitespace().map(String::from));
    if commits.is_empty() {
        return Err(Error::new(
            ErrorCode::InvalidRequest,
            "no write was chosen",
            "choose one on its author's page",
        ));
    }
    let undone = visitor.notebook.undo(Undo::default().commits(commits).options(form.options()))?;
    let done = match undone.commit {
        Some(_) => format!("Undid {}.", count(undone.writes.len(), "write")),
        None => "There was nothing left to take back.".into(),
    };
    let kept = Some(undone.kept.len()).filter(|kept| *kept > 0);
    let kept = kept.map(|kept| format!("later work was kept in {}", count(kept, "file")));
    let place = form.given("author").map_or("/".into(), |name| address::author(&name));
    Ok(Reply::written(
        &done,
        &place,
        undone.proposal,
        undone.warnings.into_iter().chain(kept).collect(),
    ))
}

fn effects(plan: &Undone) -> Markup {
    let file = |path: &String| html! { a href=(address::of("history", path)) { (path) } };
    html! {
        @for warning in &plan.warnings { p.alert { (words::remark(warning)) } }
        (list("Takes back", &plan.writes, |write| html! { (write.message) small { (write.author) " · " (piece::ago(write.time.parse().unwrap_or_default())) } }))
        (list("Holds again", &plan.revived, |note| html! { a href=(address::file(&note.path)) { (note.title) } }))
        (list("Stays, because of later work", &plan.kept, |kept| html! { (file(&kept.path)) small { (words::remark(&kept.reason)) } }))
        (list("Changes or brings back", &plan.restored, file))
        (list("Deletes", &plan.removed, file))
    }
}

fn list<T>(heading: &str, items: &[T], row: impl Fn(&T) -> Markup) -> Markup {
    html! {
        @if !items.is_empty() {
            details.card open[items.len() <= UNFOLDED] {
                summary { strong { (heading) } " (" (items.len()) ")" }
                ul.rows { @for item in items { li { (row(item)) } } }
            }
        }
    }
}
