//! Pull requests through `gh`.

use std::io::Write;
use std::process::{Command, Stdio};

use cairn_git::Patience;

use crate::site::{Description, last_address_in};

/// Opens or updates a pull request with `gh`, and returns its address.
pub(crate) fn open(
    site: &str,
    (base, branch): (&str, &str),
    description: &Description,
    patience: &Patience,
) -> Result<String, String> {
    let mut body = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
    body.write_all(description.body.as_bytes()).map_err(|error| error.to_string())?;
    let repository = site.split_once("://").map_or(site, |(_, rest)| rest);
    let gh = |arguments: &[&str]| {
        let mut gh = Command::new("gh");
        gh.arg("pr").args(arguments).arg(format!("--repo={repository}"));
        gh.arg(format!("--title={}", description.title)).arg("--body-file").arg(body.path());
        gh.env("GH_PROMPT_DISABLED", "1").env("GH_NO_UPDATE_NOTIFIER", "1");
        gh.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        cairn_git::run_patiently(&mut gh, patience).map_err(|error| error.to_string())
    };
    let mut output = gh(&["create", &format!("--base={base}"), &format!("--head={branch}")])?;
    if !output.success && output.stderr.contains("already exists") {
        output = gh(&["edit", branch])?;
    }
    let address = last_address_in(&output.stdout).filter(|_| output.success);
    address.ok_or_else(|| format!("gh: {:.500}", cairn_note::one_line(&output.stderr)))
}
