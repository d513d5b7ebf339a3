//! What `/metrics` reports.

use crate::team::{Team, eventually};

#[test]
fn metrics_follow_writes_sync_and_conflicts() {
    let team = Team::with_note("plan.md", "Monday\n");
    team.a.save("plan.md", "Tuesday\n").sync();
    team.b.save("plan.md", "Friday\n").sync();
    let daemon = team.b.serve();

    team.remote.offline(|| {
        daemon.add("One");
        team.b.add("Two, forwarded from the command line");
        daemon.append("plan.md", "More").ok();
        eventually("the lag grows", || daemon.metric("sync_lag_seconds") >= 1.0);
    });
    for (name, value) in [
        ("acknowledge_seconds_count{kind=\"note\"}", 2.0),
        ("acknowledge_seconds_count{kind=\"edit\"}", 1.0),
        ("unpublished", 3.0),
        ("sync_failing", 1.0),
        ("conflicts", 1.0),
        ("edit_queue_depth", 0.0),
    ] {
        assert_eq!(daemon.metric(name), value, "{name}");
    }

    daemon.sync();
    for name in ["sync_lag_seconds", "unpublished", "sync_failing"] {
        assert_eq!(daemon.metric(name), 0.0, "{name}");
    }
}
