//! A file system that knows what has been synced, and so what a crash could leave of it.
//!
//! It promises no more than POSIX does: syncing a file keeps its bytes but not its name, and syncing
//! a folder keeps its names but not their bytes. Only the changes to one folder stay in order.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fastrand::Rng;

use super::trace::Step;
use crate::Result;

const SECTOR: usize = 512;

/// As after a restart of the machine.
const AGE: Duration = Duration::from_secs(60);

/// How much of what was not synced is left.
#[derive(Clone, Copy, Debug)]
pub(super) enum Crash {
    /// All: the processes die, and the kernel lives.
    Kill,
    /// None.
    PowerCut,
    /// Some, by this seed.
    UnevenPowerCut(u64),
}

type Names = BTreeMap<OsString, usize>;

enum Node {
    File {
        synced: Vec<u8>,
        now: Vec<u8>,
    },
    /// Its names as last synced, then after each change since.
    Folder(Vec<Names>),
}

pub(super) struct Disk {
    root: PathBuf,
    /// The root comes first.
    nodes: Vec<Node>,
}

/// Each path, with the number and the bytes of its file unless it is a folder.
#[derive(Default)]
pub(super) struct Image(pub(super) BTreeMap<PathBuf, Option<(usize, Vec<u8>)>>);

impl Disk {
    /// The files under `root`, all counted as synced.
    pub(super) fn of(root: &Path) -> Result<Self> {
        let mut disk = Self { root: root.into(), nodes: Vec::new() };
        disk.load(root, &mut HashMap::new())?;
        Ok(disk)
    }

    fn load(&mut self, path: &Path, inodes: &mut HashMap<u64, usize>) -> Result<usize> {
        let number = *inodes.entry(path.metadata()?.ino()).or_insert(self.nodes.len());
        if number == self.nodes.len() && path.is_dir() {
            self.nodes.push(Node::Folder(Vec::new()));
            let mut names = Names::new();
            for entry in fs::read_dir(path)? {
                let entry = entry?;
                names.insert(entry.file_name(), self.load(&entry.path(), inodes)?);
            }
            self.nodes[number] = Node::Folder(vec![names]);
        } else if number == self.nodes.len() {
            let now = fs::read(path)?;
            self.nodes.push(Node::File { synced: now.clone(), now });
        }
        Ok(number)
    }

    fn find(&self, path: &Path) -> Option<usize> {
        path.strip_prefix(&self.root).ok()?.iter().try_fold(0, |at, name| match &self.nodes[at] {
            Node::Folder(states) => states.last()?.get(name).copied(),
            Node::File { .. } => None,
        })
    }

    /// Gives or takes names, as one change to each folder.
    fn rename(&mut self, changes: &[(&Path, Option<usize>)]) -> Option<()> {
        for changes in changes.chunk_by(|one, other| one.0.parent() == other.0.parent()) {
            let folder = self.find(changes[0].0.parent()?)?;
            let Node::Folder(states) = &mut self.nodes[folder] else { return None };
            let mut names = states.last()?.clone();
            for (path, node) in changes {
                let name = path.file_name()?;
                match node {
                    Some(node) => names.insert(name.into(), *node),
                    None => names.remove(name),
                };
            }
            states.push(names);
        }
        Some(())
    }

    fn make(&mut self, path: &Path, node: Node) -> Option<()> {
        self.nodes.push(node);
        self.rename(&[(path, Some(self.nodes.len() - 1))])
    }

    fn bytes(&mut self, path: &Path) -> Option<&mut Vec<u8>> {
        let number = self.find(path)?;
        if let Node::File { now, .. } = &mut self.nodes[number] { Some(now) } else { None }
    }

