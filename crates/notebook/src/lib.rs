//! What a caller can ask of a notebook.
//!
//! A [`Notebook`] is the parts that the writer's process holds. [`run`] carries out one request on
//! them. A read is a function of a `View`, which has the caller's grant applied. A write is a function
//! from such a view to a `Plan`, which `write` puts to the gate and commits. Nothing here starts a
//! thread that outlives a call, opens a socket or prints.

mod access;
mod arguments;
mod author;
pub mod budget;
pub mod checkout;
mod dispatch;
mod metrics;
mod nearness;
mod notebook;
mod operations;
mod options;
mod order;
mod pull_request;
mod redact;
mod search;
mod view;
mod write;

pub use arguments::page_size;
pub use dispatch::run;
pub use nearness::Nearness;
pub use notebook::Notebook;
pub use operations::context::MATCHES;
pub use operations::search::HITS;
pub use options::{Options, Role};
pub use order::{Order, Place};
pub use search::embeddings::{EMBEDDINGS, model_of};
pub use search::models::Models;
