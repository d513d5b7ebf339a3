//! Saying in an answer which notebook each of its notes is in.

use cairn_api::Reply;

pub(crate) fn reply(reply: &mut Reply, name: &Option<String>) {
    let places: Vec<&mut Option<String>> = match reply {
        Reply::read_note(note) => vec![&mut note.summary.notebook],
        Reply::list_notes(list) => list.notes.iter_mut().map(|note| &mut note.notebook).collect(),
        Reply::weighed_search(found) => {
            found.hits.hits.iter_mut().map(|hit| &mut hit.summary.notebook).collect()
        }
        Reply::conflicts(open) => {
            open.conflicts.iter_mut().map(|open| &mut open.notebook).collect()
        }
        Reply::audit(audit) => audit.findings.iter_mut().map(|found| &mut found.notebook).collect(),
        Reply::undo(undone) => undone.revived.iter_mut().map(|note| &mut note.notebook).collect(),
        Reply::recall(recalled) => {
            let corrections = recalled.corrections.iter_mut();
            let corrected = corrections.flat_map(|one| one.by.iter_mut().chain([&mut one.note]));
            let items = recalled.context.sections_mut().into_iter().flatten().chain(corrected);
            items.map(|item| &mut item.notebook).collect()
        }
        Reply::create_notes(batch) => {
            batch.receipts.iter_mut().map(|receipt| &mut receipt.notebook).collect()
        }
        Reply::create_note(receipt)
        | Reply::retract_note(receipt)
        | Reply::edit_note(receipt)
        | Reply::supersede_by(receipt)
        | Reply::confirm_note(receipt)
        | Reply::claim_task(receipt)
        | Reply::finish_task(receipt)
        | Reply::delete_note(receipt)
        | Reply::resolve(receipt) => {
            let similar = receipt.similar.iter_mut().map(|note| &mut note.notebook);
            similar.chain([&mut receipt.notebook]).collect()
        }
        _ => Vec::new(),
    };
    places.into_iter().for_each(|place| place.clone_from(name));
}
