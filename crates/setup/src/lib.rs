//! What the command line does before or beside a notebook's writer: making a notebook, joining one,
//! finding the one for a checkout, and looking one over.
//!
//! ```
//! use cairn_api::{NewNote, Operations};
//! use cairn_host::{Host, Options};
//!
//! let folder = tempfile::tempdir()?;
//! cairn_setup::init(folder.path(), &Default::default(), &Options::default())?;
//!
//! let host = Host::open(folder.path(), Options::default())?;
//! let receipt = host.handle(host.owner()).create_note(NewNote::default().title("Deploys need the VPN"))?;
//!
//! assert!(folder.path().join(receipt.path).is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod clone;
mod commonwealth;
mod doctor;
mod dry_run;
mod init;
mod origin;
mod suitability;

pub use cairn_catalog::Derive;
pub use cairn_notebook::checkout::Verb;
pub use check::finding::{Finding, Rule};
pub use check::{Checked, check};
pub use clone::clone;
pub use doctor::{Diagnosis, Examination, Health, diagnose};
pub use dry_run::{Rehearsal, rehearse_init};
pub use init::{Initialized, init, is_notebook};
pub use origin::Origins;
pub use suitability::InitOptions;
