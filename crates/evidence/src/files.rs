//! The files of a worktree, read only from within it, and again only once they have changed.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cairn_git::{CodeRepository, Stat};
use parking_lot::Mutex;

use crate::comparison::{Comparison, Sought};
use crate::source::{Comments, FILE_BYTES, LineSet, Source};

/// Of text. Its tokens take several times as much.
const KEPT_BYTES: usize = 16 << 20;

/// A file can change again within one tick of its clock, and look no different.
const SETTLED: Duration = Duration::from_secs(2);

const KEPT_LINE_SETS: usize = 10_000;

/// A path, and how its file was read.
type Name = (String, Comments);

pub(crate) struct Files {
    top: PathBuf,
    kept: Mutex<Kept>,
    /// Of the files that have been searched for lines that moved, which are too many to keep whole.
    searched: Mutex<HashMap<Name, (Stat, Arc<LineSet>)>>,
}

#[derive(Default)]
struct Kept {
    files: HashMap<Name, Arc<File>>,
    bytes: usize,
}

pub(crate) struct File {
    stat: Stat,
    pub(crate) source: Source,
    /// By a digest of the citation and its note's title.
    compared: Mutex<HashMap<u64, Comparison>>,
}

/// What one request has seen of the files that it searches. Many citations search the same ones.
#[derive(Default)]
pub(crate) struct Stats(Mutex<HashMap<String, Option<Stat>>>);

/// Why a path gives no file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unread {
    Absent,
    /// It, or a link on its way, leads out of the worktree or into git's own folder.
    Outside,
    NotAFile,
    TooLarge,
    NotText,
    Failed,
}

impl Files {
    pub(crate) fn of(code: &CodeRepository) -> Self {
        Self { top: code.top.clone(), kept: Mutex::default(), searched: Mutex::default() }
    }

    /// `path` may be anything at all.
    pub(crate) fn get(&self, path: &str, comments: Comments) -> Result<Arc<File>, Unread> {
        if !stays_inside(Path::new(path)) {
            return Err(Unread::Outside);
        }
        let (named, key) = (self.top.join(path), (path.to_owned(), comments));
        let stat = Stat::of(&named).ok_or(Unread::Absent)?;
        if let Some(file) = self.kept.lock().files.get(&key).filter(|file| file.stat == stat) {
            return Ok(file.clone());
        }
        let source = Source::read(path, &self.read(&named)?, comments).ok_or(Unread::NotText)?;
        let file = Arc::new(File { stat, source, compared: Mutex::default() });
        if has_settled(&stat) {
            let mut kept = self.kept.lock();
            if kept.bytes > KEPT_BYTES {
                *kept = Kept::default();
            }
            kept.bytes += file.source.bytes();
            kept.files.insert(key, file.clone());
        }
        Ok(file)
    }

    /// The lines of the file at `path`, if it fits into `room`, which its size then comes out of.
    pub(crate) fn lines(
        &self,
        (path, comments): (&str, Comments),
        stats: &Stats,
        room: &mut u64,
    ) -> Option<Arc<LineSet>> {
        let stat = self.stat(path, stats).filter(|stat| stat.is_file)?;
        *room = room.checked_sub(stat.size)?;
        let key = (path.to_owned(), comments);
        if let Some((_, lines)) = self.searched.lock().get(&key).filter(|(known, _)| *known == stat)
        {
            return Some(lines.clone());
        }
        let source = Source::read(path, &self.read(&self.top.join(path)).ok()?, comments);
        let lines = Arc::new(source.as_ref().map(LineSet::of).unwrap_or_default());
        let mut searched = self.searched.lock();
        if searched.len() >= KEPT_LINE_SETS {
            searched.clear();
        }
        searched.extend(has_settled(&stat).then(|| (key, (stat, lines.clone()))));
        Some(lines)
    }

    /// `None` if there is nothing at `path`.
    pub(crate) fn stat(&self, path: &str, Stats(seen): &Stats) -> Option<Stat> {
        let mut seen = seen.lock();
        if let Some(known) = seen.get(path) {
            return *known;
        }
        let stat = stays_inside(Path::new(path)).then(|| Stat::of(&self.top.join(path))).flatten();
        seen.insert(path.into(), stat);
        stat
    }

    fn read(&self, named: &Path) -> Result<Vec<u8>, Unread> {
        let real = dunce::canonicalize(named).map_err(|_| Unread::Absent)?;
        if !real.strip_prefix(&self.top).is_ok_and(stays_inside) {
            return Err(Unread::Outside);
        }
        match Stat::of(&real).ok_or(Unread::Absent)? {
            Stat { is_file: false, .. } => Err(Unread::NotAFile),
            Stat { size, .. } if size > FILE_BYTES as u64 => Err(Unread::TooLarge),
            _ => std::fs::read(real).map_err(|_| Unread::Failed),
        }
    }

    /// What the file at `path` has of a citation. `None` if it cannot or may not be read.
    pub(crate) fn compare(&self, sought: &Sought, path: &str) -> Option<Comparison> {
        let file = match self.get(path, sought.fingerprint.comments) {
            Ok(file) => file,
            Err(Unread::Absent | Unread::NotAFile) => return Some(Comparison::ABSENT),
            Err(_) => return None,
        };
        let key =
            BuildHasherDefault::<DefaultHasher>::new().hash_one((sought.citation, sought.title));
        Some(
            file.compared
                .lock()
                .entry(key)
                .or_insert_with(|| sought.compare(path, &file.source))
                .clone(),
        )
    }
}

fn has_settled(stat: &Stat) -> bool {
    stat.is_file && stat.touched().elapsed().is_ok_and(|age| age > SETTLED)
}

fn stays_inside(path: &Path) -> bool {
    let is_plain =
        |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    path.components().all(is_plain)
}
