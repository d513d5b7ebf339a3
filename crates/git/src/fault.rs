//! How `git-remote-cairn` reports a failure, which reaches Cairn only as words that git passes on.

/// Why the helper could not read or write a bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The address, an AWS setting or the repository cannot be used.
    #[error("BAD_SETTING")]
    BadSetting,
    /// There are no credentials, or the store does not accept them.
    #[error("ACCESS_DENIED")]
    AccessDenied,
    /// The store takes no more bytes.
    #[error("STORAGE_FULL")]
    StorageFull,
    /// The store does not honour conditional writes.
    #[error("INCOMPATIBLE_STORE")]
    IncompatibleStore,
    /// A newer Cairn wrote the manifest.
    #[error("UPGRADE_REQUIRED")]
    UpgradeRequired,
    /// The manifest is damaged, or gone while its packs remain.
    #[error("MANIFEST_INVALID")]
    ManifestInvalid,
    /// A pack is damaged or gone.
    #[error("PACK_INVALID")]
    PackInvalid,
    /// The store did not answer.
    #[error("UNAVAILABLE")]
    Unavailable,
    /// A swap got no answer, and neither did the attempts to find out what became of it.
    #[error("PUBLICATION_UNPROVEN")]
    PublicationUnproven,
}

impl Fault {
    /// How the helper's messages start.
    pub const SPEAKER: &str = "git-remote-cairn: ";

    const ALL: [Self; 9] = [
        Self::BadSetting,
        Self::AccessDenied,
        Self::StorageFull,
        Self::IncompatibleStore,
        Self::UpgradeRequired,
        Self::ManifestInvalid,
        Self::PackInvalid,
        Self::Unavailable,
        Self::PublicationUnproven,
    ];

    /// The fault in what a failed git command printed, if the helper was the cause.
    pub fn named_in(words: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|fault| words.contains(&format!("[{fault}]")))
    }

    /// The same, with the helper's own message picked out from among git's.
    pub fn quoted_in(words: &str) -> Option<(Self, &str)> {
        let fault = Self::named_in(words)?;
        let tag = format!("[{fault}]");
        let through_tag = &words[..words.find(&tag)? + tag.len()];
        Some((fault, through_tag.rsplit(Self::SPEAKER).next()?))
    }

    /// What to do about it.
    pub fn next(self) -> &'static str {
        match self {
            Self::BadSetting => "correct that, and try again",
            Self::AccessDenied => "check the AWS credentials, and the policy of the bucket",
            Self::StorageFull => "make room in the bucket, or raise its quota",
            Self::IncompatibleStore => "use a store that honours If-Match and If-None-Match on PUT",
            Self::UpgradeRequired => "upgrade Cairn",
            Self::ManifestInvalid | Self::PackInvalid => {
                "put the object back from a backup, or empty the prefix and publish again from a \
                 clone with `cairn sync --restore`"
            }
            Self::Unavailable => "check the endpoint, and try again",
            Self::PublicationUnproven => "fetch to see whether it arrived",
        }
    }
}
