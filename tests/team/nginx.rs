//! nginx with TLS in front of a daemon, set up as the manual says.

use std::net::TcpStream;
use std::process::Child;

use super::site::free_port;
use super::{Daemon, Machine, eventually, login_name, skip};

pub(crate) struct Nginx {
    process: Child,
    pub(crate) url: String,
}

impl Nginx {
    /// The browser takes this name for loopback.
    pub(crate) const NAME: &str = "notes.test";

    pub(crate) fn before(daemon: &Daemon, machine: &Machine) -> Option<Self> {
        if !machine.has_program("nginx") {
            skip("nginx is not installed");
            return None;
        }
        let (home, port) = (machine.home.display(), free_port());
        let (key, certificate) = (format!("{home}/key.pem"), format!("{home}/fullchain.pem"));
        let request =
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=notes.test";
        let files = ["-keyout", &key, "-out", &certificate];
        drop(machine.run("openssl", &Vec::from_iter(request.split(' ').chain(files))).is(0));

        let manual = include_str!("../../docs/access.md");
        let server = manual.split_once("```nginx").unwrap().1.split_once("```").unwrap().0;
        let server = server
            .replace("listen 443", &format!("listen 127.0.0.1:{port}"))
            .replace("notes.example.org", Self::NAME)
            .replace("/etc/ssl/notes", &home.to_string())
            .replace("http://127.0.0.1:7171", &daemon.url);
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|name| format!("{name}_temp_path {home}/{name};"));
        // As root it would look for a group that Debian lacks.
        let (user, group) = (login_name(), machine.run("id", &["-gn"]).is(0).output);
        let whole = format!(
            "user {user} {group}; daemon off; master_process off; pid {home}/nginx.pid; events {{}} http {{ access_log off; {} {server} }}",
            folders.concat()
        );
        let config = machine.home.join("nginx.conf");
        std::fs::write(&config, whole).unwrap();
        let process =
            machine.command("nginx").args(["-e", "stderr", "-c"]).arg(config).spawn().unwrap();
        let nginx = Self { process, url: format!("https://{}:{port}", Self::NAME) };
        eventually("nginx listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Some(nginx)
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        // These fail only if the process has already gone.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
