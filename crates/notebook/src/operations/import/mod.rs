//! Making notes of other tools' files, in one commit.
//!
//! Each note is first named, and then written again with its links and claims, since two records
//! may well name each other.

mod earlier;

use std::collections::{HashMap, HashSet};

use cairn_api::{Import, ImportReport, Imported, Remark, SourceFile, State};
use cairn_error::{Error, ErrorCode, Result};
use cairn_import::{Earlier, File, Item, Sources, Verdict};
use cairn_note::{
    Draft, FilePattern, Note, NoteId, NotePath, limits, scope_of, split_tags, truncate,
};
use cairn_store::keys::Key;
use chrono::{TimeDelta, Utc};

use crate::arguments::parse_folder;
use crate::operations::supersede::inherit;
use crate::write::commit::Written;
use crate::write::plan::Plan;
use crate::write::route::Writes;
use crate::write::staging::Staging;

/// The most notes that one import writes. Other writes wait for its commit.
const MOST_NOTES: usize = 9000;

struct Importer<'a> {
    request: &'a Import,
    files: HashMap<&'a str, &'a SourceFile>,
    folder: String,
    staging: Staging<'a>,
    /// The note that each whole file is, by now.
    wholes: HashMap<String, NotePath>,
    /// The notes whose files this import has not looked at, and which so go on saying what they do.
    unread: HashSet<NotePath>,
    /// What is to be written, and where.
    drafts: Vec<(Item, Draft, NotePath)>,
    report: ImportReport,
}

pub(crate) fn import(writes: Writes, request: &Import) -> Result<ImportReport, cairn_api::Error> {
    let (staging, folder) =
        (Staging::new(writes)?, parse_folder(request.folder.as_deref().unwrap_or_default())?);
    let (paths, earlier): (Vec<_>, Vec<_>) =
        earlier::find(&staging.view(), &folder, request)?.into_iter().unzip();
    let records = earlier.iter().zip(&paths).filter(|(note, _)| note.is_record);
    let wholes = HashMap::from_iter(records.map(|(note, path)| (note.file.clone(), path.clone())));

    let texts = request.files.iter().filter_map(|file| {
        Some(File { name: &file.name, text: file.text.as_deref()?, is_named: file.is_named })
    });
    let standing =
        earlier.iter().filter(|note| note.is_record && !note.is_covered).map(|note| &*note.file);
    let reading = cairn_import::read(&Vec::from_iter(texts), &Vec::from_iter(standing));
    let comparison = cairn_import::compare(&reading.items, &earlier);
    check_count(&reading.items, &comparison)?;

    let remarks = reading
        .remarks
        .into_iter()
        .map(|(source, reason)| Remark::default().source(source).reason(reason));
    let report = ImportReport::default().remarks(Vec::from_iter(remarks));
    let files = request.files.iter().map(|file| (&*file.name, file)).collect();
    let unread = earlier.iter().zip(&paths).filter(|(note, _)| !note.is_covered);
    let unread = unread.map(|(_, path)| path.clone()).collect();
    let mut importer =
        Importer { request, files, folder, staging, wholes, unread, drafts: Vec::new(), report };
    // These come first, since a record that is gone no longer replaces another.
    comparison.gone.into_iter().try_for_each(|old| importer.retract(&paths[old], &earlier[old]))?;
    for (item, verdict) in reading.items.into_iter().zip(comparison.verdicts) {
        match verdict {
            Verdict::Same(old) => importer.keep(item, &paths[old])?,
            Verdict::Repeats(_) => importer.report.duplicates += 1,
            Verdict::Renews(old) => importer.add(item, Some(&paths[old]))?,
            Verdict::New => importer.add(item, None)?,
        }
    }
    importer.write()
}

fn check_count(items: &[Item], comparison: &cairn_import::Comparison) -> Result<()> {
    if items.is_empty() && comparison.gone.is_empty() {
        return Err(Error::invalid(
            "there is no text to import",
            "name a file such as MEMORY.md, or a folder of ADRs",
        ));
    }
    let count = comparison
        .verdicts
        .iter()
        .filter(|verdict| matches!(verdict, Verdict::New | Verdict::Renews(_)))
        .count()
        + comparison.gone.len();
    if count > MOST_NOTES {
        let message =
            format!("that comes to {count} notes, over the limit of {MOST_NOTES} an import");
        return Err(Error::new(ErrorCode::TooLarge, message, "import fewer files at a time"));
    }
    Ok(())
}

