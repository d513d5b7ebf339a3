//! The arguments that writes share: which note is changed, and how the change is delivered.

use cairn_api::{Edit, EditNote, Operations, WriteOptions};
use clap::Args;

use super::compose::Write;

#[derive(Args)]
pub(crate) struct Target {
    /// The note
    #[arg(value_name = "REF")]
    pub(super) reference: String,
    /// Only if the note still has this etag
    #[arg(long, value_name = "ETAG")]
    pub(super) if_match: Option<String>,
    #[command(flatten)]
    pub(super) delivery: Delivery,
}

#[derive(Args)]
pub(crate) struct Delivery {
    /// Succeed only once the remote has it
    #[arg(long)]
    publish: bool,
    /// Have it reviewed first: it is no part of the notebook until someone accepts it
    #[arg(long)]
    propose: bool,
    /// Add it to this open proposal
    #[arg(long, value_name = "ID")]
    proposal: Option<String>,
    /// Make this write only once, however often the command is repeated with the key
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

impl Target {
    pub(super) fn edit(self, edit: Edit) -> Write {
        let edit = EditNote::new(edit, self.delivery.into());
        Box::new(|notebook| notebook.edit_note(self.reference, edit, self.if_match))
    }
}

impl From<Delivery> for WriteOptions {
    fn from(delivery: Delivery) -> Self {
        let Delivery { publish, propose, proposal, idempotency_key } = delivery;
        let options = Self::default().publish(publish).idempotency_key(idempotency_key);
        options.propose(propose).proposal(proposal)
    }
}
