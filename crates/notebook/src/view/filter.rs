//! Which notes a list or a search shows.

use std::collections::HashSet;

use cairn_api::{ListQuery, State};
use cairn_catalog::Entry;
use cairn_error::{Error, Result};
use cairn_note::{Kind, NotePath, fold, is_within_tag, split_tags};
use cairn_search::Searcher;
use chrono::{DateTime, Utc};
use indexmap::IndexSet;

use crate::arguments::{parse_bound, parse_folder, several};
use crate::author::Author;
use crate::nearness::Nearness;
use crate::view::View;

/// Each costs a set of paths, and no header that anyone filters by has more keys.
const MOST_FIELDS: usize = 32;

#[derive(Default)]
pub(crate) struct Filter {
    /// A folder that holds all that passes.
    pub(crate) under: String,
    /// A note must be in one of these, if there are any. So too for `kinds` and `authors`.
    folders: Vec<String>,
    pub(crate) all: bool,
    /// The folder whose notes come first. Empty for none.
    project: String,
    kinds: Vec<Kind>,
    tags: Vec<String>,
    /// As they were given too.
    authors: Vec<(String, Author)>,
    since: Option<DateTime<Utc>>,
    until: Option<DateTime<Utc>>,
    /// For each field that was asked for, the notes that have it.
    fields: Vec<HashSet<NotePath>>,
}

impl Filter {
    /// The catalog does not keep whole headers, so a query with a `field` needs the `searcher`.
    pub(crate) fn new(query: &ListQuery, searcher: impl Fn() -> Result<Searcher>) -> Result<Self> {
        if query.field.len() > MOST_FIELDS {
            let message = format!("there are over {MOST_FIELDS} fields");
            return Err(Error::invalid(message, "give fewer"));
        }
        let having = |field: &String| {
            let (key, value) =
                field.split_once('=').map_or((&**field, None), |(k, v)| (k, Some(v)));
            Ok(searcher()?.having(key, value)?)
        };
        let kinds = several(query.kind.as_deref())?;
        let kinds = kinds
            .iter()
            .flat_map(|names| names.split(','))
            .map(str::parse)
            .collect::<Result<_, _>>();
        let folders = several(query.under.as_deref())?
            .iter()
            .map(|text| parse_folder(text))
            .collect::<Result<Vec<_>>>()?;
        let tags = split_tags(query.tag.as_deref().unwrap_or_default());
        let named = |author: String| (author.clone(), Author::new(&author));
        Ok(Self {
            under: if let [only] = &folders[..] { only.clone() } else { String::new() },
            folders,
            all: query.all,
            project: String::new(),
            kinds: kinds.map_err(|error| Error::invalid(error, "use one of those, or no kind"))?,
            tags: tags.iter().map(|tag| fold(tag)).collect(),
            authors: several(query.author.as_deref())?.into_iter().map(named).collect(),
            since: parse_bound(query.since.as_deref())?.map(|(start, _)| start),
            until: parse_bound(query.until.as_deref())?.map(|(_, end)| end),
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
        for folder in self
            .folders
            .iter()
            .filter(|folder| !folder.is_empty() && view.entries(folder, None).next().is_none())
        {
            let name = fold(folder.rsplit('/').next().unwrap_or_default());
            let folders = view.catalog.folders().filter(|folder| fold(folder).contains(&name));
            let folders = folders.filter(|folder| view.entries(folder, None).next().is_some());
            unknown.push(missing("there is no folder", folder, &name, folders));
        }
        let (mut authors, mut tags) = (IndexSet::new(), IndexSet::new());
        for entry in view.entries("", None).take_while(|_| self.authors.len() + self.tags.len() > 0)
        {
            authors.extend(entry.meta().and_then(|meta| meta.author.clone()));
            tags.extend(entry.meta().into_iter().flat_map(|meta| meta.tags.iter().cloned()));
        }
        let authors = || authors.iter().map(String::as_str);
        for (given, _) in self
            .authors
            .iter()
            .filter(|(_, wanted)| !authors().any(|author| wanted.matches(author)))
        {
            unknown.push(missing("no note has the author", given, &fold(given), authors()));
        }
        let tags = || tags.iter().map(String::as_str);
        for tag in
            self.tags.iter().filter(|wanted| !tags().any(|tag| is_within_tag(&fold(tag), wanted)))
        {
            unknown.push(missing("no note has the tag", tag, tag, tags()));
        }
        unknown
    }

    pub(crate) fn admits(&self, view: &View, entry: &Entry) -> bool {
        let Some(meta) = entry.meta() else { return false };
        let path = &entry.path;
        let is_by = |(_, wanted): &(String, Author)| {
            meta.author.as_deref().is_some_and(|author| wanted.matches(author))
        };
        (self.kinds.is_empty() || self.kinds.contains(&meta.kind))
            && (self.folders.is_empty() || self.folders.iter().any(|folder| path.is_under(folder)))
            && self
                .tags
                .iter()
                .all(|wanted| meta.tags.iter().any(|tag| is_within_tag(&fold(tag), wanted)))
            && (self.authors.is_empty() || self.authors.iter().any(is_by))
            && self.since.is_none_or(|since| meta.created.is_some_and(|created| created >= since))
            && self.until.is_none_or(|until| meta.created.is_some_and(|created| created <= until))
            && self.fields.iter().all(|having| having.contains(path))
            && view.sees(path)
            && (self.all
                || (view.state_of(entry) == State::Current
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
