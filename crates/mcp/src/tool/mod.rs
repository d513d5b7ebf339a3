//! Listing the tools that a caller may use, and calling one.

mod checkout;
mod definition;
mod file;
mod grep;
mod note;

use cairn_api::ErrorBody;
use rmcp::model::CallToolResult;
use serde_json::{Map, Value, json};

use self::definition::{Effect, Run, Tool};
use crate::argument::Arguments;
use crate::bound;
use crate::error::{Result, for_agents, invalid};
use crate::store::Store;

fn offered(store: &Store) -> impl Iterator<Item = &'static Tool> {
    let all = [note::TOOLS, file::TOOLS, checkout::TOOLS].into_iter().flatten();
    all.filter(|tool| tool.is_offered_by(store))
}

pub(crate) fn list(store: &Store) -> Vec<rmcp::model::Tool> {
    offered(store).map(Tool::describe).collect()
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
    if tool.effect != Effect::Reads {
        given.remove("author");
    }
    let arguments = Arguments::read(&tool.all_parameters(), given);
    let failure = |error| json!(ErrorBody { error: for_agents(error) });
    let mut reply = match tool.run {
        Run::Notes(run) => arguments.and_then(|given| run(&*store.notes, given)).map_err(failure),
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
