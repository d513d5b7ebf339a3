//! The tools: what each is called, what it needs, and what its description teaches.

mod checkout;
mod file;
mod grep;
mod note;

use std::path::Path;

use cairn_api::{Error, ErrorBody};
use cairn_notebook::{CheckoutResult, Handle, Scope};
use rmcp::model::{CallToolResult, ToolAnnotations};
use serde_json::{Map, Value, json};

use super::argument::{self, Arguments, Parameter, invalid};
use super::store::{Notes, Store};
use super::{Result, bound};

/// Cairn's advice names commands, and an agent has tools instead.
const TOOLS_FOR_COMMANDS: [(&str, &str); 3] = [
    ("`cairn conflicts`", "`list_conflicts`"),
    ("`cairn list --all`", "`list_notes` with `all`"),
    ("`--if-match ETAG`", "`if_match`"),
];

struct Tool {
    name: &'static str,
    effect: Effect,
    about: &'static str,
    parameters: &'static [Parameter],
    output: fn() -> Map<String, Value>,
    run: Run,
}

#[derive(Clone, Copy)]
enum Effect {
    Reads,
    /// Takes nothing away, and does nothing the second time.
    Adds,
    Changes,
    Deletes,
}

enum Run {
    Notes(fn(&dyn Notes, Arguments) -> Result<Value>),
    Files(fn(&Store, Arguments) -> Result<Value>),
    /// Its failures have a shape of their own.
    Checkout(fn(&Handle, &Path, Arguments) -> Result<CheckoutResult>),
}

impl Tool {
    fn is_offered_by(&self, store: &Store) -> bool {
        let scope = match self.effect {
            Effect::Reads => Scope::Read,
            Effect::Adds | Effect::Changes => Scope::Write,
            Effect::Deletes => Scope::Delete,
        };
        // Whoever may only propose may propose anything.
        let is_in = |held: &[Scope]| {
            let only_proposes = held.contains(&Scope::Propose) && !held.contains(&Scope::Write);
            held.contains(&scope) || (only_proposes && scope != Scope::Read)
        };
        match self.run {
            Run::Notes(_) => is_in(&store.note_scopes),
            Run::Files(_) => is_in(&store.file_scopes),
            Run::Checkout(_) => {
                store.checkouts.is_some()
                    && [Scope::Read, scope].iter().all(|it| store.file_scopes.contains(it))
            }
        }
    }

    fn describe(&self) -> rmcp::model::Tool {
        let hints = ToolAnnotations::new().open_world(false);
        let hints = match self.effect {
            Effect::Reads => hints.read_only(true),
            Effect::Adds => hints.read_only(false).destructive(false).idempotent(true),
            Effect::Changes | Effect::Deletes => hints.read_only(false).destructive(true),
        };
        rmcp::model::Tool::new(self.name, self.about, argument::schema(self.parameters))
            .with_raw_output_schema((self.output)().into())
            .with_annotations(hints)
    }
}

fn offered(store: &Store) -> impl Iterator<Item = &'static Tool> {
    note::TOOLS
        .iter()
        .chain(file::TOOLS)
        .chain(checkout::TOOLS)
        .filter(|tool| tool.is_offered_by(store))
}

pub(super) fn list(store: &Store) -> Vec<rmcp::model::Tool> {
    offered(store).map(Tool::describe).collect()
}

/// Fails only for a tool that is not offered. Any other failure is a result, which the model sees.
pub(super) fn call(
    store: &Store,
    name: &str,
    given: Option<Map<String, Value>>,
) -> Result<CallToolResult> {
    let tool = offered(store).find(|tool| tool.name == name).ok_or_else(|| {
        invalid(format!("there is no tool {name:.80}"), "tools/list shows those that you may use")
    })?;
    let arguments = Arguments::read(tool.parameters, given.unwrap_or_default());
    let result = arguments.and_then(|arguments| match tool.run {
        Run::Notes(run) => run(&*store.notes, arguments).map(|reply| (reply, false)),
        Run::Files(run) => run(store, arguments).map(|reply| (reply, false)),
        Run::Checkout(run) => checkout::call(store, arguments, run),
    });
    let (mut reply, is_error) = result.unwrap_or_else(|error| match tool.run {
        Run::Checkout(_) => (checkout::malformed(error), true),
        _ => (json!(ErrorBody { error: for_agents(error) }), true),
    });
    bound::abridge(&mut reply);
    Ok(if is_error {
        CallToolResult::structured_error(reply)
    } else {
        CallToolResult::structured(reply)
    })
}

fn for_agents(mut error: Error) -> Error {
    if error.next.starts_with("cairn supersede") {
        error.next = "call `remember` with the new fact, and this note in `supersedes`".into();
    }
    for (command, tool) in TOOLS_FOR_COMMANDS {
        error.next = error.next.replace(command, tool);
    }
    error
}
