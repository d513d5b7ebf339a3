//! Finding out whether a store honours conditional writes. One that ignores them answers every
//! swap with success, and each push would silently undo the one before.

use cairn_git::Fault;
use object_store::UpdateVersion;

use crate::error::{Error, Result};
use crate::manifest::{Manifest, sha256};
use crate::store::{Store, Swap};

/// Enough for the proxies and gateways of any one team.
const REMEMBERED: usize = 16;

/// Probes this endpoint, unless the manifest says that somebody has. Returns what it should
/// say from now on.
pub(crate) async fn vouch(store: &Store, manifest: &Manifest) -> Result<Vec<String>> {
    let (mut probed, endpoint) =
        (manifest.probed.clone(), &sha256(store.endpoint.as_bytes())[..16]);
    if !probed.iter().any(|known| known == endpoint) {
        let key = format!("probe/{}", uuid::Uuid::new_v4().simple());
        let verdict = probe(store, &key).await;
        let _litter_does_no_harm = store.delete(&key).await;
        verdict?;
        probed.insert(0, endpoint.into());
        probed.truncate(REMEMBERED);
    }
    Ok(probed)
}

async fn probe(store: &Store, key: &str) -> Result<()> {
    store.put(key, b"first".into()).await?;
    let stale = UpdateVersion { e_tag: Some(format!("\"{}\"", "0".repeat(32))), version: None };
    insist(store, key, b"wrong", None).await?;
    insist(store, key, b"wrong", Some(stale)).await?;
    let version =
        expect(store, key, b"first", "carried out a PUT whose condition was false").await?;
    // A refusal may be a passing 409, so only one that lasts counts.
    let mut attempts = Store::attempts();
    loop {
        insist(store, key, b"second", Some(version.clone())).await?;
        match expect(store, key, b"second", "refused a PUT whose condition was true").await {
            Err(_) if attempts.pause().await => {}
            verdict => return verdict.map(drop),
        }
    }
}

/// Repeats a conditional PUT until the store has answered it, one way or the other.
async fn insist(store: &Store, key: &str, bytes: &[u8], old: Option<UpdateVersion>) -> Result<()> {
    let mut attempts = Store::attempts();
    while matches!(store.put_if(key, bytes, old.clone()).await?, Swap::Unknown) {
        if !attempts.pause().await {
            let message = "the store does not answer a conditional PUT";
            return Err(Error::new(Fault::Unavailable, message));
        }
    }
    Ok(())
}

async fn expect(store: &Store, key: &str, wanted: &[u8], fault: &str) -> Result<UpdateVersion> {
    match store.get(key, 0).await? {
        Some((bytes, version)) if bytes == wanted && version.e_tag.is_some() => Ok(version),
        _ => {
            let message = format!("the store {fault}, so it would lose pushes");
            Err(Error::new(Fault::IncompatibleStore, message))
        }
    }
}
