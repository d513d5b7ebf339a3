//! From a request to the function that carries it out.

use std::time::Duration;

use cairn_api::{Recall, Reply, Request};
use cairn_error::{ErrorCode, Result};
use cairn_rules::Caller;

use crate::access::require;
use crate::checkout::verbs;
use crate::notebook::Notebook;
use crate::operations::{
    audit, batch, browse, confirm, conflicts, context, create, diff, edit, events, files, folder,
    history, import, list, notes, reconcile, resolve, review, search, status, supersede, tags,
    tasks, undo, upkeep, upload,
};
use crate::redact;
use crate::view::evidence::Code;
use crate::view::ranking::Searches;
use crate::view::{View, activity};
use crate::write::route::Writes;

/// How long a hook's answer may wait for the code's history. The hook gives up altogether after two seconds.
const HISTORY_IN_A_HOOK: Duration = Duration::from_millis(700);

/// Carries out `request` for `caller`.
pub fn run(
    notebook: &Notebook,
    caller: &Caller,
    request: Request,
) -> Result<Reply, cairn_api::Error> {
    require(&caller.grant, request.needs())?;
    dispatch(notebook, caller, request).map_err(|error| match error.code {
        ErrorCode::Internal => redact::internal(caller, error.into()).into(),
        _ => error,
    })
}

