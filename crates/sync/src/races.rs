//! How this machine's latest pushes have fared. It is kept on disk, so that commands add to it too.

use std::path::PathBuf;
use std::time::Duration;

use cairn_git::{RemoteError, Repository};

/// A record that is older says nothing of today's crowd.
const TELLING_FOR: Duration = Duration::from_secs(3600);

/// So many losses among the latest sixteen pushes are no bad luck.
const TOO_MANY: u32 = 6;

/// The file holds a number with a bit for each push, which is set if it lost. The last is the lowest.
pub struct Races(PathBuf);

impl Races {
    pub(crate) fn of(repo: &Repository) -> Self {
        Self(repo.dirs.private_dir().join("state/lost-races"))
    }

    /// Whether other machines' pushes keep getting in first.
    pub fn are_often_lost(&self) -> bool {
        self.losses().unwrap_or(0).count_ones() >= TOO_MANY
    }

    pub(crate) fn record(&self, push: &Result<(), RemoteError>) {
        let (old, is_lost) =
            (self.losses().unwrap_or(0), matches!(push, Err(RemoteError::Outrun(_))));
        if is_lost || (old != 0 && push.is_ok()) {
            let _it_only_serves_a_hint =
                std::fs::write(&self.0, (old << 1 | u16::from(is_lost)).to_string());
        }
    }

    fn losses(&self) -> Option<u16> {
        self.0.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < TELLING_FOR)?;
        std::fs::read_to_string(&self.0).ok()?.parse().ok()
    }
}
