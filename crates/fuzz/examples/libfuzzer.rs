//! What `crates/fuzz/run` builds.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cairn_fuzz::check(input));
