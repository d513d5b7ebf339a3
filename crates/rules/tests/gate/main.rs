//! The gate's rules, each on a notebook of a few strings.

#![allow(clippy::unwrap_used, reason = "a panic in the fixture is a failed test")]

mod files;
mod fixture;
mod links;
mod preconditions;
mod review;
