//! Trying to make Cairn lose a write, and judging by a record that the writers keep themselves.

mod checker;
mod crashes;
mod faults;
mod record;
mod request;

use std::path::Path;

pub use self::crashes::Crashes;
pub use self::faults::{Faults, RemoteKind, Sabotage, Tally};
use crate::Result;
use crate::lab::Lab;

/// Runs `trial` in a new folder under `parent`, which is kept if it fails.
fn in_lab<T>(
    (parent, cairn): (&Path, &Path),
    seed: u64,
    trial: impl FnOnce(&Lab) -> Result<T>,
) -> Result<T> {
    let lab = Lab::new(parent, cairn)?;
    trial(&lab).map_err(|error| {
        let folder = lab.keep();
        format!("seed {seed}: {error}\nThe record and the logs are in {}", folder.display()).into()
    })
}
