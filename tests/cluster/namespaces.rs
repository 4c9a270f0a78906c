//! A master and two workers on hosts of their own: network namespaces that the test makes, joined through the master's.

use std::{
    io::{self, Write},
    process::{self, Command, Stdio},
};

use super::harness::{Cluster, SUMS, SUMS_OUTPUT, assert_survives};
use crate::support::{Process, assert_mentions};

#[test]
fn links_between_hosts_are_cut() {
    let Some(hosts) = Hosts::create() else {
        // Unlike `eprintln!`, this is shown even though the test passes.
        return writeln!(io::stderr(), "skipped: making network namespaces needs root and `ip`").unwrap();
    };
    let mut cluster =
        Cluster::with_master(|sandbox| hosts.on(0, &sandbox.command(&["master", "--listen", "10.77.1.1:0"])));
    for host in [1, 2] {
        cluster.add_worker_with(hosts.on(host, &cluster.worker_command(&cluster.address)));
    }
    let command = cluster.command(&["--master", &cluster.address, "-e", SUMS]);
    let shell = || Process::spawn(hosts.on(0, &command).stdout(Stdio::piped()));
    shell().finish().assert_prints(SUMS_OUTPUT);

    // The workers lose only each other. The job may still end well, if all that is left to do falls to one of them.
    hosts.ip(1, "route add unreachable 10.77.2.2");
    let outcome = shell().finish();
    assert_mentions(&outcome.stderr, &["at 10.77.1.2:", "cannot fetch from", "at 10.77.2.2:"]);
    assert!(outcome.stdout == SUMS_OUTPUT || outcome.stderr.contains("gave up after 4 rounds"), "{outcome:?}");
    hosts.ip(1, "route del unreachable 10.77.2.2");

    cluster.arm("hold-0-6");
    let running = shell();
    let held = cluster.wait_at("hold-0-6");
    let host = 1 + cluster.workers.iter().position(|worker| worker.id() == held).unwrap();
    hosts.ip(0, &format!("link set to{host} down"));
    assert_survives(running, SUMS_OUTPUT, &[&format!("at 10.77.{host}.2:")]);
    cluster.master.wait_for("it was silent for 10 s");
    hosts.ip(0, &format!("link set to{host} up"));
    cluster.wait_for_joins(3);
    shell().finish().assert_prints(SUMS_OUTPUT);
}

struct Hosts([String; 3]);

impl Hosts {
    fn create() -> Option<Self> {
        let hosts = Self([0, 1, 2].map(|host| format!("rddsh-test-{}-{host}", process::id())));
        if !hosts.0.iter().all(|name| succeeds(Command::new("ip").args(["netns", "add", name]))) {
            return None;
        }
        hosts.ip(0, "link set lo up");
        assert!(succeeds(&mut hosts.on(0, Command::new("sh").args(["-c", "echo 1 > /proc/sys/net/ipv4/ip_forward"]))));
        for host in [1, 2] {
            hosts.ip(0, &format!("link add to{host} type veth peer name uplink netns {}", hosts.0[host]));
            hosts.ip(0, &format!("addr add 10.77.{host}.1/24 dev to{host}"));
            hosts.ip(0, &format!("link set to{host} up"));
            hosts.ip(host, &format!("addr add 10.77.{host}.2/24 dev uplink"));
            hosts.ip(host, "link set uplink up");
            hosts.ip(host, &format!("route add default via 10.77.{host}.1"));
        }
        Some(hosts)
    }

    fn ip(&self, host: usize, words: &str) {
        assert!(succeeds(Command::new("ip").args(["-n", &self.0[host]]).args(words.split(' '))), "ip {words}");
    }

    /// The same command, to run on a host. `ip` replaces itself with it, so the process keeps its id.
    fn on(&self, host: usize, command: &Command) -> Command {
        let mut moved = Command::new("ip");
        moved.args(["netns", "exec", &self.0[host]]).arg(command.get_program()).args(command.get_args());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => moved.env(name, value),
                None => moved.env_remove(name),
            };
        }
        moved
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        for name in &self.0 {
            succeeds(Command::new("ip").args(["netns", "del", name]));
        }
    }
}

fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}
