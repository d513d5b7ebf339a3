//! An S3 bucket as the remote, on real servers.

mod credentials;
mod crowds;
mod damage;
mod faults;
mod plain_git;

use crate::team::{Bucket, Machine};

/// The request that publishes.
const SWAP: &str = "PUT /notes/team/current";

impl Bucket {
    /// A worker with a checkout.
    fn checkout(&self, name: &str) -> Machine {
        let worker = self.worker(name);
        worker.pull_from(Self::URL).ok();
        worker
    }

    /// The same, having committed `plan.md`.
    fn with_plan(&self) -> Machine {
        let ana = self.checkout("Ana");
        ana.save("plan.md", "Ship on Monday\n").publish("Plan").ok();
        ana
    }
}
