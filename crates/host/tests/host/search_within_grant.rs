//! What lies outside a grant leaves no trace in search, similar notes or context.

use cairn_api::{ContextQuery, ListQuery, NewNote, Operations, SearchQuery};
use cairn_host::{Host, Options};
use cairn_rules::Caller;
use serde_json::json;

use crate::scratch::Scratch;

#[test]
fn hidden_notes_change_no_answer() -> Result<(), Box<dyn std::error::Error>> {
    let scratch = Scratch::new();
    let notebook = Host::open(&scratch.notebook("a"), Options::default())?;
    let grant = json!({"rules": {"open": ["read", "write"]}});
    let guest = Caller { grant: serde_json::from_value(grant)?, ..notebook.owner() };
    let (owner, guest) = (notebook.handle(notebook.owner()), notebook.handle(guest));
    let note = |place: &str, title: &str| {
        NewNote::default().folder(place.to_owned()).title(title).kind("decision".to_owned())
    };

    // Each hidden note is tied to a visible one: before it, after it, or by a link.
    let hidden = owner.create_note(note("vault", "The merger with Acme"))?;
    let plan = owner.create_note(note("open", "The merger plan").supersedes([hidden.id]))?;
    let old = owner.create_note(note("open", "A horse for the parade"))?;
    owner.create_note(note("vault", "A house for Acme").supersedes([old.id]))?;
    let answers = || -> Result<_, cairn_api::Error> {
        let mut answers =
            vec![json!(guest.context(ContextQuery::default().q("merger".to_owned()))?)];
        for query in ["merger plan", "acme", "house", "acm*", "parade"] {
            let query = SearchQuery::default().q(query);
            answers.push(json!(guest.search(query.clone())?));
            answers.push(json!(guest.search(query.clone().all(true))?));
            answers.push(json!(guest.search(query.as_of("2999-01-01".to_owned()))?));
        }
        answers.push(json!(guest.list_notes(ListQuery::default().field(["title".to_owned()]))?));
        answers.push(json!(guest.list_notes(ListQuery::default().under("aul".to_owned()))?));
        Ok(json!(answers).to_string())
    };
    let before = answers()?;
    assert!(before.contains(&plan.id) && before.contains("A horse"), "{before}");
    assert!(!before.to_lowercase().contains("acme") && !before.contains("vault"), "{before}");

    // More than there are layers, so the guest's searcher is both extended and made anew.
    for number in 0..20 {
        let body = format!("Acme's house merger, see [[{}]]", plan.id);
        owner.create_note(note("vault", &format!("The merger plan {number}")).body(body))?;
        assert_eq!(answers()?, before);
    }
    let receipt = guest.create_note(note("open", "The new merger plan").similar(true))?;
    assert_eq!(receipt.similar.iter().map(|note| &note.id).collect::<Vec<_>>(), [&plan.id]);
    Ok(notebook.close()?)
}

#[test]
fn a_hidden_note_is_told_neither_for_a_pin_nor_for_a_file() -> Result<(), Box<dyn std::error::Error>>
{
    let scratch = Scratch::new();
    let notebook = Host::open(&scratch.notebook("a"), Options::default())?;
    let grant = serde_json::from_value(json!({"rules": {"open": ["read"]}}))?;
    let (owner, guest) =
        (notebook.handle(notebook.owner()), notebook.handle(Caller { grant, ..notebook.owner() }));
    for place in ["open", "vault"] {
        let note = NewNote::default().folder(place.to_owned()).title(place);
        owner.create_note(note.pin(true).applies_to(["src/**".to_owned()]))?;
    }

    let pinned = guest.context(ContextQuery::default())?.pinned;
    let on_file = guest.context(ContextQuery::default().file(["src/a.rs".to_owned()]))?.notes;

    for told in [pinned, on_file] {
        assert_eq!(Vec::from_iter(told.iter().map(|note| &note.title)), ["open"]);
    }
    Ok(())
}
