//! Paths inside a notebook.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::id::{NoteId, shortid};
use crate::limits::{PATH_BYTES, PATH_DEPTH, SEGMENT_BYTES};
use crate::spelling::{excerpt, shell_word};

/// Everything is encoded that could mean something to Markdown or in a URL.
const DESTINATION: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A proxy and a server may each decode a path once.
const DECODINGS: usize = 2;

/// The folders of git and of Cairn, with the short names that NTFS gives them.
const RESERVED: [&str; 4] = [".git", "git~1", ".cairn", "cairn~1"];

/// Where editors, archivers and file servers keep old and deleted copies without hiding them.
const BACKUPS: [&str; 12] = [
    "logseq/bak/",
    "logseq/version-files/",
    "vx_recycle_bin/",
    "_v_recycle_bin/",
    "nppBackup/",
    "$RECYCLE.BIN/",
    "__MACOSX/",
    "#recycle/",
    "#snapshot/",
    "@eaDir/",
    "@Recycle/",
    "@Recently-Snapshot/",
];

/// The path of a file, relative to the notebook and unable to leave it. Its bytes are as given.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct NotePath(Arc<str>);

/// A path in a record of Cairn's own. One that is too deep must not make the rest unreadable.
#[derive(Deserialize)]
#[serde(transparent)]
struct Stored(String);

/// Why a path is refused. Each variant holds the path or the part of it that is at fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    /// There is no path.
    #[error("the path is empty")]
    Empty,
    /// It starts at a root or a drive.
    #[error("{0:?} is an absolute path")]
    Absolute(String),
    /// It has a `.`, `..` or empty part, perhaps percent-encoded.
    #[error("{0:?} has a \".\", \"..\" or empty part")]
    Traversal(String),
    /// It holds a backslash, perhaps percent-encoded, or a control character.
    #[error("{0:?} holds a backslash or a control character")]
    Character(String),
    /// It leads into `.git` or `.cairn`.
    #[error("{0:?} is in a folder that belongs to git or to Cairn")]
    Reserved(String),
    /// It is longer than file systems allow.
    #[error("{0:?} is over the limit of {PATH_BYTES} bytes a path and {SEGMENT_BYTES} a name")]
    TooLong(String),
    /// It lies below too many folders.
    #[error("{0:?} is over the limit of {PATH_DEPTH} folders deep")]
    TooDeep(String),
    /// It could not be checked out, or would not be seen, on every system.
    #[error("the name {name:?} {reason}")]
    NotPortable {
        /// The part of the path that is at fault.
        name: String,
        /// What is wrong with it.
        reason: &'static str,
    },
}

impl PathError {
    /// What to do about it.
    pub fn next(&self) -> String {
        match self {
            Self::Empty | Self::Absolute(_) | Self::Traversal(_) => {
                "give a path from the top of the notebook, such as projects/plan.md"
            }
            Self::Character(_) => "separate folders with / and leave out control characters",
            Self::Reserved(_) => "choose a path outside .git and .cairn",
            Self::TooLong(_) => "choose a shorter path",
            Self::TooDeep(_) => "choose a path with fewer folders",
            Self::NotPortable { .. } => "choose a name made of letters, digits, spaces and dashes",
        }
        .into()
    }
}

impl NotePath {
    /// Accepts the path of any file that may exist in a notebook.
    pub fn new(path: &str) -> Result<Self, PathError> {
        if path.bytes().filter(|byte| *byte == b'/').count() > PATH_DEPTH {
            return Err(PathError::TooDeep(excerpt(path)));
        }
        Self::at_any_depth(path)
    }

