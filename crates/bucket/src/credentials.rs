//! Where credentials come from, in the order of AWS's own tools.
//!
//! object_store reads no profile, and asks the instance metadata service whenever it is given
//! nothing else. So the choice is made here, and it is handed exactly one source.

use std::process::{Command, Stdio};
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::profile::Settings;

/// The hosts at which ECS and EKS hand out credentials, and loopback.
const CONTAINER_HOSTS: [&str; 6] =
    ["169.254.170.2", "169.254.170.23", "[fd00:ec2::23]", "localhost", "127.0.0.1", "[::1]"];
const CONTAINER_PATIENCE: Duration = Duration::from_secs(5);

#[derive(PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub(crate) enum Source<'a> {
    Keys(Keys),
    WebIdentity {
        token_file: &'a str,
        role: &'a str,
        session: &'a str,
    },
    /// A `credential_process`.
    Process(&'a str),
    /// A profile with single sign-on or a role to assume. The AWS CLI has its session.
    Cli(&'a str),
    Container {
        url: String,
        token: Option<&'a str>,
        token_file: Option<&'a str>,
    },
    Instance {
        endpoint: Option<&'a str>,
    },
}

/// As a credential process prints them, and as a container's endpoint serves them.
#[derive(PartialEq, Deserialize)]
#[cfg_attr(test, derive(Debug))]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Keys {
    access_key_id: String,
    secret_access_key: String,
    #[serde(alias = "Token")]
    session_token: Option<String>,
}

impl<'a> Source<'a> {
    /// Decides from the settings alone, and asks nobody.
    pub(crate) fn choose(settings: &'a Settings) -> Result<Self> {
        const KEYS: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        let variable = |name| settings.variable(name);
        if let Some(keys) = Keys::whole(KEYS.map(variable), "the environment")? {
            return Ok(Self::Keys(keys));
        }
        let identity = |token_file: Option<&'a str>, role: Option<&'a str>| {
            let session = settings.either("AWS_ROLE_SESSION_NAME", "role_session_name");
            let session = session.unwrap_or("cairn");
            Some(Self::WebIdentity { token_file: token_file?, role: role?, session })
        };
        let given = identity(variable("AWS_WEB_IDENTITY_TOKEN_FILE"), variable("AWS_ROLE_ARN"));
        let filed = || identity(settings.key("web_identity_token_file"), settings.key("role_arn"));
        if let Some(identity) = given.or_else(filed) {
            return Ok(identity);
        }
        let through_cli = ["role_arn", "sso_session", "sso_start_url", "login_session"];
        if through_cli.iter().any(|key| settings.key(key).is_some()) {
            return Ok(Self::Cli(settings.profile_name()));
        }
        let filed = KEYS.map(|name| settings.key(&name.to_lowercase()));
        if let Some(keys) = Keys::whole(filed, "the profile")? {
            return Ok(Self::Keys(keys));
        }
        if let Some(command) = settings.key("credential_process") {
            return Ok(Self::Process(command));
        }
        Self::of_the_machine(settings)
    }

    fn of_the_machine(settings: &'a Settings) -> Result<Self> {
        let relative = settings.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
        let relative = relative.map(|path| format!("http://{}{path}", CONTAINER_HOSTS[0]));
        let full = settings.variable("AWS_CONTAINER_CREDENTIALS_FULL_URI").map(Into::into);
        if let Some(url) = relative.or(full) {
            let is_safe = url.parse::<ureq::http::Uri>().is_ok_and(|uri| {
                uri.scheme_str() == Some("https")
                    || CONTAINER_HOSTS.contains(&uri.host().unwrap_or_default())
            });
            if !is_safe {
                let message = "a container's credentials must come over https or from its own host";
                return Err(Error::bad_setting(message));
            }
            let token = settings.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
            let token_file = settings.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
            return Ok(Self::Container { url, token, token_file });
        }
        let is_disabled = settings.variable("AWS_EC2_METADATA_DISABLED");
        if is_disabled.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            let message = "no AWS credentials are set, and AWS_EC2_METADATA_DISABLED rules out an instance role";
            return Err(Error::denied(message));
        }
        let endpoint =
            settings.either("AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint");
        Ok(Self::Instance { endpoint })
    }

    pub(crate) fn apply(self, builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
        let keys = match self {
            Self::WebIdentity { token_file, role, session } => {
                let builder = builder.with_config(Key::WebIdentityTokenFile, token_file);
                let builder = builder.with_config(Key::RoleArn, role);
                return Ok(builder.with_config(Key::RoleSessionName, session));
            }
            Self::Instance { endpoint: None } => return Ok(builder),
            Self::Instance { endpoint: Some(url) } => {
                return Ok(builder.with_metadata_endpoint(url.trim_end_matches('/')));
            }
            Self::Keys(keys) => keys,
            Self::Process(command) => {
                let [shell, flag] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
                let mut shell = Command::new(shell);
                Keys::printed_by(shell.args([flag, command]), "the credential_process")?
            }
            Self::Cli(profile) => {
                let mut cli = Command::new("aws");
                cli.args(["configure", "export-credentials", "--format=process"]);
                let what = "`aws configure export-credentials`, which needs AWS CLI 2 and a current login,";
                Keys::printed_by(cli.arg(format!("--profile={profile}")), what)?
            }
            Self::Container { url, token, token_file } => {
                let filed = token_file.map(std::fs::read_to_string).transpose()?;
                Keys::served_at(&url, filed.as_deref().or(token))?
            }
        };
        // The HTTP client would panic at these, and quote them.
        let texts = [&keys.access_key_id].into_iter().chain(&keys.session_token);
        if !texts.flat_map(|text| text.bytes()).all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::denied("the AWS credentials hold a space or an odd character"));
        }
        let builder = builder
            .with_access_key_id(keys.access_key_id)
            .with_secret_access_key(keys.secret_access_key);
        Ok(keys.session_token.into_iter().fold(builder, AmazonS3Builder::with_token))
    }
}

