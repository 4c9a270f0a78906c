//! Who may connect, what they may send, and what an onlooker sees. Every port here is one that the test's cluster opened.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
};

use engine::{
    Action, Blob, Blobs, BlockId, Closure, Codec, Context, Derivation, JobNews, Opaque, Piece, SessionId, StorageId,
    net::{Link, LinkError, Remote, Secret, VERSION},
};

use super::harness::{Cluster, SECRET_FILE, SUMS, SUMS_OUTPUT, wait_until};
use crate::support::{DEADLINE, Sandbox, assert_mentions};

#[test]
fn an_absent_master_is_named() {
    let mut cluster = Cluster::start(0);
    cluster.master.kill();
    let refusal = format!("cannot connect to the master at {}: Connection refused", cluster.address);
    cluster.spawn("1").finish().assert_fails(1, &[&refusal]);
    cluster.sandbox.run(&["worker", "--master", &cluster.address]).assert_fails(1, &[&refusal]);
}

#[test]
fn a_shell_or_a_worker_needs_the_secret() {
    let (cluster, stranger) = (Cluster::start(0), Sandbox::new());
    let shell = ["--master", &cluster.address, "-e", "1"];
    stranger.run(&shell).assert_fails(1, &[&cluster.address, "cannot read the secret in", SECRET_FILE]);
    stranger.write(SECRET_FILE, "password");
    stranger.run(&shell).assert_fails(1, &["the secret is too short"]);
    stranger.write(SECRET_FILE, Secret::generate());
    stranger.run(&shell).assert_fails(1, &[&cluster.address, "it has another secret"]);
    stranger.run(&["worker", "--master", &cluster.address]).assert_fails(1, &["it has another secret"]);
    let mode = |name| fs::metadata(cluster.sandbox.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(".config/rddsh"), mode(SECRET_FILE)), (0o700, 0o600));
}

#[tokio::test]
async fn every_port_refuses_strangers_other_versions_and_nonsense_and_serves_on() {
    let cluster = Cluster::start(2);
    let (secret, wrong) = (cluster.secret(), Secret::from_text(&Secret::generate()).unwrap());
    for (port, server) in [(cluster.address.clone(), &cluster.master), (cluster.block_port(), &cluster.workers[0])] {
        assert!(port.starts_with("127.0.0.1:"));
        let mut plain = TcpStream::connect(&port).unwrap();
        plain.set_read_timeout(Some(DEADLINE)).unwrap();
        plain.write_all(&[0xff; 64]).unwrap();
        let _ = plain.read_to_end(&mut Vec::new());
        server.wait_for("is not from rddsh");

        assert!(matches!(Link::connect(&port, &wrong).await, Err(LinkError::WrongSecret)));
        let mismatch = Link::connect_as("0.0.1", &port, &secret).await.err().unwrap();
        assert_eq!(mismatch.to_string(), format!("it runs rddsh {VERSION}, and this is rddsh 0.0.1"));
        server.wait_for(&format!("it runs rddsh 0.0.1, and this is rddsh {VERSION}"));
        let _ = Link::connect_as(&"9".repeat(5000), &port, &secret).await;
        server.wait_for("a message of 5000 bytes is over the limit");

        let huge_length = [&[1, 253][..], &[0x7f; 8]].concat();
        for nonsense in [&huge_length[..], &huge_length[1..], &[1; 100_000], &[0xc7; 50], &[]] {
            let mut link = Link::connect(&port, &secret).await.unwrap();
            link.write_frame(nonsense).await.unwrap();
            link.flush().await.unwrap();
            assert!(matches!(link.read_frame().await, Err(LinkError::Closed)));
        }
    }
    cluster.spawn(SUMS).finish().assert_prints(SUMS_OUTPUT);
}

#[tokio::test]
async fn a_worker_has_nothing_for_an_unknown_block() {
    let cluster = Cluster::start(1);
    let mut link = Link::connect(&cluster.block_port(), &cluster.secret()).await.unwrap();
    let block = BlockId { storage: StorageId { session: SessionId(9), number: 9 }, partition: 9 };
    link.send(&vec![Piece { block, bucket: Some(0) }]).await.unwrap();
    assert_eq!(link.receive::<Result<(), (Vec<BlockId>, Option<String>)>>().await.unwrap(), Err((vec![block], None)));
}

#[test]
fn a_library_path_or_ill_typed_ir_fails_its_task_and_the_worker_lives() {
    // The wire form of one function, whose body is the integer 7 and claims to be a string. It needs no plugins.
    let (integer, string, none) = ((0_u32, 7_i64), vec![4_u32], Vec::<u32>::new());
    let functions = vec![("f", &none, &none, vec![(integer, &none, string, None::<u32>)])];
    let ill_typed = (functions, lang::Optimization::On, &none);
    let cluster = Cluster::start(1);
    for (code, refusal) in
        [(Opaque::encode(&"plugin.so"), "cannot decode"), (Opaque::encode(&ill_typed), "invalid code")]
    {
        let master = Remote { address: cluster.address.clone(), secret: cluster.secret() };
        let (mut context, mut blobs) = (Context::new(master.connect().unwrap()), Blobs::default());
        let code = blobs.add(Blob::new(code.to_batch()));
        let closure = Closure { code, captures: code };
        let (records, codec) = (Derivation::Parallelized(vec![Vec::new()]), Codec { read: closure, write: closure });
        let rdd = context.define(records, codec, None, &blobs).unwrap();
        let mut job = context.run(&rdd, vec![0], Action::Collect, Blobs::default()).unwrap();
        let fault: lang::Fault = wait_until("the task fails", || match job.news(DEADLINE).unwrap()? {
            JobNews::Failed(fault) => fault.decode().ok(),
            _ => None,
        });
        assert_mentions(&fault.message, &[refusal]);
    }
    cluster.spawn(SUMS).finish().assert_prints(SUMS_OUTPUT);
}

#[test]
fn without_a_cluster_no_port_is_opened() {
    let sandbox = Sandbox::new();
    let mut shell =
        sandbox.spawn(&["-e", "sc.parallelize(1 to 3).foreach(println); while (true) sc.parallelize(1 to 3).count()"]);
    assert_eq!(shell.head(), "1");
    let descriptors = fs::read_dir(format!("/proc/{}/fd", shell.id())).unwrap();
    let open: Vec<_> = descriptors.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok()).collect();
    let sockets = fs::read_to_string("/proc/self/net/tcp").unwrap();
    let inodes = sockets.lines().filter_map(|line| line.split_whitespace().nth(9));
    assert!(!open.is_empty() && inodes.into_iter().all(|inode| !open.contains(&format!("socket:[{inode}]").into())));
}

#[test]
fn neither_the_secret_nor_a_record_can_be_seen() {
    let mut cluster = Cluster::start(0);
    let proxy = cluster.add_worker_behind_proxy();
    let code = r#"sc.parallelize(Seq("marker-record")).first()"#;
    cluster.sandbox.run(&["--master", &proxy.address, "-e", code]).assert_prints("marker-record\n");
    let traffic = String::from_utf8_lossy(&proxy.recording()).into_owned();
    let arguments = fs::read_to_string(format!("/proc/{}/cmdline", cluster.workers[0].id())).unwrap();
    let secret = fs::read_to_string(cluster.sandbox.path(SECRET_FILE)).unwrap();
    assert!(traffic.len() > 2000);
    for text in [traffic, arguments, cluster.master.log(), cluster.workers[0].log()] {
        assert!(!text.contains(secret.trim()) && !text.contains("marker-r"));
    }
}
