//! Links that stall, work one way only, or break in the middle of a frame.

use super::{
    harness::{Cluster, SUMS, SUMS_OUTPUT, assert_survives, wait_until},
    proxy::{Damage, Proxy, Way},
};
use crate::support::assert_mentions;

impl Cluster {
    pub fn add_worker_behind_proxy(&mut self) -> Proxy {
        let proxy = Proxy::start(&self.address);
        self.add_worker_with(self.worker_command(&proxy.address));
        proxy
    }
}

#[test]
fn a_link_that_is_damaged_or_cut_in_a_frame_is_dropped_and_made_again() {
    for (damage, cause) in [(Damage::Flip, "what it sent is damaged"), (Damage::Cut, "the connection closed")] {
        let mut cluster = Cluster::start(0);
        let proxy = cluster.add_worker_behind_proxy();
        cluster.arm("hold-0-6");
        let shell = cluster.spawn(SUMS);
        cluster.wait_at("hold-0-6");
        proxy.damage(damage);
        assert_survives(shell, SUMS_OUTPUT, &["lost worker"]);
        assert_mentions(&(cluster.master.log() + &cluster.workers[0].log()), &[cause]);
        assert_eq!(cluster.restored(), 6);
    }
}

#[test]
fn links_that_are_held_either_way_are_given_up_and_a_busy_worker_is_not() {
    let mut cluster = Cluster::start(1);
    cluster.arm("hold-0-0");
    let busy = cluster.spawn("sc.parallelize(1 to 3, 1).count()");
    cluster.wait_at("hold-0-0");

    let ways = [&[Way::ToTarget][..], &[Way::FromTarget], &[Way::ToTarget, Way::FromTarget]];
    let proxies = ways.map(|_| cluster.add_worker_behind_proxy());
    proxies.iter().zip(ways).for_each(|(proxy, ways)| proxy.hold(ways));
    let shell = cluster.spawn(SUMS);
    wait_until("three workers are lost", || (cluster.master.log().matches("lost worker").count() == 3).then_some(()));
    assert_mentions(&cluster.master.log(), &["it was silent for 10 s"]);
    cluster.workers[2].wait_for("lost the master");

    proxies.iter().for_each(|proxy| proxy.hold(&[]));
    cluster.wait_for_joins(7);
    assert_survives(shell, SUMS_OUTPUT, &["lost worker"]);
    assert_survives(busy, "3\n", &[]);
    assert!(!cluster.workers[0].log().contains("lost the master"));
}
