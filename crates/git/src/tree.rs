//! Reading, comparing and editing trees, at a cost that follows what is touched.

use std::collections::BTreeMap;

use bstr::{BStr, BString, ByteSlice};
use gix::objs::tree::{EntryKind, EntryRef};
use gix::objs::{Kind, TreeRef};

use crate::error::{Result, from_gix};
use crate::listing::order;
use crate::objects::Splice;
use crate::{Id, Repository};

/// What a tree entry that is not a folder holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct File {
    /// The content.
    pub id: Id,
    /// How to read it.
    pub mode: Mode,
}

/// The kinds of file that git tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    /// An ordinary file.
    Regular,
    /// An ordinary file that can be run.
    Executable,
    /// The content is the link's target.
    Symlink,
    /// The id names a commit of another repository.
    Submodule,
}

/// An entry of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    /// A file.
    File(File),
    /// A folder, with its tree.
    Folder(Id),
}

/// A path that two trees disagree on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// From the top of the tree, with `/`.
    pub path: BString,
    /// The file in the first tree.
    pub old: Option<File>,
    /// The file in the second.
    pub new: Option<File>,
}

/// The new file for each path; `None` removes it.
pub type Edits = BTreeMap<BString, Option<File>>;

impl File {
    /// Whether the content is a file's bytes, not a link or a submodule.
    pub fn is_regular(self) -> bool {
        matches!(self.mode, Mode::Regular | Mode::Executable)
    }
}

impl Node {
    pub(crate) fn of(entry: &EntryRef<'_>) -> Self {
        let id = entry.oid.to_owned();
        let mode = match entry.mode.kind() {
            EntryKind::Tree => return Self::Folder(id),
            EntryKind::Blob => Mode::Regular,
            EntryKind::BlobExecutable => Mode::Executable,
            EntryKind::Link => Mode::Symlink,
            EntryKind::Commit => Mode::Submodule,
        };
        Self::File(File { id, mode })
    }

    pub(crate) fn entry<'a>(&'a self, filename: &'a BStr) -> EntryRef<'a> {
        let (kind, oid) = match self {
            Self::Folder(id) => (EntryKind::Tree, id),
            Self::File(File { id, mode: Mode::Regular }) => (EntryKind::Blob, id),
            Self::File(File { id, mode: Mode::Executable }) => (EntryKind::BlobExecutable, id),
            Self::File(File { id, mode: Mode::Symlink }) => (EntryKind::Link, id),
            Self::File(File { id, mode: Mode::Submodule }) => (EntryKind::Commit, id),
        };
        EntryRef { mode: kind.into(), filename, oid }
    }

    fn file(self) -> Option<File> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    fn folder(self) -> Option<Id> {
        if let Self::Folder(tree) = self { Some(tree) } else { None }
    }
}

fn join(folder: &BStr, name: &BStr) -> BString {
    if folder.is_empty() { name.into() } else { bstr::join("/", [folder, name]).into() }
}

impl Repository {
    /// The tree with nothing in it.
    pub fn empty_tree(&self) -> Id {
        Id::empty_tree(self.hash)
    }

    fn entries<'a>(&self, data: &'a [u8]) -> Result<Vec<EntryRef<'a>>> {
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
        let data = self.read(tree)?;
        let entries = self.entries(&data)?;
        Ok(entries.iter().map(|entry| (entry.filename.to_owned(), Node::of(entry))).collect())
    }

    /// Every file at or below `path`.
    pub fn files(&self, tree: Id, path: &BStr) -> Result<Vec<(BString, File)>> {
        let mut changes = Vec::new();
        self.compare(path.to_owned(), None, self.node(tree, path)?, usize::MAX, &mut changes)?;
        Ok(changes.into_iter().filter_map(|change| Some((change.path, change.new?))).collect())
    }

    /// The files that differ between two trees.
    pub fn diff(&self, old: Id, new: Id) -> Result<Vec<Change>> {
        self.diff_up_to(old, new, usize::MAX)
    }

    /// The first `limit` files of [`Self::diff`], at a cost that does not follow the rest.
    pub fn diff_up_to(&self, old: Id, new: Id, limit: usize) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        let [old, new] = [old, new].map(|tree| Some(Node::Folder(tree)));
        self.compare(BString::default(), old, new, limit, &mut changes)?;
        Ok(changes)
    }

    /// Compares two files or two folders, either of which may be absent.
    fn compare(
        &self,
        path: BString,
        old: Option<Node>,
        new: Option<Node>,
        limit: usize,
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        if old == new || changes.len() >= limit {
            return Ok(());
        }
        if let Some(Node::File(_)) = old.or(new) {
            let [old, new] = [old, new].map(|node| node.and_then(Node::file));
            changes.push(Change { path, old, new });
            return Ok(());
        }
        let read = |node: Option<Node>| {
            self.read(node.and_then(Node::folder).unwrap_or(self.empty_tree()))
        };
        let (old, new) = (read(old)?, read(new)?);
        let mut old = self.entries(&old)?.into_iter().peekable();
        let mut new = self.entries(&new)?.into_iter().peekable();
        loop {
            let (a, b) = match (old.peek(), new.peek()) {
                (Some(a), Some(b)) if order(a, b).is_eq() => (old.next(), new.next()),
                (Some(a), Some(b)) if order(a, b).is_gt() => (None, new.next()),
                (Some(_), _) => (old.next(), None),
                (None, _) => (None, new.next()),
            };
            let Some(name) = a.or(b).map(|entry| entry.filename) else { return Ok(()) };
            if a != b {
                let [a, b] = [a, b].map(|entry| entry.as_ref().map(Node::of));
                self.compare(join(path.as_ref(), name), a, b, limit, changes)?;
            }
        }
    }

    /// Stores `tree` with `edits` made. Folders come and go with their files.
    pub fn edit_tree(&self, tree: Id, edits: &Edits) -> Result<Id> {
        let edits: Vec<_> = edits.iter().map(|(path, file)| (path.as_bstr(), *file)).collect();
        match self.edit_folder(tree, &edits)? {
            Some(tree) => Ok(tree),
            None => self.put(Kind::Tree, b"", None),
        }
    }

    fn edit_folder(&self, tree: Id, edits: &[(&BStr, Option<File>)]) -> Result<Option<Id>> {
        #[derive(Default)]
        struct Wanted<'a> {
            file: Option<Option<File>>,
            below: Vec<(&'a BStr, Option<File>)>,
        }
        let mut wanted = BTreeMap::<&BStr, Wanted<'_>>::new();
        for &(path, file) in edits {
            match path.split_once_str("/") {
                Some((name, rest)) => {
                    wanted.entry(name.as_bstr()).or_default().below.push((rest.as_bstr(), file));
                }
                None => wanted.entry(path).or_default().file = Some(file),
            }
        }

        let old = self.listing(tree)?;
        let mut nodes = BTreeMap::new();
        for (name, Wanted { file, below }) in wanted {
            let was = old.get(name);
            let mut folder = was.and_then(Node::folder);
            if !below.is_empty() {
                folder = self.edit_folder(folder.unwrap_or(self.empty_tree()), &below)?;
            }
            let file = file.unwrap_or(was.and_then(Node::file));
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
