//! Clearing away what a killed Cairn, or a power cut, left in git's folder.

use crate::durable::remove_if_present;
use crate::error::{At, Result};
use crate::remote::{INBOXES, INCOMING, PROPOSAL_MIRROR, REJECTION_MIRROR, TICKETS, tracking_ref};
use crate::{Id, Repository, branch_move, lock};

/// Removes locks, scratch files and torn refs. Only the writer may call it. `offered` is the commit
/// whose push may have been under way.
pub fn clean_up_after_crash(repo: &Repository, branch: &str, offered: Option<Id>) -> Result<()> {
    branch_move::finish_interrupted(repo, branch)?;
    lock::release_abandoned(&repo.dirs)?;
    repo.objects.release_kept_packs()?;
    let scratch = repo.dirs.private_folder("tmp")?;
    let mut files = std::fs::read_dir(&scratch).at(&scratch)?.flatten();
    files.try_for_each(|file| remove_if_present(&file.path()))?;

    // git names what it has fetched before the pack's own name is safe, and would then refuse
    // every fetch.
    let mut fetched =
        Vec::from_iter(repo.remote.last_fetched()?.map(|id| (INCOMING.to_owned(), id)));
    for mirror in [PROPOSAL_MIRROR, REJECTION_MIRROR, INBOXES, TICKETS] {
        fetched.extend(
            repo.refs.under(mirror)?.into_iter().map(|(name, id)| (format!("{mirror}{name}"), id)),
        );
    }
    for (name, id) in fetched {
        if repo.objects.commit_if_present(id)?.is_none() {
            remove_if_present(&repo.dirs.common_dir.join(name))?;
        }
    }
    // A tracking ref that a push had yet to sync may be torn, which would stop every fetch too.
    let tracking = walkdir::WalkDir::new(repo.dirs.common_dir.join("refs/remotes/origin"));
    for file in tracking.into_iter().flatten().map(|file| file.into_path()) {
        let is_whole = |text: Vec<u8>| {
            text.starts_with(b"ref: ")
                || Id::from_hex(text.trim_ascii()).is_ok_and(|id| id.kind() == repo.objects.hash)
        };
        if !lock::is_lock(&file) && std::fs::read(&file).is_ok_and(|text| !is_whole(text)) {
            remove_if_present(&file)?;
        }
    }
    let lock = lock::lock_path(&repo.dirs.common_dir.join(tracking_ref(branch)));
    if let (Some(offered), Ok(held)) = (offered, std::fs::read_to_string(&lock))
        && offered.to_string().starts_with(held.trim_end_matches(['\n', '\0']))
    {
        remove_if_present(&lock)?;
    }
    Ok(())
}
