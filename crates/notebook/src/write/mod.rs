//! The one way for a write, from door to commit.
//!
//! An operation makes a `Write`: a key, a precondition and a function from a view to a `Plan`. `route`
//! decides where it goes: straight to the head, through the edit queue, or into a proposal. Wherever
//! that is, `commit` carries it out, and nothing is stored before the gate has passed it.

pub(crate) mod commit;
pub(crate) mod plan;
pub(crate) mod prepared;
pub(crate) mod proposal;
pub(crate) mod queued;
pub(crate) mod refusal;
pub(crate) mod route;
pub(crate) mod staging;
