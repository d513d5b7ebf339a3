//! The words with which people end a piece of work.

/// Without spaces, dashes or apostrophes.
const ENDINGS: [&str; 27] = [
    "done",
    "complete",
    "completed",
    "finished",
    "closed",
    "resolved",
    "fixed",
    "shipped",
    "released",
    "merged",
    "delivered",
    "abandoned",
    "aborted",
    "archived",
    "cancelled",
    "canceled",
    "declined",
    "discarded",
    "dropped",
    "duplicate",
    "invalid",
    "notplanned",
    "obsolete",
    "rejected",
    "withdrawn",
    "wontdo",
    "wontfix",
];

/// Whether a `status`, in lower case, says that the work is finished or given up.
pub fn ends_work(status: &str) -> bool {
    ENDINGS.contains(&&*status.replace(|c: char| !c.is_alphanumeric(), ""))
}
