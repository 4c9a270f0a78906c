//! Against Hadoop's own NameNode and three of its DataNodes. They take long to start, so one test goes through it all.

use std::process::{Command, Stdio};

use crate::{
    harness::Cluster,
    remote::{self, assert_shows, numbered},
    service::installed,
    support::{Process, Sandbox, repository},
};

/// `tests/services/run` gives these to loopback.
const HOSTS: [&str; 3] = ["127.0.0.11", "127.0.0.12", "127.0.0.13"];

#[test]
fn a_cluster_works_on_hdfs() {
    let mut hdfs = Hdfs::start();
    let (root, cluster) = (hdfs.root.clone(), Cluster::start(2));
    remote::every_format_is_saved_and_read(&cluster, &format!("{root}/formats"));
    remote::of_two_saves_to_one_path_one_wins(&cluster, &format!("{root}/formats"));
    assert_eq!(hdfs.ask("list /formats"), "gzip objects plain raced raced.jsonl rows.csv rows.jsonl table");

    hdfs.put("/input", &numbered(3000), 3);
    remote::killed_workers_change_nothing(&Cluster::start(4), &format!("{root}/input"), &format!("{root}/killed"));
    assert_eq!(hdfs.ask("list /killed"), "kept sums");
    assert_eq!(hdfs.ask("list /killed/sums"), "_SUCCESS part-00000 part-00001 part-00002");
    assert_eq!(hdfs.ask("cat /killed/sums/part-00001"), "(1,1499500)");

    tasks_follow_blocks(&mut hdfs);
    a_listing_goes_past_its_first_page(&mut hdfs, &cluster);
    hadoops_settings_apply(&hdfs);
    appending_is_ignored_and_other_changes_are_errors(&mut hdfs, &cluster);
    servers_stop(&mut hdfs, &cluster);
}

