//! `add` and `edit` in the person's editor.

use cairn_api::{
    Edit, EditNote, Error, ErrorCode, NewNote, Note, Operations, Receipt, State, WriteOptions,
};
use cairn_library::Notebooks;
use cairn_note::{Document, Kind, Text, fields, one_line};

use crate::context::Context;
use crate::editor::Draft;
use crate::error::invalid;

const GUIDE: &str = "<!-- The first line is the fact, in a sentence. What follows is its text. Leave this empty to give up. -->";

/// What is said of a note that the person has left as it was.
pub(super) const UNCHANGED: &str = "unchanged:";

/// A write, once all of its input has been read.
pub(super) type Write = Box<dyn FnOnce(&Notebooks) -> Result<Receipt, Error>>;

/// Has the person write or finish `note`.
pub(super) fn fact(note: NewNote) -> Result<(Draft, NewNote), Error> {
    let (draft, text) =
        Draft::edit("note.md", &format!("{}\n\n{}\n{GUIDE}\n", one_line(&note.title), note.body))?;
    let text = text.replace("\r\n", "\n").replace(GUIDE, "");
    if !Document::split(text.trim_start()).open.is_empty() {
        let next = "start with the fact, and give tags and the like as options, or --private";
        return Err(
            draft.kept(invalid("the text starts with a header, so nothing was written", next))
        );
    }
    let (title, body) = text.trim_start().split_once('\n').unwrap_or((text.trim(), ""));
    if title.trim().is_empty() {
        return Err(invalid(
            "the text is empty, so nothing was written",
            "write the fact on the first line",
        ));
    }
    let body = body.trim_start_matches('\n').trim_end();
    let body = if body.is_empty() { String::new() } else { format!("{body}\n") };
    Ok((draft, note.title(title.strip_prefix("# ").unwrap_or(title).trim()).body(body)))
}

/// Has the person edit a note. A fact is not rewritten, so its new text supersedes it.
pub(super) fn edit(
    context: &Context,
    reference: String,
    if_match: Option<String>,
    options: WriteOptions,
) -> Result<(&'static str, Write), Error> {
    let (note, file) = context.as_owner(|notebooks| {
        let note = notebooks.read_note(reference)?;
        let file = notebooks
            .handle(note.summary.notebook.as_deref())?
            .read_file(note.summary.path.clone())?;
        Ok((note, file))
    })?;
    if if_match.as_ref().is_some_and(|etag| etag.trim_matches('"') != note.etag) {
        return Err(Error::new(
            ErrorCode::PreconditionFailed,
            "the note no longer has that etag",
            "read it again",
        ));
    }
    if note.summary.kind.parse().is_ok_and(Kind::is_fact) && note.summary.id != note.summary.path {
        return correct(note, options);
    }
    let (path, saved) = (note.summary.path.clone(), Text::decode(&file.bytes));
    if let Some(problem) = saved.problem() {
        return Err(Error::new(
            ErrorCode::EditFailed,
            format!("{path} cannot be edited exactly: at {problem}"),
            "open the file itself",
        ));
    }
    let old = saved.text.into_owned();
    let (draft, new) = Draft::edit(path.rsplit('/').next().unwrap_or(&path), &old)?;
    if new == old {
        return Ok(unchanged(note));
    }
    if new.trim().is_empty() {
        return Err(invalid(
            "the text is empty, so nothing was written",
            "`cairn delete` deletes a note",
        ));
    }
    let edit = EditNote::new(Edit::Rewrite { old, new }, options);
    Ok((
        "edited",
        Box::new(move |notebooks| {
            let notebook = notebooks.handle(note.summary.notebook.as_deref())?;
            let receipt =
                notebook.edit_note(path, edit, if_match).map_err(|error| draft.kept(error))?;
            Ok(receipt.notebook(note.summary.notebook))
        }),
    ))
}

fn correct(old: Note, options: WriteOptions) -> Result<(&'static str, Write), Error> {
    if old.summary.state != State::Current {
        let message = format!("{} is not current, so its text is history", old.summary.path);
        let next = "`cairn show` names what took its place; edit that";
        return Err(Error::new(ErrorCode::Superseded, message, next));
    }
    let (draft, new) = fact(NewNote::default().title(&old.summary.title).body(&old.body))?;
    if new.title == one_line(&old.summary.title)
        && new.body.trim() == old.body.replace("\r\n", "\n").trim()
    {
        return Ok(unchanged(old));
    }
    let new = new
        .supersedes([old.summary.id])
        .fields(fields::lasting([&old.fields], chrono::Utc::now()))
        .options(options);
    let write =
        |notebooks: &Notebooks| notebooks.create_note(new).map_err(|error| draft.kept(error));
    Ok(("superseded by", Box::new(write)))
}

fn unchanged(Note { summary, etag, .. }: Note) -> (&'static str, Write) {
    let receipt = Receipt::default().id(summary.id).path(summary.path).notebook(summary.notebook);
    (UNCHANGED, Box::new(move |_| Ok(receipt.etag(etag).state(summary.state).duplicate(true))))
}
