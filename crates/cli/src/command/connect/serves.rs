//! Which notebook a client's entry serves. It follows from where `cairn setup` is run.

use std::path::{Path, PathBuf};

use cairn_api::Error;
use cairn_library::{Choice, Location, Member};

use super::files::as_text;
use crate::context::Context;

const NOT_LINKED: &str =
    "this folder is not linked; run `cairn link URL` in each code repository that is to have notes";

const NO_HOOKS_HERE: &str = "the tools use this notebook wherever no other is linked; its notes \
    arrive unasked only in code that is linked to it, with `cairn link FOLDER`";

pub(super) enum Serves {
    /// That of whichever linked repository the client is started in, or else this one.
    Linked { or_else: Option<PathBuf> },
    /// The one of this folder, wherever the client is started.
    Folder(PathBuf),
    /// Another server's, or a remote's.
    Elsewhere,
}

/// Whether an entry could serve every linked repository.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Any,
    /// Its flags name folders, which in a notebook are that notebook's.
    SomeFolders,
    /// It is a second entry, or its client tells a server no folder.
    One,
}

impl Serves {
    /// With what the person should know of it.
    pub(super) fn from_here(
        context: &Context,
        reach: Reach,
    ) -> Result<(Self, Option<String>), Error> {
        let top = || context.open().map(|notebook| notebook.location().to_owned());
        let linked = Self::Linked { or_else: None };
        Ok(match context.location() {
            _ if context.choice != Choice::Usual => Self::everywhere(top()?),
            Location::Linked { code, .. } if reach == Reach::One => Self::everywhere(code.top),
            Location::Notebook(_) if reach != Reach::Any => Self::everywhere(top()?),
            // A notebook that no repository is linked to can be reached in no other way.
            Location::Notebook(Member { name: None, .. }) => {
                (Self::Linked { or_else: Some(top()?) }, Some(NO_HOOKS_HERE.into()))
            }
            Location::Linked { .. } | Location::Notebook(_) => (linked, None),
            Location::Unusable(error) | Location::Outside(error)
                if reach == Reach::One || !context.folder.exists() =>
            {
                return Err(error.into());
            }
            Location::Unusable(error) => (linked, Some(format!("{error}; {}", error.next))),
            Location::Outside(_) => (linked, Some(NOT_LINKED.into())),
        })
    }

    fn everywhere(folder: PathBuf) -> (Self, Option<String>) {
        let notice = format!("this entry serves {} wherever the client runs", folder.display());
        (Self::Folder(folder), Some(notice))
    }

    /// The folder that the entry names, if it names one.
    pub(super) fn folder(&self) -> Option<&Path> {
        match self {
            Self::Folder(folder) | Self::Linked { or_else: Some(folder) } => Some(folder),
            Self::Linked { or_else: None } | Self::Elsewhere => None,
        }
    }

    /// How `cairn mcp` is told.
    pub(super) fn flags(&self) -> Result<Vec<String>, Error> {
        let flags: &[&str] = match self {
            Self::Linked { or_else: None } => &["--linked"],
            Self::Linked { or_else: Some(_) } => &["--linked", "--or-else"],
            Self::Folder(_) => &["-C"],
            Self::Elsewhere => &[],
        };
        flags.iter().map(|flag| Ok(flag.to_string())).chain(self.folder().map(as_text)).collect()
    }
}
