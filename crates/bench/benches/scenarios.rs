//! `cargo bench -p cairn-bench -- SCENARIO`

use std::process::ExitCode;

use cairn_bench::Options;
use clap::Parser;

fn main() -> ExitCode {
    // `cargo test --all-targets` starts this too, but only `cargo bench` passes the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    match Options::parse().run(env!("CARGO_TARGET_TMPDIR").as_ref()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
