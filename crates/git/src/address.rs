//! A remote's address.

use std::process::Command;

/// How an address starts that git hands to `git-remote-cairn`.
pub(crate) const HELPER: &str = "cairn::";

/// People may leave out the part of a bucket's address that names the helper.
pub fn spelled_for_git(url: &str) -> String {
    if url.starts_with("s3://") { format!("{HELPER}{url}") } else { url.into() }
}

/// The helper is installed beside Cairn, which an MCP client or a service may start with no PATH
/// to it. That folder comes last, so that it brings in no other program.
pub(crate) fn find_helper(git: &mut Command, url: &str) {
    let folder = std::env::current_exe().ok().and_then(|exe| Some(exe.parent()?.to_owned()));
    let path = std::env::var_os("PATH").filter(|_| url.starts_with(HELPER));
    if let Some(Ok(path)) =
        path.map(|path| std::env::join_paths(std::env::split_paths(&path).chain(folder)))
    {
        git.env("PATH", path);
    }
}

/// `url` without any user, password or token. An SSH address keeps its user, which is no secret.
pub fn without_credentials(url: &str) -> String {
    match url.split_once("://") {
        Some((scheme, rest))
            if scheme.to_ascii_lowercase().contains("http") || scheme.ends_with("s3") =>
        {
            let authority = rest.split('/').next().unwrap_or(rest);
            let address = &rest[authority.rfind('@').map_or(0, |at| at + 1)..];
            // Some forges take a token in the query.
            format!("{scheme}://{}", address.split('?').next().unwrap_or(address))
        }
        Some((scheme, rest)) => {
            let authority = rest.split('/').next().unwrap_or(rest);
            let Some((login, _)) = authority.rsplit_once('@') else { return url.to_owned() };
            format!(
                "{scheme}://{}{}",
                login.split(':').next().unwrap_or(login),
                &rest[login.len()..]
            )
        }
        None => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_address_has_no_secret_and_still_works() {
        for (typed, shared) in [
            (
                "https://ana:hunter2@example.org/team/notes.git",
                "https://example.org/team/notes.git",
            ),
            ("HTTPS://hunter2@example.org/notes", "HTTPS://example.org/notes"),
            ("https://example.org/notes?access_token=hunter2", "https://example.org/notes"),
            ("ssh://git:hunter2@example.org:2222/notes", "ssh://git@example.org:2222/notes"),
            ("git@example.org:team/notes.git", "git@example.org:team/notes.git"),
            ("/srv/what?/notes.git", "/srv/what?/notes.git"),
        ] {
            assert_eq!(without_credentials(typed), shared);
        }
    }
}
