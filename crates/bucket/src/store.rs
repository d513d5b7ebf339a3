//! The requests that Cairn makes of a store, with its own retries and its own words for failure.

use std::time::Duration;

use cairn_git::Fault;
use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{
    Certificate, ClientOptions, ObjectStore, ObjectStoreExt, PutMode, PutPayload, RetryConfig,
    UpdateVersion,
};

use crate::Location;
use crate::credentials::Source;
use crate::error::{Error, Result};
use crate::profile::Settings;

/// A request gets this long, and more for its bytes at the slowest rate worth waiting for.
const PATIENCE: Duration = Duration::from_secs(15);
const SLOWEST_BYTES_PER_SECOND: u64 = 50_000;
/// Cairn stops a git command that has been silent for long, so a slow transfer says that it lives.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// With full jitter these take about three seconds in all.
const ATTEMPTS: u32 = 9;
const FIRST_BACKOFF: Duration = Duration::from_millis(25);
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);
/// What stores answer when they are full.
const FULL: [&str; 3] = ["QuotaExceeded", "StorageFull", "EntityTooLarge"];

type Answer<T> = object_store::Result<T>;

pub(crate) struct Store {
    s3: AmazonS3,
    pub(crate) location: Location,
    /// Empty for AWS itself.
    pub(crate) endpoint: String,
}

/// What is known of a conditional PUT.
pub(crate) enum Swap {
    Done(UpdateVersion),
    /// The store said that the condition is false.
    Refused,
    Unknown,
}

/// Counts attempts, and spaces them out.
pub(crate) struct Attempts {
    left: u32,
    backoff: Duration,
}

impl Attempts {
    /// Waits before the next attempt, or returns false if there is to be none.
    pub(crate) async fn pause(&mut self) -> bool {
        self.left = self.left.saturating_sub(1);
        if self.left > 0 {
            tokio::time::sleep(self.backoff.mul_f64(fastrand::f64())).await;
            self.backoff = (self.backoff * 2).min(LONGEST_BACKOFF);
        }
        self.left > 0
    }
}

impl Store {
    pub(crate) fn open(location: &Location) -> Result<Self> {
        let settings = Settings::load()?;
        let (endpoint, source) = (settings.endpoint()?, Source::choose(&settings)?);
        let is_plain = endpoint.as_ref().is_some_and(|url| url.starts_with("http://"));
        // Reading the system's certificates takes longer than a request on a local network.
        let mut client = ClientOptions::new()
            .with_allow_http(is_plain)
            .with_no_system_certificates(is_plain && !matches!(source, Source::WebIdentity { .. }))
            .with_timeout_disabled();
        if let Some(file) = settings.either("AWS_CA_BUNDLE", "ca_bundle") {
            let bundle =
                std::fs::read(file).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
            let unreadable = || Error::bad_setting(format!("{file} holds no certificates"));
            let certificates = bundle.ok_or_else(unreadable)?;
            client = certificates.into_iter().fold(client, ClientOptions::with_root_certificate);
        }
        // object_store has a client of its own, which takes exceptions only along with a proxy.
        if let Some(host) = endpoint.as_deref().and_then(cairn_http::loopback_host)
            && let Some(proxy) = ureq::Proxy::try_from_env()
        {
            let others =
                ["NO_PROXY", "no_proxy"].map(|name| std::env::var(name).unwrap_or_default());
            let exceptions = format!("{host},{}", others.join(","));
            client = client.with_proxy_url(proxy.uri().to_string()).with_proxy_excludes(exceptions);
        }
        // object_store would repeat a swap unseen, and not repeat a plain PUT that met a 409.
        let mut builder = AmazonS3Builder::new()
            .with_client_options(client)
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_disable_bulk_delete(true)
            .with_bucket_name(&location.bucket)
            .with_region(settings.region());
        let virtual_host =
            endpoint.as_deref().and_then(|endpoint| with_bucket(endpoint, &location.bucket));
        let is_virtual =
            settings.is_virtual_hosted() && (endpoint.is_none() || virtual_host.is_some());
        builder = builder.with_virtual_hosted_style_request(is_virtual);
        if let Some(endpoint) = if is_virtual { &virtual_host } else { &endpoint } {
            builder = builder.with_endpoint(endpoint);
        }
        let s3 = source.apply(builder)?.build().map_err(Error::bad_setting)?;
        Ok(Self { s3, location: location.clone(), endpoint: endpoint.unwrap_or_default() })
    }

    pub(crate) fn attempts() -> Attempts {
        Attempts { left: ATTEMPTS, backoff: FIRST_BACKOFF }
    }

    fn path(&self, key: &str) -> Path {
        self.location.prefix.parts().chain(Path::from(key).parts()).collect()
    }

