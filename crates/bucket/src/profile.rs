//! AWS settings: the environment, and one profile of `~/.aws/config` and `~/.aws/credentials`.

use std::collections::HashMap;
use std::path::PathBuf;

use ini::{Ini, ParseOption};

use crate::error::{Error, Result};

#[derive(Default)]
pub(crate) struct Settings {
    variables: HashMap<String, String>,
    profile: HashMap<String, String>,
}

impl Settings {
    pub(crate) fn load() -> Result<Self> {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let settings = Self::new(variables);
        let read = |variable, usual: &str| {
            let usual = || std::env::home_dir().unwrap_or_default().join(".aws").join(usual);
            let file = settings.variable(variable).map_or_else(usual, PathBuf::from);
            match std::fs::read_to_string(&file) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
                Err(error) => Err(Error::bad_setting(format!("{}: {error}", file.display()))),
                Ok(text) => Ok(text),
            }
        };
        let config = read("AWS_CONFIG_FILE", "config")?;
        let credentials = read("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
        settings.with_files(&config, &credentials)
    }

    pub(crate) fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let is_set =
            |(name, value): &(String, String)| name.starts_with("AWS_") && !value.is_empty();
        Self { variables: variables.into_iter().filter(is_set).collect(), ..Self::default() }
    }

    /// Takes the chosen profile from the text of both files. The credentials file wins.
    pub(crate) fn with_files(mut self, config: &str, credentials: &str) -> Result<Self> {
        let name = self.profile_name().to_owned();
        let mut is_defined = name == "default";
        for (file, text) in [("config", config), ("credentials", credentials)] {
            // AWS takes quotes and backslashes as they are, and a `credential_process` has both.
            let literal =
                ParseOption { enabled_quote: false, enabled_escape: false, ..<_>::default() };
            let ini = Ini::load_from_str_opt(text.trim_start_matches('\u{feff}'), literal);
            let ini = ini.map_err(|ini::ParseError { line, .. }| {
                Error::bad_setting(format!("AWS's {file} file cannot be read at line {line}"))
            })?;
            let is_chosen = |section: &str| {
                let words: Vec<_> = section.split_whitespace().collect();
                section.trim() == name || matches!(words[..], ["profile", it] if it == name)
            };
            for (_, keys) in ini.iter().filter(|(section, _)| section.is_some_and(is_chosen)) {
                is_defined = true;
                let keys = keys.iter().filter(|(_, value)| !value.is_empty());
                self.profile.extend(keys.map(|(key, value)| (key.to_lowercase(), value.into())));
            }
        }
        if !is_defined {
            return Err(Error::bad_setting(format!("there is no AWS profile {name:?}")));
        }
        Ok(self)
    }

    pub(crate) fn profile_name(&self) -> &str {
        self.variable("AWS_PROFILE").or(self.variable("AWS_DEFAULT_PROFILE")).unwrap_or("default")
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim())
    }

    pub(crate) fn key(&self, name: &str) -> Option<&str> {
        self.profile.get(name).map(String::as_str)
    }

    pub(crate) fn either(&self, variable: &str, key: &str) -> Option<&str> {
        self.variable(variable).or(self.key(key))
    }

    pub(crate) fn region(&self) -> &str {
        let usual = self.either("AWS_DEFAULT_REGION", "region");
        self.variable("AWS_REGION").or(usual).unwrap_or("us-east-1")
    }

    /// `None` for AWS itself. Messages show it, so it must have no place for a credential.
    pub(crate) fn endpoint(&self) -> Result<Option<String>> {
        let general = self.either("AWS_ENDPOINT_URL", "endpoint_url");
        let url = self.variable("AWS_ENDPOINT_URL_S3").or(general);
        let is_plain = |url: &str| {
            let uri = url.parse::<ureq::http::Uri>().ok().filter(|_| !url.contains(['@', '?']));
            uri.is_some_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
        };
        if url.is_some_and(|url| !is_plain(url)) {
            let message = "the S3 endpoint must be an http or https address, with no credentials";
            return Err(Error::bad_setting(message));
        }
        Ok(url.map(|url| url.trim_end_matches('/').into()))
    }
}
