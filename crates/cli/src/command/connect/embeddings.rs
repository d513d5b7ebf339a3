//! Turning on search by meaning.

use std::path::Path;

use cairn_api::{Error, Operations, SearchQuery};
use cairn_embed::{DEFAULT_MODEL, Hub};
use cairn_library::{Actor, Hosts};

use crate::context::{Context, release};

/// Downloads the model, and embeds the user's notebooks and `another`. A failure leaves each notebook
/// able to search by words.
pub(super) fn turn_on(context: &Context, another: Option<&Path>) -> Result<(), Error> {
    let progress = |done, total| {
        (context.options.progress)("downloading the model", done, total);
        true
    };
    Hub::from_env().fetch(DEFAULT_MODEL, &progress).map_err(cairn_error::Error::from)?;
    let hosts = Hosts::new(context.options.clone(), Actor::owner());
    for top in context.library().turn_on_embeddings(another)? {
        // A search embeds for a while, and the client's server does the rest in the background.
        if let Err(error) = hosts
            .handle(&top)
            .map_err(Error::from)
            .and_then(|notes| notes.search(SearchQuery::default().q("notes")))
        {
            tracing::warn!("{}: {error}", top.display());
        }
    }
    release(&hosts);
    Ok(())
}
