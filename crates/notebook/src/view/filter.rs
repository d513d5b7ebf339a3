//! Which notes a list or a search shows.

use std::collections::HashSet;

use cairn_api::{ListQuery, State};
use cairn_catalog::Entry;
use cairn_error::{Error, Result};
use cairn_note::{Kind, NotePath, fold, one_line, split_tags};
use cairn_search::Searcher;
use chrono::{DateTime, Utc};

use crate::arguments::{parse_folder, parse_time};
use crate::author::Author;
use crate::nearness::Nearness;
use crate::view::View;

/// Each costs a set of paths, and no header that anyone filters by has more keys.
const MOST_FIELDS: usize = 32;

#[derive(Default)]
pub(crate) struct Filter {
    pub(crate) under: String,
    pub(crate) all: bool,
    /// The folder whose notes come first. Empty for none.
    project: String,
    kind: Option<Kind>,
    tags: Vec<String>,
    /// As it was given too.
    author: Option<(String, Author)>,
    since: Option<DateTime<Utc>>,
    until: Option<DateTime<Utc>>,
    /// For each field that was asked for, the notes that have it.
    fields: Vec<HashSet<NotePath>>,
}

impl Filter {
    /// The catalog does not keep whole headers, so a query with a `field` needs the `searcher`.
    pub(crate) fn new(query: &ListQuery, searcher: impl Fn() -> Result<Searcher>) -> Result<Self> {
        let given =
            |text: &Option<String>| text.as_deref().map(one_line).filter(|line| !line.is_empty());
        if query.field.len() > MOST_FIELDS {
            let message = format!("there are over {MOST_FIELDS} fields");
            return Err(Error::invalid(message, "give fewer"));
        }
        let having = |field: &String| {
            let (key, value) =
                field.split_once('=').map_or((&**field, None), |(k, v)| (k, Some(v)));
            Ok(searcher()?.having(key, value)?)
        };
        let span = |text| given(text).map(|text| parse_time(&text)).transpose();
        let kind = given(&query.kind).map(|kind| kind.parse()).transpose();
        let tags = split_tags(query.tag.as_deref().unwrap_or_default());
        Ok(Self {
            under: parse_folder(query.under.as_deref().unwrap_or_default())?,
            all: query.all,
            project: String::new(),
            kind: kind.map_err(|error| Error::invalid(error, "use one of those, or no kind"))?,
            tags: tags.iter().map(|tag| fold(tag)).collect(),
            author: given(&query.author).map(|author| (author.clone(), Author::new(&author))),
            since: span(&query.since)?.map(|(start, _)| start),
            until: span(&query.until)?.map(|(_, end)| end),
            fields: query.field.iter().map(having).collect::<Result<_>>()?,
        })
    }

    /// The same filter, for a reader who works on `project`.
    pub(crate) fn preferring(self, project: Option<&str>) -> Result<Self> {
        Ok(Self { project: parse_folder(project.unwrap_or_default())?, ..self })
    }

    pub(crate) fn nearness(&self, entry: &Entry) -> Nearness {
        Nearness::of(entry.scope(), &self.project)
    }

    /// For an empty answer: which of the folder, the author and the tags the caller's notes lack.
    pub(crate) fn unknown(&self, view: &View) -> Vec<String> {
        let mut unknown = Vec::new();
        let metas = || view.entries("", None).filter_map(|entry| entry.meta());
        if !self.under.is_empty() && view.entries(&self.under, None).next().is_none() {
            let name = fold(self.under.rsplit('/').next().unwrap_or_default());
            let folders = view.entries("", None).flat_map(|entry| {
                let path = entry.path.as_str();
                path.match_indices('/').map(|(end, _)| &path[..end])
            });
            unknown.push(missing("there is no folder", &self.under, &name, folders));
        }
        let authors = || metas().filter_map(|meta| meta.author.as_deref());
        if let Some((given, wanted)) = &self.author
            && !authors().any(|author| wanted.matches(author))
        {
            unknown.push(missing("no note has the author", given, &fold(given), authors()));
        }
        let tags = || metas().flat_map(|meta| &meta.tags).map(String::as_str);
        for tag in self.tags.iter().filter(|wanted| tags().all(|tag| fold(tag) != **wanted)) {
            unknown.push(missing("no note has the tag", tag, tag, tags()));
        }
        unknown
    }

    pub(crate) fn admits(&self, view: &View, entry: &Entry) -> bool {
        let Some(meta) = entry.meta() else { return false };
        let path = &entry.path;
        self.kind.is_none_or(|kind| kind == meta.kind)
            && path.is_under(&self.under)
            && self.tags.iter().all(|wanted| meta.tags.iter().any(|tag| fold(tag) == *wanted))
            && self.author.as_ref().is_none_or(|(_, wanted)| {
                meta.author.as_deref().is_some_and(|author| wanted.matches(author))
            })
            && self.since.is_none_or(|since| meta.created.is_some_and(|created| created >= since))
            && self.until.is_none_or(|until| meta.created.is_some_and(|created| created <= until))
            && self.fields.iter().all(|having| having.contains(path))
            && view.sees(path)
            && (self.all
                || (view.state(path) == State::Current
                    && !view.catalog.is_shadowed(path)
                    && !view.is_unmerged(entry)))
    }
}

/// Says that `wanted` is missing, and names the first of the `known` that has `part` in it.
fn missing<'a>(
    words: &str,
    wanted: &str,
    part: &str,
    mut known: impl Iterator<Item = &'a str>,
) -> String {
    let shown = |name: &str| format!("{:?}", format!("{name:.200}"));
    let meant = known.find(|name| fold(name).contains(part));
    let hint = meant.map(|name| format!("; there is {}", shown(name))).unwrap_or_default();
    format!("{words} {}{hint}", shown(wanted))
}
