//! The one set-up of Cairn's HTTP clients: whom they trust, and when they use a proxy.

use std::net::IpAddr;

use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// The start of a client for the server at `url`.
///
/// It trusts the system's certificates, so that a company's own authority works. It follows no
/// redirect, which could take a token to another server. It uses the environment's proxy, but never
/// for this machine: no proxy could reach it, and none should be shown its tokens.
pub fn config_for(url: &str) -> ConfigBuilder<AgentScope> {
    let trust = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let config = Agent::config_builder().tls_config(trust).max_redirects(0);
    if loopback_host(url).is_some() { config.proxy(None) } else { config }
}

/// The host of `url`, if that is this machine.
pub fn loopback_host(url: &str) -> Option<String> {
    let uri = url.parse::<Uri>().ok()?;
    let host = uri.host()?.trim_matches(['[', ']']).to_ascii_lowercase();
    let is_loopback = match host.parse::<IpAddr>() {
        // A daemon that listens on every address prints the unspecified one.
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    };
    is_loopback.then_some(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_machine_is_known_by_each_of_its_names() {
        let hosts =
            ["localhost", "LocalHost.", "notes.localhost", "127.0.0.1", "127.8.9.1", "0.0.0.0"];
        for host in hosts.into_iter().chain(["[::1]", "[::]", "[::ffff:127.0.0.1]"]) {
            assert!(loopback_host(&format!("http://{host}:7171/v1")).is_some(), "{host}");
        }
    }

    #[test]
    fn a_name_that_only_looks_like_this_machine_is_another() {
        for host in ["localhost.example.org", "mylocalhost", "127.0.0.1.example.org", "192.0.2.1"] {
            assert_eq!(loopback_host(&format!("https://{host}/localhost")), None);
        }
    }
}
