//! The remote helper that git starts for a `cairn::s3://` address.

use std::io::{stdin, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use cairn_bucket::{CHECKPOINT_FLAG, checkpoint, converse};

const USAGE: &str = "git runs this program for you: git clone cairn::s3://BUCKET/PREFIX";
const BAD_USAGE: u8 = 2;

fn main() -> ExitCode {
    let arguments: Vec<_> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let git_dir = std::env::var_os("GIT_DIR").map(PathBuf::from);
    let outcome = match &arguments[..] {
        [flag, url, most]
            if flag == CHECKPOINT_FLAG
                && let Ok(most) = most.parse() =>
        {
            url.parse().and_then(|location| checkpoint(&location, most))
        }
        [_remote, url] => url
            .parse()
            .and_then(|location| converse(&location, git_dir.as_deref(), stdin().lock(), stdout())),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(BAD_USAGE);
        }
    };
    outcome
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
