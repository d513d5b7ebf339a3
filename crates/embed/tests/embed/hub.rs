//! Downloads, from a hub on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use cairn_embed::{DEFAULT_MODEL, Hub};
use tempfile::TempDir;

/// A hub whose model `a/b` was once called `old/name`. Its every file says "whole", but it has no
/// prompts, and it breaks off the weights the first time.
struct Served {
    hub: Hub,
    /// The first line of each.
    requests: Arc<Mutex<Vec<String>>>,
    cache: TempDir,
}

fn serve() -> std::io::Result<Served> {
    let (listener, cache) = (TcpListener::bind("127.0.0.1:0")?, tempfile::tempdir()?);
    let endpoint = Some(format!("http://{}", listener.local_addr()?));
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = requests.clone();
    thread::spawn(move || {
        let mut has_failed = false;
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).remove(0);
            let path = request.split(' ').nth(1).unwrap_or_default();
            let fails = path.contains("safetensors") && !std::mem::replace(&mut has_failed, true);
            let (head, body) = match path.strip_prefix("/old/name") {
                Some(rest) => {
                    (format!("307 Moved\r\nContent-Length: 0\r\nLocation: /a/b{rest}"), "")
                }
                None if path.contains("sentence_transformers") => {
                    ("404 No\r\nContent-Length: 0".into(), "")
                }
                None => {
                    let body = if request.starts_with("HEAD") || fails { "" } else { "whole" };
                    ("200 OK\r\nContent-Length: 5\r\nX-Repo-Commit: c0ffee".into(), body)
                }
            };
            log.lock().expect("no panic").push(request);
            _ = write!(stream, "HTTP/1.1 {head}\r\nConnection: close\r\n\r\n{body}");
        }
    });
    Ok(Served { hub: Hub { endpoint, cache: cache.path().into() }, requests, cache })
}

#[test]
fn a_broken_download_is_not_kept_and_a_whole_one_needs_no_hub_again() {
    let Served { hub, requests, cache } = serve().unwrap();

    let error = hub.fetch("a/b", &|_, _| true).unwrap_err().to_string();
    assert!(error.starts_with("cannot download a/b: model.safetensors"), "{error}");
    assert_eq!(hub.cached("a/b"), None);

    let folder = hub.fetch("a/b", &|_, _| true).unwrap();
    assert_eq!(folder, cache.path().join("models--a--b/snapshots/c0ffee"));
    assert_eq!(fs::read_to_string(folder.join("model.safetensors")).unwrap(), "whole");
    requests.lock().unwrap().clear();
    assert_eq!(hub.fetch("a/b", &|_, _| true).unwrap(), folder);
    assert_eq!(*requests.lock().unwrap(), [""; 0]);

    // As another program may have left it.
    fs::remove_dir_all(cache.path().join("models--a--b/.no_exist")).unwrap();
    assert_eq!(Hub { endpoint: None, ..hub }.fetch("a/b", &|_, _| true).unwrap(), folder);
}

#[test]
fn a_renamed_model_is_followed() {
    let served = serve().unwrap();
    let _breaks_off = served.hub.fetch("old/name", &|_, _| true);
    let folder = served.hub.fetch("old/name", &|_, _| true).unwrap();
    assert!(folder.ends_with("models--old--name/snapshots/c0ffee"), "{folder:?}");
}

#[test]
fn a_pinned_model_is_fetched_at_its_commit() {
    let served = serve().unwrap();
    let _breaks_off = served.hub.fetch("a/b@beef", &|_, _| true);
    assert!(served.hub.fetch("a/b@beef", &|_, _| true).unwrap().ends_with("snapshots/beef"));
    assert!(served.requests.lock().unwrap().iter().all(|line| line.contains("/resolve/beef/")));
    assert_eq!(served.hub.cached("a/b"), None, "a pin is not `main`");
    let error = served.hub.fetch("a/b@../x", &|_, _| true).unwrap_err().to_string();
    assert!(error.contains("a commit's id"), "{error}");
}

#[test]
fn other_bytes_than_the_default_models_are_taken_neither_from_a_hub_nor_from_the_cache() {
    let Served { hub, cache, .. } = serve().unwrap();
    let error = hub.fetch(DEFAULT_MODEL, &|_, _| true).unwrap_err().to_string();
    assert!(error.contains("SHA-256 is not the pinned one"), "{error}");

    let (name, commit) = DEFAULT_MODEL.split_once('@').unwrap();
    let folder =
        cache.path().join(format!("models--{}/snapshots/{commit}", name.replace('/', "--")));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    fs::create_dir(folder.join("1_Pooling")).unwrap();
    let small =
        ["modules.json", "1_Pooling/config.json", "sentence_bert_config.json", "config.json"];
    for file in small.into_iter().chain(["tokenizer.json", "model.safetensors"]) {
        fs::write(folder.join(file), "planted").unwrap();
    }
    assert!(Hub { endpoint: None, ..hub }.fetch(DEFAULT_MODEL, &|_, _| true).is_err());
}
