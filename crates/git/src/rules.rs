//! What `.gitignore` and `.gitattributes` say about a path.

use std::io::Read;

use bstr::{BStr, ByteSlice};
use gix::filter::plumbing::driver::apply::Delay;
use gix::filter::plumbing::pipeline::convert::to_worktree;
use gix::worktree::stack::state::{attributes, ignore};

use crate::error::{Error, Result, from_gix};
use crate::objects::Store;
use crate::{Id, Repository};

/// The ignore rules in force. It caches what it has read, so make a new one for each scan.
pub struct Ignores<'a> {
    repo: &'a Repository,
    stack: gix::worktree::Stack,
}

impl<'a> Ignores<'a> {
    /// Reads the rules of the worktree, the repository and the user.
    pub fn new(repo: &'a Repository) -> Result<Self> {
        let source = ignore::Source::WorktreeThenIdMappingIfNotSkipped;
        let no_index = gix::index::State::new(repo.hash);
        let stack =
            repo.configured(|gix| gix.excludes(&no_index, None, source).map(|s| s.detach()));
        Ok(Self { repo, stack: stack.map_err(from_gix)? })
    }

    /// Whether git would ignore `path` if it were untracked.
    pub fn covers(&mut self, path: &BStr, is_folder: bool) -> bool {
        let mode = is_folder.then_some(gix::index::entry::Mode::DIR);
        self.stack.at_entry(path, mode, &Store(self.repo)).is_ok_and(|entry| entry.is_excluded())
    }
}

/// Converts between a file as git stores it and as it lies on disk: line ends, and filters.
pub(crate) struct Filters {
    pipeline: gix::filter::plumbing::Pipeline,
    stack: gix::worktree::Stack,
}

impl Filters {
    pub(crate) fn new(repo: &Repository) -> Result<Self> {
        let no_index = gix::index::State::new(repo.hash);
        repo.configured(|gix| {
            let stack = gix.attributes_only(&no_index, attributes::Source::WorktreeThenIdMapping);
            let pipeline = gix::filter::Pipeline::new(gix, stack.map_err(from_gix)?.detach());
            let (pipeline, stack) = pipeline.map_err(from_gix)?.into_parts();
            Ok(Self { pipeline, stack })
        })
    }

    /// `staged` is the index's version: git leaves CRLF alone in a file that was committed with it.
    pub(crate) fn clean(
        &mut self,
        repo: &Repository,
        path: &BStr,
        bytes: &[u8],
        staged: Option<Id>,
    ) -> Result<Vec<u8>> {
        let entry = self.stack.at_entry(path, None, &Store(repo)).map_err(from_gix)?;
        let outcome = self.pipeline.convert_to_git(
            bytes,
            &gix::path::from_bstr(path).map_err(from_gix)?,
            &mut |_, attributes| _ = entry.matching_attributes(attributes),
            &mut |buffer| Ok(staged.and_then(|id| repo.read(id).ok()).map(|old| *buffer = old)),
        );
        read_all(outcome.map_err(from_gix)?)
    }

    pub(crate) fn smudge(
        &mut self,
        repo: &Repository,
        path: &BStr,
        bytes: &[u8],
    ) -> Result<Vec<u8>> {
        let entry = self.stack.at_entry(path, None, &Store(repo)).map_err(from_gix)?;
        let outcome = self.pipeline.convert_to_worktree(
            bytes,
            path,
            &mut |_, attributes| _ = entry.matching_attributes(attributes),
            to_worktree::Options { can_delay: Delay::Forbid, unknown_encoding: Default::default() },
        );
        read_all(outcome.map_err(from_gix)?)
    }
}

fn read_all(mut reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(from_gix)?;
    Ok(bytes)
}

impl Repository {
    /// Refuses a worktree whose attributes name a filter that is not set up or does not run.
    /// Files would otherwise be committed unfiltered: in the clear, if the filter encrypts.
    pub fn check_filters(&self) -> Result<()> {
        let Some(root) = self.root() else { return Ok(()) };
        let index = self.index()?;
        let tracked = index.file.entries().iter().map(|entry| entry.path(&index.file));
        let nested = tracked.filter(|path| path.ends_with(b"/.gitattributes"));
        let files = nested.map(|path| root.join(path.to_path_lossy()));
        for file in
            files.chain([root.join(".gitattributes"), self.common_dir.join("info/attributes")])
        {
            let text = std::fs::read(file).unwrap_or_default();
            let rules = text.lines().filter(|line| !line.trim_start().starts_with(b"#"));
            for name in
                rules.flat_map(|rule| rule.fields()).filter_map(|w| w.strip_prefix(b"filter="))
            {
                self.check_filter(&name.to_str_lossy())?;
            }
        }
        Ok(())
    }

    fn check_filter(&self, name: &str) -> Result<()> {
        let setting = |key: &str| self.config(&format!("filter.{name}.{key}"));
        let commands: Vec<_> =
            ["process", "clean", "smudge"].into_iter().filter_map(setting).collect();
        let is_installed = |command: &String| {
            let program = command.split_whitespace().next().unwrap_or_default();
            let mut probe = std::process::Command::new("sh");
            probe.args(["-c", r#"command -v "$0""#, program.trim_matches(['"', '\''])]);
            probe.current_dir(self.location()).output().is_ok_and(|output| output.status.success())
        };
        if !commands.is_empty() && commands.iter().all(is_installed) {
            return Ok(());
        }
        Err(Error::Unsupported {
            what: format!(".gitattributes names the filter \"{name}\", which cannot be run here"),
            next: format!("install it and set filter.{name}.clean, or remove the attribute"),
        })
    }
}