fn tasks_follow_blocks(hdfs: &mut Hdfs) {
    hdfs.put("/spread", &numbered(12_000), 1);
    let hosts = hdfs.ask("hosts /spread");
    let mut cluster = Cluster::start(0);
    for host in HOSTS {
        let mut command = cluster.worker_command(&cluster.address);
        command.args(["--listen", &format!("{host}:0")]);
        cluster.add_worker_with(command);
    }
    // The first job has each worker connect and compile, so that in the second no task waits long enough to be moved.
    let code = format!(r#"val lines = sc.text_file("{}/spread"); lines.count(); lines.count()"#, hdfs.root);
    cluster.spawn(&code).finish().assert_prints("12000\n");

    let mut tasks = cluster.tasks();
    tasks.retain(|task| (task.job, task.attempt) == (1, 0));
    tasks.sort_by_key(|task| task.index);
    let host_of = |pid| HOSTS[cluster.workers.iter().position(|worker| worker.id() == pid).unwrap()];
    let ran_on: Vec<_> = tasks.iter().map(|task| host_of(task.pid)).collect();
    assert_eq!((ran_on.len(), ran_on.join(" ")), (13, hosts));
    assert!(ran_on.iter().any(|&host| host != ran_on[0]));
}

/// The NameNode is set to give 50 names a page.
fn a_listing_goes_past_its_first_page(hdfs: &mut Hdfs, cluster: &Cluster) {
    assert_eq!(hdfs.ask("touch /many 120"), "");
    hdfs.put("/many/last", "found\n", 1);
    let code = format!(
        r#"sc.text_file("{}/many/{{*9,l*}}", 1).glom().map(_.length).count_by_value().to_list.sorted"#,
        hdfs.root
    );
    cluster.spawn(&code).finish().assert_prints("List((0,12), (1,1))\n");
}

fn hadoops_settings_apply(hdfs: &Hdfs) {
    let sandbox = Sandbox::new();
    let settings = [
        ("fs.defaultFS", "hdfs://pair"),
        ("dfs.ha.namenodes.pair", "absent,present"),
        ("dfs.namenode.rpc-address.pair.absent", "127.0.0.1:1"),
        ("dfs.namenode.rpc-address.pair.present", &hdfs.root["hdfs://".len()..]),
    ];
    let settings =
        settings.map(|(name, value)| format!("<property><name>{name}</name><value>{value}</value></property>"));
    sandbox.write("core-site.xml", format!("<configuration>{}</configuration>", settings.concat()));
    let code = r#"println(sc.text_file("hdfs:///input,hdfs://pair/input").count())
        sc.parallelize(1 to 2).save_as_text_file("hdfs:///forbidden")"#;
    let mut command = sandbox.command(&["-e", code]);
    command.env("HADOOP_CONF_DIR", sandbox.path("")).env("HADOOP_USER_NAME", "stranger");
    let outcome = Process::spawn(command.stdout(Stdio::piped())).finish();
    outcome.assert_fails(1, &["cannot save to hdfs:///forbidden: Permission denied: user=stranger"]);
    assert!(outcome.stdout == "6000\n" && !outcome.stderr.contains("org.apache"), "{outcome:?}");
}

fn appending_is_ignored_and_other_changes_are_errors(hdfs: &mut Hdfs, cluster: &Cluster) {
    let mut prompt = cluster.prompt();
    hdfs.put("/log", "a\nb\n", 3);
    prompt.enter(&format!(r#"val log = sc.text_file("{}/log"); log.count()"#, hdfs.root));
    hdfs.sandbox.write("more", "c\n");
    assert_eq!(hdfs.ask("reopen /log"), "");
    assert_shows(&mut prompt, "log.count()", &["cannot be read until the program that is writing it closes it"]);
    assert_eq!(hdfs.ask("append more"), "");
    assert_eq!(prompt.enter("println(log.collect().mk_string)"), "ab");
    for (content, change) in [("x\ny\n", "replaced"), ("x\ny\nz\n", "replaced"), ("a\n", "become shorter")] {
        hdfs.put("/log", content, 3);
        assert_shows(&mut prompt, "log.count()", &["/log has", change]);
    }
    assert_eq!(hdfs.ask("delete /log"), "");
    assert_shows(&mut prompt, "log.count()", &["/log has been moved or deleted"]);
}

fn servers_stop(hdfs: &mut Hdfs, cluster: &Cluster) {
    let (mut prompt, root) = (cluster.prompt(), hdfs.root.clone());
    prompt.enter(&format!(r#"val input = sc.text_file("{root}/input"); val spread = sc.text_file("{root}/spread")"#));
    assert_eq!(prompt.enter("println(input.count() + spread.count())"), "15000");

    // The NameNode goes on naming it, for reads and for writes, until it expires.
    let first_host = hdfs.ask("hosts /spread").split(' ').next().unwrap().to_owned();
    assert_eq!(hdfs.ask(&format!("stop {}", HOSTS.iter().position(|&host| host == first_host).unwrap())), "");
    assert_eq!(prompt.enter("println(input.map(_.take(6).to_int).sum().to_int)"), "4501500");
    assert_shows(&mut prompt, "spread.count()", &["/spread: no DataNode could give one of its blocks"]);
    let save = format!(r#"input.save_as_text_file("{root}/copy"); println(sc.text_file("{root}/copy").count())"#);
    assert_shows(&mut prompt, &save, &["error: cannot save to"]);
    assert_eq!(hdfs.ask("list /"), "formats input killed many spread");
    assert_eq!(hdfs.ask("expire DataNode"), "");
    assert_eq!(prompt.enter(&save).lines().last(), Some("3000"));

    prompt.enter("val kept = input.map(_.length).cache(); kept.count()");
    assert_eq!(hdfs.ask("stop NameNode"), "");
    assert_shows(&mut prompt, "input.first()", &["/input: HDFS does not answer"]);
    assert_eq!(prompt.enter("println(kept.count())"), "3000");
}

struct Hdfs {
    jvm: Process,
    next_line: Box<dyn FnMut() -> String>,
    root: String,
    sandbox: Sandbox,
}

impl Hdfs {
    fn start() -> Self {
        let (sandbox, mut java) = (Sandbox::new(), Command::new("java"));
        java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.io.tmpdir=.", "-cp"])
            .arg(installed("hdfs").join("*"));
        java.arg(repository().join("tests/services/hdfs/Cluster.java")).args(HOSTS).current_dir(sandbox.path(""));
        let mut jvm = Process::spawn(java.stdout(Stdio::piped()));
        let mut next_line = Box::new(jvm.follow());
        let port = std::iter::repeat_with(&mut next_line).find_map(|line| line.parse::<u16>().ok()).unwrap();
        Self { jvm, next_line, root: format!("hdfs://127.0.0.1:{port}"), sandbox }
    }

    fn ask(&mut self, command: &str) -> String {
        self.jvm.send(&format!("{command}\n"));
        (self.next_line)()
    }

    fn put(&mut self, path: &str, content: &str, replicas: usize) {
        self.sandbox.write("content", content);
        assert_eq!(self.ask(&format!("put {path} content {replicas}")), "");
    }
}
