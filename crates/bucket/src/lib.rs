//! An S3 bucket as a git remote.
//!
//! A bucket holds immutable packs, and one small manifest that names them and the branches. A push
//! uploads a pack and then swaps the manifest with a conditional PUT; only that swap publishes.
//! [`converse`] is the remote helper that git starts for a `cairn::s3://` address. It knows nothing
//! of notes, and keeps no state of its own. `docs/buckets.md` has the layout.
//!
//! ```
//! use cairn_bucket::Location;
//! use cairn_git::Fault;
//!
//! let location: Location = "cairn::s3://team-notes/shared/".parse()?;
//! assert_eq!(location.to_string(), "s3://team-notes/shared");
//!
//! // Only the helper's words get through git, so they name the kind of fault.
//! let error = "s3://".parse::<Location>().unwrap_err();
//! assert_eq!(Fault::named_in(&error.to_string()), Some(Fault::BadSetting));
//! # Ok::<(), cairn_bucket::Error>(())
//! ```

mod checkpoint;
mod credentials;
mod error;
mod fetch;
mod helper;
mod location;
mod manifest;
mod probe;
mod profile;
mod push;
mod store;

pub use checkpoint::{CHECKPOINT_FLAG, checkpoint};
pub use error::Error;
pub use helper::converse;
pub use location::Location;
pub use manifest::names_in_manifest;
