//! The Model Context Protocol: the notebook as an agent's tools and resources.
//!
//! One [`Server`] speaks the protocol, over standard input and output or over HTTP. It works on a
//! notebook here, or on one behind a [`Remote`] server.

mod allowance;
mod argument;
mod bound;
mod http;
mod outline;
mod remote;
mod resource;
mod server;
mod space;
mod store;
mod subscription;
mod tool;
mod workspace;

pub(crate) use self::http::{Endpoint, answer};
pub use self::remote::Remote;
pub use self::server::Server;
pub use self::workspace::Workspace;

type Result<T> = std::result::Result<T, cairn_api::Error>;
