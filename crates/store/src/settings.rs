//! Settings of one machine, from git's configuration. They are read at each use.

use std::time::Duration;

use cairn_git::Repository;

/// Keeps sums of times far from overflow.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

const CANVASES: &str = "cairn.canvases";

/// The `cairn.*` keys of git's configuration.
#[derive(Clone, Copy)]
pub struct Settings<'a>(pub &'a Repository);

impl Settings<'_> {
    /// How long a person has to amend or withdraw a save or a commit.
    pub fn quiet(self) -> Duration {
        self.seconds("cairn.quietSeconds", 30)
    }

    /// How long an edit, or `--publish`, tries to reach the remote.
    pub fn publish_deadline(self) -> Duration {
        self.seconds("cairn.publishSeconds", 30)
    }

    /// How long a fetch or a push may go without progress.
    pub fn remote_silence(self) -> Duration {
        self.seconds("cairn.remoteSeconds", 60)
    }

    /// The least time between two pushes that nobody has asked for. GitHub asks for six a minute at most.
    pub fn between_pushes(self) -> Duration {
        self.seconds("cairn.pushSeconds", if self.0.remote.is_hosted() { 10 } else { 0 })
    }

    /// Whether git may run `GIT_ASKPASS` and its like for a sync that nobody has asked for.
    pub fn asks_in_background(self) -> bool {
        self.0.config.flag("cairn.askpass")
    }

    /// How many edits may wait. Each holds a thread of its door, and new notes need some too.
    pub fn edit_queue(self) -> usize {
        self.number("cairn.editQueue").unwrap_or(256)
    }

    /// Whether a canvas that is saved here is published as a note is.
    pub fn publishes_canvases(self) -> bool {
        self.0.config.flag(CANVASES)
    }

    /// Has them published, unless the person has said otherwise. It is a setting of the folder, so
    /// that no canvas which a person has kept there leaves by an upgrade.
    pub fn offer_canvases(self) -> cairn_git::Result<()> {
        if self.0.config.get(CANVASES).is_some() {
            Ok(())
        } else {
            self.0.config.set(CANVASES, "true")
        }
    }

    fn seconds(self, key: &str, default: u64) -> Duration {
        let duration = self.number(key).and_then(|time| Duration::try_from_secs_f64(time).ok());
        duration.unwrap_or(Duration::from_secs(default)).min(LONGEST)
    }

    fn number<T: std::str::FromStr>(self, key: &str) -> Option<T> {
        self.0.config.get(key)?.parse().ok()
    }

    /// The first setting that is not a number, and so has its default.
    pub fn problem(self) -> Option<String> {
        [
            "quietSeconds",
            "publishSeconds",
            "pushSeconds",
            "remoteSeconds",
            "editQueue",
            "checkpointPacks",
        ]
        .iter()
        .find_map(|name| {
            let value = self.0.config.get(&format!("cairn.{name}"))?;
            let is_number = value.parse::<f64>().is_ok_and(|number| number >= 0.0);
            (!is_number).then(|| format!("git's cairn.{name} is {value:?}, which is not a number"))
        })
    }
}
