//! Named tokens.

use cairn_host::TokenRecord;
use cairn_rules::{Grant, Scope};
use serde_json::{Value, json};

use crate::context::{Context, Outcome};
use crate::error::bad_grant;
use crate::output::Page;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a token, and print it once
    Create {
        /// The author of its commits
        name: String,
        /// The author's address
        #[arg(long)]
        email: Option<String>,
        /// Limit it to this folder and its namesake page; may be repeated
        #[arg(long, value_name = "P")]
        prefix: Vec<String>,
        /// What it may do there: read, write, delete, or only propose
        #[arg(long, value_delimiter = ',', default_value = "read,write,delete")]
        scopes: Vec<Scope>,
        /// Allow reading here and nothing else, inside a prefix or beside it; may be repeated
        #[arg(long, value_name = "P")]
        read_only: Vec<String>,
        /// When it stops working: a span such as 12h or 30d, or a date
        #[arg(long, value_name = "WHEN")]
        expires: Option<String>,
    },
    /// List the tokens, and what each allows
    List,
    /// End a token at once
    Revoke {
        /// Its name
        name: String,
    },
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let keyring = context.open()?.keyring()?;
        match self {
            Self::Create { name, email, prefix, scopes, read_only, expires } => {
                let grant = Grant::new(&prefix, &scopes, &read_only).map_err(bad_grant)?;
                let (token, record) =
                    keyring.create(&name, email.as_deref(), grant, expires.as_deref())?;
                let mut created = to_json(&record);
                created["token"] = token.as_str().into();
                // Alone on stdout, for `TOKEN=$(cairn token create …)`.
                let outcome = context.succeed(&created, |_, page| page.line(&token));
                context.output.remark(|page| {
                    describe(&record, page);
                    page.line("Keep the token now: it is not stored, and cannot be shown again.");
                });
                outcome
            }
            Self::List => {
                let records = keyring.list()?;
                let tokens: Vec<_> = records.iter().map(to_json).collect();
                context.succeed(&json!({"tokens": tokens}), |_, page| match &records[..] {
                    [] => page.line("no tokens; `cairn token create NAME` makes one"),
                    records => records.iter().for_each(|record| describe(record, page)),
                })
            }
            Self::Revoke { name } => {
                let name = keyring.revoke(&name)?.caller.name;
                let report = json!({"revoked": name});
                context.succeed(&report, |_, page| page.line(format!("revoked {name}")))
            }
        }
    }
}

fn to_json(record: &TokenRecord) -> Value {
    let rules = record.caller.grant.rules().into_iter();
    let rules = rules.map(|(prefix, scopes)| json!({"prefix": prefix, "scopes": scopes}));
    json!({
        "name": record.caller.name,
        "email": record.caller.email,
        "grant": rules.collect::<Vec<_>>(),
        "created": record.created,
        "expires": record.expires,
        "expired": record.is_expired(),
    })
}

fn describe(record: &TokenRecord, page: &mut Page) {
    let verb = if record.is_expired() { "expired" } else { "expires" };
    let end = record.expires.map(|end| format!(", {verb} {}", end.format("%F %R UTC")));
    let caller = &record.caller;
    page.line(format!("{} <{}>{}", caller.name, caller.email, end.unwrap_or_default()));
    for (prefix, scopes) in caller.grant.rules() {
        let place = if prefix.is_empty() { "the whole notebook" } else { prefix };
        let scopes: Vec<_> = scopes.iter().map(Scope::to_string).collect();
        page.line(format!("  {place}: {}", scopes.join(", ")));
    }
}
