//! Against MinIO, with `curl` as the other client.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
    thread,
};

use rustix::process::{Pid, Signal, kill_process};

use crate::{
    harness::Cluster,
    remote::{self, assert_shows, numbered},
    service::installed,
    support::{Outcome, Process, Sandbox, assert_mentions},
};

const KEY: &str = "test-key";
const SECRET: &str = "test-secret";
const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", KEY), ("AWS_SECRET_ACCESS_KEY", SECRET)];

#[test]
fn every_format_goes_out_and_in_and_nothing_else_is_left() {
    let minio = Minio::start();
    let cluster = minio.cluster(2);
    remote::every_format_is_saved_and_read(&cluster, "s3://data/a b+é");
    remote::of_two_saves_to_one_path_one_wins(&cluster, "s3a://data/a b+é");
    let mut names: Vec<_> = minio.keys().iter().map(|key| key.split('/').nth(1).unwrap().to_owned()).collect();
    names.dedup();
    names.sort();
    assert_eq!(names, ["gzip", "objects", "plain", "raced", "raced.jsonl", "rows.csv", "rows.jsonl", "table"]);
    assert_eq!(minio.pending_uploads(), 0);
}

#[test]
fn killed_workers_leave_no_trace() {
    let minio = Minio::start();
    minio.put("input", &numbered(3000));
    remote::killed_workers_change_nothing(&minio.cluster(4), "s3://data/input", "s3://data");
    let keys = minio.keys();
    assert_eq!(keys[5..], ["sums/_SUCCESS", "sums/part-00000", "sums/part-00001", "sums/part-00002"], "{keys:?}");
    assert_eq!((minio.curl("/sums/part-00001", &[]).as_str(), minio.pending_uploads()), ("(1,1499500)\n", 0));
}

#[test]
fn a_large_part_goes_in_pieces_and_an_empty_one_exists() {
    let minio = Minio::start();
    let code = r#"sc.parallelize(1 to 2, 2).flat_map(n => 1 to (2 - n) * 9000)
          .map(n => f"$n%01000d").save_as_text_file("s3://data/big")
        val lines = sc.text_file("s3://data/big")
        (lines.count(), lines.map(_.to_int).sum().to_int, lines.get_num_partitions)"#;
    minio.cluster(1).spawn(code).finish().assert_prints("(9000,40504500,2)\n");
    assert_mentions(&minio.curl("/big/part-00000", &["--head"]), &["-2\"", "Content-Length: 9009000"]);
}

#[test]
fn a_listing_goes_past_its_first_page() {
    let minio = Minio::start();
    minio.put("many/[0001-0990]", "");
    minio.put("many/[0991-1050]", "line\n");
    minio.curl("/many/", &["--request", "PUT"]);
    minio.put("many-more", "not this\n");
    let code = r#"Seq("many", "many/*0", "m*/104?").map(path => sc.text_file("s3://data/" + path, 1))
        .map(lines => (lines.get_num_partitions, lines.coalesce(2).count()))"#;
    minio.cluster(2).spawn(code).finish().assert_prints("List((1050,60), (105,6), (10,10))\n");
}

