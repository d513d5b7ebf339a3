//! Changing a client's files: all of them or, if one cannot be understood, none.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use cairn_api::{Error, ErrorCode};

use crate::error::failed_at;

/// The text that each file has, and the text that it is to have. Empty text stands for no file.
#[derive(Default)]
pub(super) struct Changes(BTreeMap<PathBuf, (String, String)>);

impl Changes {
    pub(super) fn edit(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<(), Error> {
        if !self.0.contains_key(path) {
            let old = read(path).map_err(at(path))?;
            self.0.insert(path.into(), (old.clone(), old));
        }
        let Some((_, text)) = self.0.get_mut(path) else { return Ok(()) };
        *text = edit(text).map_err(|why| {
            let next = "mend it, or run this without --write and make the change by hand";
            Error::new(
                ErrorCode::EditFailed,
                format!("{} is left as it is: {why}", path.display()),
                next,
            )
        })?;
        Ok(())
    }

    /// Returns the files that changed.
    pub(super) fn write(self) -> Result<Vec<PathBuf>, Error> {
        let changed = self.0.into_iter().filter(|(_, (old, new))| old != new);
        let write = |(path, (_, new)): (PathBuf, (_, String))| {
            // Only the plugin is a file that is Cairn's alone.
            let is_gone = new.is_empty() && path.extension().is_some_and(|end| end == "js");
            if is_gone { fs::remove_file(&path) } else { replace(&path, &new) }
                .map_err(at(&path))?;
            Ok(path)
        };
        changed.map(write).collect()
    }
}

/// Empty if there is no such file.
pub(super) fn read(path: &Path) -> io::Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        text => text,
    }
}

pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    failed_at(path, "check that, or add the server to the client's settings by hand")
}

/// The client may be reading the file, so it changes in one step. It keeps its permissions, since
/// it may hold other servers' secrets, and a link to it stays a link.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(&path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    Ok(file.persist(&path).map(drop)?)
}

pub(super) fn as_text(path: &Path) -> Result<String, Error> {
    let refusal = || at(path)(io::Error::other("a client's settings can hold only UTF-8 paths"));
    path.to_str().map(Into::into).ok_or_else(refusal)
}
