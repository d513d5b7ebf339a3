use std::fmt;
use std::str::FromStr;

use object_store::path::Path;

use crate::error::Error;

/// A bucket, and the prefix in it that holds one repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub(crate) bucket: String,
    pub(crate) prefix: Path,
}

impl FromStr for Location {
    type Err = Error;

    /// A refusal does not repeat the address, in case someone put a key in it.
    fn from_str(url: &str) -> Result<Self, Error> {
        let refusal =
            || Error::bad_setting("a bucket's address is s3://BUCKET/PREFIX, with no credentials");
        let rest = url.trim_start_matches("cairn::").strip_prefix("s3://").ok_or_else(refusal)?;
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        if bucket.is_empty() || !bucket.chars().all(is_plain) {
            return Err(refusal());
        }
        Ok(Self { bucket: bucket.into(), prefix: Path::parse(prefix).map_err(|_| refusal())? })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("s3://{}/{}", self.bucket, self.prefix).trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_a_bucket_and_perhaps_a_prefix() {
        for (given, read) in
            [("s3://b", "s3://b"), ("s3://b/", "s3://b"), ("cairn::s3://b/x/é y/", "s3://b/x/é y")]
        {
            assert_eq!(given.parse::<Location>().unwrap().to_string(), read);
        }
        for bad in ["b/x", "s3:///x", "s3://key:hunter2@b/x", "s3://b/../x", "s3://b/x//y"] {
            assert!(!bad.parse::<Location>().unwrap_err().to_string().contains("hunter2"));
        }
    }
}
