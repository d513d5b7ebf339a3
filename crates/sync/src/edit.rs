use cairn_store::{Snapshot, Transaction, Writer};

/// A write that can be applied again to a newer head. It keeps what became of its last application.
pub trait Edit<M>: Send {
    /// Runs under the commit lock, before any edit of the batch is applied.
    fn prepare(&mut self, _writer: &mut Writer<M>) {}

    /// Commits it to `trial`, which is `head` with the batch's earlier edits. If it is refused, it
    /// leaves `trial` as it was.
    fn apply(&mut self, head: &Transaction, trial: &mut Transaction);

    /// The idempotency key that its caller chose, unless `head` has carried that request out.
    fn unspent_key(&self, _head: &Snapshot) -> Option<&str> {
        None
    }
}

/// Edits that share a fetch and a push.
pub(crate) type Batch<'a, M> = [&'a mut dyn Edit<M>];

/// A copy of the head with the edits made.
pub(crate) fn apply_all<M>(writer: &mut Writer<M>, edits: &mut Batch<M>) -> Transaction {
    edits.iter_mut().for_each(|edit| edit.prepare(writer));
    let mut trial = writer.tip.clone();
    edits.iter_mut().for_each(|edit| edit.apply(&writer.tip, &mut trial));
    trial
}
