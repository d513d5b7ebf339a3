//! `search_files`: substring search by reading every file, which needs no index on the server.

use std::time::{Duration, Instant};

use cairn_api::{ErrorCode, FileMeta};
use cairn_note::{fold, is_derived};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::argument::Arguments;
use crate::bound;
use crate::error::Result;
use crate::store::Store;

const MATCHES: usize = 20;

/// Well within the minute after which clients give up. The next call goes on from there.
const PATIENCE: Duration = Duration::from_secs(10);

/// Enough to judge a match by, and how much of that comes before it.
const SNIPPET_CHARS: usize = 200;
const LEAD_CHARS: usize = 60;

#[derive(Default, Serialize, ToSchema)]
pub(super) struct Matches {
    matches: Vec<Match>,
    /// How many files were too large to look into.
    skipped: usize,
    next: Option<String>,
}

/// The first match in a file. One in its path alone has no line.
#[derive(Serialize, ToSchema)]
struct Match {
    path: String,
    line: Option<usize>,
    snippet: Option<String>,
}

pub(super) fn search(store: &Store, mut arguments: Arguments) -> Result<Value> {
    let query = fold(&arguments.take::<String>("query")?.replace("\r\n", "\n"));
    let limit = arguments.limit(MATCHES)?;
    let mut files =
        store.files.list(arguments.take("under")?, arguments.take("cursor")?)?.peekable();
    let (start, mut size, mut found) = (Instant::now(), 0, Matches::default());
    while let Some(file) = &files.next().transpose()? {
        let is_too_large = file.size > store.searched_bytes;
        let may_be_text = may_be_text(file);
        found.skipped += usize::from(is_too_large && may_be_text);
        let inside = if may_be_text && !is_too_large { look(store, file, &query)? } else { None };
        if inside.is_some() || fold(&file.name).contains(&query) {
            let (line, snippet) = inside.unzip();
            let hit = Match { path: file.name.clone(), line, snippet };
            size += bound::size(&hit);
            found.matches.push(hit);
        }
        let is_full = found.matches.len() == limit || size > bound::PAGE_BYTES;
        if files.peek().is_some() && (is_full || start.elapsed() > PATIENCE) {
            found.next = Some(file.name.clone());
            break;
        }
    }
    let mut reply = bound::hinted(&found, bound::by_cursor(found.next.as_deref()));
    if found.skipped > 0 {
        let most = store.searched_bytes;
        bound::tell(&mut reply, format!("Files over {most} bytes were skipped: use `read_file`."));
    }
    Ok(reply)
}

fn may_be_text(file: &FileMeta) -> bool {
    let kind = &file.content_type;
    let media = ["image/", "audio/", "video/", "application/pdf"];
    kind.ends_with("+xml") || !media.iter().any(|media| kind.starts_with(media))
}

fn look(store: &Store, file: &FileMeta, query: &str) -> Result<Option<(usize, String)>> {
    let bytes = match store.files.read(file.name.clone()) {
        Err(error) if error.code == ErrorCode::NotFound => return Ok(None),
        content => content?.bytes,
    };
    let text = bound::as_text(&bytes).filter(|_| !is_derived(&file.name, &bytes));
    Ok(text.and_then(|text| first_match(text, query)))
}

/// The number of the first line that holds the folded `query`, and the words around it.
fn first_match(text: &str, query: &str) -> Option<(usize, String)> {
    let folded = fold(&text.replace("\r\n", "\n"));
    let before = &folded[..folded.find(query)?];
    let line = before.matches('\n').count();
    // Folding keeps lines, but may shift columns a little.
    let column = before.rsplit('\n').next()?.chars().count();
    let words = text.lines().nth(line)?.chars().skip(column.saturating_sub(LEAD_CHARS));
    Some((line + 1, words.take(SNIPPET_CHARS).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_accents_and_line_ends_do_not_hide_a_match() {
        let text = "Menu\r\nThe CAFE\u{301} opens\r\nat nine\r\n";
        let found = first_match(text, &fold("caf\u{e9} opens\nat"));
        assert_eq!(found, Some((2, "The CAFE\u{301} opens".into())));
    }

    #[test]
    fn a_snippet_is_the_part_of_a_long_line_that_matches() {
        let text = format!("{0} needle {0}", "語".repeat(5000));
        let (_, snippet) = first_match(&text, "needle").unwrap();
        assert!(snippet.contains("needle") && snippet.chars().count() == SNIPPET_CHARS);
    }
}