/// Another note that says the same as `draft` would at `path`, and is not current.
fn hidden_twin(staging: &Staging, path: &NotePath, draft: &Draft) -> Result<Option<NoteId>> {
    let meta = Note::parse(path, &draft.compose()?.bytes).meta;
    let twins = staging.snapshot.catalog.equal_to(scope_of(path, meta.kind), meta.fingerprint);
    let mut others = twins.iter().map(|twin| &twin.path).filter(|twin| *twin != path);
    Ok(others.find(|twin| staging.view().state(twin) != State::Current).map(NotePath::id))
}

impl Importer<'_> {
    /// An unchanged record is still written again if it stands, and another now says that it does not.
    fn keep(&mut self, item: Item, note: &NotePath) -> Result<()> {
        if item.replaced_by.is_some()
            && self.staging.view().state(note) == State::Current
            && !self.will_be_claimed(&item)
        {
            return self.add(item, Some(note));
        }
        self.wholes.extend(item.is_whole.then(|| (item.file, note.clone())));
        self.report.duplicates += 1;
        Ok(())
    }

    /// Whether the record that replaces `item` is new to the notebook, and so will say so itself.
    fn will_be_claimed(&self, item: &Item) -> bool {
        item.replaced_by.as_ref().is_some_and(|newer| !self.wholes.contains_key(newer))
    }

    fn add(&mut self, item: Item, renews: Option<&NotePath>) -> Result<()> {
        let named =
            self.draft(&item, renews).and_then(|mut draft| Ok((self.name(&mut draft)?, draft)));
        match named {
            Ok((path, draft)) => {
                self.wholes.extend(item.is_whole.then(|| (item.file.clone(), path.clone())));
                self.drafts.push((item, draft, path));
            }
            Err(error) if matches!(error.code, ErrorCode::Secret | ErrorCode::TooLarge) => {
                let reason = format!("{}; {}", error.message, error.next);
                self.report.skipped.push(Remark::default().source(item.file).reason(reason));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn draft(&mut self, item: &Item, renews: Option<&NotePath>) -> Result<Draft> {
        let view = self.staging.view();
        let given = self.request.tags.iter().flat_map(|text| split_tags(text));
        let mut draft = Draft {
            body: item.body.clone(),
            tags: given.chain(item.tags.clone()).collect(),
            aliases: item.aliases.clone(),
            status: item.status.clone(),
            sources: vec![item.source()],
            imported: Some(earlier::mark(self.files[&*item.file], &item.digest())),
            ..Draft::new(
                item.kind,
                &item.title,
                &view.caller.name,
                item.created.unwrap_or_else(Utc::now),
            )
        };
        if let Some(old) = renews.and_then(|old| view.get(old)) {
            inherit(&view, &mut draft, &[&old])?;
            // A person's correction gives way to the source's, but a later record goes on standing.
            let successor = view.successor(&old.path).and_then(|path| view.get(&path));
            match successor.filter(|note| note.meta().is_some_and(|meta| meta.retracts.is_empty()))
            {
                Some(note) if !self.wholes.values().any(|record| *record == note.path) => {
                    draft.supersedes = vec![note.path.id()]
                }
                Some(record)
                    if item.replaced_by.is_some() || self.unread.contains(&record.path) =>
                {
                    draft.superseded_by = vec![record.path.id()];
                }
                // Superseding the old note too would make a fork of the two records.
                Some(_) => draft.supersedes.clear(),
                None => {}
            }
        }
        if let Some(reach) = &item.reach {
            draft.is_pinned = reach.is_always;
            draft.applies_to = FilePattern::list(&reach.globs).unwrap_or_else(|error| {
                let reason = format!("its note is tied to no files, because {error}");
                self.report.remarks.push(Remark::default().source(&item.file).reason(reason));
                Vec::new()
            });
        }
        Ok(draft)
    }

    /// Stages `draft` under a name that is free, if the gate would let it pass.
    fn name(&mut self, draft: &mut Draft) -> Result<NotePath> {
        loop {
            let (composed, snapshot) = (draft.compose()?, &self.staging.snapshot);
            let path =
                composed.place(&self.folder, |folder| snapshot.catalog.entries_in(folder))?;
            if snapshot.catalog.get(path.as_str()).is_none() {
                Plan::new("", &path)
                    .put(&path, Some(composed.bytes.clone()))
                    .check_files(&self.staging.view(), snapshot)?;
                self.staging.put(&path, composed.bytes.into());
                return Ok(path);
            }
            draft.created += TimeDelta::milliseconds(1);
        }
    }

    fn retract(&mut self, path: &NotePath, old: &Earlier) -> Result<()> {
        let view = self.staging.view();
        let Some(entry) = view.get(path) else { return Ok(()) };
        let (note, title) = (view.note(&entry)?, format!("Retracted: {}", old.title));
        let mut draft = Draft {
            body: "Its source no longer has it.\n".into(),
            sources: note.sources,
            imported: note.fields.get("imported").and_then(|mark| Some(mark.as_str()?.into())),
            retracts: vec![path.id()],
            ..Draft::new(
                note.meta.kind,
                truncate(&title, limits::TITLE_CHARS),
                &view.caller.name,
                Utc::now(),
            )
        };
        self.name(&mut draft)?;
        self.wholes.retain(|_, note| note != path);
        self.report
            .retracted
            .push(Imported::default().title(&old.title).source(&old.file).path(path.to_string()));
        Ok(())
    }

    /// Gives each named note its links and its claims.
    fn finish_drafts(&mut self) -> Result<()> {
        let sources = Sources::new(self.wholes.keys().map(String::as_str));
        let written = HashMap::<_, _>::from_iter(
            self.drafts.iter().map(|(item, _, path)| (&item.file, path)),
        );
        for (item, draft, path) in &self.drafts {
            let (mut draft, view) = (draft.clone(), self.staging.view());
            let note_of = |file: &String| self.wholes.get(file);
            draft.body = sources.linked(&item.file, &item.body, |file| {
                Some(self.wholes.get(file)?.link_from(path.folder()))
            });
            let older = item
                .replaces
                .iter()
                .filter_map(note_of)
                .filter(|old| view.successor(old).is_none());
            draft.supersedes.extend(older.map(NotePath::id));
            if let Some(newer) = &item.replaced_by {
                let standing = note_of(newer).filter(|_| !written.contains_key(newer));
                draft.superseded_by = standing.map_or(draft.superseded_by, |note| vec![note.id()]);
            }
            let imported = Imported::default().title(&item.title).source(item.source());
            let imported =
                imported.supersedes(Vec::from_iter(draft.supersedes.iter().map(NoteId::to_string)));
            self.report
                .imported
                .push(imported.path((!self.request.dry_run).then(|| path.to_string())));
            // Equal notes share one state, so a rule that has come back must differ from its old self.
            while let Some(twin) = hidden_twin(&self.staging, path, &draft)? {
                draft.sources.push(twin.to_string());
            }
            self.staging.put(path, draft.compose()?.bytes.into());
        }
        Ok(())
    }

    fn write(mut self) -> Result<ImportReport, cairn_api::Error> {
        self.finish_drafts()?;
        let Some(first) = self.staging.first().filter(|_| !self.request.dry_run) else {
            return Ok(self.report);
        };
        let named = self
            .request
            .folders
            .iter()
            .chain(self.request.files.iter().filter(|file| file.is_named));
        let subject =
            format!("Import {}", Vec::from_iter(named.map(|source| &*source.name)).join(", "));
        let Written { receipt, commit } =
            self.staging.write(&subject, first, Key::new(None, &())?, &self.request.options)?;
        let commit = commit.filter(|_| receipt.proposal.is_none()).map(|id| id.to_string());
        Ok(self.report.commit(commit).proposal(receipt.proposal))
    }
}
