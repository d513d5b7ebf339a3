//! Text that is given as a file, or on stdin.

use std::io::Read;
use std::path::Path;

use cairn_api::{Error, ErrorCode};
use cairn_note::Text;
use cairn_note::limits::NOTE_BYTES;

use crate::error::invalid;

/// Reads a file, or stdin for `-`, stopping as soon as it is too long for a note.
pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    let name = if path == "-" { "the input".into() } else { path.display().to_string() };
    let unreadable = |error| invalid(format!("cannot read {name}: {error}"), "check the path");
    let source: Box<dyn Read> = match path == "-" {
        true => Box::new(std::io::stdin()),
        false => Box::new(std::fs::File::open(path).map_err(unreadable)?),
    };
    let mut bytes = Vec::new();
    source.take(NOTE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() > NOTE_BYTES {
        let message = format!("{name} is over the limit of {} MiB a note", NOTE_BYTES >> 20);
        return Err(Error::new(ErrorCode::TooLarge, message, "split it over several notes"));
    }
    let read = Text::decode(&bytes);
    match read.problem() {
        Some(problem) => {
            Err(invalid(format!("cannot read {name}: at {problem}"), "save it as UTF-8"))
        }
        None => Ok(read.text.into()),
    }
}

/// `text` as it is, or what is on stdin if it is `-`.
pub(crate) fn or_stdin(text: String) -> Result<String, Error> {
    if text != "-" {
        return Ok(text);
    }
    let nothing = || {
        invalid(
            "`-` reads stdin, and there was nothing on it",
            "pipe the text in, or give it as it is",
        )
    };
    Some(read_text(Path::new("-"))?).filter(|read| !read.is_empty()).ok_or_else(nothing)
}

/// As [`or_stdin`], without the line end that `echo` adds.
pub(crate) fn one_value(text: String) -> Result<String, Error> {
    let is_piped = text == "-";
    let text = or_stdin(text)?;
    let bare = text.strip_suffix('\n').filter(|_| is_piped).map(|line| line.trim_end_matches('\r'));
    Ok(bare.unwrap_or(&text).into())
}

pub(crate) fn once_only() -> Error {
    invalid("`-` is given twice, and stdin can be read once", "give one of the texts as it is")
}
