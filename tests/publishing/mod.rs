//! Only what was offered leaves the machine. The rules themselves are tested in `crates/rules`.

mod attachments;
mod code;
mod commits;
mod every_door;
mod filters;
mod outside;
mod policy;
mod privacy;

use crate::team::{Machine, text};

const CONFIG: &str = ".cairn/config.toml";

/// Put together here, so that the repository holds none.
fn credential() -> String {
    format!("{}_{}abc", "ghp", "q7Zk2Rv9Lm4".repeat(3))
}

impl Machine {
    /// Why `status` says that a file is left out.
    #[track_caller]
    fn why_left_out(&self, path: &str) -> Option<String> {
        let status = self.status();
        let file =
            status["left_out"].as_array().unwrap().iter().find(|file| file["path"] == path)?;
        Some(text(&file["reason"]).into())
    }

    /// Does at once what a daemon does by itself once the quiet period is over: `index` takes in the
    /// commits that are due, and `--publish` pushes.
    #[track_caller]
    fn pass_after_the_quiet_period(&self) {
        self.git(&["config", "cairn.quietSeconds", "0"]);
        self.cairn(&["index"]).ok();
        self.git(&["config", "--unset", "cairn.quietSeconds"]);
        self.cairn(&["add", &format!("Fact {}", fastrand::u64(..)), "--publish"]).ok();
    }

    /// Runs the `git reset` that a message advises.
    #[track_caller]
    fn follow_reset_in(&self, advice: &str) {
        let command = advice.split('`').find(|part| part.starts_with("git reset")).expect(advice);
        self.git(&command.split(' ').skip(1).collect::<Vec<_>>());
    }

    fn commit_all(&self, message: &str) -> &Self {
        self.git(&["add", "--all"]);
        self.git(&["commit", "-m", message]);
        self
    }
}
