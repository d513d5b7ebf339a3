//! Sync: fetch, merge in memory, regenerate, push, and try again if another push got in first.
//!
//! A [`Syncer`] joins a replica to its remote, which it reaches through a [`Transport`]. One
//! [`Exchange`] runs at a time, and takes the commit lock only for the short steps in between, so
//! writes go on while the network is slow. The [`Queue`] carries edits along in an exchange, and
//! [`Proposals`] go to branches of their own. Nothing here knows of files, grants or forges.

mod background;
mod carrier;
mod edit;
mod exchange;
mod inboxes;
mod line;
mod outbox;
mod outgoing;
mod pass;
mod proposal;
mod proposals;
mod queue;
mod races;
mod refused;
mod rejection;
mod rejections;
mod remote_state;
mod rest;
mod rewrite;
mod sending;
mod syncer;
mod transport;
mod unanswered;

pub use background::Background;
pub use edit::Edit;
pub use exchange::{Exchange, Tally};
pub use outbox::Outbox;
pub use proposal::{DERIVED, Proposal, ProposedFile};
pub use proposals::Proposals;
pub use queue::{Answer, Queue, Urgency};
pub use races::Races;
pub use rejection::Rejection;
pub use rejections::Rejections;
pub use remote_state::{RemoteState, last_failure, last_sync_failure, record_fetch, record_sync};
pub use rewrite::Repair;
pub use sending::Reviewers;
pub use syncer::Syncer;
pub use transport::{Git, Transport, explain};
