//! A remote's address, as it is compared and named.

use std::path::Path;

use cairn_git::without_credentials;

/// The schemes that a repository's file may name. Any other would have git start a program.
const SCHEMES: [&str; 7] = ["https", "http", "ssh", "git", "file", "s3", "cairn::s3"];

/// Whether git would take `text` for a path on this machine.
pub(crate) fn is_path(text: &str) -> bool {
    text.split_once(':').is_none_or(|(before, _)| before.contains(['/', '\\']) || before.len() == 1)
}

pub(crate) fn has_known_scheme(url: &str) -> bool {
    match url.split_once("://") {
        Some((scheme, _)) => SCHEMES.contains(&&*scheme.to_ascii_lowercase()),
        None => is_path(url) || !url.contains("::"),
    }
}

/// `url` with a path made absolute, as if it was typed in `folder`.
pub(crate) fn from_folder(url: &str, folder: &Path) -> String {
    let path = is_path(url).then(|| dunce::canonicalize(folder.join(url)).ok()).flatten();
    path.and_then(|path| path.into_os_string().into_string().ok()).unwrap_or_else(|| url.into())
}

/// Whether two addresses name one repository, such as over HTTPS and over SSH.
pub(crate) fn is_same(one: &str, other: &str) -> bool {
    identity(one) == identity(other)
}

fn identity(url: &str) -> (String, String) {
    let url = without_credentials(url.strip_prefix("file://").unwrap_or(url));
    let (host, path) = match url.split_once("://") {
        _ if is_path(&url) => return (String::new(), from_folder(&url, Path::new("/"))),
        Some(("s3" | "cairn::s3", rest)) => {
            return ("a bucket".into(), rest.trim_matches('/').into());
        }
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').unwrap_or((&url, "")),
    };
    let host = host.rsplit('@').next().unwrap_or(host).to_ascii_lowercase();
    (host, path.trim_matches('/').trim_end_matches(".git").into())
}

/// The last part of an address or a path, as a name that any system allows for a folder.
pub(crate) fn name_in(url: &str) -> Option<String> {
    let url = without_credentials(url);
    let mut parts = url.rsplit(['/', '\\', ':']).map(|part| part.trim_end_matches(".git"));
    let is_odd = |c: char| !c.is_alphanumeric() && !"._-".contains(c);
    let name = parts.find(|part| !part.is_empty())?.replace(is_odd, "-");
    Some(name.trim_matches(['.', '-']).to_owned()).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_repository_has_many_spellings() {
        let web = "https://token@Example.org/team/shop.git/";
        assert!(is_same(web, "git@example.org:team/shop"));
        assert!(is_same(web, "ssh://git@example.org/team/shop.git"));
        assert!(is_same("file:///srv/shop.git", "/srv/shop.git"));
        assert!(is_same("s3://notes/team", "cairn::s3://notes/team/"));

        assert!(!is_same(web, "https://example.org:8443/team/shop.git"));
        assert!(!is_same(web, "https://example.org/other/shop.git"));
        assert!(!is_same("/srv/shop.git", "/srv/shop"));
    }

    #[test]
    fn an_address_that_starts_a_program_is_unknown() {
        let known =
            ["ext::sh -c evil", "evil://x", "fd::7", "git@example.org:a", "../a.git", "s3://a/b"]
                .map(has_known_scheme);
        assert_eq!(known, [false, false, false, true, true, true]);
    }

    #[test]
    fn a_name_is_fit_for_a_folder() {
        let names =
            ["git@h:shop.git", "https://h/a/.dotfiles/", "/srv/My Shop/.git", "C:\\code\\shop"]
                .map(|url| name_in(url).unwrap());
        assert_eq!(names, ["shop", "dotfiles", "My-Shop", "shop"]);
    }
}
