//! The record of who made each link to a file on this machine, which decides whether the link
//! publishes that file. It is one line of JSON for each, and is read only to judge an attachment.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;

use cairn_error::{Error, Result};
use cairn_git::Repository;
use cairn_note::NotePath;
use cairn_rules::{FileLink, Grant};

pub(crate) struct LinkLog(HashMap<(NotePath, String), Vec<Grant>>);

fn file(repo: &Repository) -> PathBuf {
    repo.dirs.private_dir().join("state/links.jsonl")
}

impl LinkLog {
    /// A link whose line is lost or torn takes no new file from this disk.
    pub(crate) fn read(repo: &Repository) -> Self {
        let mut authors = HashMap::<_, Vec<_>>::new();
        let text = std::fs::read(file(repo)).unwrap_or_default();
        let links =
            text.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        for FileLink { note, target, author } in links {
            authors.entry((note, target)).or_default().push(author);
        }
        Self(authors)
    }

    pub(crate) fn authors(&self, note: &NotePath, target: &str) -> Vec<Grant> {
        self.0.get(&(note.clone(), target.into())).cloned().unwrap_or_default()
    }

    pub(crate) fn append(repo: &Repository, links: &[FileLink]) -> Result<()> {
        if links.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        for link in links {
            // The line end comes first, so that a torn line spoils no other.
            lines.push(b'\n');
            serde_json::to_writer(&mut lines, link).map_err(Error::internal)?;
        }
        let file = file(repo);
        let log = std::fs::File::options().create(true).append(true).open(&file);
        log.and_then(|mut log| log.write_all(&lines)).map_err(Error::at(&file))
    }
}
