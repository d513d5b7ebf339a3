//! A user's notebooks, the code repositories that are linked to them, and reading several as one.
//!
//! The [`Library`] is the user's list. It says which [`Location`] a folder is: a linked repository, a
//! notebook, or neither. [`Notebooks`] are those that can be reached from there, behind the same
//! operations as one notebook has. [`Hosts`] opens each when it is first needed.
//!
//! Nothing in a repository's files makes it linked: only [`link`] does. Its `.cairn.toml` is an offer.

mod address;
mod hosts;
mod label;
mod library;
mod link;
mod link_file;
mod list;
mod location;
mod merge;
mod notebooks;
mod source;

pub use cairn_notebook::Order;
pub use hosts::{Actor, Hosts};
pub use library::{Library, ListedLink, ListedNotebook, Listing, PERSONAL};
pub use link::{LinkRequest, Linked, Unlinked, link, unlink};
pub use location::{Location, Member, Trust};
pub use notebooks::{Choice, Notebooks};
