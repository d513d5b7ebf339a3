use serde_json::json;

use super::{etag, serving};
use crate::team::{Machine, column};

#[test]
fn only_the_ping_needs_no_token() {
    let (_ana, mut daemon) = serving("Soon\n");
    daemon.token = None;

    let ping = daemon.get("/.ping").reads(200, "OK").has(&[("cache-control", "no-cache")]);
    assert!(ping.header("x-server-version").starts_with("cairn "));
    let reads = ["/.config", "/.accounts", "/.fs", "/.fs/plan.md", "/.events", "/.revisions/"];
    for route in reads.into_iter().chain(["/.revisions/plan.md"]) {
        daemon.get(route).reads(401, "Unauthorized");
    }
    for method in ["PUT", "POST", "DELETE"] {
        daemon.fs(method, "plan.md", &[], "").reads(401, "Unauthorized");
    }
}

#[test]
fn a_client_learns_the_protocol_and_who_it_is() {
    let daemon = Machine::alone().serve();

    let config = daemon.get("/.config").has(&[("cache-control", "no-cache")]).ok();

    let expected = json!({
        "spaceFolderPath": daemon.get("/.ping").header("x-space-path"), "spaceName": "Ana",
        "indexPage": "NOTEBOOK", "shellBackend": "noop", "readOnly": false, "logPush": false,
        "enableClientEncryption": false, "accountManaged": false, "disableServiceWorker": false,
        "ephemeralStorage": false, "syncProtocolVersion": 2, "revisions": "managed",
    });
    assert_eq!(config, expected);
    assert_eq!(
        daemon.get("/.accounts").ok(),
        json!([{"username": "Ana", "fullName": "Ana", "me": true}])
    );
}

#[test]
fn the_listing_agrees_with_a_read_and_outlasts_a_restart() {
    let (ana, daemon) = serving("Soon\n");
    daemon.put("LICENSE", "MIT").is(200);

    let read = daemon.fs("GET", "plan.md", &[("X-Sync-Mode", "true")], "").reads(200, "Soon\n");
    let time = |name| read.header(name).parse::<u64>().unwrap();
    let expected = json!({
        "name": "plan.md", "created": time("x-created"), "lastModified": time("x-last-modified"),
        "contentType": "text/markdown", "size": 5, "perm": "rw",
    });
    assert_eq!(daemon.listed("plan.md").unwrap(), expected);
    assert_eq!(daemon.listed("NOTEBOOK.md").unwrap()["perm"], "ro");
    let listing =
        daemon.get("/.fs/").has(&[("x-space-path", "Ana"), ("cache-control", "no-cache")]);
    let names = column(&listing.ok(), "name");
    assert!(names.iter().all(|name| name.ends_with(".md")), "{names:?}");
    assert_eq!(daemon.text_of("LICENSE"), "MIT");

    daemon.stop();
    let [once, twice] = [(); 2].map(|()| ana.serve().listed("plan.md").unwrap());
    assert_eq!(once, twice);
}

#[test]
fn a_read_has_the_contracts_headers() {
    let (_ana, daemon) = serving("Soon\n");
    let tag = etag("Soon\n");
    let meta =
        [("x-content-length", "5"), ("x-permission", "rw"), ("content-type", "text/markdown")];
    let get = |headers: &[_]| daemon.fs("GET", "plan.md", headers, "");

    for (method, body) in [("GET", "Soon\n"), ("HEAD", "")] {
        daemon.fs(method, "plan.md", &[], "").reads(200, body).has(&meta).has(&[
            ("etag", &tag),
            ("x-silverbullet-revision", &tag),
            ("content-length", "5"),
            ("x-content-type", "text/markdown"),
            ("cache-control", "no-cache"),
            ("vary", "Accept"),
            ("accept-ranges", "bytes"),
            ("content-disposition", "attachment"),
            ("x-content-type-options", "nosniff"),
        ]);
    }
    let octets = "application/octet-stream";
    get(&[("Accept", octets)])
        .has(&[("content-type", octets), ("x-content-type", "text/markdown")])
        .lacks("content-disposition");
    let only_meta = [("etag", &*tag), ("cache-control", "no-store")];
    get(&[("X-Get-Meta", "true")]).reads(200, "").has(&meta).has(&only_meta);
    get(&[("X-Get-Meta", "cheap")]).reads(200, "").has(&meta).lacks("etag");
}

