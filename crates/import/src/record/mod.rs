//! Architecture decision records, in the forms that the common templates give them.

mod fields;
mod relations;
mod status;
mod tokens;

use cairn_note::limits::TITLE_CHARS;
use cairn_note::{Kind, Note, parse_date};

use self::fields::{Fields, Label};
use self::relations::{Name, Relations};
use self::status::{Standing, Status};
use crate::item::Item;
use crate::sources::{Sources, own_name};
use crate::words::{cut, from_slug, is_in, visible};
use crate::{number, rule};

/// Leaves room in a title for the status.
const STATUS_CHARS: usize = 30;

/// A file that may be a record.
pub(crate) struct Candidate<'a> {
    file: &'a str,
    note: &'a Note,
    fields: Fields,
}

pub(crate) struct Record {
    pub(crate) item: Item,
    /// What could not be read with certainty.
    pub(crate) doubts: Vec<String>,
    status: Option<Status>,
    relations: Relations,
}

impl<'a> Candidate<'a> {
    pub(crate) fn new(file: &'a str, note: &'a Note) -> Self {
        Self { file, note, fields: Fields::of(note) }
    }

    fn name(&self) -> &'a str {
        own_name(self.file).1
    }

    /// Whether its name starts with a number, or with a date that is followed by words.
    pub(crate) fn is_numbered(&self) -> bool {
        self.digits().is_some()
            || number::dated(self.name()).is_some_and(|(_, rest)| !rest.is_empty())
    }

    /// A daily log has a date for a name, and may well speak of a status or a decision. So the less
    /// that the name tells, the more of the template it takes.
    pub(crate) fn is_record(&self) -> bool {
        let has_status = self.status().is_some_and(|status| status.standing != Standing::Unknown);
        let (decides, explains) =
            (self.fields.has_section(Label::Decision), self.fields.has_section(Label::Context));
        let is_a_day = number::dated(self.name()).is_some_and(|(_, rest)| rest.is_empty());
        match self.digits() {
            Some(_) => has_status || decides,
            None if self.is_numbered() => decides || (has_status && explains),
            None => {
                !is_a_day
                    && decides
                    && (has_status || explains)
                    && !self.fields.has_several(Label::Decision)
            }
        }
    }

    /// Whether it is record 0 and still asks for its date, as a template that is not named so does.
    pub(crate) fn is_a_blank_form(&self) -> bool {
        self.digits().is_some_and(|digits| number::value(&digits) == 0)
            && self.fields.values(Label::Date).any(|date| date.to_lowercase().contains("yyyy"))
    }

    /// The file's name is trusted before the title, which is often copied from another record.
    fn digits(&self) -> Option<String> {
        let in_title =
            || self.fields.title_as_typed().filter(|title| title.starts_with(char::is_alphabetic));
        let own = number::split(self.name()).map(|(digits, _)| digits.to_owned());
        own.or_else(|| Some(number::split(&in_title()?)?.0.to_owned()))
    }

    fn status(&self) -> Option<Status> {
        let mut given = self.fields.values(Label::Status).filter_map(status::read).peekable();
        let first = given.peek().cloned();
        given.find(|status| status.standing != Standing::Unknown).or(first)
    }

    pub(crate) fn read(self) -> Record {
        let (digits, mut doubts) = (self.digits(), Vec::new());
        let relations =
            Relations::of(&self.note.body, &self.fields, digits.as_deref().map(number::value));
        let (title, in_title) = self.title();
        let status = match self.status().or(in_title) {
            _ if relations.says_it_is_replaced => Some(Status::of(Standing::Superseded)),
            status => status,
        };
        if let Some(Status { standing: Standing::Unknown, word }) = &status {
            doubts.push(format!(
                "its status {word:?} is none that Cairn knows, so it is not taken to be in force"
            ));
        }
        let body = self.fields.body_after_title(&self.note.body).trim();
        let others = rule::other_keys(self.note, |key| is_in("title tag tags", key));
        let plain = digits.as_deref().map(|digits| number::value(digits).to_string());
        let mut aliases =
            Vec::from_iter(plain.iter().chain(&digits).map(|digits| number::alias(digits)));
        aliases.dedup();
        let item = Item {
            kind: Kind::Decision,
            created: self.date(&mut doubts),
            status: status.as_ref().map(|status| status.word.clone()),
            aliases,
            tags: rule::header_tags(self.note),
            ..Item::new(
                self.file,
                cut(&title, TITLE_CHARS - STATUS_CHARS - 3),
                &format!("{body}{others}"),
            )
        };
        Record { item, doubts, status, relations }
    }

    /// The title without its number, and a status that it has in brackets.
    fn title(&self) -> (String, Option<Status>) {
        let name = number::split(self.name())
            .map(|(_, rest)| rest)
            .or(number::dated(self.name()).map(|(_, rest)| rest));
        let own = self.digits().map(|digits| number::value(&digits));
        let without_number = |title: String| match number::split(&title) {
            // "12 factors" starts with a number that is not the record's.
            Some((digits, _))
                if title.starts_with(&format!("{digits} "))
                    && Some(number::value(digits)) != own
                    && !digits.starts_with('0') =>
            {
                title
            }
            Some((digits, _))
                if title.starts_with(&format!("{digits}-"))
                    && Some(number::value(digits)) != own =>
            {
                title
            }
            Some((_, rest)) => rest.into(),
            None => match title.strip_prefix("ADR").filter(|rest| rest.starts_with([':', ' '])) {
                Some(rest) => {
                    let undated = number::dated(rest.trim_start()).map_or(rest, |(_, rest)| rest);
                    undated.trim_start_matches([':', '-', ' ']).into()
                }
                None => title,
            },
        };
        let title = self.fields.titles().map(without_number).find(|title| !title.is_empty());
        let title = title.unwrap_or_else(|| {
            from_slug(name.filter(|rest| !rest.is_empty()).unwrap_or(self.name()))
        });
        let marked = title.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        match marked.and_then(|(mark, rest)| {
            Some((status::read(mark).filter(|status| status.standing != Standing::Unknown)?, rest))
        }) {
            Some((status, rest)) => (rest.trim().into(), Some(status)),
            None => (title, None),
        }
    }

    fn date(&self, doubts: &mut Vec<String>) -> Option<chrono::DateTime<chrono::Utc>> {
        let stated =
            |label| self.fields.values(label).find_map(|value| tokens::first_date(&visible(value)));
        let in_name = || number::dated(self.name()).map(|(day, _)| day);
        let opening = || {
            parse_date(&visible(
                self.fields.body_after_title(&self.note.body).trim().lines().next()?,
            ))
        };
        let found =
            stated(Label::Date).or_else(in_name).or_else(|| stated(Label::Status)).or_else(opening);
        let unclear = self
            .fields
            .values(Label::Date)
            .map(visible)
            .find(|text| text.contains(|c: char| c.is_ascii_digit()));
        if let Some(text) = unclear.filter(|_| found.is_none()) {
            doubts.push(format!(
                "its date {:?} is not one clear day, so the note is dated today",
                cut(&text, 40)
            ));
            return None;
        }
        let first_entry =
            self.fields.values(Label::History).filter_map(|history| history.lines().next());
        found.or_else(|| first_entry.map(visible).find_map(|entry| tokens::first_date(&entry)))
    }
}

