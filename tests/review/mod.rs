//! Writes that wait for review.

mod forges;
mod policy;
mod proposals;
mod protection;
mod rejections;
mod rights;

use crate::team::{Machine, Team};

impl Team {
    /// Merges a proposal into `main` as a forge's button does: by `merge`, `squash` or `rebase`.
    fn merge_on_the_forge(&self, id: &str, style: &str) -> Machine {
        let forge = self.git_clone(&format!("Forge-{}", fastrand::u32(..)));
        let branch = format!("origin/cairn/proposals/{id}");
        match style {
            "merge" => forge.git(&["merge", "--no-ff", "--no-edit", &branch]),
            "rebase" => forge.git(&["cherry-pick", &format!("main..{branch}")]),
            _ => {
                forge.git(&["merge", "--squash", &branch]) + &forge.git(&["commit", "-m", "Squash"])
            }
        };
        self.remote.as_forge(|| drop(forge.git(&["push", "origin", "main"])));
        forge
    }

    /// What a proposal's branch changes, as a forge would list it.
    fn paths_in(&self, id: &str) -> Vec<String> {
        let range = format!("main...cairn/proposals/{id}");
        self.remote
            .git(&["diff", "--name-only", "--no-renames", &range])
            .lines()
            .map(Into::into)
            .collect()
    }
}
