//! What a record says under a label, be that a key of its header, a heading, a line or a table's cell.

use std::ops::Range;

use cairn_note::{Note, within_nesting_limits, without_anchor};
use pulldown_cmark::{Event, Parser, Tag};

use crate::rule::texts;
use crate::words::{DIALECT, is_spelled, visible};

/// What a label names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Label {
    Title,
    Status,
    Date,
    /// A list of changes, or the date of the last.
    History,
    Supersedes,
    SupersededBy,
    Context,
    Decision,
    /// Any other part of the templates, which is then no title.
    Other,
}

/// In lower case, and with nothing but their letters.
const SPELLINGS: [(Label, &str); 9] = [
    (Label::Title, "title titel titre título"),
    (
        Label::Status,
        "status state currentstatus decisionstatus adrstatus statut estado stato ステータス 状态 статус",
    ),
    (
        Label::Date,
        "date created createddate datecreated creationdate decided decidedon decisiondate datedecided accepteddate \
        dateaccepted datedocumented datestarted dateproposed datum fecha 日付 日期 дата",
    ),
    (
        Label::History,
        "changelog history revisionhistory updated lastupdated daterevised lastmodified",
    ),
    (Label::Supersedes, "supersedes supercedes superseeds replaces"),
    (Label::SupersededBy, "supersededby supercededby superceededby replacedby"),
    (
        Label::Context,
        "context contextandproblemstatement background problem problemstatement kontext contexte contexto",
    ),
    (
        Label::Decision,
        "decision decisions thedecision decisionoutcome entscheidung décision decisión decisão 決定 决策",
    ),
    (
        Label::Other,
        "consequences summary abstract overview introduction authors author deciders metadata what tableofcontents",
    ),
];

/// A label is a few words. A longer stretch before a colon is the start of a sentence.
const LONGEST_LABEL: usize = 40;

struct Field {
    label: Label,
    /// As Markdown.
    value: String,
    is_heading: bool,
    /// It stands amid the discussion, where it may be about an option and not about the record.
    is_aside: bool,
}

/// One line of the body that is not code or a comment.
struct Line<'a> {
    /// For a heading, the words that a reader sees.
    text: std::borrow::Cow<'a, str>,
    is_heading: bool,
    end: usize,
}

pub(super) struct Fields {
    all: Vec<Field>,
    /// The heading that opens the body, unless that is a part of the template, and where it ends.
    heading: Option<(String, Range<usize>)>,
}

impl Fields {
    pub(super) fn of(note: &Note) -> Self {
        let in_header = note.fields.iter().filter_map(|(key, value)| {
            Some(Field {
                label: label(key)?,
                value: texts(value).join(", "),
                is_heading: false,
                is_aside: false,
            })
        });
        let (mut all, lines) = (Vec::from_iter(in_header), lines(&note.body));
        let mut is_aside = false;
        for (at, line) in lines.iter().enumerate() {
            let below = &lines[at + 1..];
            let found =
                match line.is_heading {
                    true => Vec::from_iter(section(&line.text, below)),
                    false
                        if line.text.starts_with('|')
                            || below.first().is_some_and(|next| is_rule(&next.text)) =>
                    {
                        if is_aside { Vec::new() } else { cells(&line.text, below) }
                    }
                    false => labelled(&line.text, below),
                };
            if line.is_heading
                && let Some((label, _)) = found.first()
            {
                is_aside = matches!(label, Label::Context | Label::Decision)
                    || (is_aside && *label == Label::Other);
            }
            all.extend(found.into_iter().map(|(label, value)| Field {
                label,
                value,
                is_heading: line.is_heading,
                is_aside,
            }));
        }
        let first = lines.iter().find(|line| line.is_heading);
        let heading = first.filter(|line| {
            label(&line.text).is_none()
                && split(&line.text).is_none_or(|(label, _)| label != Label::Status)
        });
        let start =
            |line: &Line| note.body[..line.end].trim_end().rfind('\n').map_or(0, |at| at + 1);
        Self {
            all,
            heading: heading.map(|line| (without_anchor(&line.text).into(), start(line)..line.end)),
        }
    }

