//! The tools that give an agent the notebook as a folder, for its own file tools to work on.

use std::path::Path;

use cairn_api::{Checkout, CheckoutError, CheckoutResult, Error};
use cairn_host::Handle;
use serde_json::{Map, Value, json};

use super::definition::{Effect, Run, Tool};
use crate::argument::Type::{Name, Text};
use crate::argument::{Arguments, Parameter, optional, required};
use crate::error::{Result, invalid};
use crate::outline;
use crate::store::Store;

const PATH: Parameter = optional("path", Name, "");

pub(super) const TOOLS: &[Tool] = &[
    Tool {
        name: "notes_pull",
        effect: Effect::Reads,
        about: "Copy the notebook to a folder (`path` in the result), keeping your edits there.",
        parameters: &[PATH],
        output,
        run: Run::Checkout(|handle, folder, _| Ok(handle.pull(folder))),
    },
    Tool {
        name: "notes_commit",
        effect: Effect::Changes,
        about: "Publish your edits in the pulled folder.",
        parameters: &[PATH, required("message", Text, "")],
        output,
        run: Run::Checkout(|handle, folder, mut arguments| {
            Ok(handle.commit(folder, &arguments.take::<String>("message")?))
        }),
    },
];

/// Only what an agent acts on, to keep the tool list small.
fn output() -> Map<String, Value> {
    outline::of_some::<Checkout>(0, |name| matches!(name, "code" | "generation" | "files" | "path"))
}

/// The outer error is for arguments that cannot be read.
pub(super) fn call(
    store: &Store,
    mut arguments: Arguments,
    run: fn(&Handle, &Path, Arguments) -> Result<CheckoutResult>,
) -> Result<CheckoutResult> {
    let missing = || invalid("there is no workspace", "use the file tools");
    let (handle, workspace) = store.checkouts.as_ref().ok_or_else(missing)?;
    let handle = handle.as_ref().map_err(Clone::clone)?;
    match workspace.folder(handle, &arguments.take::<String>("path")?) {
        Ok(folder) => run(handle, &folder, arguments),
        Err(error) => Ok(Err(error)),
    }
}

pub(super) fn malformed(error: Error) -> Value {
    let failure = CheckoutError::default().code("INVALID_REQUEST").reason("MALFORMED_INPUT");
    json!(failure.action("FIX_INPUT").message(error.message).next(error.next))
}
