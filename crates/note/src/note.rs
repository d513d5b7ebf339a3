//! Reading a note.

use std::collections::{BTreeSet, HashSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::frontmatter::Frontmatter;
use crate::limits::{FRONTMATTER_BYTES, NOTE_BYTES, TITLE_CHARS};
use crate::spelling::{excerpt, nfc, truncate};
use crate::{
    ConflictRecord, Document, ETag, Grounds, Kind, NotePath, Problem, Reach, Target, Text,
};
use crate::{date, fold, line, markdown, markers, property, status, tag};

/// The keys under which Commonwealth keeps links.
const RELATIONS: [&str; 2] = ["relates", "contradicts"];

/// A Markdown file, parsed.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    /// What the notebook needs to know about it.
    pub meta: Meta,
    /// The text after the header, as stored. Empty if the file is over the size limit.
    pub body: String,
    /// The header's `sources`.
    pub sources: Vec<String>,
    /// The whole frontmatter, or as much of it as can be read.
    pub fields: Map<String, Value>,
}

/// The part of a note that is kept in memory and cached.
///
/// The cache's format does not describe itself, so serde attributes that skip or flatten fields
/// cannot be used here.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meta {
    /// The header's `kind`, or else [`Kind::Page`].
    pub kind: Kind,
    /// The header's `title`, or else the level-one heading that opens the body, or else the file's stem.
    pub title: String,
    /// The header's `created` or `date`, or else the date that starts the file's name.
    pub created: Option<DateTime<Utc>>,
    /// The header's `author`.
    pub author: Option<String>,
    /// The header's `status`, in lower case.
    pub status: Option<String>,
    /// The header's `claimed_by`: who has taken this work.
    pub claimed_by: Option<String>,
    /// The header's tags, then the body's, each once.
    pub tags: Vec<String>,
    /// Other names that links may use.
    pub aliases: Vec<String>,
    /// Its header has a kind, and its file's stem as `id`, as in the atomic notes of Commonwealth.
    pub names_itself: bool,
    /// What the body and then the header link to or embed, each once, in order.
    pub links: Vec<Target>,
    /// The ids or paths of the notes that this one replaces.
    pub supersedes: Vec<String>,
    /// The ids or paths of the notes that its header says replace it.
    pub superseded_by: Vec<String>,
    /// The ids or paths of the notes that this one withdraws.
    pub retracts: Vec<String>,
    /// The conflict that this note was filed for.
    pub conflict: Option<ConflictRecord>,
    /// The two sides of the file API's conflict markers, if the text holds any.
    pub markers: Option<Box<[ETag; 2]>>,
    /// When an agent is shown it without asking, if it says.
    pub reach: Option<Box<Reach>>,
    /// What it rests on, if it says.
    pub grounds: Option<Box<Grounds>>,
    /// Equal for notes that say the same thing.
    pub fingerprint: Fingerprint,
    /// What could not be read, in line order.
    pub problems: Vec<Problem>,
}

impl Meta {
    /// Whether its `status` says that it is over. Only work has many words for that: a decision that
    /// is `rejected` still says something, and a conflict is not ended by giving up on it.
    pub fn is_finished(&self) -> bool {
        let is_work = self.kind.is_work() && self.conflict.is_none();
        self.status
            .as_deref()
            .is_some_and(|word| word == "done" || (is_work && status::ends_work(word)))
    }
}

