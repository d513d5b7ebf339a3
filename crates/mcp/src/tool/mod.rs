//! Listing the tools that a caller may use, and calling one.

mod checkout;
mod definition;
mod file;
mod grep;
mod note;
mod upkeep;

use std::sync::Arc;

use cairn_api::{ErrorBody, Operations};
use cairn_library::PERSONAL;
use rmcp::model::CallToolResult;
use serde_json::{Map, Value, json};

use self::definition::{Effect, Run, Tool};
use crate::argument::Arguments;
use crate::bound;
use crate::error::{Result, for_agents, invalid};
use crate::store::Store;

fn offered(store: &Store) -> impl Iterator<Item = &'static Tool> {
    let all = [note::TOOLS, upkeep::TOOLS, file::TOOLS, checkout::TOOLS].into_iter().flatten();
    all.filter(|tool| tool.is_offered_by(store))
}

pub(crate) fn list(store: &Store) -> Vec<rmcp::model::Tool> {
    offered(store).map(|tool| tool.describe(store)).collect()
}

/// Fails only for a tool that is not offered. Any other failure is a result, which the model sees.
pub(crate) fn call(
    store: &Store,
    name: &str,
    given: Option<Map<String, Value>>,
) -> Result<CallToolResult> {
    let tool = offered(store).find(|tool| tool.name == name).ok_or_else(|| {
        invalid(format!("there is no tool {name:.80}"), "tools/list shows those that you may use")
    })?;
    let mut given = given.unwrap_or_default();
    // Who writes is a setting. Clients of other note stores send an author out of habit.
    // To an undo it would say whose writes go, so there it is not passed over.
    if tool.effect != Effect::Reads && tool.name != upkeep::UNDO {
        given.remove("author");
    }
    let arguments = Arguments::read(&tool.all_parameters(store), given);
    let failure = |error| json!(ErrorBody { error: for_agents(error) });
    let mut reply = match tool.run {
        Run::Notes(run) => arguments
            .and_then(|mut given| run(&*chosen(store, &mut given)?, given))
            .map_err(failure),
        Run::Files(run) => arguments.and_then(|given| run(store, given)).map_err(failure),
        Run::Checkout(run) => match arguments.and_then(|given| checkout::call(store, given, run)) {
            Ok(result) => result.map(|done| json!(done)).map_err(|error| json!(error)),
            Err(error) => Err(checkout::malformed(error)),
        },
    };
    let (Ok(value) | Err(value)) = &mut reply;
    bound::abridge(value);
    Ok(reply.map_or_else(CallToolResult::structured_error, CallToolResult::structured))
}

/// The notebook that a call asks for, or else the usual ones.
fn chosen(store: &Store, given: &mut Arguments) -> Result<Arc<dyn Operations>> {
    let name = match (given.take::<Option<String>>("notebook")?, given.take("private")?) {
        (Some(name), true) if name != PERSONAL => {
            return Err(invalid(
                "a private note cannot go to another notebook",
                "leave out `notebook` or `private`",
            ));
        }
        (_, true) => Some(PERSONAL.into()),
        (name, false) => name,
    };
    match store.others.as_ref().zip(name) {
        Some((others, name)) => others(&name),
        None => Ok(store.notes.clone()),
    }
}