impl Keys {
    fn whole(parts: [Option<&str>; 3], place: &str) -> Result<Option<Self>> {
        match parts {
            [None, None, _] => Ok(None),
            [Some(id), Some(secret), token] => Ok(Some(Self {
                access_key_id: id.into(),
                secret_access_key: secret.into(),
                session_token: token.map(Into::into),
            })),
            _ => Err(Error::denied(format!("{place} has only half of an AWS key"))),
        }
    }

    /// What the program prints is never shown, since it may be the very keys.
    fn printed_by(program: &mut Command, what: &str) -> Result<Self> {
        let output = program.stdin(Stdio::null()).output().ok().filter(|run| run.status.success());
        let keys = output.and_then(|output| serde_json::from_slice(&output.stdout).ok());
        keys.ok_or_else(|| Error::denied(format!("{what} gave no credentials; run it to see why")))
    }

    fn served_at(url: &str, token: Option<&str>) -> Result<Self> {
        // The endpoint is on the container's own link, where no proxy could reach it.
        let config = cairn_http::config_for(url).proxy(None);
        let agent: ureq::Agent = config.timeout_global(Some(CONTAINER_PATIENCE)).build().into();
        let request = token
            .into_iter()
            .fold(agent.get(url), |call, token| call.header("Authorization", token.trim()));
        let keys = request.call().and_then(|mut response| response.body_mut().read_json());
        keys.map_err(|_| Error::denied("the container's endpoint gave no credentials"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = "\u{feff}[default]\r\nregion = eu-north-1\r\n\r\n# mine\r\n[profile  tool]\r\n\
        credential_process = \"C:\\bin\\a b.exe\" --x\r\ns3 =\r\n  addressing_style = path\r\n\
        [profile sso]\r\nsso_session = work\r\n[profile role]\r\nrole_arn = arn\r\nsource_profile = keys\r\n\
        [profile pod]\r\nrole_arn = arn\r\nweb_identity_token_file = /t\r\n";
    const CREDENTIALS: &str = "[keys]\nAWS_ACCESS_KEY_ID=id\naws_secret_access_key = a/b+c=\n";

    fn settings(variables: &str) -> Result<Settings> {
        let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
        let variables = pairs.map(|(name, value)| (format!("AWS_{name}"), value.into()));
        Settings::new(variables).with_files(CONFIG, CREDENTIALS)
    }

    fn keys(id: &str, secret: &str) -> Source<'static> {
        Source::Keys(Keys::whole([Some(id), Some(secret), None], "").unwrap().unwrap())
    }

    #[test]
    fn the_first_source_that_is_set_is_the_one() {
        let identity = || Source::WebIdentity { token_file: "/t", role: "arn", session: "cairn" };
        let task = Source::Container {
            url: "http://169.254.170.2/v2".into(),
            token: None,
            token_file: None,
        };
        for (variables, source) in [
            ("ACCESS_KEY_ID=a SECRET_ACCESS_KEY=b PROFILE=keys", keys("a", "b")),
            (
                "ACCESS_KEY_ID= PROFILE=keys CONTAINER_CREDENTIALS_RELATIVE_URI=/v2",
                keys("id", "a/b+c="),
            ),
            ("WEB_IDENTITY_TOKEN_FILE=/t ROLE_ARN=arn", identity()),
            ("PROFILE=pod", identity()),
            ("PROFILE=tool", Source::Process(r#""C:\bin\a b.exe" --x"#)),
            ("PROFILE=sso", Source::Cli("sso")),
            ("PROFILE=role", Source::Cli("role")),
            ("CONTAINER_CREDENTIALS_RELATIVE_URI=/v2 EC2_METADATA_DISABLED=true", task),
            ("", Source::Instance { endpoint: None }),
        ] {
            assert_eq!(
                Source::choose(&settings(variables).unwrap()).unwrap(),
                source,
                "{variables}"
            );
        }
        assert_eq!(settings("").unwrap().region(), "eu-north-1");
    }

    #[test]
    fn a_doubtful_setting_never_falls_through_to_the_instance() {
        for variables in [
            "EC2_METADATA_DISABLED=TRUE",
            "ACCESS_KEY_ID=a",
            "PROFILE=misspelt",
            "CONTAINER_CREDENTIALS_FULL_URI=http://elsewhere.invalid/",
            "CONTAINER_CREDENTIALS_RELATIVE_URI=@elsewhere.invalid/",
        ] {
            assert!(
                settings(variables).and_then(|given| Source::choose(&given).map(drop)).is_err(),
                "{variables}"
            );
        }
    }
}
