//! The files that Cairn has replaced, kept for as long as a save could still reach them.
//!
//! A program can open or replace a file in the instant after Cairn's last look at it. So the old file
//! is not deleted but set aside, with a record of where it was and which version it held.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bstr::{BStr, BString};
use serde::{Deserialize, Serialize};

use crate::durable::{is_torn, remove_if_present};
use crate::error::{At, Result, from_gix};
use crate::open_files::is_open_for_writing;
use crate::{File, Id, Mode, Replacement, Repository, Stat};

/// For an `open` that had found the file, but was not done with it yet.
const GRACE: Duration = Duration::from_secs(1);

/// Where it cannot be told whether a program still has the file open.
const GRACE_IN_THE_DARK: Duration = Duration::from_secs(24 * 3600);

/// File times are only as fine as the kernel's tick, so a write this soon after another may not show.
const TICK: Duration = Duration::from_millis(50);

const RECORD_EXTENSION: &str = "was";

pub(crate) struct Replaced {
    /// Holds the records.
    folder: PathBuf,
    /// Holds the files, and is the same folder unless that is on another file system.
    pub(crate) scratch: PathBuf,
    /// Oldest first.
    records: Vec<Record>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// Of the file in the scratch folder.
    name: String,
    path: Vec<u8>,
    /// The versions that it held and that took its place, as the bytes of their ids.
    old: Option<Vec<u8>>,
    new: Option<Vec<u8>>,
    leftover: Option<Vec<u8>>,
    /// `None` if the file was too fresh for that to prove anything.
    stat: Option<(u32, u64, SystemTime)>,
    at: SystemTime,
    is_disposable: bool,
}

/// A replaced file that someone has written to, or has open for writing.
pub struct LateSave {
    /// Where it was.
    pub path: BString,
    /// The version that it was made from.
    pub base: Option<File>,
    pub(crate) file: PathBuf,
}

impl Replaced {
    /// Takes over what the last run set aside. Only the writer may call it.
    pub(crate) fn open(repo: &Repository, root: &Path) -> Result<Self> {
        let folder = repo.dirs.private_folder("state/replaced")?;
        let device = |path: &Path| {
            gix::index::fs::Metadata::from_path_no_follow(path).map(|found| found.dev()).ok()
        };
        let scratch = if device(&folder) == device(root) { &folder } else { root }.to_owned();
        let files = std::fs::read_dir(&folder).at(&folder)?.flatten().map(|entry| entry.path());
        let files: Vec<_> = files.collect();
        let mut records: Vec<Record> = files
            .iter()
            .filter(|file| file.extension().is_some_and(|ending| ending == RECORD_EXTENSION))
            .filter_map(|file| postcard::from_bytes(&std::fs::read(file).ok()?).ok())
            .filter(|record: &Record| !record.name.is_empty())
            .collect();
        records.sort_by_key(|record| record.at);
        let names: HashSet<_> = records.iter().map(|record| record.name.as_str()).collect();
        let is_recorded = |file: &&PathBuf| {
            file.file_stem().and_then(|stem| stem.to_str()).is_some_and(|stem| names.contains(stem))
        };
        let mut strays = files.iter().filter(|file| !is_recorded(file));
        strays.try_for_each(|file| remove_if_present(file))?;
        Ok(Self { folder, scratch, records })
    }

    /// Records that `aside`, in the scratch folder, is about to be the file that was `seen`.
    pub(crate) fn expect(&mut self, aside: &Path, seen: Stat, of: &Replacement) -> Result<()> {
        let bytes = |file: Option<File>| file.map(|file| file.id.as_bytes().to_vec());
        let at = SystemTime::now();
        let record = Record {
            name: aside.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            path: of.path.to_vec(),
            old: bytes(of.old),
            new: bytes(of.new),
            leftover: of.leftover.map(|id| id.as_bytes().to_vec()),
            stat: (seen.touched() + TICK < at).then(|| seen.of_content()),
            is_disposable: of.is_disposable,
            at,
        };
        let file = self.record_file(&record.name);
        std::fs::write(&file, postcard::to_stdvec(&record).map_err(from_gix)?).at(&file)?;
        self.records.push(record);
        Ok(())
    }

    /// The files that a save has reached, oldest first. Deletes those that none can reach any more.
    pub(crate) fn late_saves(&mut self, repo: &Repository) -> Vec<LateSave> {
        let (mut late, mut kept) = (Vec::new(), Vec::new());
        for record in std::mem::take(&mut self.records) {
            let file = self.scratch.join(&record.name);
            // In this order, since a file that is found closed has had all its writes.
            let is_open = is_open_for_writing(&file);
            let stat = Stat::of(&file).filter(|stat| stat.is_file);
            let grace =
                if is_open.is_none() && !record.is_disposable { GRACE_IN_THE_DARK } else { GRACE };
            let is_saved = |stat| is_open == Some(true) || record.has_changed(repo, &file, stat);
            if stat.is_some_and(is_saved) {
                let base = record.old.as_deref().and_then(|id| Id::try_from(id).ok());
                let base = base.map(|id| File { id, mode: Mode::Regular });
                late.push(LateSave { path: BStr::new(&record.path).into(), base, file });
            } else if (stat.is_none() || !record.at.elapsed().is_ok_and(|age| age < grace))
                && self.delete(&record.name).is_ok()
            {
                continue;
            }
            kept.push(record);
        }
        self.records = kept;
        late
    }

    /// Lets go of a file that was set aside, or was about to be.
    pub(crate) fn forget(&mut self, aside: &Path) -> Result<()> {
        let name = aside.file_name().unwrap_or_default().to_string_lossy();
        self.delete(&name)?;
        self.records.retain(|record| record.name != name);
        Ok(())
    }

    fn delete(&self, name: &str) -> Result<()> {
        remove_if_present(&self.scratch.join(name))?;
        remove_if_present(&self.record_file(name))
    }

    fn record_file(&self, name: &str) -> PathBuf {
        self.folder.join(name).with_added_extension(RECORD_EXTENSION)
    }
}

impl Record {
    /// After a crash the file may be the new version that was never swapped in, or part of either.
    fn has_changed(&self, repo: &Repository, file: &Path, stat: Stat) -> bool {
        if self.stat == Some(stat.of_content()) {
            return false;
        }
        let Ok(found) = std::fs::read(file) else { return true };
        let is_found =
            |leftover| repo.objects.blob_id(&found).is_ok_and(|id| id.as_bytes() == leftover);
        if self.leftover.as_deref().is_some_and(is_found) {
            return false;
        }
        let ids = [&self.old, &self.new].into_iter().flatten();
        let mut versions = ids.filter_map(|id| repo.objects.read(Id::try_from(&id[..]).ok()?).ok());
        !versions.any(|version| found == version || is_torn(&found, &version))
    }
}
