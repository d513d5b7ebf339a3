//! The file that has a forge run `cairn check` on each pull request.

use std::io::{ErrorKind, Write};
use std::path::Path;

use cairn_api::{Error, ErrorCode};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Forge {
    Github,
    Gitlab,
    Gitea,
    Forgejo,
}

impl Forge {
    /// Returns what to tell the person. The file is theirs to commit, because a forge may refuse
    /// every push that holds a workflow from a token without the right to one.
    pub(super) fn write_workflow(self, notebook: &Path) -> Result<String, Error> {
        let (name, text) = match self {
            Self::Github => (".github/workflows/cairn.yml", include_str!("workflow/actions.yml")),
            Self::Gitea => (".gitea/workflows/cairn.yml", include_str!("workflow/actions.yml")),
            Self::Forgejo => (".forgejo/workflows/cairn.yml", include_str!("workflow/actions.yml")),
            Self::Gitlab => (".gitlab-ci.yml", include_str!("workflow/gitlab.yml")),
        };
        let path = notebook.join(name);
        let folder = std::fs::create_dir_all(path.parent().unwrap_or(notebook));
        let file = folder.and_then(|()| std::fs::File::create_new(&path));
        match file.and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => Ok(format!(
                "wrote {name}; commit it with git, and set the repository's variable CAIRN_SOURCE \
                 to the git URL that Cairn is installed from"
            )),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Ok(format!("{name} exists, and is left as it is"))
            }
            Err(error) => Err(Error::new(
                ErrorCode::Internal,
                format!("cannot write {}: {error}", path.display()),
                "check the folder, then run this again",
            )),
        }
    }
}
