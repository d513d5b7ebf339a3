//! Records a fact, corrects it, and shows what became of each version.
//!
//! ```sh
//! CAIRN_URL=http://127.0.0.1:7171 CAIRN_TOKEN=$(cairn token create example) \
//!     cargo run --example remember
//! ```

use std::env;

use cairn_api::{Client, Error, NewNote};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = env::var("CAIRN_URL").unwrap_or_else(|_| "http://127.0.0.1:7171".into());
    let token = env::var("CAIRN_TOKEN").map_err(|_| "set CAIRN_TOKEN to a token of that daemon")?;
    println!("{}", remember(&Client::new(&url, &token))?);
    Ok(())
}

/// A fact is never rewritten: a new note supersedes it.
pub(crate) fn remember(cairn: &Client) -> Result<String, Error> {
    let fact = NewNote::default().title("Deploys need the VPN").body("Connect first.");
    let first = cairn.create_note(&fact)?;

    let correction = NewNote::default().title("Deploys need SSO").body("The VPN is gone.");
    let second = cairn.create_note(&correction.supersedes([first.id.clone()]))?;

    let (old, new) = (cairn.read_note(&first.id)?.summary, cairn.read_note(&second.id)?.summary);
    Ok(format!("{}: {:?}\n{}: {:?}", old.title, old.state, new.title, new.state))
}
