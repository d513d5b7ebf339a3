//! A real `sshd` on loopback, with keys and settings that last for one test.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Child;
use std::{env, fs};

use super::{Machine, Remote, eventually, login_name, skip};

pub(crate) struct SshServer {
    process: Child,
    port: u16,
    host: Machine,
}

impl SshServer {
    /// `None`, after saying so, where OpenSSH is not installed.
    pub(crate) fn start(remote: &Remote) -> Option<Self> {
        let Some(sshd) = find_sshd() else {
            skip("sshd is not installed");
            return None;
        };
        let host = remote.host.clone();
        if !host.has_program("ssh") || !host.has_program("ssh-keygen") {
            skip("OpenSSH's client is not installed");
            return None;
        }
        if rustix::process::geteuid().is_root() {
            // Root's sshd insists on this empty folder, which its service would make. If we cannot,
            // sshd's log says whether this system needs it.
            let _ = fs::create_dir_all("/run/sshd");
        }
        let (host_key, user_key) = (host.ssh_key("host_key"), host.ssh_key("user_key"));
        let (home, user) = (host.home.display(), login_name());
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = format!(
            "ListenAddress 127.0.0.1:{port}\n\
             HostKey {host_key}\n\
             AuthorizedKeysFile {user_key}.pub\n\
             AllowUsers {user}\n\
             AuthenticationMethods publickey\n\
             DisableForwarding yes\n\
             PermitUserRC no\n\
             PidFile none\n\
             StrictModes no\n\
             AcceptEnv GIT_PROTOCOL\n\
             SetEnv HOME={home} GIT_CONFIG_NOSYSTEM=1 \"PATH={}\"\n",
            env::var("PATH").unwrap()
        );
        let (config, log) = (host.home.join("sshd_config"), host.home.join("sshd.log"));
        fs::write(&config, settings).unwrap();

        let mut command = host.command(sshd.to_str().unwrap());
        command.args(["-D", "-e", "-f"]).arg(config).stderr(fs::File::create(&log).unwrap());
        let mut server = Self { process: command.spawn().unwrap(), port, host };
        eventually("sshd listens", || {
            assert_eq!(server.process.try_wait().unwrap(), None, "sshd exited");
            fs::read_to_string(&log).unwrap().contains("Server listening")
        });
        Some(server)
    }

    pub(crate) fn url(&self) -> String {
        format!("ssh://{}@127.0.0.1:{}{}", login_name(), self.port, self.host.location())
    }

    /// Gives a person the key, in the only place Cairn could learn of it: their git config.
    pub(crate) fn admit(&self, person: &Machine) {
        let host_key = fs::read_to_string(self.host.home.join("host_key.pub")).unwrap();
        let known_hosts = person.home.join("known_hosts");
        fs::write(&known_hosts, format!("[127.0.0.1]:{} {host_key}", self.port)).unwrap();
        let ssh = format!(
            "ssh -F none -i {} -o IdentitiesOnly=yes -o UserKnownHostsFile={} -o UpdateHostKeys=no",
            self.host.home.join("user_key").display(),
            known_hosts.display()
        );
        person.configure("core.sshCommand", &ssh);
    }
}

impl Drop for SshServer {
    fn drop(&mut self) {
        // Both fail only if the process has already gone.
        let _ = self.process.kill();
        let _ = self.process.wait();
        let log = fs::read_to_string(self.host.home.join("sshd.log")).unwrap_or_default();
        println!("--- log of sshd ---\n{log}");
    }
}

/// `sshd` runs only by its full path, and is seldom on an ordinary user's `PATH`.
fn find_sshd() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let folders = env::split_paths(&path).chain([PathBuf::from("/usr/sbin")]);
    folders.map(|folder| folder.join("sshd")).find(|sshd| sshd.is_file())
}
