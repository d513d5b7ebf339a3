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
    let (title, file) = (&description.title, body.path().display());
    let gh = |arguments: &[String]| {
        let mut gh = Command::new("gh");
        gh.args(arguments).env("GH_PROMPT_DISABLED", "1").env("GH_NO_UPDATE_NOTIFIER", "1");
        gh.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        cairn_git::run_patiently(&mut gh, patience).map_err(|error| error.to_string())
    };
    let words = |text: &str| Vec::from_iter(text.split(' ').map(String::from));
    let create = [
        format!("--base={base}"),
        format!("--head={branch}"),
        format!("--repo={repository}"),
        format!("--title={title}"),
    ];
    let mut output =
        gh(&[words("pr create"), create.into(), vec!["--body-file".into(), file.to_string()]]
            .concat())?;
    let open = last_address_in(&output.stderr)
        .filter(|_| !output.success && output.stderr.contains("already exists"));
    // `gh pr edit` asks for a field that GitHub has dropped, in the versions that Debian and Ubuntu ship.
    if let Some((link, (host, path))) = open.zip(repository.split_once('/')) {
        let number = link.rsplit('/').next().unwrap_or_default();
        let change = [
            format!("repos/{path}/pulls/{number}"),
            format!("--hostname={host}"),
            format!("--raw-field=title={title}"),
            format!("--field=body=@{file}"),
        ];
        output = gh(&[words("api --method=PATCH --jq=.html_url"), change.into()].concat())?;
        output.stdout = link;
    }
    let address = last_address_in(&output.stdout).filter(|_| output.success);
    address.ok_or_else(|| format!("gh: {:.500}", cairn_note::one_line(&output.stderr)))
}
