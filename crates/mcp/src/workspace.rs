//! The folder in which an agent's checkouts live.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use cairn_api::CheckoutError;
use cairn_host::Handle;
use parking_lot::Mutex;

use crate::allowance::{Allowance, Taken, free_bytes};

/// A fixed root that paths cannot leave, or else a private scratch folder, made when first needed.
#[derive(Default)]
pub struct Workspace {
    root: Mutex<Option<PathBuf>>,
    is_fixed: bool,
    /// The scratch checkouts, and the way to their baselines.
    used: Mutex<(BTreeSet<PathBuf>, Option<Handle>)>,
    /// Where the disk is a server's, and not the agent's own.
    allowance: Option<Mutex<Allowance>>,
}

impl Workspace {
    /// Keeps checkouts at or below `root`, which is made if need be.
    pub fn at(root: &Path) -> std::io::Result<Self> {
        std::fs::create_dir_all(root)?;
        let root = Some(dunce::canonicalize(root)?).into();
        Ok(Self { root, is_fixed: true, used: Mutex::default(), allowance: None })
    }

    /// A scratch folder for one of a server's tokens.
    pub(crate) fn rationed(taken: Taken) -> Self {
        let allowance = Some(Allowance::new(taken).into());
        Self { root: Mutex::default(), is_fixed: false, used: Mutex::default(), allowance }
    }

    /// The folder that `path` names; the root if it is empty.
    pub(crate) fn folder(
        &self,
        handle: &Handle,
        path: &str,
    ) -> Result<PathBuf, Box<CheckoutError>> {
        let refusal = |reason: &str, message: String| {
            let error = CheckoutError::default().code("INVALID_REQUEST").action("FIX_INPUT");
            let next = "leave out `path`, or name a folder inside it";
            Box::new(error.reason(reason).message(message).next(next))
        };
        let root = self.root().map_err(|error| {
            refusal("MALFORMED_INPUT", format!("there is no workspace: {error}"))
        })?;
        let folder = root.join(path);
        let existing =
            folder.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(&root);
        let climbs = folder.components().any(|part| part == Component::ParentDir);
        if climbs || !dunce::canonicalize(existing).is_ok_and(|real| real.starts_with(&root)) {
            let message = format!("`path` leaves the workspace {}", root.display());
            return Err(refusal("PATH_OUTSIDE_ROOT", message));
        }
        if let Some(allowance) = &self.allowance {
            // If the files cannot be listed they cannot be pulled either, and that says why.
            let sizes: Vec<_> = handle.files(None, None).flatten().map(|file| file.size).collect();
            let reserved =
                allowance.lock().reserve(&folder, &sizes, free_bytes(&root).unwrap_or(u64::MAX));
            reserved.map_err(|why| {
                let next = "use a folder that you have pulled already, or the file tools";
                Box::new(refusal("WORKSPACE_FULL", why).next(next))
            })?;
        }
        if !self.is_fixed {
            let mut used = self.used.lock();
            used.0.insert(folder.components().collect());
            used.1 = Some(handle.clone());
        }
        Ok(folder)
    }

    fn root(&self) -> std::io::Result<PathBuf> {
        let mut root = self.root.lock();
        if let Some(root) = &*root {
            return Ok(root.clone());
        }
        let mut scratch = tempfile::Builder::new();
        #[cfg(unix)]
        scratch.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let made = scratch.prefix("cairn-checkout-").tempdir()?.keep();
        Ok(root.insert(dunce::canonicalize(made)?).clone())
    }

    /// Removes the scratch folder, unless it holds edits that were never committed.
    pub fn clear(&self) {
        let (folders, Some(handle)) = std::mem::take(&mut *self.used.lock()) else { return };
        for folder in folders.iter().rev().filter(|folder| folder.exists()) {
            if !handle.discard(folder) {
                let folder = folder.display();
                tracing::warn!("{folder} holds edits that were not committed, and is kept");
            }
        }
        let _only_if_empty = self.root.lock().as_ref().map(std::fs::remove_dir);
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.clear();
    }
}
