use std::sync::Arc;

use cairn_api::{NewNote, Operations};
use cairn_host::{Host, Options, Role};

use crate::scratch::{Scratch, git};

#[test]
fn dropping_a_daemon_ends_its_tasks_and_frees_the_notebook_for_the_next() {
    let (scratch, options) = (Scratch::new(), Options { role: Role::Daemon, ..Options::default() });
    let folder = scratch.notebook("a");

    for round in 0..10 {
        let host = Host::open(&folder, options.clone()).unwrap();
        host.handle(host.owner())
            .create_note(NewNote::default().title(format!("Note {round}")))
            .unwrap();
        // Every task holds some part that holds a clone of this.
        assert!(Arc::strong_count(&options.progress) > 1);
        drop(host);
        assert_eq!(Arc::strong_count(&options.progress), 1, "round {round}");
    }

    assert_eq!(git(&folder, &["ls-files", "*note*"]).lines().count(), 10);
}

#[test]
fn a_task_that_meets_a_bug_is_named_in_the_status() {
    let (scratch, (met, has_met)) = (Scratch::new(), std::sync::mpsc::channel());
    let progress = Arc::new(move |work: &str, _, _| {
        if work == "indexing notes" {
            met.send(()).unwrap();
            panic!("a bug");
        }
    });
    let options = Options { role: Role::Daemon, progress, ..Options::default() };
    let host = Host::open(&scratch.notebook("a"), options).unwrap();

    // By its second try, the first has been reported.
    has_met.iter().nth(1).unwrap();

    let warnings = host.handle(host.owner()).status().unwrap().warnings;
    let warning = warnings.iter().find(|warning| warning.code == "task_failed").unwrap();
    assert!(warning.message.contains("\"search\""), "{}", warning.message);
}
