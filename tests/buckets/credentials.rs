//! Credentials, and what they must allow. No test lets anything look for an instance's role.

use serde_json::json;

use crate::team::{Bucket, Fault, Proxy, SECRET_KEY};

#[test]
fn keys_come_from_wherever_aws_users_keep_them() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let (ana, url) = (bucket.with_plan(), format!("http://{}", bucket.address));
    let keys =
        json!({"Version": 1, "AccessKeyId": "test", "SecretAccessKey": SECRET_KEY}).to_string();
    let (container, served) = (Proxy::before(&bucket.address), keys.clone());
    container.judge(move |_| Fault::Answer(200, served.clone()));
    let process = ana.script("keys", &format!("echo '{keys}'"));
    // It stands in for the AWS CLI, whose single sign-on needs AWS itself.
    ana.script(
        "bin/aws",
        &format!("test \"$2 $4\" = 'export-credentials --profile=sso' && echo '{keys}'"),
    );
    let path = format!("{}/bin:{}", ana.home.display(), std::env::var("PATH").unwrap());
    ana.aws_file(
        "config",
        &format!(
            "[profile tool]\ncredential_process = {process}\n[profile sso]\nsso_session = work\n"
        ),
    );
    ana.aws_file(
        "credentials",
        &format!(
            "\u{feff}[named]\r\naws_access_key_id=test\r\naws_secret_access_key={SECRET_KEY}\r\n"
        ),
    );

    let pull = |env: &[(&str, &str)]| {
        ana.cairn_with_env(&[env, &[("AWS_ENDPOINT_URL", &url)]].concat(), &["pull", "."])
    };
    pull(&[("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", SECRET_KEY)]).ok();
    pull(&[("AWS_PROFILE", "named")]).ok();
    pull(&[("AWS_PROFILE", "tool")]).ok();
    pull(&[("AWS_PROFILE", "sso"), ("PATH", &path)]).ok();
    pull(&[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("http://{}/keys", container.address))])
        .ok();
    assert!(pull(&[("AWS_PROFILE", "absent")]).is(1).says("no AWS profile"));
}

#[test]
fn no_message_shows_a_credential() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let ana = bucket.with_plan();
    let in_url = format!("s3://test:{SECRET_KEY}@notes/team");
    let in_endpoint = format!("http://test:{SECRET_KEY}@{}", bucket.address);
    for answer in [
        ana.cd("../other").pull_from(&in_url),
        ana.cd("../third").cairn(&["init", "--remote", &in_url]),
        ana.cairn_with_env(&[("AWS_ENDPOINT_URL", &in_endpoint)], &["pull", "."]),
        ana.use_keys(SECRET_KEY, SECRET_KEY).pull(),
    ] {
        assert!(!answer.is(1).says(SECRET_KEY));
    }
    ana.pull().refusal("STORAGE_FAILURE", "ACCESS_DENIED");
}

#[test]
fn the_documented_policies_allow_enough_and_no_more() {
    let Some(bucket) = Bucket::on_minio() else { return };
    let [writer, reader] = [
        ("writer", include_str!("../../deploy/s3/writer.json")),
        ("reader", include_str!("../../deploy/s3/reader.json")),
    ]
    .map(|(name, policy)| {
        let (user, policy) = (
            bucket.worker(name),
            policy.replace("${bucket}", "notes").replace("${prefix}", "team"),
        );
        let file = user.home.join("policy.json");
        std::fs::write(&file, policy).unwrap();
        drop(bucket.mc(&["admin", "user", "add", "s3", name, SECRET_KEY]).is(0));
        drop(bucket.mc(&["admin", "policy", "create", "s3", name, file.to_str().unwrap()]).is(0));
        drop(bucket.mc(&["admin", "policy", "attach", "s3", name, "--user", name]).is(0));
        user.use_keys(name, SECRET_KEY).configure("cairn.checkpointPacks", "2");
        user.pull_from(Bucket::URL).ok();
        user
    });
    writer.save("log.md", "0\n").publish("Start").ok();
    let (first, mut count) = (bucket.packs().remove(0), 0);
    crate::team::eventually("a checkpoint has cleaned up", || {
        count += 1;
        writer.save("log.md", format!("{count}\n")).publish("Count").ok();
        !bucket.packs().contains(&first)
    });
    writer.cd("../other").pull_from("s3://notes/other").refusal("STORAGE_FAILURE", "ACCESS_DENIED");

    assert_eq!(reader.pull().ok()["generation"], count + 1);
    reader.save("mine.md", "No\n").publish("Try").refusal("STORAGE_FAILURE", "ACCESS_DENIED");
}