impl Record {
    /// Whether it is in force, or once was. A record that gives no status is.
    pub(crate) fn took_effect(&self) -> bool {
        self.status.as_ref().is_none_or(|status| status.standing.took_effect())
    }

    /// Otherwise a rejected idea would read as a decision in force.
    pub(crate) fn title_with_status(&self) -> String {
        match &self.status {
            Some(Status { standing: Standing::Accepted | Standing::Superseded, .. }) | None => {
                self.item.title.clone()
            }
            Some(Status { word, .. }) => {
                format!("{} ({})", self.item.title, cut(word, STATUS_CHARS))
            }
        }
    }

    /// The files of the records that it says it replaces, and of those that it says replace it.
    pub(crate) fn neighbours<'s>(
        &self,
        sources: &Sources<'s>,
        remark: &mut impl FnMut(String),
    ) -> [Vec<&'s str>; 2] {
        let from = &*self.item.file;
        [&self.relations.replaces, &self.relations.replaced_by].map(|names| {
            let mut files = Vec::new();
            for Name { number, target, address, shown } in names {
                let linked = target.as_ref().and_then(|target| sources.meant(from, target));
                let on_the_web = address.as_deref().and_then(|address| sources.at_address(address));
                let numbered = number
                    .filter(|_| address.is_none())
                    .and_then(|number| sources.numbered(from, number));
                match linked.or(on_the_web).or(numbered) {
                    Some(file) if file == from || files.contains(&file) => {}
                    Some(file) => files.push(file),
                    None if number.is_some() => {
                        remark(format!("it names {shown:?}, which is no one record of this folder"))
                    }
                    None => {}
                }
            }
            files
        })
    }
}
