//! What a caller can ask for. `dispatch` says which function carries out which request.

pub(crate) mod audit;
mod brief;
pub(crate) mod browse;
pub(crate) mod choice;
pub(crate) mod confirm;
pub(crate) mod context;
mod corrections;
pub(crate) mod create;
pub(crate) mod edit;
pub(crate) mod events;
pub(crate) mod files;
pub(crate) mod history;
pub(crate) mod notes;
pub(crate) mod reconcile;
pub(crate) mod relocate;
pub(crate) mod resolve;
pub(crate) mod review;
pub(crate) mod search;
pub(crate) mod status;
pub(crate) mod supersede;
pub(crate) mod tasks;
pub(crate) mod undo;
pub(crate) mod upkeep;
pub(crate) mod upload;