    /// `None` if the step is about something else, such as a pipe.
    pub(super) fn take(&mut self, step: &Step) -> Option<()> {
        match step {
            Step::Create { path, truncates } => match self.bytes(path) {
                Some(bytes) => truncates.then(|| bytes.clear()),
                None => self.make(path, Node::File { synced: Vec::new(), now: Vec::new() }),
            },
            Step::MakeFolder(path) => self.make(path, Node::Folder(vec![Names::new()])),
            Step::Write { path, offset, bytes } => self.bytes(path).map(|file| {
                let start = offset.unwrap_or(file.len());
                file.resize(file.len().max(start + bytes.len()), 0);
                file[start..][..bytes.len()].copy_from_slice(bytes);
            }),
            Step::Truncate(path, length) => self.bytes(path).map(|file| file.resize(*length, 0)),
            Step::Link { from, to, moves } => {
                let changes = [(to.as_path(), Some(self.find(from)?)), (from.as_path(), None)];
                self.rename(&changes[..1 + usize::from(*moves)])
            }
            Step::Exchange(one, other) => {
                self.rename(&[(one, self.find(other)), (other, self.find(one))])
            }
            Step::Remove(path) => self.rename(&[(path, None)]),
            Step::Sync(path) => {
                let number = self.find(path)?;
                match &mut self.nodes[number] {
                    Node::File { synced, now } => synced.clone_from(now),
                    Node::Folder(states) => drop(states.drain(..states.len() - 1)),
                }
                Some(())
            }
            Step::Answer => Some(()),
        }
    }

    /// What `crash` leaves of the folder with this name.
    pub(super) fn image(&self, folder: &str, crash: Crash) -> Image {
        let mut rng =
            Rng::with_seed(if let Crash::UnevenPowerCut(seed) = crash { seed } else { 0 });
        let mut image = Image::default();
        let mut left = HashMap::new();
        let top = self.find(&self.root.join(folder));
        let mut next = Vec::from_iter(top.map(|number| (PathBuf::from(folder), number)));
        while let Some((path, number)) = next.pop() {
            match &self.nodes[number] {
                Node::Folder(states) => {
                    let state = match crash {
                        Crash::Kill => states.len() - 1,
                        Crash::PowerCut => 0,
                        Crash::UnevenPowerCut(_) => rng.usize(..states.len()),
                    };
                    next.extend(states[state].iter().map(|(name, node)| (path.join(name), *node)));
                    image.0.insert(path, None);
                }
                Node::File { synced, now } => {
                    let bytes = left.entry(number).or_insert_with(|| match crash {
                        Crash::Kill => now.clone(),
                        Crash::PowerCut => synced.clone(),
                        Crash::UnevenPowerCut(_) => partly_written(synced, now, &mut rng),
                    });
                    image.0.insert(path, Some((number, bytes.clone())));
                }
            }
        }
        image
    }
}

/// The old bytes, the new ones, or the new ones up to some sector, with or without zeros after it.
fn partly_written(synced: &[u8], now: &[u8], rng: &mut Rng) -> Vec<u8> {
    let kept = if now.starts_with(synced) { synced.len() } else { 0 };
    let mut torn = now[..(rng.usize(..=now.len()) / SECTOR * SECTOR).max(kept)].to_vec();
    match rng.u8(..4) {
        0 => return synced.into(),
        1 => return now.into(),
        2 => torn.resize(now.len(), 0),
        _ => {}
    }
    torn
}

impl Image {
    pub(super) fn write_to(&self, root: &Path) -> Result<()> {
        let mut written = HashMap::new();
        for (path, file) in &self.0 {
            let path = root.join(path);
            let Some((number, bytes)) = file else {
                fs::create_dir_all(path)?;
                continue;
            };
            match written.insert(number, path.clone()) {
                Some(first) => fs::hard_link(first, path)?,
                None => {
                    fs::write(&path, bytes)?;
                    File::open(path)?.set_modified(SystemTime::now() - AGE)?;
                }
            }
        }
        Ok(())
    }

    /// The first path at which the two differ.
    pub(super) fn difference<'a>(&'a self, other: &'a Self) -> Option<&'a PathBuf> {
        let content =
            |image: &'a Self, path| image.0.get(path).map(|node| node.as_ref().map(|file| &file.1));
        self.0
            .keys()
            .chain(other.0.keys())
            .find(|path| content(self, *path) != content(other, *path))
    }
}
