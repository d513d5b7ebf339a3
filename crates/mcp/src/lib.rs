//! The Model Context Protocol: the notebook as an agent's tools and resources.
//!
//! A [`Server`] speaks the protocol to one client, for the [`Local`] notebooks or for one behind a
//! [`Remote`] server. An [`Endpoint`] runs one for each client that comes over HTTP.

mod allowance;
mod argument;
mod bound;
mod bridge;
mod error;
mod http;
mod list_watch;
mod local;
mod outline;
mod prompt;
mod remote;
mod resource;
mod server;
mod space;
mod stdio;
mod store;
mod subscription;
mod tool;
mod workspace;

pub use crate::http::Endpoint;
pub use crate::local::Local;
pub use crate::remote::Remote;
pub use crate::server::Server;
pub use crate::stdio::REQUEST_BYTES;
pub use crate::store::URI_START;
pub use crate::workspace::Workspace;