#[test]
fn an_rdd_keeps_the_version_that_it_first_used() {
    let minio = Minio::start();
    let cluster = minio.cluster(1);
    let mut prompt = cluster.prompt();
    minio.put("log", "a\nb\n");
    prompt.enter(r#"val first = sc.text_file("s3://data/log"); first.count()"#);
    minio.put("log", "c\nd\n");
    assert_shows(&mut prompt, "first.count()", &["s3://data/log has been rewritten or replaced"]);
    minio.curl("/log", &["--request", "DELETE"]);
    assert_shows(&mut prompt, "first.count()", &["s3://data/log has been moved or deleted"]);

    let versioning = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
    minio.curl("?versioning=", &["--request", "PUT", "--data", versioning]);
    minio.put("log", "e\nf\n");
    prompt.enter(r#"val second = sc.text_file("s3://data/log"); second.count()"#);
    minio.put("log", "g");
    let both = r#"println((second ++ sc.text_file("s3://data/log")).collect().mk_string)"#;
    assert_eq!(prompt.enter(both), "efg");
    minio.curl("/log", &["--request", "DELETE"]);
    assert_eq!(prompt.enter("println(second.collect().mk_string)"), "ef");
}

#[test]
fn what_a_killed_shell_leaves_is_never_read_and_goes_with_the_next_save() {
    let minio = Minio::start();
    let (cluster, save) = (minio.cluster(1), r#"sc.parallelize(1 to 2, 1).save_as_text_file("s3://data/out")"#);
    cluster.arm("hold-0-0");
    let shell = cluster.spawn(save);
    cluster.wait_at("hold-0-0");
    drop(shell);
    cluster.wait_for_cancel("hold-0-0");
    assert_eq!(minio.pending_uploads(), 1);
    cluster.spawn(r#"sc.text_file("s3://data/out").count()"#).finish().assert_fails(1, &["no such file or folder"]);
    cluster.spawn(save).finish().assert_prints("");
    assert_eq!((minio.keys().join(" ").as_str(), minio.pending_uploads()), ("out/_SUCCESS out/part-00000", 0));

    // This is what a shell leaves if it is killed while it completes the uploads.
    minio.put("torn/{_INCOMPLETE,part-00000}", "1\n");
    for path in ["torn", "torn/part-*"] {
        let outcome = cluster.spawn(&format!(r#"sc.text_file("s3://data/{path}").count()"#)).finish();
        outcome.assert_fails(1, &["lacks some of its parts"]);
    }
}

#[test]
fn the_folder_markers_of_emr_are_not_files() {
    let minio = Minio::start();
    minio.put("table/{a,b_%24folder%24}", "");
    let code = r#"sc.text_file("s3://data/table", 1).get_num_partitions"#;
    minio.cluster(1).spawn(code).finish().assert_prints("1\n");
}

#[test]
fn an_interrupted_save_leaves_nothing() {
    let minio = Minio::start();
    let cluster = minio.cluster(1);
    cluster.arm("hold-0-1");
    let shell = cluster.spawn(r#"sc.parallelize(1 to 2, 2).save_as_text_file("s3://data/out")"#);
    cluster.wait_at("hold-0-1");
    assert_eq!(minio.pending_uploads(), 2);
    shell.interrupt();
    shell.finish().assert_fails(130, &[]);
    assert_eq!((minio.keys().len(), minio.pending_uploads()), (0, 0));
}

#[test]
fn a_certificate_must_be_trusted() {
    let minio = Minio::start_with_tls();
    minio.put("log", "a\n");
    minio.count_log(&Sandbox::new(), &KEYS).assert_fails(1, &["UnknownIssuer"]);
    let certificate = minio.sandbox.path("certs/public.crt");
    let trusting = [KEYS[0], KEYS[1], ("AWS_CA_BUNDLE", certificate.to_str().unwrap())];
    minio.count_log(&Sandbox::new(), &trusting).assert_prints("1\n");
}

/// The metadata service here is a stand-in on loopback. Only S3 is real.
#[test]
fn the_role_of_an_instance_is_the_last_resort() {
    let (minio, metadata) = (Minio::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    minio.put("log", "a\n");
    let endpoint = format!("http://{}/", metadata.local_addr().unwrap());
    let keys = format!(
        r#"{{"AccessKeyId": "{KEY}", "SecretAccessKey": "{SECRET}", "Token": "",
            "Expiration": "2999-01-01T00:00:00Z"}}"#
    );
    let serving = thread::spawn(move || {
        for (body, link) in ["token", "role", &keys].into_iter().zip(metadata.incoming()) {
            let mut link = link.unwrap();
            BufReader::new(&link).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(link, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}").unwrap();
        }
    });
    let variables = [("AWS_EC2_METADATA_SERVICE_ENDPOINT", &*endpoint), ("AWS_EC2_METADATA_DISABLED", "false")];
    minio.count_log(&Sandbox::new(), &variables).assert_prints("1\n");
    serving.join().unwrap();
    minio.count_log(&Sandbox::new(), &variables).assert_fails(1, &["no AWS credentials"]);
}

#[test]
fn credentials_come_from_where_aws_tools_find_them() {
    let (minio, home) = (Minio::start(), Sandbox::new());
    minio.put("log", "a\n");
    let json = format!(
        r#"{{"Version": 1, "AccessKeyId": "{KEY}", "SecretAccessKey": "{SECRET}",
            "Expiration": "2001-01-01T00:00:00Z"}}"#
    );
    home.write("keys.json", json);
    home.write("bin/aws", "#!/bin/sh\n[ \"$2 $6\" = 'export-credentials role' ] && /bin/cat keys.json\n");
    fs::set_permissions(home.path("bin/aws"), PermissionsExt::from_mode(0o755)).unwrap();
    home.write(".aws/credentials", format!("[default]\n{}[work]\n{}", keys("wrong-secret"), keys(SECRET)));
    let config = "[profile program]\ncredential_process = cat keys.json\n[profile role]\nrole_arn = x\n\
                  [profile broken]\ncredential_process = head -c 80 keys.json\n[profile bare]\nregion = us-east-1\n";
    home.write(".aws/config", config);
    let count = |variables: &[(&str, &str)]| minio.count_log(&home, variables);
    count(&KEYS).assert_prints("1\n");
    // A small container may have no certificates at all.
    count(&[KEYS[0], KEYS[1], ("SSL_CERT_FILE", "/dev/null"), ("SSL_CERT_DIR", "bin")]).assert_prints("1\n");
    count(&[("AWS_PROFILE", "work"), ("AWS_ACCESS_KEY_ID", "")]).assert_prints("1\n");
    count(&[("AWS_PROFILE", "program")]).assert_prints("1\n");
    count(&[("AWS_PROFILE", "role"), ("PATH", home.path("bin").to_str().unwrap())]).assert_prints("1\n");

    count(&[]).assert_fails(1, &["cannot read s3://data/log: S3 says SignatureDoesNotMatch"]);
    let stranger = [("AWS_ACCESS_KEY_ID", "stranger"), ("AWS_SECRET_ACCESS_KEY", SECRET)];
    count(&stranger).assert_fails(1, &["InvalidAccessKeyId"]);
    count(&[stranger[0], stranger[1], ("AWS_SESSION_TOKEN", "a-secret\n")]).assert_fails(1, &["cannot read"]);
    count(&[("AWS_SKIP_SIGNATURE", "true")]).assert_fails(1, &["AccessDenied"]);
    count(&[("AWS_PROFILE", "absent")]).assert_fails(1, &["there is no such profile"]);
    count(&[("AWS_PROFILE", "broken")]).assert_fails(1, &["credential_process did not print keys"]);
    count(&[("AWS_PROFILE", "bare"), ("AWS_EC2_METADATA_DISABLED", "true")]).assert_fails(1, &["no AWS credentials"]);
    count(&[("AWS_ENDPOINT_URL", "127.0.0.1:1")]).assert_fails(1, &["must start with http"]);
}

#[test]
fn a_worker_uses_its_own_credentials_and_they_can_be_put_right() {
    let minio = Minio::start();
    minio.put("log", "a\n");
    let mut cluster = minio.cluster(0);
    cluster.sandbox.write("own", format!("[default]\n{}", keys("wrong-secret")));
    let mut worker = cluster.worker_command(&cluster.address);
    worker.env("AWS_SHARED_CREDENTIALS_FILE", "own").env("RDDSH_LOG", "trace");
    cluster.add_worker_with(worker);
    let mut prompt = cluster.prompt();
    assert_shows(&mut prompt, r#"sc.text_file("s3://data/log").count()"#, &["SignatureDoesNotMatch"]);
    assert_shows(&mut prompt, r#"sc.text_file("s3://absent/log").count()"#, &["NoSuchBucket"]);
    assert_shows(&mut prompt, r#"sc.set_checkpoint_dir("s3://absent")"#, &["cannot keep checkpoints", "NoSuchBucket"]);
    cluster.sandbox.write("own", format!("[default]\n{}", keys(SECRET)));
    assert_eq!(prompt.enter(r#"println(sc.text_file("s3://data/log").count())"#), "1");
    let logs = cluster.master.log() + &cluster.workers[0].log();
    assert!(!logs.contains(SECRET) && !logs.contains("wrong-secret"));
}

#[test]
fn the_session_outlives_a_server_that_freezes_and_then_goes_away() {
    let minio = Minio::start();
    minio.put("log", "a\nb\n");
    let cluster = minio.cluster(1);
    let mut prompt = cluster.prompt();
    prompt.enter(r#"val log = sc.text_file("s3://data/log"); val kept = log.map(_ * 2).cache(); kept.count()"#);

    kill_process(Pid::from_raw(minio.server.id() as i32).unwrap(), Signal::STOP).unwrap();
    for code in ["log.count()", r#"sc.text_file("s3://data/other").count()"#] {
        prompt.press(&format!("println(\"wait\" + \"ing\"); {code}\r"));
        prompt.wait_for("waiting");
        prompt.press("\x03");
        assert_mentions(&prompt.next_prompt(), &["interrupted"]);
    }
    // The worker has one core, so the task that waited for the server has ended.
    assert_eq!(prompt.enter("println(kept.count())"), "2");

    drop(minio);
    assert_shows(&mut prompt, "log.count()", &["cannot read s3://data/log: S3 does not answer"]);
    assert_shows(
        &mut prompt,
        r#"kept.save_as_text_file("s3://data/out")"#,
        &["cannot save to s3://data/out: S3 does not"],
    );
    assert_eq!(prompt.enter("println(kept.collect().mk_string)"), "aabb");
}

fn keys(secret: &str) -> String {
    format!("aws_access_key_id = {KEY}\naws_secret_access_key = {secret}\n")
}

/// A server with one bucket, `data`.
struct Minio {
    server: Process,
    endpoint: String,
    sandbox: Sandbox,
}

impl Minio {
    fn start() -> Self {
        Self::start_in(Sandbox::new(), "http")
    }

    fn start_with_tls() -> Self {
        let (sandbox, mut openssl) = (Sandbox::new(), Command::new("openssl"));
        sandbox.write("certs/public.crt", "");
        openssl.args(["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]);
        openssl.args(["-keyout", "private.key", "-out", "public.crt", "-subj", "/CN=test"]);
        openssl.args(["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]);
        assert!(openssl.current_dir(sandbox.path("certs")).output().unwrap().status.success());
        Self::start_in(sandbox, "https")
    }

    fn start_in(sandbox: Sandbox, scheme: &str) -> Self {
        let mut command = Command::new(installed("minio/bin/minio"));
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        command.args(["server", "--quiet", "--address", &address, "--certs-dir", "certs", "drive"]);
        command.envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", SECRET)]).env("HOME", sandbox.path(""));
        command.envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")));
        let server = Process::spawn(command.current_dir(sandbox.path("")).stdout(Stdio::null()));
        let minio = Self { server, endpoint: format!("{scheme}://{address}"), sandbox };
        minio.curl("", &["--request", "PUT", "--retry", "30", "--retry-delay", "1", "--retry-all-errors"]);
        minio
    }

    /// All its processes find the server and the keys in their home.
    fn cluster(&self, workers: usize) -> Cluster {
        let cluster = Cluster::start(workers);
        cluster
            .sandbox
            .write(".aws/config", format!("[default]\nendpoint_url = {}\nmax_attempts = 3\n", self.endpoint));
        cluster.sandbox.write(".aws/credentials", format!("[default]\n{}", keys(SECRET)));
        cluster
    }

    /// Counts the lines of `log` in a shell of its own, which must not show a secret.
    fn count_log(&self, home: &Sandbox, variables: &[(&str, &str)]) -> Outcome {
        let mut command = home.command(&["-e", r#"sc.text_file("s3://data/log").count()"#]);
        command
            .envs([("AWS_ENDPOINT_URL", &*self.endpoint), ("AWS_MAX_ATTEMPTS", "2")])
            .envs(variables.iter().copied());
        let outcome = Process::spawn(command.stdout(Stdio::piped())).finish();
        assert!(!outcome.stderr.contains("-secret") && !outcome.stderr.contains("panicked"), "{}", outcome.stderr);
        outcome
    }

    fn curl(&self, path: &str, args: &[&str]) -> String {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--show-error", "--fail", "--aws-sigv4", "aws:amz:us-east-1:s3"]);
        curl.args(["--user", &format!("{KEY}:{SECRET}"), "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]);
        curl.arg("--cacert").arg(self.sandbox.path("certs/public.crt"));
        let output = curl.args(args).arg(format!("{}/data{path}", self.endpoint)).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// `keys` may be a pattern of curl's.
    fn put(&self, keys: &str, content: &str) {
        self.sandbox.write("content", content);
        self.curl(
            &format!("/{keys}"),
            &["--parallel", "--upload-file", self.sandbox.path("content").to_str().unwrap()],
        );
    }

    fn keys(&self) -> Vec<String> {
        self.curl("", &[]).split("<Key>").skip(1).map(|rest| rest.split('<').next().unwrap().to_owned()).collect()
    }

    /// Asked of the disk, since MinIO lists uploads only for a key that is given in full.
    fn pending_uploads(&self) -> usize {
        let folders = |path| fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path());
        folders(self.sandbox.path("drive/.minio.sys/multipart")).flat_map(folders).count()
    }
}
