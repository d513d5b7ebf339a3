//! The way to the notebooks on this machine: those of the folder that the agent works in.

use std::path::PathBuf;
use std::sync::Arc;

use cairn_api::{Error, ErrorCode, FileContent, FileWrite, FileWritten, Operations};
use cairn_library::{Choice, Hosts, Library, Location, Member, Notebooks, PERSONAL, Trust};

use crate::error::Result;
use crate::store::{Changes, Files, Listing, Position, SEARCHED_BYTES, Source, Store, scopes_in};
use crate::workspace::Workspace;

/// Where a server was started, and for whom.
pub struct Local {
    library: Library,
    hosts: Arc<Hosts>,
    folder: PathBuf,
    trust: Trust,
    choice: Choice,
    /// If the folder was in a notebook at the start, that one is served whatever becomes of it.
    notebook: Option<Location>,
    /// The notebook for a folder that has none.
    or_else: Option<PathBuf>,
}

impl Local {
    /// Looks at `folder`.
    pub fn new(
        library: Library,
        hosts: Arc<Hosts>,
        folder: PathBuf,
        trust: Trust,
        choice: Choice,
    ) -> Self {
        let notebook = Some(Location::of(&folder, &library, trust));
        let notebook = notebook.filter(|location| matches!(location, Location::Notebook(_)));
        Self { library, hosts, folder, trust, choice, notebook, or_else: None }
    }

    /// The same, serving the notebook at `top` while the folder has none.
    #[must_use]
    pub fn or_else(self, top: Option<PathBuf>) -> Self {
        Self { or_else: top, ..self }
    }

    /// Starts to load the notebooks, and fails if the folder has none of its own.
    pub fn load(&self) -> Result<()> {
        let notebooks = self.notebooks(self.location(), &self.choice)?;
        if let Err(error) = notebooks.handle(Some(PERSONAL)) {
            tracing::debug!(%error, "there is no personal notebook to load");
        }
        notebooks.handle(None).map(drop)
    }

    /// Anew for each request, so that a link which is made, undone or changed counts at once.
    fn location(&self) -> Location {
        let location = self
            .notebook
            .clone()
            .unwrap_or_else(|| Location::of(&self.folder, &self.library, self.trust));
        match (location, &self.or_else) {
            (Location::Outside(_), Some(top)) => {
                Location::Notebook(Member { name: None, folder: top.clone() })
            }
            (location, _) => location,
        }
    }

    fn notebooks(&self, location: Location, choice: &Choice) -> Result<Notebooks> {
        Notebooks::at(location, choice, &self.library, self.hosts.clone())
    }

    /// The one that a call names, which must be the folder's own or the personal one. A note or a file
    /// could otherwise lead an agent to carry one team's notes to another.
    fn named(&self, name: &str) -> Result<Arc<dyn Operations>> {
        let location = self.location();
        if name != PERSONAL
            && self.notebooks(location.clone(), &self.choice)?.main()?.name.as_deref() != Some(name)
        {
            let message = "only this folder's own notebook and `personal` can be named";
            return Err(Error::new(ErrorCode::Forbidden, message, "leave out `notebook`"));
        }
        Ok(Arc::new(self.notebooks(location, &Choice::Named(name.into()))?))
    }

    pub(crate) fn into_source(self, workspace: Arc<Workspace>) -> Source {
        let local = Arc::new(self);
        Source::new(move || {
            let notebooks = local.notebooks(local.location(), &local.choice)?;
            let (main, scopes) =
                (notebooks.handle(None).map(Arc::new), scopes_in(local.hosts.grant()));
            let others = local.clone();
            Ok(Store {
                notes: Arc::new(notebooks),
                others: Some(Box::new(move |name| others.named(name))),
                note_scopes: scopes.clone(),
                files: match main.clone() {
                    Ok(handle) => handle,
                    Err(why) => Arc::new(NoFiles(why)),
                },
                file_scopes: scopes,
                checkouts: Some((main, workspace.clone())),
                is_provisional: false,
                uri_start: crate::store::URI_START,
                searched_bytes: SEARCHED_BYTES,
            })
        })
    }
}

/// In a folder without a notebook, and why it has none.
struct NoFiles(Error);

impl Files for NoFiles {
    /// A client lists the resources whenever it starts, and would report an error to its user.
    fn list(&self, _: Option<String>, _: Option<String>) -> Result<Listing> {
        if self.0.code == ErrorCode::NotFound {
            Ok(Box::new(std::iter::empty()))
        } else {
            Err(self.0.clone())
        }
    }

    fn read(&self, _: String) -> Result<FileContent> {
        Err(self.0.clone())
    }

    fn write(&self, _: String, _: Vec<u8>, _: FileWrite) -> Result<FileWritten> {
        Err(self.0.clone())
    }

    fn delete(&self, _: String, _: FileWrite) -> Result<FileWritten> {
        Err(self.0.clone())
    }

    fn changes(&self, _: &mut Position) -> Result<Changes> {
        Ok(Changes::Paths(Vec::new()))
    }
}
