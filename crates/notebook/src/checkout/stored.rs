//! The notebook's files as a checkout has them: smudged, where they are under a filter.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use cairn_error::Result;
use cairn_git::{Attributes, Filter, Id, Repository};
use cairn_note::NotePath;
use cairn_store::filtered::smudged;
use serde::{Deserialize, Serialize};

pub(super) struct Stored<'a> {
    repo: &'a Repository,
    attributes: RefCell<Attributes<'a>>,
}

impl<'a> Stored<'a> {
    /// By the attributes of `tree`.
    pub(super) fn new(repo: &'a Repository, tree: Id) -> Self {
        Self { repo, attributes: Attributes::new(repo, tree).into() }
    }

    pub(super) fn filter(&self, path: &NotePath) -> Result<Option<Arc<Filter>>> {
        Ok(self.attributes.borrow_mut().filter(path.as_str().into())?)
    }

    pub(super) fn read(&self, path: &NotePath, version: Object) -> Result<Vec<u8>> {
        smudged(self.repo, self.filter(path)?.as_deref(), path, version.0)
    }

    pub(super) fn size(&self, path: &NotePath, version: Object) -> Result<u64> {
        match self.filter(path)? {
            Some(_) => Ok(self.read(path, version)?.len() as u64),
            None => Ok(self.repo.objects.size(version.0)?),
        }
    }

    /// The version that a file in the folder has. It is `base` while the file is as it was pulled.
    /// Nothing is cleaned here, since LFS would keep a copy of a file that the gate has yet to see.
    pub(super) fn version(
        &self,
        path: &NotePath,
        bytes: &[u8],
        base: Option<Object>,
    ) -> Result<Object> {
        let own = Object(self.repo.objects.blob_id(bytes)?);
        let Some(base) = base.filter(|base| *base != own) else { return Ok(own) };
        let is_as_pulled = self.filter(path)?.is_some()
            && self.read(path, base).is_ok_and(|pulled| pulled == bytes);
        Ok(if is_as_pulled { base } else { own })
    }
}

/// The id of a git object.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Object(pub(super) Id);

pub(super) type Versions = BTreeMap<NotePath, Object>;

impl TryFrom<String> for Object {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        hex.parse().map(Self).map_err(|_| "not an object's id")
    }
}

impl From<Object> for String {
    fn from(object: Object) -> Self {
        object.0.to_string()
    }
}