#[test]
fn only_the_very_date_makes_a_read_conditional() {
    let (_ana, daemon) = serving("Soon\n");
    let get = |headers: &[(&str, &str)]| daemon.fs("GET", "plan.md", headers, "");
    let date = get(&[]).header("last-modified").to_owned();

    get(&[("If-Modified-Since", &date)]).reads(304, "");
    get(&[("If-Modified-Since", "Fri, 01 Jan 2100 00:00:00 GMT")]).is(200);
    get(&[("If-Modified-Since", &date), ("If-None-Match", &etag("Earlier that second"))]).is(200);
    get(&[("If-None-Match", &etag("Soon\n")), ("If-Match", &etag("Other"))]).is(200);
}

#[test]
fn one_range_is_served() {
    let (_ana, daemon) = serving("0123456789");
    let get = |range| daemon.fs("GET", "plan.md", &[("Range", range)], "");
    let get_if = |version: &str| {
        daemon.fs("GET", "plan.md", &[("Range", "bytes=0-0"), ("If-Range", version)], "")
    };

    get("bytes=2-4").reads(206, "234").has(&[("content-range", "bytes 2-4/10")]);
    get("bytes=8-").reads(206, "89");
    get("bytes=-3").reads(206, "789");
    get("bytes=9-18446744073709551615").reads(206, "9");
    get("bytes=10-").reads(416, "").has(&[("content-range", "bytes */10")]);
    for ignored in ["bytes=0-1,3-4", "bytes=4-2", "lines=1-2"] {
        get(ignored).reads(200, "0123456789");
    }
    get_if(&etag("0123456789")).is(206);
    get_if(get("").header("last-modified")).is(206);
    get_if(&etag("older")).is(200);
}

#[test]
fn a_type_follows_the_extension_and_nothing_stored_can_run() {
    let daemon = Machine::alone().serve();
    let types = [
        ("a.lua", "text/x-lua", true),
        ("a.ts", "text/typescript", true),
        ("a.unheard", "application/octet-stream", true),
        ("a.svg", "image/svg+xml", true),
        ("a.PNG", "image/png", false),
        ("a.html", "text/html", false),
    ];
    for (path, kind, is_saved) in types {
        daemon.put(path, "<script>alert(1)</script>").is(200);
        let headers = [("content-type", kind), ("content-security-policy", "sandbox")];
        let answer = daemon.fs("GET", path, &[], "").has(&headers);
        assert_eq!(answer.headers.contains_key("content-disposition"), is_saved, "{path}");
    }
}

#[test]
fn a_path_is_decoded_once_and_stays_in_the_notebook() {
    let (ana, daemon) = serving("Soon\n");

    daemon.put("a%2Fb+c%20%C3%A9%2541%2Emd", "Here\n").is(200);

    assert_eq!(ana.read("a/b+c é%41.md"), "Here\n");
    assert_eq!(daemon.text_of("a/b+c%20%C3%A9%2541.md"), "Here\n");
    for missing in ["plan", "a", ".gitattributes"] {
        daemon.fs("GET", missing, &[], "").reads(404, "404 page not found\n");
    }
    for outside in ["..%2Fx.md", "%2Fx.md", "a%5Cb.md", ".git/config", ".Cairn/config.toml"] {
        for method in ["GET", "PUT", "DELETE"] {
            daemon.fs(method, outside, &[], "").reads(403, "Path not in space");
        }
    }
    daemon.put(".gitattributes", "* -text\n").is(400);
    daemon.put("%FF.md", "x").is(400);
}

#[test]
fn a_listing_that_is_sent_in_parts_has_each_file_once() {
    let ana = Machine::before_init();
    let names =
        Vec::from_iter((0..5200).map(|number| format!("{:02}/{number:04}.txt", number / 200)));
    for name in &names {
        ana.save(name, "");
    }
    ana.git(&["init", "--quiet", "--initial-branch=main"]);
    ana.git(&["add", "."]);
    ana.git(&["commit", "--quiet", "--message", "Files"]);
    ana.cairn(&["init"]).ok();

    let mut listed = column(&ana.serve().get("/.fs").ok(), "name");

    listed.retain(|name| name.ends_with(".txt"));
    assert_eq!(listed, names);
}
