//! A bucket that was wiped, rolled back or damaged.

use crate::team::{Bucket, Machine};

/// Both verbs stop, and neither the folder nor the bucket's packs change.
#[track_caller]
fn stops(ana: &Machine, code: &str, reason: &str) {
    let before = ana.save("draft.md", "Mine\n").files();
    for answer in [ana.pull(), ana.publish("Draft")] {
        assert_eq!(answer.refusal(code, reason)["action"], "OPERATOR");
    }
    assert_eq!(ana.files(), before);
}

#[test]
fn a_rolled_back_or_wiped_bucket_is_no_deletion_and_a_clone_restores_it() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let (ana, old) = (bucket.with_plan(), bucket.manifest());
    ana.save("later.md", "Later\n").publish("Add").ok();
    let ben = bucket.worker("Ben");
    ben.cairn(&["clone", Bucket::URL, "."]).ok();

    bucket.put("current", old.as_bytes());
    stops(&ana, "STORAGE_INTEGRITY", "HISTORY_INVALID");
    drop(bucket.mc(&["rm", "s3/notes/team/current"]).is(0));
    stops(&ana, "STORAGE_INTEGRITY", "MANIFEST_INVALID");
    ben.cairn(&["sync"]).error(1, "damaged");
    bucket.remove("");
    stops(&ana, "STORAGE_INTEGRITY", "HISTORY_INVALID");
    ben.cairn(&["sync"]).error(1, "rewritten");

    ben.cairn(&["sync", "--restore"]).ok();
    ana.publish("Draft").ok();
    assert_eq!(bucket.checkout("Cy").files(), ana.files());
}

#[test]
fn a_damaged_or_newer_manifest_is_named() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let (ana, manifest) = (bucket.with_plan(), bucket.manifest());
    for damaged in [&manifest[..40], &manifest.replace("\"generation\":1", "\"generation\":2"), ""]
    {
        bucket.put("current", damaged.as_bytes());
        stops(&ana, "STORAGE_INTEGRITY", "MANIFEST_INVALID");
    }
    bucket.put("current", manifest.replace("\"format\":1", "\"format\":2").as_bytes());
    stops(&ana, "STORAGE_FAILURE", "UPGRADE_REQUIRED");
}

#[test]
fn a_damaged_or_missing_pack_is_named() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let (ben, _ana) = (bucket.checkout("Ben"), bucket.with_plan());
    let pack = bucket.packs().remove(0);
    bucket.put(&pack, b"PACK, but not that one");
    stops(&ben, "STORAGE_INTEGRITY", "PACK_INVALID");
    bucket.remove("packs/");
    stops(&ben, "STORAGE_INTEGRITY", "PACK_INVALID");
}
