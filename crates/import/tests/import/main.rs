//! What `cairn-import` promises, checked through its public API.
#![cfg(test)]
