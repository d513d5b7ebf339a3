//! Working from a code repository: links, several notebooks, hooks, and the clients that call them.

mod audit;
mod branches;
mod clients;
mod credentials;
mod evidence;
mod hook_faults;
mod hooks;
mod links;
mod notebooks;
mod recorded;
mod setup;
mod strangers;

const NOTHING: [&str; 0] = [];

const VPN: &str = "Staging deploys time out unless the VPN is connected";
const ABOUT_THE_VPN: &str = "Why do staging deploys time out?";
