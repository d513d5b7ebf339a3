//! Where a remote really is, past the other names that people give it.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use bstr::ByteSlice;

use crate::Remote;
use crate::address::{HELPER, without_credentials};

/// The sites that ask for few pushes, and the ends of the names of those that give each customer one.
const HOSTED: [&str; 7] = [
    "github.com",
    "ghe.com",
    "gitlab.com",
    "codeberg.org",
    "bitbucket.org",
    "gitea.com",
    "dev.azure.com",
];

/// Finding out takes two processes, so it is done once for each address.
static EXPANDED: LazyLock<Mutex<HashMap<String, String>>> = LazyLock::new(Mutex::default);

impl Remote {
    /// Its address as it is set, and then with git's `insteadOf` and ssh's aliases applied.
    pub fn addresses(&self) -> Vec<String> {
        let Some(url) = self.url() else { return Vec::new() };
        let mut known = EXPANDED.lock().unwrap_or_else(PoisonError::into_inner);
        let expanded = known.entry(url.clone()).or_insert_with(|| {
            let said = self.dirs.run(&["remote", "get-url", "origin"]);
            without_alias(
                said.map_or(url.clone(), |said| without_credentials(&said.trim().to_str_lossy())),
            )
        });
        vec![url, expanded.clone()]
    }

    /// Whether it is a bucket.
    pub fn is_bucket(&self) -> bool {
        self.url().is_some_and(|url| url.starts_with(HELPER))
    }

    /// Whether it is on one of the large public forges.
    pub fn is_hosted(&self) -> bool {
        let is_on = |host: &str, site: &str| host == site || host.ends_with(&format!(".{site}"));
        let is_hosted = |url: &String| {
            host_of(url)
                .is_some_and(|host| HOSTED.iter().any(|site| is_on(&host.to_lowercase(), site)))
        };
        self.addresses().iter().any(is_hosted)
    }
}

/// The host in a remote's address. A folder has none.
pub fn host_of(url: &str) -> Option<&str> {
    let authority = match url.split_once("://") {
        Some(("http" | "https" | "ssh" | "git", rest)) => rest.split('/').next()?,
        Some(_) => return None,
        // One letter is a drive.
        None => url.split_once(':').filter(|(host, _)| host.len() > 1 && !host.contains('/'))?.0,
    };
    authority.rsplit('@').next()?.split(':').next()
}

/// `url` with the host that ssh would connect to. `ssh -G` only reads its settings.
fn without_alias(url: String) -> String {
    let is_ssh = url.starts_with("ssh://") || !url.contains("://");
    let Some(alias) = host_of(&url).filter(|host| is_ssh && !host.starts_with('-')) else {
        return url;
    };
    let said =
        Command::new("ssh").args(["-G", alias]).stdin(Stdio::null()).stderr(Stdio::null()).output();
    let said = said.map(|said| said.stdout).unwrap_or_default();
    let Some(host) = said.lines().find_map(|line| line.strip_prefix(b"hostname ")) else {
        return url;
    };
    let start = alias.as_ptr().addr() - url.as_ptr().addr();
    format!("{}{}{}", &url[..start], host.to_str_lossy(), &url[start + alias.len()..])
}
