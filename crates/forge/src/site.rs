//! The site that hosts the remote, and its way of opening a pull request.

use cairn_git::{PROPOSAL_BRANCHES, Repository};
use serde::{Deserialize, Serialize};

/// The text of a pull request.
pub struct Description {
    /// One line.
    pub title: String,
    /// Markdown.
    pub body: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    GitHub,
    GitLab,
    #[serde(alias = "forgejo")]
    Gitea,
    /// Cairn is to open no pull requests.
    None,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Forge {
    /// `None` if neither a setting nor the host's name tells.
    pub(crate) kind: Option<Kind>,
    /// The repository's web address. It comes only from this machine's own settings, because
    /// credentials are sent there.
    pub(crate) site: Option<String>,
}

impl Kind {
    pub(crate) fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.trim().to_lowercase().into()).ok()
    }

    /// Gitea and Forgejo go by any host name, but answer a push in words of their own.
    pub(crate) fn heard_in(words: &str) -> Option<Self> {
        let phrases = ["Create a new pull request for", "Visit the existing pull request"];
        phrases.iter().any(|phrase| words.contains(phrase)).then_some(Self::Gitea)
    }
}

impl Forge {
    pub(crate) fn of(repo: &Repository) -> Self {
        let addresses = repo
            .config
            .get("cairn.forgeUrl")
            .map_or_else(|| repo.remote.addresses(), |url| vec![url]);
        // An alias may lead to a bare address, so a name that tells the kind is kept.
        let forges = addresses.iter().map(|url| Self::at(url));
        let best = forges.max_by_key(|forge| (forge.kind.is_some(), forge.site.is_some()));
        let Self { kind, site } = best.unwrap_or(Self { kind: None, site: None });
        let named = repo.config.get("cairn.forge").and_then(|name| Kind::named(&name));
        Self { kind: named.or(kind), site }
    }

    fn at(url: &str) -> Self {
        let site = site_of(url);
        let host = site.as_deref().and_then(|site| site.split('/').nth(2)).unwrap_or_default();
        let kind = match host.to_lowercase().split('.').next() {
            _ if host.ends_with(".ghe.com") => Some(Kind::GitHub),
            Some("github") => Some(Kind::GitHub),
            Some("gitlab") => Some(Kind::GitLab),
            Some("gitea" | "forgejo" | "codeberg") => Some(Kind::Gitea),
            _ => None,
        };
        Self { kind, site }
    }

    /// The page that shows a proposal's pull request, or offers to open one.
    pub(crate) fn link(&self, base: &str, id: &str) -> Option<String> {
        let escape = |name: &str| name.replace('%', "%25").replace('#', "%23").replace('&', "%26");
        let (base, branch) = (escape(base), escape(&format!("{PROPOSAL_BRANCHES}{id}")));
        let site = self.site.as_ref()?;
        match self.kind? {
            Kind::GitHub | Kind::Gitea => Some(format!("{site}/compare/{base}...{branch}")),
            Kind::GitLab => Some(format!(
                "{site}/-/merge_requests/new?merge_request%5Bsource_branch%5D={branch}"
            )),
            Kind::None => None,
        }
    }
}

pub(crate) fn last_address_in(words: &str) -> Option<String> {
    let is_address = |word: &&str| word.starts_with("https://") || word.starts_with("http://");
    words.split_whitespace().rfind(is_address).map(|word| word.trim_end_matches(';').into())
}

/// Where a browser finds the repository that git knows by `url`.
fn site_of(url: &str) -> Option<String> {
    let url = url.trim_end_matches('/').trim_end_matches(".git");
    let host = cairn_git::host_of(url)?;
    let path = match url.split_once("://") {
        Some(("http" | "https", _)) => return Some(url.into()),
        Some((_, rest)) => rest.split_once('/')?.1,
        None => url.split_once(':')?.1,
    };
    // These take SSH on the port of HTTPS, for those behind a firewall.
    let host = match host {
        "ssh.github.com" => "github.com",
        "altssh.gitlab.com" => "gitlab.com",
        host => host,
    };
    Some(format!("https://{host}/{}", path.trim_start_matches('/')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remotes_address_tells_its_site_and_often_its_kind() {
        for (url, kind, site) in [
            ("git@github.com:a/b.git", Some(Kind::GitHub), Some("https://github.com/a/b")),
            (
                "ssh://git@gitlab.x.org:22/a/b/c",
                Some(Kind::GitLab),
                Some("https://gitlab.x.org/a/b/c"),
            ),
            ("https://codeberg.org/a/b.git/", Some(Kind::Gitea), Some("https://codeberg.org/a/b")),
            ("http://127.0.0.1:3000/git/a/b.git", None, Some("http://127.0.0.1:3000/git/a/b")),
            (
                "ssh://git@ssh.github.com:443/a/b.git",
                Some(Kind::GitHub),
                Some("https://github.com/a/b"),
            ),
            ("acme@acme.ghe.com:a/b.git", Some(Kind::GitHub), Some("https://acme.ghe.com/a/b")),
            ("/srv/github.com/a:b.git", None, None),
            (r"C:\notes.git", None, None),
            ("cairn::s3://github/notes", None, None),
        ] {
            assert_eq!(Forge::at(url), Forge { kind, site: site.map(Into::into) }, "{url}");
        }
    }
}