    fn at_any_depth(path: &str) -> Result<Self, PathError> {
        if path.is_empty() {
            return Err(PathError::Empty);
        }
        if path.len() > PATH_BYTES || path.split('/').any(|name| name.len() > SEGMENT_BYTES) {
            return Err(PathError::TooLong(excerpt(path)));
        }
        if matches!(
            path.as_bytes(),
            [b'/', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':'] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..]
        ) {
            return Err(PathError::Absolute(path.into()));
        }
        if path.contains(char::is_control) {
            return Err(PathError::Character(path.into()));
        }
        if path.split('/').any(str::is_empty) {
            return Err(PathError::Traversal(path.into()));
        }
        check_confined(path, path, DECODINGS)?;
        Ok(Self(path.into()))
    }

    /// Checks a path that Cairn is to create: legal on Windows and macOS, and not hidden.
    pub fn check_portable(&self) -> Result<(), PathError> {
        self.0.split('/').try_for_each(|name| {
            let reason = if name.starts_with('.') {
                "starts with a dot, which hides it"
            } else if name.contains(['<', '>', ':', '"', '|', '?', '*']) {
                "holds one of < > : \" | ? *, which Windows forbids"
            } else if name.ends_with(['.', ' ']) {
                "ends with a dot or a space, which Windows drops"
            } else if is_device(name) {
                "is that of a device on Windows"
            } else {
                return Ok(());
            };
            Err(PathError::NotPortable { name: name.into(), reason })
        })
    }

    /// The whole path.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The folder that holds the file; empty at the root.
    pub fn folder(&self) -> &str {
        self.0.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    /// The file's name without its last extension.
    pub fn stem(&self) -> &str {
        match self.name().rsplit_once('.') {
            Some((stem, _)) if !stem.is_empty() => stem,
            _ => self.name(),
        }
    }

    /// Whether the extension is `.md`, in any letter case.
    pub fn is_markdown(&self) -> bool {
        self.name()[self.stem().len()..].eq_ignore_ascii_case(".md")
    }

    /// Whether the extension is `.canvas`, in any letter case.
    pub fn is_canvas(&self) -> bool {
        self.name()[self.stem().len()..].eq_ignore_ascii_case(".canvas")
    }

    /// Whether it is of a sort that can hold links: a note or a canvas.
    pub fn can_link(&self) -> bool {
        self.is_markdown() || self.is_canvas()
    }

    /// Whether the file or a folder above it starts with a dot.
    pub fn is_hidden(&self) -> bool {
        self.0.starts_with('.') || self.0.contains("/.")
    }

    /// Whether this is `prefix` or lies inside it. The empty prefix covers every path.
    pub fn is_under(&self, prefix: &str) -> bool {
        is_under(&self.0, prefix)
    }

    /// The id of the note at this path.
    pub fn id(&self) -> NoteId {
        let is_atomic = self.is_markdown() && shortid(self.stem()).is_some();
        NoteId::from(if is_atomic { self.stem() } else { self.as_str() })
    }

    /// The destination of a Markdown link to this file from a page in `folder`.
    pub fn link_from(&self, folder: &str) -> String {
        let from = || folder.split('/').filter(|name| !name.is_empty());
        let shared = from().zip(self.folder().split('/')).take_while(|(a, b)| a == b).count();
        let mut link = "../".repeat(from().count() - shared);
        for name in self.0.split('/').skip(shared) {
            link.extend(utf8_percent_encode(name, DESTINATION));
            link.push('/');
        }
        link.pop();
        link
    }
}

/// As [`NotePath::is_under`], for a `path` that may be a folder's, or empty for the top.
pub fn is_under(path: &str, prefix: &str) -> bool {
    let prefix = prefix.trim_end_matches('/');
    prefix.is_empty()
        || path.strip_prefix(prefix).is_some_and(|end| end.is_empty() || end.starts_with('/'))
}

/// Whether `path` is in a folder of backups or of trash, at any depth.
pub fn is_backup(path: &[u8]) -> bool {
    let starts = (0..path.len()).filter(|at| *at == 0 || path[at - 1] == b'/');
    starts
        .map(|at| &path[at..])
        .any(|rest| BACKUPS.iter().any(|folder| rest.starts_with(folder.as_bytes())))
}

/// The shortest way to name a note in a command.
pub fn as_argument(path: &NotePath) -> String {
    shell_word(path.id().shortid().unwrap_or(path.as_str()))
}

/// Checks that `spelling`, and what it decodes to, stays among the notebook's own files.
fn check_confined(path: &str, spelling: &str, decodings: usize) -> Result<(), PathError> {
    if spelling.contains('\\') {
        return Err(PathError::Character(path.into()));
    }
    for name in spelling.split('/') {
        if matches!(name, "." | "..") {
            return Err(PathError::Traversal(path.into()));
        }
        if is_reserved(name) {
            return Err(PathError::Reserved(path.into()));
        }
    }
    if decodings == 0 || !spelling.contains('%') {
        return Ok(());
    }
    check_confined(path, &percent_decode_str(spelling).decode_utf8_lossy(), decodings - 1)
}

fn is_reserved(name: &str) -> bool {
    // HFS+ skips these code points; NTFS drops a `:stream` and trailing dots and spaces.
    let skipped = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    RESERVED.iter().any(|reserved| {
        let mut seen = name.chars().filter(|c| !skipped(c)).take_while(|&c| c != ':');
        reserved.chars().all(|c| seen.next().is_some_and(|s| s.eq_ignore_ascii_case(&c)))
            && seen.all(|c| matches!(c, '.' | ' '))
    })
}

fn is_device(name: &str) -> bool {
    let base = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    let port = base.strip_prefix("COM").or_else(|| base.strip_prefix("LPT"));
    matches!(base.as_str(), "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$")
        || port.is_some_and(|n| n.chars().count() == 1 && "0123456789¹²³".contains(n))
}

impl fmt::Display for NotePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Borrow<str> for NotePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<&NotePath> for Arc<str> {
    fn from(path: &NotePath) -> Self {
        path.0.clone()
    }
}

impl FromStr for NotePath {
    type Err = PathError;

    fn from_str(path: &str) -> Result<Self, PathError> {
        Self::new(path)
    }
}

impl TryFrom<Stored> for NotePath {
    type Error = PathError;

    fn try_from(path: Stored) -> Result<Self, PathError> {
        Self::at_any_depth(&path.0)
    }
}

impl From<PathError> for cairn_error::Error {
    fn from(error: PathError) -> Self {
        Self::invalid(&error, error.next())
    }
}
