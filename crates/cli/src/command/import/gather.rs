//! Finding and reading the files that an import is given.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cairn_api::{Error, Remark, SourceFile};
use cairn_note::is_backup;
use cairn_rules::is_private;
use walkdir::{DirEntry, WalkDir};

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
        for typed in paths {
            let unreadable = |error: &dyn std::error::Error| {
                invalid(format!("cannot read {}: {error}", typed.display()), "check the path")
            };
            let path = typed.canonicalize().map_err(|error| unreadable(&error))?;
            let repository = path.ancestors().find(|above| above.join(".git").exists());
            let mut entries = WalkDir::new(&path).sort_by_file_name().into_iter();
            while let Some(entry) = entries.next() {
                let entry = entry.map_err(|error| unreadable(&error))?;
                if seen.insert(entry.path().to_owned())
                    && !gathered.take(&entry, source(repository, &path, entry.path()))?
                {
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
    fn take(&mut self, entry: &DirEntry, source: SourceFile) -> Result<bool, Error> {
        let (is_named, is_folder) = (entry.depth() == 0, entry.file_type().is_dir());
        let remark = |reason: String| Remark::default().source(&source.name).reason(reason);
        let mut text = None;
        match fate(entry, &source.name) {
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

fn fate(entry: &DirEntry, source: &str) -> Fate {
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

/// In a repository, a file is named the same from any folder and on any machine.
fn source(repository: Option<&Path>, named: &Path, file: &Path) -> SourceFile {
    let first = repository.unwrap_or(named);
    let top = first.parent().unwrap_or(first);
    let parts = file.strip_prefix(top).into_iter().flatten().map(|part| part.to_string_lossy());
    let source = SourceFile::default().name(Vec::from_iter(parts).join("/"));
    if repository.is_some() { source } else { source.top(top.to_string_lossy()) }
}

fn too_much(limit: &str) -> Error {
    invalid(
        format!("that is over the limit of {limit} an import"),
        "name the files or folders that hold the notes",
    )
}
