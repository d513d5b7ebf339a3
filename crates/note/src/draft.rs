//! Writing a new atomic note: its bytes, its name and its place.

use std::collections::BTreeMap;

use chrono::{DateTime, Datelike, NaiveDate, SecondsFormat, SubsecRound, Utc};
use serde_json::Value;
use unicode_normalization::char::is_combining_mark;

use crate::fields::{self, Fields};
use crate::limits::{FOLDER_ENTRIES, FRONTMATTER_BYTES, NOTE_BYTES, TITLE_CHARS};
use crate::{Citation, ConflictRecord, ETag, FilePattern, Kind, NoteId, NotePath, PathError};
use crate::{Text, nfc, one_line, sibling, tag};

/// Leaves room for the date, the shortid, a conflict suffix and some folders within the 260
/// characters that Windows allows a path by default.
const SLUG_BYTES: usize = 60;

/// A note that is yet to be written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    /// What the note is for.
    pub kind: Kind,
    /// Stored whole, but for blank space around it.
    pub title: String,
    /// Stored exactly. In a tombstone, the reason.
    pub body: String,
    /// One tag an item, with or without `#`.
    pub tags: Vec<String>,
    /// Other names that links and references may use.
    pub aliases: Vec<String>,
    /// Where the knowledge came from.
    pub sources: Vec<String>,
    /// What an import knows it by when its source is imported again.
    pub imported: Option<String>,
    /// The code that it rests on.
    pub cites: Vec<Citation>,
    /// The code behind what it supersedes has changed.
    pub code_changed: bool,
    /// The last day on which it can be trusted without another look.
    pub stale_after: Option<NaiveDate>,
    /// Who has taken this work.
    pub claimed_by: Option<String>,
    /// The files of the code that it matters for.
    pub applies_to: Vec<FilePattern>,
    /// It is shown to an agent at every start.
    pub is_pinned: bool,
    /// The notes that this one replaces.
    pub supersedes: Vec<NoteId>,
    /// The notes that replaced it before it was written down here.
    pub superseded_by: Vec<NoteId>,
    /// The notes that this one withdraws, which makes it a tombstone.
    pub retracts: Vec<NoteId>,
    /// Unless given, `open` for a task and `active` for a work-state.
    pub status: Option<String>,
    /// The conflict that this task is filed for.
    pub conflict: Option<ConflictRecord>,
    /// More keys for the header. Each takes the place of what the rest of the draft says of it.
    pub fields: Fields,
    /// The lines to write for some of those, from [`fields::spellings`].
    pub spellings: BTreeMap<String, String>,
    /// Who wrote it.
    pub author: String,
    /// When; stored to the millisecond.
    pub created: DateTime<Utc>,
}

/// A draft as a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Composed {
    /// The file's content.
    pub bytes: Vec<u8>,
    /// `<date>-<slug>-<shortid>.md`
    pub name: String,
    kind: Kind,
    day: NaiveDate,
    shortid: String,
}

/// Why a draft cannot become a note.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DraftError {
    /// The title has nothing to read.
    #[error("the title is blank")]
    BlankTitle,
    /// The title has this many characters.
    #[error("the title has {0} characters, over the limit of {TITLE_CHARS}")]
    TitleTooLong(usize),
    /// The header would have this many bytes.
    #[error("the frontmatter has {0} bytes, over the limit of {limit} KiB", limit = FRONTMATTER_BYTES >> 10)]
    FrontmatterTooLarge(usize),
    /// The note would have this many bytes.
    #[error("the note has {0} bytes, over the limit of {limit} MiB", limit = NOTE_BYTES >> 20)]
    NoteTooLarge(usize),
    /// The note would not be read as text.
    #[error("the body is full of NUL characters, as UTF-16 and binary data are")]
    NotText,
}

impl DraftError {
    /// What to do about it.
    pub fn next(&self) -> String {
        match self {
            Self::BlankTitle => "give the note a title that says what it holds",
            Self::TitleTooLong(_) => "shorten the title and put the rest in the body",
            Self::FrontmatterTooLarge(_) => "use fewer tags and sources, or list them in the body",
            Self::NoteTooLarge(_) => "split the note, or link to the text as an attachment",
            Self::NotText => "send it as UTF-8, or link to the data as an attachment",
        }
        .into()
    }

    /// Whether a limit on size was passed.
    pub fn is_too_large(&self) -> bool {
        matches!(self, Self::TitleTooLong(_) | Self::FrontmatterTooLarge(_) | Self::NoteTooLarge(_))
    }
}

impl Draft {
    /// A draft with no body and no optional field.
    pub fn new(kind: Kind, title: &str, author: &str, created: DateTime<Utc>) -> Self {
        Self {
            kind,
            title: title.into(),
            body: String::new(),
            tags: Vec::new(),
            aliases: Vec::new(),
            sources: Vec::new(),
            imported: None,
            superseded_by: Vec::new(),
            cites: Vec::new(),
            code_changed: false,
            stale_after: None,
            claimed_by: None,
            applies_to: Vec::new(),
            is_pinned: false,
            supersedes: Vec::new(),
            retracts: Vec::new(),
            status: None,
            conflict: None,
            fields: Fields::new(),
            spellings: BTreeMap::new(),
            author: author.into(),
            created,
        }
    }

