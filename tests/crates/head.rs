//! Reading and writing a head, for the tests of the crates that have one.

use cairn_error::Result;
use cairn_store::author::cairn;
use cairn_store::{Progress, Snapshot, Transaction};

/// A file as `snapshot` has it.
pub(crate) fn text(snapshot: &Snapshot, path: &str) -> Option<String> {
    let bytes = snapshot.bytes(&*snapshot.catalog.get(path)?).unwrap();
    Some(String::from_utf8(bytes).unwrap())
}

pub(crate) fn put(head: &mut Transaction, path: &str, text: &str) -> Result<()> {
    let file = head.store(path.into(), text.as_bytes())?;
    head.commit(&[(path.into(), Some(file))].into(), cairn(), "Write\n".into())
}

pub(crate) fn no_progress() -> Progress {
    std::sync::Arc::new(|_, _, _| {})
}
