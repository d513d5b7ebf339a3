//! A bucket is a git remote like any other.

use crate::team::{Bucket, eventually};

#[test]
fn git_clones_fetches_and_pushes_several_branches() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let worker = bucket.with_plan();
    let (ben, cy) = (bucket.git_clone("Ben"), bucket.git_clone("Cy"));
    assert_eq!(ben.authors("plan.md"), ["Ana"]);

    ben.git(&["switch", "-c", "draft"]);
    ben.commit("draft.md", "Draft\n").git(&["push", "origin", "draft"]);
    cy.commit("cy.md", "Cy\n").git(&["push"]);
    ben.git(&["switch", "main"]);
    assert!(ben.commit("ben.md", "Ben\n").try_git(&["push"]).is(1).says("rejected"));
    ben.push_by_hand();

    cy.git(&["pull"]);
    assert_eq!(cy.git(&["show", "origin/draft:draft.md"]), "Draft");
    cy.git(&["push", "origin", "--delete", "draft"]);
    assert!(!ben.git(&["ls-remote"]).contains("draft"));
    assert_eq!(worker.pull().ok()["filesChanged"], 2);
    assert_eq!(bucket.git_clone("Checker").tip(), ben.tip());
}

#[test]
fn daemons_share_a_notebook_through_a_bucket() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let (ana, ben) = (bucket.worker("Ana"), bucket.worker("Ben"));
    assert_eq!(ana.cairn(&["init", "--remote", Bucket::URL]).ok()["unpublished"], 0);
    ben.cairn(&["clone", Bucket::URL, "."]).ok();
    let (first, second) = (ana.serve_and_sync(), ben.serve_and_sync());

    let note = first.add("Deploys need the VPN");
    eventually("the note arrives", || second.note(&note.id).succeeded());
    assert!(second.append(&note.id, "And a ticket.").receipt().published);
    first.comes_to_read(&note.id, "Worth knowing.\n\nAnd a ticket.\n");
}

#[test]
fn an_origin_without_the_name_of_the_helper_is_explained() {
    let ana = crate::team::Machine::alone();
    ana.git(&["remote", "add", "origin", Bucket::URL]);

    assert!(ana.cairn(&["sync"]).is(1).says("set-url origin cairn::s3://"));
}
