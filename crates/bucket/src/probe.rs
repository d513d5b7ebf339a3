//! Finding out whether a store honours conditional writes. One that ignores them answers every
//! swap with success, and each push would silently undo the one before.

use cairn_git::Fault;
use object_store::UpdateVersion;

use crate::error::{Error, Result};
use crate::manifest::{Manifest, sha256};
use crate::store::{Store, Swap};

/// Enough for the proxies and gateways of any one team.
const REMEMBERED: usize = 16;

impl Store {
    /// Probes this endpoint, unless the manifest says that somebody has. Returns what it should
    /// say from now on.
    pub(crate) async fn vouch(&self, manifest: &Manifest) -> Result<Vec<String>> {
        let (mut probed, endpoint) =
            (manifest.probed.clone(), &sha256(self.endpoint.as_bytes())[..16]);
        if !probed.iter().any(|known| known == endpoint) {
            let key = format!("probe/{}", uuid::Uuid::new_v4().simple());
            let verdict = self.probe(&key).await;
            let _litter_does_no_harm = self.delete(&key).await;
            verdict?;
            probed.insert(0, endpoint.into());
            probed.truncate(REMEMBERED);
        }
        Ok(probed)
    }

    async fn probe(&self, key: &str) -> Result<()> {
        self.put(key, b"first".into()).await?;
        let stale = UpdateVersion { e_tag: Some(format!("\"{}\"", "0".repeat(32))), version: None };
        self.insist(key, b"wrong", None).await?;
        self.insist(key, b"wrong", Some(stale)).await?;
        let version =
            self.expect(key, b"first", "carried out a PUT whose condition was false").await?;
        // A refusal may be a passing 409, so only one that lasts counts.
        let mut attempts = Self::attempts();
        loop {
            self.insist(key, b"second", Some(version.clone())).await?;
            match self.expect(key, b"second", "refused a PUT whose condition was true").await {
                Err(_) if attempts.pause().await => {}
                verdict => return verdict.map(drop),
            }
        }
    }

    /// Repeats a conditional PUT until the store has answered it, one way or the other.
    async fn insist(&self, key: &str, bytes: &[u8], old: Option<UpdateVersion>) -> Result<()> {
        let mut attempts = Self::attempts();
        while matches!(self.put_if(key, bytes, old.clone()).await?, Swap::Unknown) {
            if !attempts.pause().await {
                let message = "the store does not answer a conditional PUT";
                return Err(Error::new(Fault::Unavailable, message));
            }
        }
        Ok(())
    }

    async fn expect(&self, key: &str, wanted: &[u8], fault: &str) -> Result<UpdateVersion> {
        match self.get(key, 0).await? {
            Some((bytes, version)) if bytes == wanted && version.e_tag.is_some() => Ok(version),
            _ => {
                let message = format!("the store {fault}, so it would lose pushes");
                Err(Error::new(Fault::IncompatibleStore, message))
            }
        }
    }
}
