//! Converting line ends between a file as git stores it and as it lies on disk.

use std::io::Read;
use std::sync::Arc;

use bstr::BStr;
use gix::filter::plumbing::driver::apply::Delay;
use gix::filter::plumbing::pipeline::convert::to_worktree;
use gix::worktree::stack::state::attributes;

use crate::error::{Result, from_gix};
use crate::{Id, Objects, Repository};

/// git's built-in conversions: line ends, and with them `ident` and `working-tree-encoding`. A
/// [`Filter`](crate::Filter) is no part of it.
pub(crate) struct LineEnds {
    objects: Arc<Objects>,
    pipeline: gix::filter::plumbing::Pipeline,
    stack: gix::worktree::Stack,
}

impl LineEnds {
    pub(crate) fn new(repo: &Repository) -> Result<Self> {
        let no_index = gix::index::State::new(repo.objects.hash);
        repo.config.with(|gix| {
            let stack = gix.attributes_only(&no_index, attributes::Source::WorktreeThenIdMapping);
            let pipeline = gix::filter::Pipeline::new(gix, stack.map_err(from_gix)?.detach());
            let (mut pipeline, stack) = pipeline.map_err(from_gix)?.into_parts();
            pipeline.options_mut().drivers.clear();
            Ok(Self { objects: repo.objects.clone(), pipeline, stack })
        })
    }

    /// `staged` is the index's version: git leaves CRLF alone in a file that was committed with it.
    pub(crate) fn for_git(
        &mut self,
        path: &BStr,
        bytes: &[u8],
        staged: Option<Id>,
    ) -> Result<Vec<u8>> {
        let entry = self.stack.at_entry(path, None, &*self.objects).map_err(from_gix)?;
        let read_staged = || staged.and_then(|id| self.objects.read(id).ok());
        let outcome = self.pipeline.convert_to_git(
            bytes,
            &gix::path::from_bstr(path).map_err(from_gix)?,
            &mut |_, attributes| _ = entry.matching_attributes(attributes),
            &mut |buffer| Ok(read_staged().map(|old| *buffer = old)),
        );
        read_all(outcome.map_err(from_gix)?)
    }

    pub(crate) fn for_disk(&mut self, path: &BStr, bytes: &[u8]) -> Result<Vec<u8>> {
        let entry = self.stack.at_entry(path, None, &*self.objects).map_err(from_gix)?;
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
