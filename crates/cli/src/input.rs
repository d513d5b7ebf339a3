//! Text that is given as a file.

use std::io::Read;
use std::path::Path;

use cairn_api::{Error, ErrorCode};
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
    String::from_utf8(bytes).map_err(|error| {
        let message = format!("{name} is not UTF-8: {}", error.utf8_error());
        invalid(message, "save it as UTF-8")
    })
}