    /// What is given under `wanted`. One amid the discussion counts only if it is the only one.
    pub(super) fn values(&self, wanted: Label) -> impl Iterator<Item = &str> {
        let all = move || self.all.iter().filter(move |field| field.label == wanted);
        let is_alone = all().count() == 1;
        all().filter(move |field| !field.is_aside || is_alone).map(|field| field.value.trim())
    }

    pub(super) fn has_section(&self, wanted: Label) -> bool {
        self.all.iter().any(|field| {
            field.label == wanted
                && (field.is_heading
                    || !field.value.is_empty()
                        && wanted == Label::Decision
                        && self.has_line(Label::Context))
        })
    }

    fn has_line(&self, wanted: Label) -> bool {
        self.all.iter().any(|field| field.label == wanted)
    }

    /// Whether more than one heading names this part, as in a file that logs many decisions.
    pub(super) fn has_several(&self, wanted: Label) -> bool {
        self.all.iter().filter(|field| field.label == wanted && field.is_heading).count() > 1
    }

    /// What may be the title, the likeliest first.
    pub(super) fn titles(&self) -> impl Iterator<Item = String> {
        let heading = self.heading.as_ref().map(|(text, _)| {
            split(text)
                .filter(|(label, _)| *label == Label::Title)
                .map_or(&**text, |(_, rest)| rest)
        });
        let given = self
            .values(Label::Title)
            .filter_map(|value| value.lines().next())
            .map(|line| visible(&format!("# {line}")));
        heading.map(String::from).into_iter().chain(given)
    }

    pub(super) fn title_as_typed(&self) -> Option<String> {
        self.titles().next()
    }

    /// `body` without the title, if that comes first.
    pub(super) fn body_after_title<'b>(&self, body: &'b str) -> &'b str {
        let opening = self.heading.as_ref().filter(|(_, span)| {
            body[..span.start].trim().lines().count()
                <= usize::from(!body[span.start..].starts_with('#'))
        });
        opening.map_or(body, |(_, span)| &body[span.end..])
    }
}

fn label(text: &str) -> Option<Label> {
    if text.len() > LONGEST_LABEL {
        return None;
    }
    let letters = String::from_iter(text.chars().filter(|c| c.is_alphabetic())).to_lowercase();
    let find = |fits: &dyn Fn(&str) -> bool| {
        SPELLINGS.iter().find(|(_, all)| all.split(' ').any(fits)).map(|(label, _)| *label)
    };
    find(&|known| known == letters)
        .or_else(|| find(&|known| is_spelled(&letters, known) && !letters.ends_with("ed")))
}

/// Splits `Status: Accepted`, `**Status** Accepted` or `Date 2026-03-01` after its label.
fn split(text: &str) -> Option<(Label, &str)> {
    let text = text.trim_start_matches(|c: char| !c.is_alphabetic());
    let ends = [
        text.find([':', '：']),
        text.find("**"),
        text.find("__"),
        text.find(|c: char| c.is_ascii_digit()),
    ];
    let (name, rest) = text.split_at(ends.into_iter().flatten().min()?);
    let label = label(name)
        .filter(|label| *label == Label::Date || !rest.starts_with(|c: char| c.is_ascii_digit()))?;
    let rest = rest.trim_start_matches([':', '：', '*', '_']);
    Some((label, rest.trim()))
}

/// A heading's label, and the text under it. `## Status` may have its value as a heading too.
fn section(heading: &str, below: &[Line]) -> Option<(Label, String)> {
    let (label, said) = label(heading).map(|label| (label, "")).or_else(|| split(heading))?;
    let mut lines = below.iter().skip_while(|line| line.text.is_empty()).peekable();
    let next = lines.next_if(|line| {
        line.is_heading
            && said.is_empty()
            && label == Label::Status
            && self::label(&line.text).is_none()
    });
    let text =
        next.into_iter().chain(lines.take_while(|line| !line.is_heading)).map(|line| &*line.text);
    Some((label, Vec::from_iter([said].into_iter().chain(text)).join("\n")))
}

