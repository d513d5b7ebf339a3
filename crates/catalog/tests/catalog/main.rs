//! The catalog, seen through its public interface.

mod attributes;
mod crowds;
mod derived;
mod disputes;
mod files;
mod fixture;
mod incremental;
mod lineage;
mod links;
mod overview;
