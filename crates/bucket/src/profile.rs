//! AWS settings: the environment, and one profile of `~/.aws/config` and `~/.aws/credentials`.

use std::collections::HashMap;
use std::path::PathBuf;

use ini::{Ini, ParseOption};

use crate::error::{Error, Result};

#[derive(Default)]
pub(crate) struct Settings {
    variables: HashMap<String, String>,
    /// A key that is indented under `s3 =` is here as `s3.KEY`.
    profile: HashMap<String, String>,
    /// What the profile's `services` section gives for S3.
    service_endpoint: Option<String>,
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
        let files = [parse("config", config)?, parse("credentials", credentials)?];
        for file in &files {
            let own = [section(file, &[&name]), section(file, &["profile", &name])];
            is_defined |= own.iter().any(Option::is_some);
            self.profile.extend(own.into_iter().flatten().flatten());
        }
        if !is_defined {
            return Err(Error::bad_setting(format!("there is no AWS profile {name:?}")));
        }
        if let Some(name) = self.key("services") {
            let missing = || {
                Error::bad_setting(format!("AWS's config file has no section [services {name}]"))
            };
            self.service_endpoint = section(&files[0], &["services", name])
                .ok_or_else(missing)?
                .remove("s3.endpoint_url");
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
        let given = self.variable("AWS_ENDPOINT_URL_S3").or(self.variable("AWS_ENDPOINT_URL"));
        let url = given
            .or(self.service_endpoint.as_deref())
            .or(self.key("endpoint_url"))
            .or(self.key("s3.endpoint_url"));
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

    /// Whether the bucket's name goes before the host, and not into the path.
    pub(crate) fn is_virtual_hosted(&self) -> bool {
        self.key("s3.addressing_style") == Some("virtual")
    }
}

/// Stands for the indentation of a key, which the parser would drop.
const NESTED: &str = ">";

fn parse(file: &str, text: &str) -> Result<Ini> {
    let mut parent_indent = None;
    let mark = |line: &str| {
        let (key, indent) = (line.trim_start(), line.len() - line.trim_start().len());
        if !key.starts_with(char::is_alphabetic) {
            return format!("{line}\n");
        }
        if parent_indent.is_some_and(|parent| indent > parent) {
            return format!("{NESTED}{key}\n");
        }
        parent_indent = key
            .trim_end()
            .ends_with('=')
            .then_some(indent)
            .filter(|_| key.matches('=').count() == 1);
        format!("{line}\n")
    };
    let text = String::from_iter(text.trim_start_matches('\u{feff}').lines().map(mark));
    // AWS takes quotes and backslashes as they are, and a `credential_process` has both.
    let literal = ParseOption { enabled_quote: false, enabled_escape: false, ..<_>::default() };
    Ini::load_from_str_opt(&text, literal).map_err(|ini::ParseError { line, .. }| {
        Error::bad_setting(format!("AWS's {file} file cannot be read at line {line}"))
    })
}

/// The keys of the sections whose name has these words, if there are any such.
fn section(file: &Ini, name: &[&str]) -> Option<HashMap<String, String>> {
    let is_named = |section: Option<&str>| {
        section
            .is_some_and(|section| section.split_whitespace().eq(name.join(" ").split_whitespace()))
    };
    let mut sections = file.iter().filter(|(section, _)| is_named(*section)).peekable();
    sections.peek()?;
    let (mut keys, mut parent) = (HashMap::new(), String::new());
    for (key, value) in sections.flat_map(|(_, keys)| keys.iter()) {
        let key = match key.to_lowercase().strip_prefix(NESTED) {
            Some(nested) => format!("{parent}.{nested}"),
            None => {
                parent = key.to_lowercase();
                parent.clone()
            }
        };
        keys.extend((!value.is_empty()).then(|| (key, value.into())));
    }
    Some(keys)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = "[default]\nendpoint_url = http://127.0.0.1:1\nservices = own\ns3 =\n  addressing_style = virtual\nregion = auto\n\n\
        [services own]\ns3 =\n  endpoint_url = http://127.0.0.1:2\ndynamodb =\n  endpoint_url = http://127.0.0.1:3\n";

    #[test]
    fn the_services_section_comes_between_the_environment_and_the_profile() {
        let endpoint = |variables: &[(&str, &str)]| {
            let variables =
                variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
            Settings::new(variables).with_files(CONFIG, "").unwrap().endpoint().unwrap().unwrap()
        };
        assert_eq!(endpoint(&[]), "http://127.0.0.1:2");
        assert_eq!(endpoint(&[("AWS_ENDPOINT_URL", "http://127.0.0.1:4")]), "http://127.0.0.1:4");
    }

    #[test]
    fn a_missing_services_section_is_an_error_and_no_way_to_aws() {
        assert!(Settings::new([]).with_files("[default]\nservices = gone\n", "").is_err());
    }

    #[test]
    fn only_indented_keys_are_nested() {
        let settings = Settings::new([]).with_files(CONFIG, "").unwrap();
        assert!(settings.is_virtual_hosted());
        assert_eq!(settings.region(), "auto");
    }
}
