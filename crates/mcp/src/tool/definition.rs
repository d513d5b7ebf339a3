//! A tool: what it is called, what it needs, and what its description teaches.

use std::path::Path;

use cairn_api::{CheckoutResult, Operations};
use cairn_host::Handle;
use cairn_rules::Scope;
use rmcp::model::ToolAnnotations;
use serde_json::{Map, Value};

use crate::argument::{self, Arguments, Parameter, Type, optional};
use crate::error::Result;
use crate::store::Store;

/// What every tool that writes a note takes, after its own parameters.
const DELIVERY: &[Parameter] = &[
    optional("publish", Type::Flag, ""),
    optional("propose", Type::Flag, ""),
    optional("proposal", Type::Name, ""),
    optional("idempotency_key", Type::Name, ""),
];

/// What the tools for notes take where the user has several notebooks.
const NOTEBOOK: Parameter = optional("notebook", Type::Name, "");
const PRIVATE: Parameter = optional("private", Type::Flag, "For this user alone, not the team");

pub(super) struct Tool {
    pub(super) name: &'static str,
    pub(super) effect: Effect,
    pub(super) about: &'static str,
    pub(super) parameters: &'static [Parameter],
    pub(super) output: fn() -> Map<String, Value>,
    pub(super) run: Run,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Reads,
    /// Takes nothing away, and does nothing the second time.
    Adds,
    Changes,
    Deletes,
}

pub(super) enum Run {
    Notes(fn(&dyn Operations, Arguments) -> Result<Value>),
    Files(fn(&Store, Arguments) -> Result<Value>),
    /// A checkout's failures have a shape of their own.
    Checkout(fn(&Handle, &Path, Arguments) -> Result<CheckoutResult>),
}

impl Tool {
    pub(super) fn all_parameters(&self, store: &Store) -> Vec<Parameter> {
        let mut parameters = self.parameters.to_vec();
        if matches!(self.run, Run::Notes(_)) {
            if store.others.is_some() {
                parameters.extend((self.effect == Effect::Adds).then_some(PRIVATE));
                parameters.push(NOTEBOOK);
            }
            parameters.extend(if self.effect == Effect::Reads { &[] } else { DELIVERY });
        }
        parameters
    }

    pub(super) fn is_offered_by(&self, store: &Store) -> bool {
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
                    && [Scope::Read, scope].iter().all(|needed| store.file_scopes.contains(needed))
            }
        }
    }

    pub(super) fn describe(&self, store: &Store) -> rmcp::model::Tool {
        let hints = ToolAnnotations::new().open_world(false);
        let hints = match self.effect {
            Effect::Reads => hints.read_only(true),
            Effect::Adds => hints.read_only(false).destructive(false).idempotent(true),
            Effect::Changes | Effect::Deletes => hints.read_only(false).destructive(true),
        };
        rmcp::model::Tool::new(self.name, self.about, argument::schema(&self.all_parameters(store)))
            .with_raw_output_schema((self.output)().into())
            .with_annotations(hints)
    }
}
