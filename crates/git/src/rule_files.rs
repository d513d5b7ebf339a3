//! What a set of `.gitignore` and `.gitattributes` files says, when they are neither on disk nor in
//! a tree.

use std::collections::HashMap;

use bstr::{BStr, ByteSlice};
use gix::index::entry::{Flags, Mode};
use gix::objs::{Data, Find, Kind};
use gix::worktree::Stack;
use gix::worktree::stack::state::{attributes, ignore};

use crate::attributes::filter_name;
use crate::error::{Result, from_gix};
use crate::{Filter, Id, Repository};

/// The rules of these files, over those of the system, the user and this clone.
pub struct RuleFiles<'a> {
    repo: &'a Repository,
    texts: Texts<'a>,
    ignores: Stack,
    attributes: Stack,
}

/// gix reads rules by their ids.
struct Texts<'a>(HashMap<Id, &'a [u8]>);

impl<'a> RuleFiles<'a> {
    /// `files` are paths with their texts.
    pub fn new(
        repo: &'a Repository,
        files: impl IntoIterator<Item = (&'a BStr, &'a [u8])>,
    ) -> Result<Self> {
        let (mut index, mut texts) = (gix::index::State::new(repo.objects.hash), HashMap::new());
        for (path, text) in files {
            let id = repo.objects.blob_id(text)?;
            index.dangerously_push_entry(Default::default(), id, Flags::empty(), Mode::FILE, path);
            texts.insert(id, text);
        }
        index.sort_entries();
        let ignores = repo.config.with(|gix| {
            gix.excludes(&index, None, ignore::Source::IdMapping).map(|stack| stack.detach())
        });
        let attributes = repo.config.with(|gix| {
            gix.attributes_only(&index, attributes::Source::IdMapping).map(|stack| stack.detach())
        });
        let (ignores, attributes) = (ignores.map_err(from_gix)?, attributes.map_err(from_gix)?);
        Ok(Self { repo, texts: Texts(texts), ignores, attributes })
    }

    /// Whether git would ignore an untracked file at `path`.
    pub fn ignores(&mut self, path: &BStr) -> Result<bool> {
        Ok(self.ignores.at_entry(path, None, &self.texts).map_err(from_gix)?.is_excluded())
    }

    /// The filter on the file at `path`.
    pub fn filter(&mut self, path: &BStr) -> Result<Option<Filter>> {
        let name = filter_name(&mut self.attributes, path, &self.texts)?;
        Ok(name.map(|name| Filter::named(&self.repo.config, &name.to_str_lossy())))
    }
}

impl Find for Texts<'_> {
    fn try_find<'a>(
        &self,
        id: &gix::oid,
        buffer: &'a mut Vec<u8>,
    ) -> gix::error::Result<Option<Data<'a>>> {
        let Some(text) = self.0.get(id) else { return Ok(None) };
        buffer.clear();
        buffer.extend_from_slice(text);
        Ok(Some(Data { kind: Kind::Blob, object_hash: id.kind(), data: buffer }))
    }
}
