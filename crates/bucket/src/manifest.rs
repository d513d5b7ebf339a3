//! `current`: the one object that changes, and the only one that decides what a bucket holds.

use std::collections::BTreeMap;

use cairn_git::{Fault, Id};
use object_store::UpdateVersion;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::store::{Store, Swap};

/// The version of the layout that this Cairn reads and writes.
const FORMAT: u64 = 1;
const KEY: &str = "current";
pub(crate) const PACKS: &str = "packs";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// One more at every swap; 0 stands for a bucket with no manifest.
    pub(crate) generation: u64,
    /// Unique to the swap, so that no two manifests share an ETag, which is a hash of the bytes.
    swap: String,
    /// The branch that a clone checks out.
    pub(crate) head: Option<String>,
    pub(crate) refs: Refs,
    /// Oldest first. Together they hold all that `refs` reach.
    pub(crate) packs: Vec<Pack>,
    /// Packs uploaded for this generation or an earlier one may be deleted unless they are named
    /// here. So no swap may add one.
    pub(crate) swept: u64,
    /// Digests of the endpoints that have been seen to honour conditional writes.
    pub(crate) probed: Vec<String>,
}

/// Full ref names, each with its object.
pub(crate) type Refs = BTreeMap<String, Tip>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Tip(pub(crate) Id);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pack {
    /// Its key within `packs/`: the generation that it was uploaded for, and a UUID.
    pub(crate) name: String,
    pub(crate) size: u64,
    pub(crate) sha256: String,
    /// The refs that it moved. A reader who has these objects most likely has the rest.
    pub(crate) tips: Refs,
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    format: u64,
    /// Of `manifest`, as compact JSON.
    sha256: String,
    manifest: serde_json::Value,
}

/// A manifest as it was read, with the version that a swap must name.
#[derive(Clone, Default)]
pub(crate) struct Current {
    pub(crate) manifest: Manifest,
    version: Option<UpdateVersion>,
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl TryFrom<String> for Tip {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        hex.parse().map(Self).map_err(|_| "not an object's id")
    }
}

impl From<Tip> for String {
    fn from(tip: Tip) -> Self {
        tip.0.to_string()
    }
}

impl Pack {
    pub(crate) fn new(generation: u64, bytes: &[u8], tips: Refs) -> Self {
        let name = format!("{generation:012}-{}.pack", uuid::Uuid::new_v4().simple());
        Self { name, size: bytes.len() as u64, sha256: sha256(bytes), tips }
    }

    pub(crate) fn key(&self) -> String {
        format!("{PACKS}/{}", self.name)
    }
}

/// The generation that a pack of this name was uploaded for; `None` if the name is not a pack's.
pub(crate) fn generation_of(name: &str) -> Option<u64> {
    let (generation, id) = name.strip_suffix(".pack")?.split_once('-')?;
    uuid::Uuid::try_parse(id).ok().and(generation.parse().ok())
}

impl Manifest {
    /// The manifest to swap this one for, before any change.
    pub(crate) fn successor(&self) -> Self {
        let (generation, swap) = (self.generation.saturating_add(1), uuid::Uuid::new_v4());
        Self { generation, swap: swap.to_string(), ..self.clone() }
    }

    /// Whether an uploaded pack is still safe from the clean-up, and so can be added.
    pub(crate) fn may_add(&self, pack: &Pack) -> bool {
        generation_of(&pack.name) > Some(self.swept)
    }

    fn encode(&self) -> Vec<u8> {
        let manifest = serde_json::json!(self);
        let sha256 = sha256(manifest.to_string().as_bytes());
        format!("{}\n", serde_json::json!(Envelope { format: FORMAT, sha256, manifest })).into()
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        let damaged = |why: &str| Error::new(Fault::ManifestInvalid, format!("the manifest {why}"));
        let json: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
        if let Some(format) = json["format"].as_u64().filter(|format| *format > FORMAT) {
            let message = format!("the bucket has format {format}, and this Cairn knows {FORMAT}");
            return Err(Error::new(Fault::UpgradeRequired, message));
        }
        let envelope = Envelope::deserialize(json).map_err(|_| damaged("is not Cairn's"))?;
        if sha256(envelope.manifest.to_string().as_bytes()) != envelope.sha256 {
            return Err(damaged("does not match its checksum"));
        }
        // Names are handed to git a line at a time.
        let is_ref = |name: &String| name.starts_with("refs/") && !name.contains(|c| c <= ' ');
        let is_sound = |read: &Self| {
            read.refs.keys().chain(&read.head).all(is_ref)
                && read.packs.iter().all(|pack| generation_of(&pack.name).is_some())
        };
        let manifest = Self::deserialize(envelope.manifest).ok();
        manifest.filter(is_sound).ok_or_else(|| damaged("is malformed"))
    }
}