impl Note {
    /// Reads any bytes as a note. What is wrong with them is listed in [`Meta::problems`].
    pub fn parse(path: &NotePath, bytes: &[u8]) -> Self {
        let (Text { text, .. }, damage) = decode(bytes);
        let document = Document::split(&text);
        let body = if bytes.len() > NOTE_BYTES { "" } else { document.body };
        let mut header = Frontmatter::read(document);

        let kind = kind(path, &mut header);
        let created = created(path, &mut header);
        let conflict = ConflictRecord::read(&mut header);
        let title = header.text("title");
        if title.as_ref().is_some_and(|title| title.chars().count() > TITLE_CHARS) {
            header.report("title", format!("over the limit of {TITLE_CHARS} characters"));
        }
        let mut found = markdown::scan(body, title.is_none());
        let names_itself =
            kind != Kind::Page && header.text("id").is_some_and(|id| id == path.stem());
        let relations = if names_itself { &RELATIONS[..] } else { &[] };
        let related = relations.iter().flat_map(|key| header.references(key));
        let mut in_header = property::links(&header.fields);
        in_header.extend(related.map(|name| Target::Wiki { name, alternative: None }));
        if !in_header.is_empty() {
            let mut seen = HashSet::<_>::from_iter(found.links.iter().cloned());
            found.links.extend(in_header.into_iter().filter(|link| seen.insert(link.clone())));
        }
        let title = title.as_deref().or(found.heading.as_deref()).unwrap_or(path.stem());
        let tags = [header.tags("tags"), header.tags("tag")].concat();
        let supersedes = header.references("supersedes");
        let retracts = header.references("retracts");
        let sources = header.list("sources");
        let fingerprint = match damage {
            Some(_) => Fingerprint::of_bytes(bytes),
            None => {
                let lists = [&sources[..], &supersedes, &retracts];
                Fingerprint::of(kind, title, body, &tags, lists)
            }
        };
        // A page mentions many files in passing, but a fact is about those that it names.
        let words = if kind == Kind::Page { &[][..] } else { &[title, body] };
        let grounds = Grounds::read(&mut header).map(Box::new);
        let cites = grounds.as_ref().map_or(&[][..], |grounds| &grounds.cites);
        let reach = Reach::read(&mut header, cites, words).map(Box::new);
        header.problems.extend(damage);
        header.problems.sort_by_key(|problem| problem.line);

        let meta = Meta {
            kind,
            title: truncate(title, TITLE_CHARS).into(),
            created,
            author: header.text("author"),
            status: header.text("status").map(|status| status.to_lowercase()),
            claimed_by: header.text("claimed_by"),
            tags: tag::distinct(tags.iter().map(String::as_str).chain(found.tags)),
            aliases: [header.names("aliases"), header.names("alias"), header.list("permalink")]
                .concat(),
            names_itself,
            links: found.links,
            supersedes,
            superseded_by: header.references("superseded_by"),
            retracts,
            conflict,
            markers: markers::sides(&text).map(Box::new),
            reach,
            grounds,
            fingerprint,
            problems: header.problems,
        };
        Self { meta, body: body.into(), sources, fields: header.fields }
    }
}

/// The text to parse, and a problem if that is not all of `bytes`.
fn decode(bytes: &[u8]) -> (Text<'_>, Option<Problem>) {
    if bytes.len() > NOTE_BYTES {
        let limit = NOTE_BYTES >> 20;
        let message =
            format!("the note is over the limit of {limit} MiB; split it to have it read");
        // Enough for the largest header with its fences.
        let start = &bytes[..2 * FRONTMATTER_BYTES];
        return (Text::decode(start), Some(Problem::new(1, message)));
    }
    let text = Text::decode(bytes);
    let problem = text.problem();
    (text, problem)
}

fn kind(path: &NotePath, header: &mut Frontmatter<'_>) -> Kind {
    match header.text("kind").map(|kind| kind.parse()) {
        Some(Ok(kind)) => kind,
        // An ordinary page may use the key for purposes of its own.
        Some(Err(error)) if path.id().shortid().is_some() => {
            header.report("kind", error);
            Kind::Page
        }
        _ => Kind::Page,
    }
}

fn created(path: &NotePath, header: &mut Frontmatter<'_>) -> Option<DateTime<Utc>> {
    if let Some(text) = header.text("created") {
        if let Some(time) = date::parse(&text) {
            return Some(time);
        }
        let text = excerpt(&text);
        header.report("created", format!("{text:?} is not a clear date; write it as YYYY-MM-DD"));
    }
    let dated = header.text("date").and_then(|text| date::parse(&text));
    dated.or_else(|| date::strip_day(path.stem()).map(|(day, _)| date::midnight(day)))
}

/// A digest of what a note says, leaving out who wrote it, when and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint([u8; 16]);

impl Fingerprint {
    /// `lists` are the note's `sources`, `supersedes` and `retracts`.
    fn of(kind: Kind, title: &str, body: &str, tags: &[String], lists: [&[String]; 3]) -> Self {
        let mut digest = Sha256::new();
        // Lengths go in first, so that text cannot pass from one part to the next unnoticed.
        let mut add = |part: &str| {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        };
        add(kind.as_str());
        add(&nfc(title));
        add(&nfc(&line::with_ending(body.trim(), "\n")));
        let tags: Vec<String> = tags.iter().map(|tag| fold(tag)).collect();
        for list in [&tags[..]].into_iter().chain(lists) {
            let set: BTreeSet<_> = list.iter().map(|item| nfc(item)).collect();
            add(&set.len().to_string());
            set.iter().for_each(|item| add(item));
        }
        Self::shorten(digest)
    }

    /// For a file that could not be read whole: it equals only the same bytes.
    fn of_bytes(bytes: &[u8]) -> Self {
        Self::shorten(Sha256::new_with_prefix("bytes").chain_update(bytes))
    }

    fn shorten(digest: Sha256) -> Self {
        let digest = digest.finalize();
        Self(std::array::from_fn(|at| digest[at]))
    }
}
