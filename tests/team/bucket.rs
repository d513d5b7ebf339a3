//! A real S3 server on loopback, with one bucket.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use super::site::{Site, free_port};
use super::{Answer, Machine, eventually, skip};

const ACCESS_KEY: &str = "test";
pub(crate) const SECRET_KEY: &str = "not-to-be-shown";

pub(crate) struct Bucket {
    server: Child,
    host: Machine,
    site: Arc<Site>,
    /// The host and port.
    pub(crate) address: String,
}

impl Bucket {
    pub(crate) const URL: &str = "s3://notes/team";

    pub(crate) fn on_minio() -> Option<Self> {
        Self::start("minio", |server, host, port| {
            server.envs([
                ("MINIO_UPDATE", "off"),
                ("MINIO_BROWSER", "off"),
                ("MINIO_CALLHOME_ENABLE", "off"),
            ]);
            server.envs([("MINIO_ROOT_USER", ACCESS_KEY), ("MINIO_ROOT_PASSWORD", SECRET_KEY)]);
            server.args([
                "server",
                "--quiet",
                "--address",
                &format!("127.0.0.1:{port}"),
                &host.location(),
            ]);
        })
    }

    pub(crate) fn on_seaweedfs() -> Option<Self> {
        Self::start("weed", |server, host, port| {
            let keys = serde_json::json!({"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY});
            let identity =
                serde_json::json!({"name": "test", "credentials": [keys], "actions": ["Admin"]});
            host.save("s3.json", serde_json::json!({"identities": [identity]}).to_string());
            server.args([
                "server",
                "-dir=.",
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
                "-master.telemetry=false",
            ]);
            server.args([
                "-master.peers=none",
                "-master.volumeSizeLimitMB=64",
                "-volume.preStopSeconds=0",
            ]);
            server.args(["-s3", "-s3.port.iceberg=0", "-s3.config=s3.json"]);
            for (part, port) in [
                ("master", free_port()),
                ("volume", free_port()),
                ("filer", free_port()),
                ("s3", port),
            ] {
                server.args([
                    format!("-{part}.port={port}"),
                    format!("-{part}.port.grpc={}", free_port()),
                ]);
            }
        })
    }

    fn start(program: &str, configure: impl FnOnce(&mut Command, &Machine, u16)) -> Option<Self> {
        let site = Site::new();
        let (host, port) = (Machine::new(&site, "store"), free_port());
        if !host.has_program(program) || !host.has_program("mc") {
            skip(&format!("{program} or MinIO's mc is not installed"));
            return None;
        }
        let mut server = host.command(program);
        configure(&mut server, &host, port);
        let server = server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let bucket = Self { server, host, site, address: format!("127.0.0.1:{port}") };
        eventually("the store listens", || std::net::TcpStream::connect(&bucket.address).is_ok());
        eventually("the store takes a bucket", || {
            bucket.mc(&["mb", "--ignore-existing", "s3/notes"]).succeeded()
        });
        eventually("the store takes an object", || bucket.try_put("../ready", b"yes").succeeded());
        Some(bucket)
    }

    /// Runs MinIO's client, to which this server is `s3`.
    pub(crate) fn mc(&self, arguments: &[&str]) -> Answer {
        let mut mc = self.host.command("mc");
        mc.env("MC_HOST_s3", format!("http://{ACCESS_KEY}:{SECRET_KEY}@{}", self.address));
        super::site::run(mc.env("MC_UPDATE", "off").arg("--quiet").args(arguments))
    }

    fn try_put(&self, key: &str, bytes: &[u8]) -> Answer {
        let file = self.host.home.join("upload");
        fs::write(&file, bytes).unwrap();
        let key = key.strip_prefix("../").map_or(format!("team/{key}"), Into::into);
        self.mc(&["cp", file.to_str().unwrap(), &format!("s3/notes/{key}")])
    }

    pub(crate) fn put(&self, key: &str, bytes: &[u8]) {
        drop(self.try_put(key, bytes).is(0));
    }

    pub(crate) fn manifest(&self) -> String {
        self.mc(&["cat", "s3/notes/team/current"]).is(0).output
    }

    /// Removes an object, or all below a folder.
    pub(crate) fn remove(&self, key: &str) {
        drop(self.mc(&["rm", "--recursive", "--force", &format!("s3/notes/team/{key}")]).is(0));
    }

    /// The keys of the packs that are stored, named by the manifest or not.
    pub(crate) fn packs(&self) -> Vec<String> {
        let found = self.mc(&["find", "s3/notes/team/packs"]).is(0).output;
        found.lines().map(|line| line.trim_start_matches("s3/notes/team/").into()).collect()
    }

    /// Someone with keys to the bucket, in an empty folder.
    pub(crate) fn worker(&self, name: &str) -> Machine {
        let machine = Machine::new(&self.site, name);
        machine.use_store(&self.address).use_keys(ACCESS_KEY, SECRET_KEY);
        machine
    }

    /// A fresh `git clone`, which has passed `git fsck --strict`.
    pub(crate) fn git_clone(&self, name: &str) -> Machine {
        let machine = self.worker(name);
        machine.git(&["clone", &format!("cairn::{}", Self::URL), "."]);
        machine.git(&["fsck", "--strict"]);
        machine
    }
}

impl Machine {
    pub(crate) fn aws_file(&self, name: &str, text: &str) -> &Self {
        fs::create_dir_all(self.home.join(".aws")).unwrap();
        fs::write(self.home.join(".aws").join(name), text).unwrap();
        self
    }

    pub(crate) fn use_store(&self, address: &str) -> &Self {
        self.aws_file("config", &format!("[default]\nendpoint_url = http://{address}\n"))
    }

    pub(crate) fn use_keys(&self, id: &str, secret: &str) -> &Self {
        self.aws_file(
            "credentials",
            &format!("[default]\naws_access_key_id = {id}\naws_secret_access_key = {secret}\n"),
        )
    }
}

impl Drop for Bucket {
    fn drop(&mut self) {
        // Both fail only if the process has already gone.
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
