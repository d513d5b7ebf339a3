//! What the files of an import are called, so that they are known again the next time.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use cairn_api::SourceFile;
use cairn_git::CodeRepository;

/// A repository, or else a file or folder that the user named.
pub(super) struct Place {
    /// Where the names of its files start.
    top: PathBuf,
    /// By this a repository's files are the same on any machine.
    first_commit: Option<String>,
    pub(super) ignored: HashSet<PathBuf>,
}

/// The places of the files of one import.
pub(super) struct Places(HashMap<PathBuf, Place>);

impl Places {
    /// Namesakes, such as two folders `memory`, are named from as far above as tells them apart.
    pub(super) fn of(named: &[PathBuf]) -> Self {
        let mut by_name = HashMap::<_, HashSet<&Path>>::new();
        for root in named.iter().map(|path| root_of(path)) {
            by_name.entry(root.file_name()).or_default().insert(root);
        }
        let places = by_name.values().flat_map(|namesakes| {
            let holds_all = |above: &&Path| namesakes.iter().all(|root| root.starts_with(above));
            let top =
                namesakes.iter().next().and_then(|any| any.ancestors().skip(1).find(holds_all));
            namesakes.iter().map(move |root| {
                let code =
                    root.join(".git").exists().then(|| CodeRepository::around(root)).flatten();
                let place = Place {
                    top: top.unwrap_or(root).into(),
                    first_commit: code
                        .as_ref()
                        .filter(|_| namesakes.len() == 1)
                        .and_then(CodeRepository::first_commit),
                    ignored: code.iter().flat_map(CodeRepository::ignored).collect(),
                };
                (root.to_path_buf(), place)
            })
        });
        Self(places.collect())
    }

    pub(super) fn around(&self, named: &Path) -> &Place {
        &self.0[root_of(named)]
    }
}

fn root_of(named: &Path) -> &Path {
    named.ancestors().find(|above| above.join(".git").exists()).unwrap_or(named)
}

impl Place {
    pub(super) fn source(&self, file: &Path) -> SourceFile {
        let parts =
            file.strip_prefix(&self.top).into_iter().flatten().map(|part| part.to_string_lossy());
        let tops = self.first_commit.iter().cloned().chain([self.top.to_string_lossy().into()]);
        SourceFile::default().name(Vec::from_iter(parts).join("/")).tops(Vec::from_iter(tops))
    }
}