    /// Writes the note and names it. Equal drafts give equal bytes and names.
    pub fn compose(&self) -> Result<Composed, DraftError> {
        let title = self.title.trim();
        let chars = title.chars().count();
        if chars > TITLE_CHARS {
            return Err(DraftError::TitleTooLong(chars));
        }
        if one_line(title).is_empty() {
            return Err(DraftError::BlankTitle);
        }
        // A merge dates its task from a commit, which can claim any year, and must not fail.
        let in_range = (0..=9999).contains(&self.created.year());
        let created = if in_range { self.created.trunc_subsecs(3) } else { DateTime::UNIX_EPOCH };
        let header = self.header(title, created);
        if header.len() > FRONTMATTER_BYTES {
            return Err(DraftError::FrontmatterTooLarge(header.len()));
        }
        let parts = ["---\n", &header, "---\n", &self.body];
        let size = parts.iter().map(|part| part.len()).sum();
        if size > NOTE_BYTES {
            return Err(DraftError::NoteTooLarge(size));
        }
        let bytes = parts.concat().into_bytes();
        if Text::decode(&bytes).problem().is_some() {
            return Err(DraftError::NotText);
        }
        let (day, shortid) = (created.date_naive(), ETag::of(&bytes).short());
        let name = format!("{day}-{}-{shortid}.md", slug(title));
        Ok(Composed { bytes, name, kind: self.kind, day, shortid })
    }

    fn header(&self, title: &str, created: DateTime<Utc>) -> String {
        let ids = |ids: &[NoteId]| ids.iter().map(NoteId::as_str).collect::<Value>();
        let status = self.status.as_deref().or(match self.kind {
            Kind::Task => Some("open"),
            Kind::WorkState => Some("active"),
            _ => None,
        });
        let own = [
            ("kind", self.kind.as_str().into()),
            ("title", title.into()),
            ("created", created.to_rfc3339_opts(SecondsFormat::AutoSi, true).into()),
            ("author", self.author.as_str().into()),
            ("tags", tag::distinct(self.tags.iter().map(String::as_str)).into()),
            ("aliases", self.aliases.as_slice().into()),
            ("status", status.into()),
            ("claimed_by", self.claimed_by.as_deref().into()),
            ("stale_after", self.stale_after.map(|day| day.to_string()).into()),
            ("sources", self.sources.as_slice().into()),
            ("imported", self.imported.as_deref().into()),
            ("applies_to", self.applies_to.iter().map(FilePattern::as_str).collect()),
            ("pinned", self.is_pinned.then_some(true).into()),
            ("supersedes", ids(&self.supersedes)),
            ("superseded_by", ids(&self.superseded_by)),
            ("retracts", ids(&self.retracts)),
            ("code_changed", self.code_changed.then_some(true).into()),
            ("cites", Citation::values(&self.cites)),
        ];
        let own = own.into_iter().chain(self.conflict.iter().flat_map(ConflictRecord::fields));
        let mut all = Fields::from_iter(own.map(|(key, value)| (key.into(), value)));
        all.extend(self.fields.clone());
        let lines = |(key, value): (&String, _)| {
            self.spellings.get(key).cloned().unwrap_or_else(|| fields::line(key, value))
        };
        all.iter().filter(|(_, value)| !fields::is_empty(value)).map(lines).collect()
    }
}

impl Composed {
    /// The note's path under `scope`: in the first of its month, day and shortid folders that
    /// has room, as `entries_in` counts them. A page goes straight into `scope`.
    pub fn place(
        &self,
        scope: &str,
        entries_in: impl Fn(&str) -> usize,
    ) -> Result<NotePath, PathError> {
        let mut folder = String::from(scope);
        if !scope.is_empty() {
            NotePath::new(scope.strip_suffix('/').unwrap_or(scope))?;
            if !scope.ends_with('/') {
                folder.push('/');
            }
        }
        if let Some(kind) = self.kind.folder() {
            folder += &format!("{kind}/{:04}-{:02}", self.day.year(), self.day.month());
            let day = format!("{:02}", self.day.day());
            for deeper in [&day, &self.shortid[..2], &self.shortid[2..4]] {
                if entries_in(&folder) < FOLDER_ENTRIES {
                    break;
                }
                folder = format!("{folder}/{deeper}");
            }
            folder.push('/');
        }
        let path = NotePath::new(&(folder + &self.name))?;
        path.check_portable()?;
        Ok(path)
    }
}

/// The title's words, in any script, lower-cased and joined by dashes.
fn slug(title: &str) -> String {
    let lower = title.to_lowercase().replace(['\'', '’'], "");
    let lower = nfc(&lower);
    let mut words: Vec<String> = lower
        .split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c))
        .map(|word| word.trim_start_matches(is_combining_mark).to_owned())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        // Code points keep titles such as "🚀" and "🎉" apart.
        words = title.chars().map(|c| format!("u{:x}", u32::from(c))).collect();
    }
    let mut slug = words.join("-");
    if slug.len() > SLUG_BYTES {
        let end = slug.floor_char_boundary(SLUG_BYTES);
        let word_end = slug[..end].rfind('-').filter(|&dash| dash > SLUG_BYTES / 2);
        slug.truncate(word_end.filter(|_| !slug[end..].starts_with('-')).unwrap_or(end));
    }
    // Followed by its shortid, "merge-conflict" would be the name of a sibling.
    if format!("-{slug}-").ends_with(sibling::INFIX) {
        slug.push_str("-note");
    }
    slug
}

impl From<DraftError> for cairn_error::Error {
    fn from(error: DraftError) -> Self {
        use cairn_error::ErrorCode::{InvalidRequest, TooLarge};
        let code = if error.is_too_large() { TooLarge } else { InvalidRequest };
        Self::new(code, &error, error.next())
    }
}
