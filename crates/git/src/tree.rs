//! Reading and editing trees, at a cost that follows what is touched.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};
use gix::objs::tree::EntryRef;
use gix::objs::{Kind, TreeRef};

use crate::error::{Result, from_gix};
use crate::listing::Listing;
use crate::objects::Splice;
use crate::{Edits, File, Id, Node, Objects};

/// A folder that is being edited.
struct Draft<'a> {
    name: &'a BStr,
    tree: Id,
    old: Arc<Listing>,
    /// The new file, and the new folder, under each name that is to change.
    wanted: BTreeMap<&'a BStr, Wanted>,
}

#[derive(Default)]
struct Wanted {
    file: Option<Option<File>>,
    folder: Option<Option<Id>>,
}

impl Objects {
    pub(crate) fn entries<'a>(&self, data: &'a [u8]) -> Result<Vec<EntryRef<'a>>> {
        Ok(TreeRef::from_bytes(data, self.hash).map_err(from_gix)?.entries)
    }

    /// What `tree` has at `path`; the empty path is the tree itself.
    pub fn node(&self, tree: Id, path: &BStr) -> Result<Option<Node>> {
        let mut node = Some(Node::Folder(tree));
        for name in path.split_str("/").filter(|name| !name.is_empty()) {
            let Some(Node::Folder(tree)) = node else { return Ok(None) };
            node = self.listing(tree)?.get(name);
        }
        Ok(node)
    }

    /// The file at `path`; `None` also when a folder is there.
    pub fn file(&self, tree: Id, path: &BStr) -> Result<Option<File>> {
        Ok(self.node(tree, path)?.and_then(Node::file))
    }

    /// What is directly inside `folder`.
    pub fn children(&self, tree: Id, folder: &BStr) -> Result<Vec<(BString, Node)>> {
        let Some(Node::Folder(tree)) = self.node(tree, folder)? else { return Ok(Vec::new()) };
        let data = self.stored_tree(tree)?;
        let entries = self.entries(&data)?;
        Ok(entries.iter().map(|entry| (entry.filename.to_owned(), Node::of(entry))).collect())
    }

    /// A tree's bytes. Copying one that is at hand is far quicker than inflating it.
    pub(crate) fn stored_tree(&self, tree: Id) -> Result<Vec<u8>> {
        let listing = self.listings.lock().get(tree).filter(|listing| listing.is_as_stored);
        listing.map_or_else(|| self.read(tree), |listing| Ok(listing.data.clone()))
    }

    /// Stores `tree` with `edits` made. Folders come and go with their files.
    pub fn edit_tree(&self, tree: Id, edits: &Edits) -> Result<Id> {
        // A stack of its own, because a fetched path can be of any depth. In the order of `edits`,
        // all that is in one folder comes together.
        let (mut top, mut open) = (self.draft("".into(), tree)?, Vec::<Draft>::new());
        for (path, file) in edits {
            let mut folders: Vec<_> = path.split_str("/").map(BStr::new).collect();
            let name = folders.pop().unwrap_or_default();
            let shared =
                open.iter().zip(&folders).take_while(|(level, name)| level.name == **name).count();
            self.close_drafts(&mut top, &mut open, shared)?;
            for &folder in &folders[shared..] {
                let tree = open.last().unwrap_or(&top).old.get(folder).and_then(Node::folder);
                open.push(self.draft(folder, tree.unwrap_or(self.empty_tree()))?);
            }
            open.last_mut().unwrap_or(&mut top).wanted.entry(name).or_default().file = Some(*file);
        }
        self.close_drafts(&mut top, &mut open, 0)?;
        match self.store_draft(top)? {
            Some(tree) => Ok(tree),
            None => self.put(Kind::Tree, b"", None),
        }
    }

    fn listing(&self, tree: Id) -> Result<Arc<Listing>> {
        if let Some(listing) = self.listings.lock().get(tree) {
            return Ok(listing);
        }
        let listing = Arc::new(Listing::decode(&self.read(tree)?, self.hash)?);
        self.listings.lock().keep(tree, listing.clone());
        Ok(listing)
    }

    fn draft<'a>(&self, name: &'a BStr, tree: Id) -> Result<Draft<'a>> {
        Ok(Draft { name, tree, old: self.listing(tree)?, wanted: BTreeMap::new() })
    }

    /// Stores all but the outermost `kept` of the folders that are `open` below `top`.
    fn close_drafts<'a>(
        &self,
        top: &mut Draft<'a>,
        open: &mut Vec<Draft<'a>>,
        kept: usize,
    ) -> Result<()> {
        while open.len() > kept
            && let Some(draft) = open.pop()
        {
            let wanted = open.last_mut().unwrap_or(&mut *top).wanted.entry(draft.name).or_default();
            wanted.folder = Some(self.store_draft(draft)?);
        }
        Ok(())
    }

    fn store_draft(&self, Draft { tree, old, wanted, .. }: Draft) -> Result<Option<Id>> {
        let mut nodes = BTreeMap::new();
        for (name, Wanted { file, folder }) in wanted {
            let was = old.get(name);
            let file = file.unwrap_or(was.and_then(Node::file));
            let folder = folder.unwrap_or(was.and_then(Node::folder));
            if file.is_some() && folder.is_some() {
                return Err(crate::Error::Git(format!("{name} cannot be a file and a folder")));
            }
            nodes.insert(name, file.map(Node::File).or(folder.map(Node::Folder)));
        }
        let new = old.with(&nodes);
        if new.data.is_empty() {
            return Ok(None);
        }
        let splice = Splice::between(tree, &old.data, &new.data).filter(|_| old.is_as_stored);
        let id = self.put(Kind::Tree, &new.data, splice)?;
        self.listings.lock().keep(id, new.into());
        Ok(Some(id))
    }
}
