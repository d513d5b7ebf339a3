//! Pull requests on GitHub, GitLab and Gitea, for branches that have been pushed there.
//!
//! [`PullRequests`] opens them and remembers where each is. It is given their text as a
//! [`Description`], and knows nothing of what they propose.

mod gitea;
mod github;
mod pull_requests;
mod site;

pub use pull_requests::PullRequests;
pub use site::Description;
