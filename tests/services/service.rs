//! What the tests of all services share.

use std::{fs, path::PathBuf};

use crate::support::repository;

/// Something that `tests/services/run` has installed.
pub fn installed(name: &str) -> PathBuf {
    assert_isolated();
    let path = repository().join("target/services").join(name);
    assert!(path.exists(), "{} is missing: use tests/services/run", path.display());
    path
}

/// Services listen widely and clients look for cloud addresses, so neither may start where there is a network.
pub fn assert_isolated() {
    let routes = fs::read_to_string("/proc/net/route").unwrap();
    let mut interfaces = routes.lines().skip(1).filter_map(|route| route.split_whitespace().next());
    assert!(interfaces.all(|name| name == "lo"), "this test needs a network of its own: use tests/services/run");
}

#[test]
fn there_is_no_network_but_loopback() {
    assert!(installed("").is_dir());
}