/// The refs, and the keys of the packs, that a manifest with these bytes names. It is how the
/// fuzzer reaches the parser.
#[doc(hidden)]
pub fn names_in_manifest(bytes: &[u8]) -> Result<Vec<String>> {
    let Manifest { head, refs, packs, .. } = Manifest::decode(bytes)?;
    Ok(refs.into_keys().chain(head).chain(packs.iter().map(Pack::key)).collect())
}

impl Store {
    pub(crate) async fn current(&self) -> Result<Current> {
        let mut found = self.get(KEY, 0).await?;
        if found.is_none() {
            // First pushes that are under way have left packs for generation 1, but for no later one.
            let names = self.list(PACKS).await?;
            if names.iter().all(|name| generation_of(name) <= Some(1)) {
                return Ok(Current::default());
            }
            found = self.get(KEY, 0).await?;
        }
        let gone =
            || Error::new(Fault::ManifestInvalid, "the manifest is gone, but its packs are there");
        let (bytes, version) = found.ok_or_else(gone)?;
        Ok(Current { manifest: Manifest::decode(&bytes)?, version: Some(version) })
    }

    /// Replaces `old` with `new`, and returns what the bucket holds afterwards.
    ///
    /// No failure proves anything: a refusal may answer a repeat of a request that landed, and a
    /// request with no answer may land yet. So the same bytes are sent on the same condition until
    /// the manifest is seen to have moved. If it is not `new` then, `new` either lost or has been
    /// replaced already, which the caller must tell from its contents.
    pub(crate) async fn swap(&self, old: &Current, new: Manifest) -> Result<Current> {
        let (bytes, mut attempts) = (new.encode(), Store::attempts());
        let unproven = |why: &str| {
            let message = format!("the push may or may not have arrived: {why}");
            Error::new(Fault::PublicationUnproven, message)
        };
        loop {
            if let Swap::Done(version) = self.put_if(KEY, &bytes, old.version.clone()).await? {
                return Ok(Current { manifest: new, version: Some(version) });
            }
            let now = self.current().await.map_err(|error| match error.fault {
                Fault::Unavailable => unproven("the store stopped answering"),
                _ => error,
            })?;
            if now.manifest != old.manifest {
                return Ok(now);
            }
            if !attempts.pause().await {
                return Err(unproven("the store keeps failing to replace the manifest"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Manifest {
        let refs = Refs::from([("refs/heads/é".into(), Tip("ab".repeat(20).parse().unwrap()))]);
        let packs = vec![Pack::new(1, b"PACK", refs.clone())];
        Manifest { refs, packs, ..Manifest::default() }.successor()
    }

    #[test]
    fn no_changed_byte_goes_unnoticed() {
        let (manifest, bytes) = (sample(), sample().encode());
        assert_eq!(Manifest::decode(&manifest.encode()).unwrap(), manifest);

        let intact = Manifest::decode(&bytes).unwrap();
        for (at, bit) in (0..bytes.len()).flat_map(|at| [(at, 1), (at, 16)]) {
            let mut damaged = bytes.clone();
            damaged[at] ^= bit;
            assert!(Manifest::decode(&damaged).ok().is_none_or(|read| read == intact), "{at}");
        }
    }

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let error = Manifest::decode(br#"{"format": 2}"#).unwrap_err();
        assert_eq!(error.fault, Fault::UpgradeRequired);
    }

    #[test]
    fn a_name_cannot_speak_to_git_or_leave_the_prefix() {
        let mut manifests = [sample(), sample()];
        manifests[0].head = Some("refs/heads/a\nlock /etc/x".into());
        manifests[1].packs[0].name = "../other/current".into();
        for manifest in manifests {
            assert_eq!(
                Manifest::decode(&manifest.encode()).unwrap_err().fault,
                Fault::ManifestInvalid
            );
        }
    }
}
