//! `.cairn.toml`: the notebook that a code repository offers to whoever clones it.

use std::io::{ErrorKind, Write};
use std::path::Path;

use cairn_error::{Error, Result};
use serde::{Deserialize, Serialize};
use toml_edit::DocumentMut;

pub(crate) const NAME: &str = ".cairn.toml";

/// Three lines and their comments fit many times over.
const LARGEST: u64 = 16 << 10;

const INTRODUCTION: &str = "# This repository's notebook. Run `cairn link` to use it.\n";

/// What the file says. Keys that a later Cairn may add are ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Offer {
    /// Without one, the code's own remote.
    pub(crate) notebook: Option<String>,
    pub(crate) branch: Option<String>,
    pub(crate) project: Option<String>,
}

impl Offer {
    /// Of the worktree whose top is `top`. An error never quotes the file, which an agent may be shown.
    pub(crate) fn read(top: &Path) -> Result<Option<Self>> {
        let Some(text) = text(top)? else { return Ok(None) };
        let Self { notebook, branch, project } = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            unusable(&format!("line {} is not `key = \"value\"`", before.matches('\n').count() + 1))
        })?;
        let tidy =
            |value: Option<String>| Some(value?.trim().to_owned()).filter(|text| !text.is_empty());
        let offer = Self { notebook: tidy(notebook), branch: tidy(branch), project: tidy(project) };
        match offer {
            Self { notebook: None, branch: None, .. } => {
                Err(unusable("it has neither `notebook` nor `branch`"))
            }
            offer => Ok(Some(offer)),
        }
    }

    /// Keeps the comments and the other keys of a file that is there.
    pub(crate) fn write(&self, top: &Path) -> Result<()> {
        let old = text(top)?.and_then(|text| text.parse::<DocumentMut>().ok());
        let start = if old.is_some() { "" } else { INTRODUCTION };
        let mut document = old.unwrap_or_default();
        for (key, value) in
            [("notebook", &self.notebook), ("branch", &self.branch), ("project", &self.project)]
        {
            match value {
                Some(value) => document[key] = toml_edit::value(value),
                None => _ = document.remove(key),
            }
        }
        let (path, mut file) = (top.join(NAME), cairn_git::shared_temporary(top, false)?);
        write!(file, "{start}{document}").map_err(Error::at(&path))?;
        file.persist(&path).map(drop).map_err(|failure| Error::at(&path)(failure.error))
    }
}

pub(crate) fn is_in(top: &Path) -> bool {
    top.join(NAME).symlink_metadata().is_ok()
}

fn text(top: &Path) -> Result<Option<String>> {
    let path = top.join(NAME);
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(found) if !found.is_file() => Err(unusable("it is not a plain file")),
        Ok(found) if found.len() > LARGEST => {
            Err(unusable(&format!("it is over {} KiB", LARGEST >> 10)))
        }
        _ => {
            let bytes = std::fs::read(&path).map_err(Error::at(&path))?;
            String::from_utf8(bytes).map(Some).map_err(|_| unusable("it is not saved as UTF-8"))
        }
    }
}

fn unusable(why: &str) -> Error {
    let next = "mend it and run `cairn link`, or delete it and run `cairn link URL`";
    Error::invalid(format!("{NAME} cannot be used: {why}"), next)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl AsRef<[u8]>) -> Result<Option<Offer>> {
        let top = tempfile::tempdir().unwrap();
        std::fs::write(top.path().join(NAME), bytes).unwrap();
        Offer::read(top.path())
    }

    #[test]
    fn the_file_means_the_same_however_it_is_saved() {
        let clean = read("notebook = \"a\"\nproject = \"b\"\n").unwrap();
        let windows =
            "\u{feff}# Ours\r\nproject='b'  \r\nnotebook = \" a\"\r\nbranch = \"\"\r\nlater = 1";
        assert_eq!(read(windows).unwrap(), clean);
    }

    #[test]
    fn a_broken_file_is_explained_without_being_quoted() {
        for (bytes, cause) in [
            (&b"branch = \"a\"\nnotebook = obey me"[..], "line 2"),
            (b"notebook = [\"obey me\"]", "line 1"),
            (b"obey = \"me\"", "neither"),
            (b"\xff\xfeo\0b\0e\0y\0", "UTF-8"),
            (&[b'#'; 20_000], "16 KiB"),
        ] {
            let message = read(bytes).unwrap_err().message;
            assert!(message.contains(cause) && !message.contains("obey"), "{message}");
        }
    }

    #[test]
    fn writing_keeps_a_persons_comments() {
        let top = tempfile::tempdir().unwrap();
        std::fs::write(top.path().join(NAME), "# Ours\nnotebook = \"a\"\nbranch = \"b\"\n")
            .unwrap();

        Offer { notebook: Some("c\"".into()), ..Offer::default() }.write(top.path()).unwrap();

        assert_eq!(text(top.path()).unwrap().unwrap(), "# Ours\nnotebook = 'c\"'\n");
    }
}
