//! Downloads, from a hub on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{fs, thread};

use cairn_embed::Hub;

/// Serves every file with the same bytes, and breaks off the weights the first time.
fn flaky_hub() -> std::io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        let mut has_failed = false;
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let fails =
                request.contains("safetensors") && !std::mem::replace(&mut has_failed, true);
            let body = if request.starts_with("HEAD") || fails { "" } else { "whole" };
            let headers = "Connection: close\r\nContent-Length: 5\r\nX-Repo-Commit: c0ffee";
            _ = write!(stream, "HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{body}");
        }
    });
    Ok(url)
}

#[test]
fn a_broken_download_is_not_kept_and_a_whole_one_needs_no_hub_again() {
    let cache = tempfile::tempdir().unwrap();
    let hub = Hub { endpoint: Some(flaky_hub().unwrap()), cache: cache.path().into() };

    let error = hub.fetch("a/b", &|_, _| true).unwrap_err().to_string();
    assert!(error.starts_with("cannot download a/b: model.safetensors"), "{error}");
    assert_eq!(hub.cached("a/b"), None);

    let folder = hub.fetch("a/b", &|_, _| true).unwrap();
    assert_eq!(folder, cache.path().join("models--a--b/snapshots/c0ffee"));
    assert_eq!(fs::read_to_string(folder.join("model.safetensors")).unwrap(), "whole");
    assert_eq!(Hub { endpoint: None, ..hub }.fetch("a/b", &|_, _| true).unwrap(), folder);
}
