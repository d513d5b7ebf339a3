//! The one writer of a notebook: writes, sync, capture and access. It never prints.
//!
//! [`Notebook::open`] makes this process the writer or, if another process is, forwards to that
//! one. Either way all work goes through a [`Handle`], which carries its caller's grant.
//!
//! ```
//! use cairn_api::NewNote;
//! use cairn_notebook::{InitOptions, Notebook, Options, init};
//!
//! let folder = tempfile::tempdir()?;
//! init(folder.path(), &InitOptions::default(), &Options::default())?;
//!
//! let notebook = Notebook::open(folder.path(), Options::default())?;
//! let owner = notebook.handle(notebook.owner());
//! let receipt = owner.create_note(NewNote::default().title("Deploys need the VPN"))?;
//! notebook.close()?;
//!
//! assert!(folder.path().join(receipt.path).is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod branch;
mod cache;
mod capture;
mod check;
mod checkout;
mod code;
mod commits;
mod commonwealth;
mod config;
mod disk;
mod doctor;
mod engine;
mod error;
mod feed;
mod filtered;
mod handle;
mod idempotency;
mod init;
mod keeper;
mod keyring;
mod ledger;
mod link_log;
mod merging;
mod message;
mod metrics;
mod move_log;
mod moves;
mod observer;
mod occupant;
mod offered;
mod operation;
mod options;
mod oversize;
mod past;
mod place;
mod plan;
mod proposal;
mod refs;
mod refusal;
mod rehearsal;
mod residence;
mod search;
mod seat;
mod settings;
mod settle;
mod shared_branch;
mod snapshot;
mod socket;
mod stale;
mod standby;
mod surroundings;
mod sync;
mod task_upkeep;
mod token;
mod view;
mod watcher;
mod writer;
mod writer_lock;

pub use cairn_catalog::Derive;
pub use cairn_note::limits;
pub use cairn_rules::{Caller, Grant, GrantError, Scope, is_private};
pub use check::{Checked, Finding, Rule, check};
pub use checkout::{CheckoutResult, Origins};
pub use doctor::{Diagnosis, Examination, Health, diagnose};
pub use handle::{Handle, Notebook};
pub use init::{InitOptions, Initialized, clone, init, is_notebook};
pub use keyring::{Keyring, TokenRecord};
pub use operation::{Activity, Dossier, Folder, Publishing, Waiting};
pub use options::{Options, Progress, Role};
pub use rehearsal::{Rehearsal, rehearse_init};
pub use residence::Residence;
pub use standby::stand_by;
pub use token::Tokens;
pub use view::shell_word;
