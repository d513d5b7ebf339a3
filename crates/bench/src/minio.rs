//! A real S3 server on loopback, with the bucket `notes`.

use std::fs;
use std::net::SocketAddr;

use crate::Result;
use crate::lab::{Lab, Process, wait_until};

const KEY: &str = "benchmark";

pub(crate) fn start(lab: &Lab) -> Result<(Process, SocketAddr)> {
    fs::create_dir_all(lab.path("minio/notes"))?;
    let (server, address) = Process::listening(|address| {
        let mut server = lab.program("minio");
        let features = ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"];
        server.envs(features.map(|feature| (feature, "off")));
        server.envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", KEY)]);
        server.args(["server", "--quiet", "--address", &address.to_string()]);
        server.arg(lab.path("minio"));
        server
    })?;
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let health = format!("http://{address}/minio/health/cluster");
    wait_until("MinIO is ready", || Ok(agent.get(&health).call().is_ok()))?;
    Ok((server, address))
}

/// The environment of a client that reaches the server at `address`.
pub(crate) fn settings(address: SocketAddr) -> [(&'static str, String); 3] {
    [
        ("AWS_ACCESS_KEY_ID", KEY.into()),
        ("AWS_SECRET_ACCESS_KEY", KEY.into()),
        ("AWS_ENDPOINT_URL", format!("http://{address}")),
    ]
}