/// The labels on one line, each with what follows it there or else in the next paragraph.
fn labelled(line: &str, below: &[Line]) -> Vec<(Label, String)> {
    let parts = line
        .split(['·', '•'])
        .flat_map(|part| part.split("<br"))
        .flat_map(|part| part.split(" | "));
    let mut found = Vec::<(Label, String)>::new();
    for part in parts {
        match (split(part), found.last_mut()) {
            (Some((label, value)), _) => found.push((label, value.into())),
            (None, Some((_, value))) if !part.contains(':') => *value += &format!(" | {part}"),
            (None, _) => {}
        }
    }
    if let Some((_, value)) = found.last_mut().filter(|(_, value)| value.is_empty()) {
        let paragraph = below.iter().skip_while(|line| line.text.is_empty());
        let own = paragraph.take_while(|line| {
            !line.text.is_empty() && !line.is_heading && split(&line.text).is_none()
        });
        *value = Vec::from_iter(own.map(|line| &*line.text)).join("\n");
    }
    found
}

/// A row that starts with a label gives it the next cell. A table's head gives each label its column.
fn cells(row: &str, below: &[Line]) -> Vec<(Label, String)> {
    let split = |row: &'_ str| {
        Vec::from_iter(
            row.strip_prefix('|').unwrap_or(row).split('|').map(|cell| cell.trim().to_owned()),
        )
    };
    let (own, mut found) = (split(row), Vec::new());
    if let [name, value, ..] = &own[..]
        && label(value).is_none()
    {
        found.extend(label(name).map(|label| (label, value.clone())));
    }
    if let Some((_, rest)) = below.split_first().filter(|(next, _)| is_rule(&next.text)) {
        let rows = Vec::from_iter(
            rest.iter().take_while(|line| line.text.contains('|')).map(|line| split(&line.text)),
        );
        let column = |at: usize| {
            Vec::from_iter(rows.iter().filter_map(|row| row.get(at).cloned())).join("\n\n")
        };
        found.extend(
            own.iter().enumerate().filter_map(|(at, name)| Some((label(name)?, column(at)))),
        );
    }
    found
}

fn is_rule(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.chars().all(|c| "|-: ".contains(c))
}

fn lines(body: &str) -> Vec<Line<'_>> {
    let (shallow, mut spans) = (within_nesting_limits(body), Vec::new());
    for (event, span) in Parser::new_ext(&shallow, DIALECT | pulldown_cmark::Options::ENABLE_TABLES)
        .into_offset_iter()
    {
        match event {
            // `Status: Accepted` with a rule right under it is not meant as a heading.
            Event::Start(Tag::Heading { .. }) if body[span.clone()].trim().lines().count() <= 2 => {
                spans.push((span, true))
            }
            Event::Start(Tag::CodeBlock(_)) => spans.push((span, false)),
            Event::Start(Tag::HtmlBlock) if body[span.clone()].trim_start().starts_with("<!--") => {
                spans.push((span, false))
            }
            _ => {}
        }
    }
    let (mut lines, mut done) = (Vec::new(), 0);
    for (span, is_heading) in spans.into_iter().chain([(body.len()..body.len(), false)]) {
        let plain = body.get(done..span.start).unwrap_or_default().lines();
        lines.extend(plain.map(|text| Line {
            text: text.trim().into(),
            is_heading: false,
            end: span.start,
        }));
        lines.extend(is_heading.then(|| Line {
            text: visible(&body[span.clone()]).into(),
            is_heading,
            end: span.end,
        }));
        done = span.end;
    }
    lines
}
