//! `cargo bench -p cairn-bench -- SCENARIO`

use std::process::ExitCode;

#[cfg(not(unix))]
fn main() -> ExitCode {
    eprintln!("the benchmarks run only on Unix");
    ExitCode::FAILURE
}

#[cfg(unix)]
fn main() -> ExitCode {
    use cairn_bench::Options;
    use clap::Parser;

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
