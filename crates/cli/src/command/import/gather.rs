//! Finding and reading the files that an import is given.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cairn_api::{Error, Remark, SourceFile};
use cairn_note::is_backup;
use cairn_rules::is_private;
use walkdir::{DirEntry, WalkDir};

use super::place::{Place, Places};
use crate::error::invalid;
use crate::input::read_text;

const MARKDOWN: [&str; 4] = ["md", "markdown", "mdx", "mdc"];

/// Documents that Cairn cannot read, though they may be among the records.
const OTHER_MARKUP: [&str; 4] = ["rst", "adoc", "asciidoc", "org"];

/// The hidden files and folders in which agents' clients keep their rules.
const OF_CLIENTS: [&str; 6] =
    [".claude", ".clinerules", ".cursor", ".cursorrules", ".windsurf", ".windsurfrules"];

/// The most files that one import looks at.
const MOST_FILES: usize = 20_000;

/// The most bytes of text that it reads.
const MOST_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Gathered {
    pub(super) files: Vec<SourceFile>,
    pub(super) folders: Vec<SourceFile>,
    pub(super) skipped: Vec<Remark>,
    pub(super) remarks: Vec<Remark>,
}

/// What becomes of an entry of a folder.
enum Fate {
    Read,
    Entered,
    /// It is no document, or is not for the team.
    LeftOut(&'static str),
    Skipped(&'static str),
}

impl Gathered {
    pub(super) fn from(paths: &[PathBuf]) -> Result<Self, Error> {
        let (mut gathered, mut seen) = (Self::default(), HashSet::new());
        let real =
            |typed: &PathBuf| typed.canonicalize().map_err(|error| unreadable(typed, &error));
        let paths = paths.iter().map(real).collect::<Result<Vec<_>, _>>()?;
        let places = Places::of(&paths);
        for path in &paths {
            let (place, mut entries) =
                (places.around(path), WalkDir::new(path).sort_by_file_name().into_iter());
            while let Some(entry) = entries.next() {
                let entry = entry.map_err(|error| unreadable(path, &error))?;
                if seen.insert(entry.path().to_owned()) && !gathered.take(&entry, place)? {
                    entries.skip_current_dir();
                }
                if seen.len() > MOST_FILES {
                    return Err(too_much(&format!("{MOST_FILES} files")));
                }
            }
        }
        let bytes: usize =
            gathered.files.iter().filter_map(|file| file.text.as_ref()).map(String::len).sum();
        if bytes > MOST_BYTES {
            Err(too_much(&format!("{} MiB", MOST_BYTES >> 20)))
        } else {
            Ok(gathered)
        }
    }

    /// Returns false for a folder that is not to be entered.
    fn take(&mut self, entry: &DirEntry, place: &Place) -> Result<bool, Error> {
        let source = place.source(entry.path());
        let (is_named, is_folder) = (entry.depth() == 0, entry.file_type().is_dir());
        let remark = |reason: String| Remark::default().source(&source.name).reason(reason);
        let mut text = None;
        match fate(entry, &source.name, place) {
            Fate::Entered => {
                self.folders.extend(is_named.then_some(source));
                return Ok(true);
            }
            Fate::LeftOut(why) if entry.file_name() != ".git" => {
                self.remarks.push(remark(format!("left out, as it is {why}")))
            }
            Fate::LeftOut(_) => {}
            Fate::Skipped(why) => self.skipped.push(remark(why.into())),
            Fate::Read => match read_text(entry.path()) {
                Ok(read) if is_private(read.as_bytes()) => {
                    self.skipped.push(remark(
                        "its header says `private: true`; take that line out to import it".into(),
                    ));
                }
                Ok(read) => text = Some(read),
                Err(error) if is_named => return Err(error),
                Err(error) => {
                    self.skipped.push(remark(format!("{}; {}", error.message, error.next)))
                }
            },
        }
        self.files.push(source.text(text).is_named(is_named));
        Ok(!is_folder)
    }
}

fn fate(entry: &DirEntry, source: &str, place: &Place) -> Fate {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    let has_extension = |list: &[&str]| {
        name.rsplit_once('.').is_some_and(|(_, extension)| list.contains(&extension))
    };
    let (is_folder, is_of_a_client) = (entry.file_type().is_dir(), OF_CLIENTS.contains(&&*name));
    match () {
        () if has_extension(&OTHER_MARKUP) && !is_folder => {
            Fate::Skipped("it is not Markdown; convert it first, for instance with pandoc")
        }
        () if entry.depth() == 0 => {
            if is_folder {
                Fate::Entered
            } else {
                Fate::Read
            }
        }
        () if name.starts_with('.') && !is_of_a_client => Fate::LeftOut("hidden"),
        () if place.ignored.contains(entry.path()) => {
            Fate::LeftOut("ignored by git; name it to import it")
        }
        () if entry.path_is_symlink() => {
            Fate::LeftOut("a symbolic link; name it to import what it leads to")
        }
        () if is_folder
            && (name == "node_modules" || is_backup(format!("{source}/").as_bytes())) =>
        {
            Fate::LeftOut("a folder of copies")
        }
        () if is_folder => Fate::Entered,
        () if name.contains(".local.") => Fate::LeftOut("a person's own; name it to import it"),
        () if entry.file_type().is_file() && (has_extension(&MARKDOWN) || is_of_a_client) => {
            Fate::Read
        }
        () => Fate::LeftOut("not Markdown"),
    }
}

fn unreadable(path: &Path, error: &dyn std::error::Error) -> Error {
    invalid(format!("cannot read {}: {error}", path.display()), "check the path")
}

fn too_much(limit: &str) -> Error {
    invalid(
        format!("that is over the limit of {limit} an import"),
        "name the files or folders that hold the notes",
    )
}
