//! The pages, and the parts of them that have a file of their own.

pub(crate) mod author;
pub(crate) mod browse;
pub(crate) mod compose;
pub(crate) mod conflicts;
pub(crate) mod correct;
pub(crate) mod edit;
pub(crate) mod health;
pub(crate) mod history;
pub(crate) mod lists;
mod neighbours;
pub(crate) mod note;
mod note_form;
mod outrun;
pub(crate) mod overview;
pub(crate) mod proposals;
pub(crate) mod search;
mod standing;
pub(crate) mod tasks;
pub(crate) mod undo;
pub(crate) mod upkeep;
