//! Work that is not finished: who has it, taking it and finishing it.

use cairn_api::{Claim, Error, ErrorCode, NoteSet, Operations, State, Summary};
use cairn_note::Kind;
use cairn_rules::Scope;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::layout::Page;
use crate::paging::Paging;
use crate::reply::Reply;
use crate::visitor::Visitor;
use crate::{address, piece};

const ROWS: usize = 50;

pub(crate) fn list(visitor: &Visitor, _: String, query: &Fields) -> Result<Page, Error> {
    let paging = Paging::new("/work", query, ROWS);
    let work = visitor.notebook.notes_in(NoteSet::Work, paging.window)?;
    let body = html! {
        h1 { "Active work" }
        p.quiet { "Tasks and work in progress, newest first. Only one person or agent can claim each." }
        @if work.total == 0 { p.empty { "Nothing is open." } }
        ul.rows { @for task in &work.items { li.timed { div { (piece::row(task)) } (buttons(visitor, task)) } } }
        (paging.footer(work.total))
    };
    Ok(Page::new("Active work", body).section("Work"))
}

pub(crate) fn act(visitor: &Visitor, task: String, form: &Fields) -> Result<Reply, Error> {
    let notebook = &visitor.notebook;
    let (done, receipt) = match form.get("do") {
        "claim" => ("Claimed. It is yours.", notebook.claim_task(task, Claim::default())),
        "release" => ("Given back.", notebook.claim_task(task, Claim::default().release(true))),
        "finish" => ("Finished.", notebook.finish_task(task, form.options())),
        _ => {
            return Err(Error::new(
                ErrorCode::InvalidRequest,
                "nothing was chosen",
                "claim or finish it",
            ));
        }
    };
    let back = form.given("back");
    Ok(Reply::of(done, back.as_deref().map(address::on_this_site), receipt?))
}

/// Nothing, unless the note is work that is still open.
pub(super) fn buttons(visitor: &Visitor, task: &Summary) -> Markup {
    let is_open = task.state == State::Current
        && task.kind.parse().is_ok_and(Kind::is_work)
        && !task.status.as_deref().is_some_and(cairn_note::ends_work);
    let may_claim = visitor.may(Scope::Write, Some(&task.path));
    let controls = html! {
        (piece::hidden("back", &visitor.here))
        @match &task.claimed_by {
            None if may_claim => button name="do" value="claim" { "Claim" },
            Some(holder) if may_claim && *holder == visitor.notebook.caller().name => button name="do" value="release" { "Give back" },
            _ => {},
        }
        button name="do" value="finish" { "Finish" }
    };
    html! {
        @if is_open && visitor.may(Scope::Propose, Some(&task.path)) { .buttons { (visitor.form(&address::of("tasks", &task.path), controls)) } }
    }
}