    /// `size` is about how large the object is. `None` if there is none.
    pub(crate) async fn get(
        &self,
        key: &str,
        size: u64,
    ) -> Result<Option<(Vec<u8>, UpdateVersion)>> {
        let get = async || match self.s3.get(&self.path(key)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error),
            Ok(found) => {
                let version = UpdateVersion { e_tag: found.meta.e_tag.clone(), version: None };
                Ok(Some((found.bytes().await?.into(), version)))
            }
        };
        self.persist(size, get).await
    }

    /// Only for a key that nobody else writes, which makes it safe to repeat.
    pub(crate) async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<()> {
        let (size, payload) = (bytes.len() as u64, PutPayload::from(bytes));
        self.persist(size, async || self.s3.put(&self.path(key), payload.clone()).await).await?;
        Ok(())
    }

    /// One attempt to replace this version of an object or, given none, to create it.
    pub(crate) async fn put_if(
        &self,
        key: &str,
        bytes: &[u8],
        old: Option<UpdateVersion>,
    ) -> Result<Swap> {
        use object_store::Error::{AlreadyExists, Precondition};
        let (path, mode) = (self.path(key), old.map_or(PutMode::Create, PutMode::Update));
        let put = self.s3.put_opts(&path, bytes.to_vec().into(), mode.into());
        match within(bytes.len() as u64, put).await {
            Ok(stored) => Ok(Swap::Done(stored.into())),
            Err(Precondition { .. } | AlreadyExists { .. }) => Ok(Swap::Refused),
            Err(error) => match self.explain(&error) {
                error if error.fault == Fault::Unavailable => Ok(Swap::Unknown),
                error => Err(error),
            },
        }
    }

    pub(crate) async fn delete(&self, key: &str) -> Result<()> {
        let delete = async || match self.s3.delete(&self.path(key)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            result => result,
        };
        self.persist(0, delete).await
    }

    /// The names of the objects in a folder.
    pub(crate) async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let list = async || self.s3.list(Some(&self.path(folder))).try_collect::<Vec<_>>().await;
        let found = self.persist(0, list).await?;
        Ok(found.iter().filter_map(|meta| meta.location.filename()).map(Into::into).collect())
    }

    async fn persist<T>(&self, size: u64, request: impl AsyncFn() -> Answer<T>) -> Result<T> {
        let mut attempts = Self::attempts();
        loop {
            let error = match within(size, request()).await {
                Ok(answer) => return Ok(answer),
                Err(error) => self.explain(&error),
            };
            if error.fault != Fault::Unavailable || !attempts.pause().await {
                return Err(error);
            }
        }
    }

    /// A store's answer can quote the key and the session token, so only its code is passed on.
    fn explain(&self, error: &object_store::Error) -> Error {
        use object_store::Error::{PermissionDenied, Unauthenticated};
        let words = error.to_string();
        let code = words.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<'));
        let code =
            code.map(|(code, _)| code).filter(|code| code.chars().all(char::is_alphanumeric));
        let status = words.split_once("status code: ").and_then(|(_, rest)| rest.get(..3));
        let fault = match (code.unwrap_or_default(), status) {
            (code, _) if FULL.iter().any(|full| code.ends_with(full)) => Fault::StorageFull,
            ("NoSuchBucket" | "AuthorizationHeaderMalformed", _) | (_, Some("404")) => {
                Fault::BadSetting
            }
            ("ExpiredToken" | "InvalidToken", _) => Fault::AccessDenied,
            (_, Some("501")) => Fault::IncompatibleStore,
            _ if matches!(error, PermissionDenied { .. } | Unauthenticated { .. }) => {
                Fault::AccessDenied
            }
            _ if words.contains(" redirect") => {
                return Error::bad_setting("the bucket is in another region; set AWS_REGION");
            }
            _ => Fault::Unavailable,
        };
        let root =
            std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
        let location = &self.location;
        let message = match code.or(status) {
            Some("NoSuchBucket") => format!(
                "{location} answered NoSuchBucket; create it, or check its name and the endpoint"
            ),
            Some(answer) => format!("{location} answered {answer}"),
            None => format!("{location} cannot be reached: {}", root.last().unwrap_or(error)),
        };
        Error::new(fault, message)
    }
}

async fn within<T>(size: u64, request: impl Future<Output = Answer<T>>) -> Answer<T> {
    let limit = PATIENCE + Duration::from_secs(size / SLOWEST_BYTES_PER_SECOND);
    let mut request = std::pin::pin!(tokio::time::timeout(limit, request));
    loop {
        match tokio::time::timeout(HEARTBEAT, &mut request).await {
            Ok(Ok(answer)) => return answer,
            Ok(Err(late)) => {
                return Err(object_store::Error::Generic { store: "S3", source: late.into() });
            }
            Err(_) if size > 0 => eprintln!("Transferring objects: {size} bytes"),
            Err(_) => {}
        }
    }
}

/// `endpoint` with the bucket's name before its host. An IP address can have nothing before it.
fn with_bucket(endpoint: &str, bucket: &str) -> Option<String> {
    let (scheme, rest) = endpoint.split_once("://")?;
    let is_address = rest.starts_with('[')
        || rest.split([':', '/']).next()?.parse::<std::net::Ipv4Addr>().is_ok();
    (!is_address).then(|| format!("{scheme}://{bucket}.{rest}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_buckets_name_goes_before_a_host_but_not_before_an_address() {
        assert_eq!(
            super::with_bucket("https://cos.example:8443", "notes").unwrap(),
            "https://notes.cos.example:8443"
        );
        assert_eq!(super::with_bucket("http://127.0.0.1:9000", "notes"), None);
    }
}
