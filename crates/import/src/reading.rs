//! Telling what sort each file is, and reading all of them together.

use std::collections::{BTreeMap, HashMap, HashSet};

use cairn_note::{Note, NotePath, Target, count};

use crate::facts::Facts;
use crate::item::{File, Item, Reading};
use crate::record::{Candidate, Record};
use crate::sources::{Sources, own_name};
use crate::words::{folder, is_in, stem, visible, words};
use crate::{facts, links, rule};

/// Reads `files`. `earlier` names the records that are in the notebook already, which these may replace.
pub fn read(files: &[File], earlier: &[&str]) -> Reading {
    let notes = Vec::from_iter(files.iter().map(parse));
    let candidates = Vec::from_iter(
        files.iter().zip(&notes).map(|(file, note)| Candidate::new(file.name, note)),
    );
    // A record with little of the template is one all the same, where most files are.
    let mut margins = HashMap::<&str, isize>::new();
    for (file, candidate) in
        files.iter().zip(&candidates).filter(|(file, _)| !is_index_or_template(file.name))
    {
        *margins.entry(own_name(file.name).0).or_default() +=
            if candidate.is_record() { 1 } else { -1 };
    }
    let is_among_records = |place: &str| margins.get(place).is_some_and(|margin| *margin > 0);

    let (mut reading, mut records) = (Reading::default(), Vec::new());
    for ((file, note), candidate) in files.iter().zip(&notes).zip(candidates) {
        let mut remark = |words: String| reading.remarks.push((file.name.into(), words));
        if !file.is_named
            && (is_index_or_template(file.name) || candidate.is_a_blank_form())
            && (is_among_records(folder(file.name)) || candidate.is_record())
        {
            remark(
                "left out as the index or the template of the records; name it to import it".into(),
            );
        } else if candidate.is_record()
            || (is_among_records(own_name(file.name).0) && candidate.is_numbered())
        {
            let record = candidate.read();
            record.doubts.iter().cloned().for_each(remark);
            records.push(record);
        } else if let Some(item) = rule::read(file, note) {
            reading.items.push(item);
        } else {
            let facts = facts::split(file.name, &note.body);
            left_out(note, &facts).for_each(remark);
            let (created, tags) = (note.meta.created, rule::header_tags(note));
            reading.items.extend(facts.items.into_iter().map(|item| Item {
                created,
                tags: tags.clone(),
                ..item
            }));
        }
    }
    fold_index_in(&mut reading.items);
    relate(records, earlier, &mut reading);
    reading
}

/// The file as a note whose body needs nothing around it.
fn parse(file: &File) -> Note {
    let named =
        NotePath::new(&format!("{}.md", stem(file.name))).or_else(|_| NotePath::new("file.md"));
    let text = file.text.replace("\r\n", "\n").replace('\r', "\n");
    let text = String::from_iter(text.split_inclusive('\n').map(with_plain_marks));
    let mut note = Note::parse(&named.expect("the second is a path"), text.as_bytes());
    note.body = links::self_contained(file.name, &note.body);
    note
}

/// A Mac's keyboard easily puts a no-break space after `#`, and to Markdown that is no heading.
fn with_plain_marks(line: &str) -> String {
    let text =
        line.trim_start_matches(|c: char| c.is_ascii_digit() || "#*+->.) \u{a0}".contains(c));
    line[..line.len() - text.len()].replace('\u{a0}', " ") + text
}

fn is_index_or_template(file: &str) -> bool {
    let mut names = words(stem(file))
        .map(|word| {
            word.trim_end_matches(|c: char| {
                c == 'x' && !word.ends_with("index") || c.is_ascii_digit()
            })
            .to_owned()
        })
        .filter(|word| !word.is_empty());
    let is_for_a_folder = crate::number::split(own_name(file).1).is_some()
        || crate::number::dated(own_name(file).1).is_some();
    let is_filler = |word: &str| {
        is_in(crate::number::PREFIXES, word)
            || is_in("bare minimal short long full nnnn title yyyy yyyymmdd mm dd", word)
    };
    match names.find(|word| !is_filler(word)).as_deref() {
        Some("readme" | "index") if is_for_a_folder && own_name(file).1 != stem(file) => false,
        Some("readme" | "index" | "toc" | "template") => names.all(|word| is_filler(&word)),
        _ => false,
    }
}