fn dispatch(
    notebook: &Notebook,
    caller: &Caller,
    request: Request,
) -> Result<Reply, cairn_api::Error> {
    let shown = std::cell::OnceCell::new();
    let is_unasked = matches!(&request, Request::recall { recall } if recall.is_unasked);
    let judge = caller.code.as_ref().map(|top| notebook.checkouts.judge(top.as_ref()));
    let code = judge.map(|judge| Code::new(judge.within(is_unasked.then_some(HISTORY_IN_A_HOOK))));
    let view = || {
        let view =
            notebook.look().map(|now| View::new(&shown.get_or_init(|| now).snapshot, caller));
        view.map(|view| view.in_code(code.as_ref()))
    };
    let writes = Writes { notebook, caller };
    let searches = Searches { index: &notebook.search, embeddings: &notebook.embeddings };
    Ok(match request {
        Request::read_note { reference } => Reply::read_note(notes::read(&view()?, &reference)?),
        Request::links { reference } => Reply::links(notes::links(&view()?, &reference)?),
        Request::list_notes { query } => Reply::list_notes(list::list(&view()?, searches, &query)?),
        Request::tags { query } => Reply::tags(tags::tags(&view()?, searches, &query)?),
        Request::diff { reference, query } => {
            Reply::diff(diff::diff(&view()?, &reference, &query)?)
        }
        Request::search { query } => {
            Reply::search(search::search(&view()?, searches, &query)?.hits)
        }
        Request::weighed_search { query } => {
            Reply::weighed_search(search::search(&view()?, searches, &query)?)
        }
        Request::context { query } => {
            let recall = Recall::default().query(query);
            Reply::context(context::recall(&view()?, searches, notebook, &recall)?.context)
        }
        Request::recall { recall } => {
            Reply::recall(context::recall(&view()?, searches, notebook, &recall)?)
        }
        Request::audit { query } => Reply::audit(audit::audit(&view()?, searches, &query)?),
        Request::conflicts {} => Reply::conflicts(conflicts::list(&view()?)?),
        Request::conflict_page { id } => {
            let snapshot = &notebook.look()?.snapshot;
            let view = View::new(snapshot, caller).in_code(code.as_ref());
            Reply::conflict_page(conflicts::page(&view, snapshot, &id)?)
        }
        Request::note_page { reference } => {
            Reply::note_page(browse::note_page(&view()?, &reference)?)
        }
        Request::folder_page { path, family, window } => {
            Reply::folder_page(folder::folder_page(&view()?, &path, &family, window)?)
        }
        Request::notes_in { set, window } => {
            Reply::notes_in(browse::notes_in(&view()?, &set, window)?)
        }
        Request::follow_links { from, links } => {
            Reply::follow_links(browse::follow_links(&view()?, &from, &links)?)
        }
        Request::hits_page { query, window } => {
            Reply::hits_page(search::hits_page(&view()?, searches, &query, window)?)
        }
        Request::facets {} => Reply::facets(browse::facets(&view()?)),
        Request::recent_authors { window, each } => Reply::recent_authors(
            activity::recent_authors(&view()?, &notebook.activity, window, each)?,
        ),
        Request::writes_by { author, window } => {
            Reply::writes_by(activity::writes_by(&view()?, &notebook.activity, &author, window)?)
        }
        Request::read_version { path, etag } => {
            Reply::read_version(history::read_version(&view()?, &path, &etag)?)
        }
        Request::log { query } => Reply::log(history::log(&view()?, &query)?),
        Request::revisions { query } => Reply::revisions(history::revisions(&view()?, &query)?),
        Request::compare { from, to } => Reply::compare(history::compare(&view()?, &from, &to)?),
        Request::read_revision { path, at } => {
            Reply::read_revision(history::read_revision(&view()?, &path, &at)?)
        }
        Request::diff_file { path, from, to } => {
            Reply::diff_file(history::diff_file(&view()?, &path, [&from, &to])?)
        }
        Request::waiting {} => Reply::waiting(review::waiting(&view()?, notebook)?),
        Request::status {} => Reply::status(status::status(&view()?, notebook)?),

        Request::list_files { under, after } => {
            Reply::list_files(files::list(notebook, caller, under, after)?)
        }
        Request::read_file { path } => Reply::read_file(files::read(notebook, caller, &path)?),
        Request::next_events { after, wait } => {
            Reply::next_events(events::next(notebook, caller, after, wait)?)
        }

        Request::create_note { note } => {
            Reply::create_note(create::add(writes, searches, code.as_ref(), note)?)
        }
        Request::create_notes { batch } => {
            Reply::create_notes(batch::add_all(writes, code.as_ref(), batch)?)
        }
        Request::import { import } => Reply::import(import::import(writes, &import)?),
        Request::supersede_by { reference, replacement } => {
            Reply::supersede_by(supersede::by_existing(writes, &view()?, reference, replacement)?)
        }
        Request::confirm_note { reference, confirmation } => {
            Reply::confirm_note(confirm::confirm(writes, &view()?, reference, confirmation)?)
        }
        Request::claim_task { reference, claim } => {
            Reply::claim_task(tasks::claim(writes, reference, claim)?)
        }
        Request::finish_task { reference, options } => {
            Reply::finish_task(tasks::finish(writes, reference, options)?)
        }
        Request::undo { undo } => Reply::undo(undo::undo(writes, undo)?),
        Request::retract_note { reference, retraction } => {
            Reply::retract_note(create::retract(writes, &view()?, reference, retraction)?)
        }
        Request::edit_note { reference, edit, if_match } => {
            Reply::edit_note(edit::edit(writes, &view()?, reference, edit, if_match)?)
        }
        Request::delete_note { reference, options, if_match } => {
            Reply::delete_note(edit::delete(writes, reference, options, if_match)?)
        }
        Request::resolve { id, resolution } => {
            Reply::resolve(resolve::resolve(writes, id, resolution)?)
        }
        Request::write_file { path, bytes, how } => {
            Reply::write_file(upload::upload(writes, &path, Some(&bytes), &how)?)
        }
        Request::delete_file { path, how } => {
            Reply::delete_file(upload::upload(writes, &path, None, &how)?)
        }
        Request::reconcile { path, edit, how } => {
            Reply::reconcile(reconcile::reconcile(writes, &path, edit, &how)?)
        }
        Request::pull_folder { folder } => Reply::pull_folder(verbs::pull(writes, &folder)),
        Request::commit_folder { folder, message } => {
            Reply::commit_folder(verbs::commit(writes, &folder, &message))
        }

        Request::proposals {} => Reply::proposals(review::list(notebook, caller)?),
        Request::proposal { id } => Reply::proposal(review::show(notebook, caller, &id)?),
        Request::proposal_page { id, window } => {
            Reply::proposal_page(review::page(notebook, caller, &id, window)?)
        }
        Request::accept { id, review } => Reply::accept(review::accept(writes, &id, &review)?),
        Request::reject { id, review } => {
            Reply::reject(review::reject(notebook, caller, &id, &review)?)
        }

        Request::sync { options } => Reply::sync(upkeep::sync(notebook, caller, &options)?),
        Request::publish {} => Reply::publish(upkeep::publish(notebook, caller)?),
        Request::catch_up {} => Reply::catch_up(upkeep::catch_up(notebook, caller)?),
        Request::reach_remote {} => Reply::reach_remote(upkeep::reach_remote(notebook)?),
        Request::publishing {} => Reply::publishing(notebook.publishing()),
        Request::commit_saves {} => Reply::commit_saves(upkeep::commit_saves(notebook, caller)?),
        Request::check_index {} => Reply::check_index(upkeep::check_index(notebook)?),
        Request::rebuild_index {} => Reply::rebuild_index(upkeep::rebuild_index(notebook)?),
        Request::sign_in_link {} => {
            Reply::sign_in_link(notebook.options.sign_in.get().map(|link| link()))
        }
        Request::metrics {} => Reply::metrics(status::metrics(notebook)?),
    })
}
