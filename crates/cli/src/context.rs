//! What every command starts from, and the ways from there to the notebook.

use std::env;
use std::ffi::OsStr;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::{Child, ExitCode, Stdio};
use std::sync::Arc;

use cairn_api::Error;
use cairn_host::{Host, Options};
use cairn_library::{Actor, Choice, Hosts, Library, Location, Notebooks, PERSONAL, Trust};
use cairn_setup::Origins;
use serde::Serialize;

use crate::output::{Output, Page};
use crate::{folders, progress};

pub(crate) type Outcome = Result<ExitCode, Error>;

#[derive(Clone)]
pub(crate) struct Context {
    /// From `-C`.
    pub(crate) named_folder: Option<PathBuf>,
    /// That, or the current one.
    pub(crate) folder: PathBuf,
    /// From `--notebook`.
    pub(crate) choice: Choice,
    /// Every command derives its own from these, which hold what the environment says.
    pub(crate) options: Options,
    pub(crate) output: Output,
}

impl Context {
    pub(crate) fn new(folder: Option<PathBuf>, notebook: Option<String>, output: Output) -> Self {
        let forge_token = env::var("CAIRN_FORGE_TOKEN").ok().map(|token| token.trim().to_owned());
        let options = Options {
            interactive: std::io::stdin().is_terminal() && std::io::stderr().is_terminal(),
            progress: progress::bar(),
            forge_token: forge_token.filter(|token| !token.is_empty()),
            hub: Some(cairn_embed::Hub::from_env()),
            ..Options::default()
        };
        let named_folder = folder.filter(|folder| !folder.as_os_str().is_empty());
        let folder = named_folder.clone().unwrap_or_else(|| ".".into());
        Self {
            named_folder,
            folder,
            choice: notebook.map_or(Choice::Usual, Choice::Named),
            options,
            output,
        }
    }

    /// The same, for a write that `is_private`.
    pub(crate) fn private_if(&self, is_private: bool) -> Result<Self, Error> {
        let personal = Choice::Named(PERSONAL.into());
        if is_private && self.choice != Choice::Usual && self.choice != personal {
            let message = "a private note cannot go to another notebook";
            return Err(crate::error::invalid(message, "leave out --notebook or --private"));
        }
        Ok(Self { choice: if is_private { personal } else { self.choice.clone() }, ..self.clone() })
    }

    /// The same, for what a client starts in every folder. `CAIRN_DIR` is for commands that a person
    /// types, and would lead every agent of theirs into one notebook.
    pub(crate) fn without_variable(self) -> Self {
        match env::var_os("CAIRN_DIR").is_some_and(|folder| self.folder == folder) {
            true => Self { named_folder: None, folder: ".".into(), ..self },
            false => self,
        }
    }

    pub(crate) fn library(&self) -> Library {
        Library::new(folders::config(), &folders::data(), self.options.clone())
    }

    pub(crate) fn location(&self) -> Location {
        Location::of(&self.folder, &self.library(), Trust::AnyNotebook)
    }

    /// A folder of the one notebook that is meant. Where none is, the command's own folder.
    pub(crate) fn notebook_folder(&self) -> Result<PathBuf, Error> {
        if let Choice::Named(name) = &self.choice {
            return Ok(self.library().named(name)?);
        }
        match self.location() {
            Location::Linked { notebook, .. } => Ok(notebook.folder),
            Location::Unusable(error) => Err(error.into()),
            Location::Notebook(_) | Location::Outside(_) => Ok(self.folder.clone()),
        }
    }

    pub(crate) fn open(&self) -> Result<Host, Error> {
        Ok(Host::open(&self.notebook_folder()?, self.options.clone())?)
    }

    /// Prints what `work` comes to for the notebooks' owner.
    pub(crate) fn show<T: Serialize>(
        &self,
        work: impl FnOnce(&Notebooks) -> Result<T, Error>,
        describe: impl FnOnce(&T, &mut Page),
    ) -> Outcome {
        self.succeed(&self.as_owner(work)?, describe)
    }

    /// Ends a command by printing its result.
    pub(crate) fn succeed<T: Serialize>(
        &self,
        result: &T,
        describe: impl FnOnce(&T, &mut Page),
    ) -> Outcome {
        self.output.print(result, describe);
        Ok(ExitCode::SUCCESS)
    }

    /// Works on the notebooks as their owner, and closes them before anything is printed: a slow
    /// reader of the output must not keep a lock.
    pub(crate) fn as_owner<T>(
        &self,
        work: impl FnOnce(&Notebooks) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (hosts, location) =
            (Arc::new(Hosts::new(self.options.clone(), Actor::owner())), self.location());
        // In a notebook's own folder, the paths that a command prints are of the files there.
        let is_in_notebook = matches!(location, Location::Notebook(_));
        let notebooks = Notebooks::at(location, &self.choice, &self.library(), hosts.clone())?;
        let result = work(&if is_in_notebook { notebooks.alone() } else { notebooks });
        release(&hosts);
        result
    }
}

/// The notebooks of checkouts and addresses.
pub(crate) fn origins(options: Options) -> Origins {
    Origins::new(folders::state(), options)
}

/// Closes what a command has opened.
pub(crate) fn release(hosts: &Hosts) {
    hosts.opened().iter().for_each(close);
}

pub(crate) fn close(host: &Host) {
    if let Err(error) = host.close() {
        tracing::warn!("nothing is lost, but git will catch up only later: {error}");
    }
}

/// Starts another Cairn that shares no stream and no signal with this one, so nobody waits for it.
pub(crate) fn start_apart(arguments: &[&OsStr]) -> std::io::Result<Child> {
    let mut cairn = std::process::Command::new(env::current_exe()?);
    cairn.args(arguments).current_dir(env::temp_dir());
    cairn.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut cairn, 0);
    cairn.spawn()
}