/// What a file has besides its facts.
fn left_out(note: &Note, facts: &Facts) -> impl Iterator<Item = String> {
    let Facts { items, comments, empty_headings } = facts;
    let is_taken = |key: &str| {
        is_in("tag tags", key) || (note.meta.created.is_some() && is_in("created date", key))
    };
    let keys = Vec::from_iter(
        note.fields
            .keys()
            .filter(|key| !is_taken(&key.to_lowercase()))
            .map(|key| format!("{key:.40}")),
    );
    let remarks = [
        items.is_empty().then(|| "it has no text to import".into()),
        (!empty_headings.is_empty())
            .then(|| format!("left out these empty headings: {:.200}", empty_headings.join(", "))),
        (*comments > 0).then(|| format!("left out {}", count(*comments, "HTML comment"))),
        (!keys.is_empty())
            .then(|| format!("left out these keys of its header: {}", keys.join(", "))),
    ];
    let problems = note.meta.problems.iter().map(|problem| problem.to_string());
    remarks.into_iter().flatten().chain(problems)
}

/// An agent's `MEMORY.md` has a line for each memory beside it. That line goes into the memory's note.
fn fold_index_in(items: &mut Vec<Item>) {
    let wholes = HashMap::<_, _>::from_iter(
        (0..)
            .zip(&*items)
            .filter(|(_, item)| item.is_whole)
            .map(|(at, item)| (item.file.clone(), at)),
    );
    let mut lines = BTreeMap::<usize, usize>::new();
    for (at, item) in items
        .iter()
        .enumerate()
        .filter(|(_, item)| stem(&item.file) == "MEMORY" && item.text.starts_with('['))
    {
        let links = NotePath::new("line.md")
            .map(|path| Note::parse(&path, item.text.as_bytes()).meta.links);
        if let Ok([Target::Relative(path)]) = links.as_deref() {
            lines.extend(wholes.get(path.trim_start_matches('/')).map(|memory| (at, *memory)));
        }
    }
    for (line, memory) in &lines {
        let said = items[*line].section.iter().cloned().chain([visible(&items[*line].text)]);
        let said = cairn_note::escape_text(&Vec::from_iter(said).join(": "));
        items[*memory].body += &format!("\n(In the index: {said})\n");
    }
    let mut places = 0..;
    items.retain(|_| places.next().is_some_and(|at| !lines.contains_key(&at)));
}

/// Adds the records, each with those that it replaces.
fn relate(records: Vec<Record>, earlier: &[&str], reading: &mut Reading) {
    let sources = Sources::new(
        records.iter().map(|record| &*record.item.file).chain(earlier.iter().copied()),
    );
    let mut successors = BTreeMap::<String, String>::new();
    let undecided = records.iter().filter(|record| !record.took_effect());
    let undecided = HashSet::<_>::from_iter(undecided.map(|record| &*record.item.file));
    for record in &records {
        let file = &record.item.file;
        let mut remark = |words: String| reading.remarks.push((file.clone(), words));
        let [older, newer] = record.neighbours(&sources, &mut remark);
        // Two successors would be a fork to settle, so the first stands for all.
        match (newer.iter().find(|newer| !undecided.contains(**newer)), newer.first()) {
            (Some(newer), _) => _ = successors.insert(file.clone(), (*newer).into()),
            (None, Some(newer)) => remark(format!(
                "it says that it is superseded, and so is hidden, but {newer} is not in force either"
            )),
            (None, None) => {}
        }
        for older in older {
            if record.took_effect() {
                successors.entry(older.into()).or_insert(file.clone());
            } else {
                remark(format!("it is not in force, so it does not supersede {older}"));
            }
        }
    }
    let mut replaced = HashMap::<&str, Vec<String>>::new();
    successors
        .iter()
        .for_each(|(older, newer)| replaced.entry(newer).or_default().push(older.clone()));
    reading.items.extend(records.into_iter().map(|record| {
        let file = &*record.item.file;
        let (replaces, replaced_by) =
            (replaced.remove(file).unwrap_or_default(), successors.get(file).cloned());
        let title = if replaced_by.is_some() {
            record.item.title.clone()
        } else {
            record.title_with_status()
        };
        Item { title, replaces, replaced_by, ..record.item }
    }));
}
