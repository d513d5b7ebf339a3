//! Recording a citation.

use std::path::Path;

use cairn_error::{Error, ErrorCode, Result};
use cairn_git::CodeRepository;
use cairn_note::limits::{CITATIONS, CODE_PATH_BYTES};
use cairn_note::{Citation, Lines, one_line};

use crate::checkout::Checkout;
use crate::comparison::Sought;
use crate::files::Unread;
use crate::fingerprint::Fingerprint;
use crate::judge::Judge;
use crate::source::{Comments, FILE_BYTES};

/// What a note is about is near its start.
const BODY_BYTES: usize = 4096;

const EXAMPLE: &str = "cite a file from the top of the linked code, as in src/db.rs:10-20";

/// What a note says. The cited lines that share its words are the ones that matter most to it.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    /// The note's title.
    pub title: &'a str,
    /// Its text.
    pub body: &'a str,
}

/// Records each `PATH[:START-END]` that was `typed`, as the worktree has it now.
pub fn cite(judge: &Judge, typed: &[String], statement: Statement) -> Result<Vec<Citation>> {
    if typed.len() > CITATIONS {
        let message = format!("a note cites at most {CITATIONS} places");
        return Err(Error::new(ErrorCode::TooLarge, message, "write one note for each fact"));
    }
    let checkout = judge.checkout().ok_or_else(|| {
        Error::invalid("the linked code cannot be read", "check that `git status` works there")
    })?;

    let (head, root) = judge.head().zip(checkout.first_commit()).ok_or_else(|| {
        Error::invalid("the linked code has no commit yet", "commit it once, then cite it")
    })?;
    let body = &statement.body[..statement.body.floor_char_boundary(BODY_BYTES)];
    let words = format!("{}\n{body}", statement.title);
    let mut citations = Vec::new();
    for typed in typed {
        let mut citation = record(checkout, typed, &words).map_err(|why| {
            let inside = Path::new(typed).strip_prefix(&checkout.code.top).ok();
            let typed = inside.and_then(Path::to_str).unwrap_or(typed);
            Error::invalid(
                format!("cannot cite {:?}: {why}", format!("{:.200}", one_line(typed))),
                EXAMPLE,
            )
        })?;
        (citation.repository, citation.commit) = (root.clone(), head.to_string());
        let tree = checkout.repo.objects.tree_of(head)?;
        let committed = Sought::new(&citation, statement.title)
            .and_then(|sought| checkout.versions().compare_in(tree, &sought, &citation.path));
        citation.is_uncommitted = !committed.is_some_and(|found| found.is_exact);
        if !citations.contains(&citation) {
            citations.push(citation);
        }
    }
    Ok(citations)
}

/// The path, the lines and the fingerprint; or why not.
fn record(checkout: &Checkout, typed: &str, words: &str) -> Result<Citation, String> {
    let (path, lines) = match Citation::split(typed) {
        // A name such as `issue#12.md`.
        _ if checkout.code.top.join(typed).is_file() => (typed, None),
        (whole, None) => match whole.rsplit_once(':') {
            Some((path, lines)) if checkout.code.top.join(path).is_file() => (path, Some(lines)),
            _ => (whole, None),
        },
        parts => parts,
    };
    let bad_lines = |()| "lines are counted from 1, and a range is written as 10-20".to_owned();
    let lines: Option<Lines> = lines.map(str::parse).transpose().map_err(bad_lines)?;
    let path = path_in(&checkout.code, path)?;
    for comments in [Comments::Skipped, Comments::Kept] {
        let file = checkout.files.get(&path, comments).map_err(reason)?;
        let count = file.source.line_count;
        if lines.is_some_and(|lines| lines.end > count) {
            return Err(format!("the file ends at line {count}"));
        }
        if let Some(fingerprint) = Fingerprint::take((&path, &file.source), comments, lines, words)
        {
            if checkout.code.ignores(&path) {
                return Err("git ignores the file, so no teammate has it".into());
            }
            return Ok(Citation {
                path,
                lines,
                fingerprint: fingerprint.encode(),
                ..Citation::default()
            });
        }
    }
    Err("there is nothing there but blank space and brackets".into())
}

/// From the top of the worktree, without links or `..`.
fn path_in(code: &CodeRepository, typed: &str) -> Result<String, String> {
    let named = code.top.join(Path::new(&typed.replace('\\', "/")));
    let holder = CodeRepository::around(&named).filter(|holder| holder.top != code.top);
    match holder {
        Some(holder) if holder.common_dir == code.common_dir => {
            Err("it is in another worktree, so cite it from there".into())
        }
        Some(holder) if holder.top.starts_with(&code.top) => {
            Err("it is in a submodule or another repository".into())
        }
        _ => match code.path_of(&named) {
            Some(path) if path.len() > CODE_PATH_BYTES => {
                Err(format!("its path is over {CODE_PATH_BYTES} bytes long"))
            }
            Some(path) => Ok(path),
            None if named.is_dir() && named.starts_with(&code.top) => Err(reason(Unread::NotAFile)),
            None => Err(reason(Unread::Outside)),
        },
    }
}

fn reason(unread: Unread) -> String {
    match unread {
        Unread::Absent => "there is no such file".into(),
        Unread::Outside => "it is outside the linked code".into(),
        Unread::NotAFile => "it is not a file; `applies_to` ties a note to a folder".into(),
        Unread::TooLarge => format!("the file is over the limit of {} MiB", FILE_BYTES >> 20),
        Unread::NotText => "the file is not text".into(),
        Unread::Failed => "the file cannot be read".into(),
    }
}
