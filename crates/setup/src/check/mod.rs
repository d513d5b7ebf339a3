//! Looking for faults in the files on disk, as a pull request's CI does.
//!
//! It needs no writer and no branch, and takes no lock.

mod derived;
mod facts;
mod file;
pub(crate) mod finding;
pub(crate) mod run;
mod subject;
