//! MCP, over standard input and output and over HTTP.

mod bounds;
mod checkouts;
mod files;
mod publishing;
mod remote;
mod resources;
mod sdks;
mod settings;
mod setup;
mod space;
mod tools;

use crate::team::{Agent, Machine};

const FILE_TOOLS: [&str; 5] =
    ["delete_file", "list_files", "read_file", "search_files", "write_file"];

/// Runs a test in a new notebook for each way in which an agent can be connected.
fn each_way(test: impl Fn(&Machine, &mut Agent)) {
    let ana = Machine::alone();
    test(&ana, &mut ana.agent(&[]));

    let ana = Machine::alone();
    let daemon = ana.serve();
    test(&ana, &mut daemon.agent());

    let ana = Machine::alone();
    let daemon = ana.serve();
    let token = [("CAIRN_TOKEN", daemon.token.as_deref().unwrap())];
    test(&ana, &mut ana.cd("../elsewhere").agent_with_env(&token, &["--url", &daemon.url]));
}
