//! Tokens and grants, and what else keeps a notebook's contents where they belong.

mod doors;
mod hiding;
mod metrics;
mod paths;
mod secrets;
mod tokens;

use crate::team::{Daemon, Machine};

impl Machine {
    /// A daemon whose client holds a new token with these options, and the owner's token.
    fn serve_guest(&self, options: &[&str]) -> (Daemon, String) {
        let mut daemon = self.serve();
        let owners = daemon.token.replace(self.token("guest", options));
        (daemon, owners.unwrap())
    }
}
