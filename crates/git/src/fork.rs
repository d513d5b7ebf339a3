//! Finding where a checkout left another branch, though CI may have cloned only its last commit.

use crate::command::{self, Patience};
use crate::error::Result;
use crate::{Id, Remote, is_branch_name};

/// How many more commits each try fetches. A pull request is seldom older than the first.
const DEPTHS: [u32; 3] = [64, 4096, 1 << 20];

impl Remote {
    /// The commit that `name` means here or, for a branch, on `origin`, fetched if need be.
    pub fn find_commit(&self, name: &str, patience: &Patience) -> Result<Option<Id>> {
        let tracking = format!("refs/remotes/origin/{}", name.trim_start_matches("origin/"));
        let known = || [name, &tracking].iter().find_map(|name| self.commit_named(name));
        if let Some(branch) = tracking.strip_prefix("refs/remotes/origin/")
            && known().is_none()
            && is_branch_name(branch)
        {
            let depth = self.dirs.is_shallow().then(|| format!("--depth={}", DEPTHS[0]));
            self.fetch_more(depth, &[format!("refs/heads/{branch}:{tracking}")], patience)?;
        }
        Ok(known())
    }

    /// The newest commit that both have. A shallow clone is deepened until it shows one.
    pub fn fork_point(&self, a: Id, b: Id, patience: &Patience) -> Result<Option<Id>> {
        // A forge checks a pull request out as a merge into its base, which needs no history.
        if self.objects.commit(a)?.parents.contains(&b) {
            return Ok(Some(b));
        }
        let (tips, mut depths) = ([a, b].map(|id| id.to_string()), DEPTHS.iter());
        loop {
            let base = self.dirs.run(&["merge-base", &tips[0], &tips[1]]);
            let base = base.ok().and_then(|line| Id::from_hex(line.trim_ascii()).ok());
            let Some(depth) = depths.next().filter(|_| base.is_none() && self.dirs.is_shallow())
            else {
                return Ok(base);
            };
            self.fetch_more(Some(format!("--deepen={depth}")), &tips, patience)?;
        }
    }

    fn commit_named(&self, name: &str) -> Option<Id> {
        let parse = ["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")];
        Id::from_hex(self.dirs.run(&parse).ok()?.trim_ascii()).ok()
    }

    /// Whether it worked shows in what the repository has afterwards.
    fn fetch_more(
        &self,
        depth: Option<String>,
        what: &[String],
        patience: &Patience,
    ) -> Result<()> {
        let mut fetch = self.git();
        fetch.args(["fetch", "--progress", "--no-tags", "--no-write-fetch-head"]).args(depth);
        command::run_patiently(fetch.arg("origin").args(what), patience).map(drop)
    }
}
