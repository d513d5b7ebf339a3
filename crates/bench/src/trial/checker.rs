//! Holding the record against the files. It counts words, and uses none of Cairn's code.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use super::record::{Mark, Outcome, Write};
use crate::Result;

/// One fault tends to show many times over.
const SHOWN: usize = 12;

/// Each file's text, by its path.
type Files = BTreeMap<String, String>;

/// Fails unless the worktree at `folder` holds what the writes call for.
pub(super) fn check_folder(writes: &[Write], folder: &Path) -> Result<()> {
    let mut files = Files::new();
    let walk = walkdir::WalkDir::new(folder).into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry?;
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(folder)?.display().to_string();
            files.insert(path, fs::read_to_string(entry.path())?);
        }
    }
    match &violations(writes, &files)[..] {
        [] => Ok(()),
        found => {
            let first = found[..found.len().min(SHOWN)].join("\n");
            Err(format!("{} violations:\n{first}", found.len()).into())
        }
    }
}

fn violations(writes: &[Write], files: &Files) -> Vec<String> {
    let mut places = HashMap::<Mark, Vec<&str>>::new();
    let mut found = Vec::new();
    for (path, text) in files {
        Mark::all_in(text).into_iter().for_each(|mark| places.entry(mark).or_default().push(path));
        if text.contains("<<<<<<<") || text.contains('\0') {
            found.push(format!("damaged: {path}"));
        }
    }
    let made = writes.iter().filter(|write| write.outcome != Outcome::Refused);
    let may_be_gone: HashSet<_> = made.flat_map(|write| &write.removes).collect();
    let tasks: Vec<_> = files.values().filter(|text| text.contains("\nconflict_path:")).collect();
    let was_contested = |path: &&str| {
        tasks.iter().any(|task| task.contains(path.rsplit('/').next().unwrap_or(path)))
    };

    for write in writes {
        let is_acknowledged = write.outcome == Outcome::Acknowledged;
        let places_of = |mark| places.get(mark).map_or(&[][..], Vec::as_slice);
        let mut report = |what: &str, mark| {
            found.push(format!("{what}: {mark} is in {:?} after {write}", places_of(mark)));
        };
        for mark in &write.adds {
            let at = places_of(mark);
            // A sibling is a copy of one side, so it may repeat what the note itself has.
            let in_notes = at.iter().filter(|path| !is_sibling(path)).count();
            if is_acknowledged && at.is_empty() && !may_be_gone.contains(mark) {
                report("lost", mark);
            } else if in_notes > 1 || at.windows(2).any(|pair| pair[0] == pair[1]) {
                report("doubled", mark);
            } else if write.outcome == Outcome::Refused && !at.is_empty() {
                report("made though refused", mark);
            }
        }
        let deleted = if write.is_deletion && is_acknowledged { &write.removes[..] } else { &[] };
        for mark in deleted {
            if places_of(mark).iter().any(|path| !is_sibling(path) && !was_contested(path)) {
                report("revived", mark);
            }
        }
    }
    found
}

fn is_sibling(path: &str) -> bool {
    path.rsplit_once("-conflict-").is_some_and(|(_, end)| end.len() == "01234567.md".len())
}

#[cfg(test)]
mod tests {
    use super::super::record::Record;
    use super::*;

    fn verdicts(writes: &[Write], files: &[(&str, &str)]) -> Vec<String> {
        let files = files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        let kind = |found: String| found.split(':').next().map(String::from);
        violations(writes, &files).into_iter().filter_map(kind).collect()
    }

    #[test]
    fn each_way_of_going_wrong_is_told_from_what_is_allowed() {
        let mark = Record::new().mark();
        let add = |outcome| Write::adding("add", &[mark], outcome);
        let delete =
            |outcome| Write { removes: vec![mark], is_deletion: true, outcome, ..Write::default() };
        let (done, none) = (Outcome::Acknowledged, [""; 0]);
        let (note, sibling) = (("a.md", "mk0q"), ("a-conflict-0123abcd.md", "mk0q"));

        assert_eq!(verdicts(&[add(done)], &[note, sibling]), none);
        assert_eq!(verdicts(&[add(done)], &[sibling]), none);
        assert_eq!(verdicts(&[add(done)], &[]), ["lost"]);
        assert_eq!(verdicts(&[add(Outcome::Unknown)], &[]), none);
        assert_eq!(verdicts(&[add(done), delete(Outcome::Unknown)], &[]), none);
        assert_eq!(verdicts(&[add(done), delete(Outcome::Refused)], &[]), ["lost"]);
        assert_eq!(verdicts(&[add(done)], &[("a.md", "mk0q mk0q")]), ["doubled"]);
        assert_eq!(verdicts(&[add(Outcome::Unknown)], &[note, ("b.md", "mk0q")]), ["doubled"]);
        assert_eq!(verdicts(&[add(Outcome::Refused)], &[note]), ["made though refused"]);
        assert_eq!(verdicts(&[add(done), delete(done)], &[note]), ["revived"]);
        let task = ("task.md", "---\nconflict_path: a.md\n");
        assert_eq!(verdicts(&[add(done), delete(done)], &[note, task]), none);
        assert_eq!(verdicts(&[], &[("a.md", "<<<<<<< HEAD")]), ["damaged"]);
    }
}
