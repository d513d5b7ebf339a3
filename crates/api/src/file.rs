use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cairn_error::ErrorCode;
use serde::{Deserialize, Deserializer, Serializer};

use crate::error::Error;

wire! {
    /// What is known of a file without reading it.
    pub struct FileMeta {
        /// Its path.
        pub name: String,
        /// A note's `created`, or else the same as `last_modified`.
        pub created: u64,
        /// In milliseconds since 1970. It changes whenever the bytes do.
        pub last_modified: u64,
        /// The media type that goes with its extension.
        pub content_type: String,
        /// In bytes.
        pub size: u64,
        /// Whether the caller may replace it.
        pub writable: bool,
    }

    /// A whole file.
    pub struct FileContent {
        /// Its name, times and size.
        pub meta: FileMeta,
        /// `sha256:` and the digest of the bytes.
        pub etag: String,
        /// The bytes; base64 in JSON.
        #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
        #[schema(value_type = String)]
        pub bytes: Vec<u8>,
    }

    /// The terms on which a whole file is replaced or deleted.
    #[serde(default)]
    pub struct FileWrite {
        /// Only if the file has this etag; `*` for only if it exists.
        pub if_match: Option<String>,
        /// `*` for only if it does not exist. Any other value fails.
        pub if_none_match: Option<String>,
        /// The client's name for itself, echoed in events. It is no identity.
        pub client_id: Option<String>,
        /// What in the client made the change, echoed in events.
        pub source: Option<String>,
        /// Makes a repeat of this request harmless.
        pub idempotency_key: Option<String>,
        /// Make a proposal of it. Without this, a file that needs review is refused.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub propose: bool,
    }

    /// A file as it was written, or as it was before it was deleted.
    pub struct FileWritten {
        /// Its name, times and size.
        pub meta: FileMeta,
        /// `sha256:` and the digest of the bytes.
        pub etag: String,
        /// What the writer should know, though the write stands.
        pub warnings: Vec<String>,
        /// The id of the proposal that it waits in.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        pub proposal: Option<String>,
    }
}

impl FileWrite {
    /// Makes a write on these terms or, if it needs review, proposes it.
    pub fn or_proposed<T>(self, write: impl Fn(Self) -> Result<T, Error>) -> Result<T, Error> {
        match write(self.clone()) {
            Err(error) if error.code == ErrorCode::NeedsReview => write(self.propose(true)),
            outcome => outcome,
        }
    }
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}
