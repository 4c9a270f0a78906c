//! The manifests, on a real API server. There is no kubelet, so their commands and probes run as plain processes.

use std::{
    fs,
    process::{Command, Stdio},
};

use crate::{
    harness::{Daemon, SUMS, SUMS_OUTPUT, wait_until},
    service::{command_in, installed, output_of},
    support::{Process, Sandbox, repository},
};

#[test]
fn the_api_server_accepts_the_manifests_and_their_commands_make_a_cluster() {
    let api = ApiServer::start();
    let folder = repository().join("examples/kubernetes").display().to_string();
    api.kubectl(&["create", "namespace", "logs"]);
    api.kubectl(&["label", "namespace", "logs", "pod-security.kubernetes.io/warn=restricted"]);
    output_of(&mut api.command(&format!("{folder}/create-secret"), &["--namespace", "logs"]));
    let created = api.kubectl(&["apply", "--validate=strict", "--warnings-as-errors", "-f", &folder]);
    assert_eq!(created.matches(" created\n").count(), 6, "{created}");
    api.kubectl(&["scale", "deployment", "rddsh-worker", "--replicas", "8"]);
    assert_eq!(api.kubectl(&["get", "deployment", "rddsh-worker", "-o", "jsonpath={.spec.replicas}"]), "8");

    let workers = fs::read_to_string(format!("{folder}/workers.yaml")).unwrap();
    for (right, wrong) in [("livenessProbe", "livenesProbe"), ("runAsNonRoot", "runAsNonRoot: false #")] {
        api.sandbox.write("wrong.yaml", workers.replace(right, wrong));
        let args = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "wrong.yaml"];
        Process::spawn(api.command("kubectl", &args).stdout(Stdio::null())).finish().assert_fails(1, &[&wrong[..12]]);
    }

    let secret = api.kubectl(&["get", "secret", "rddsh", "-o", "go-template={{.data.secret | base64decode}}"]);
    assert_eq!(secret.len(), 64);
    api.sandbox.write(".config/rddsh/secret", secret);
    let _running = ["master", "worker"].map(|role| {
        if role == "worker" {
            output_of(&mut api.stored_command(role, "initContainers[0].command"));
        }
        let daemon = Daemon::spawn(api.stored_command(role, "containers[0].command"), &api.sandbox, role);
        let mut readiness = api.stored_command(role, "containers[0].readinessProbe.exec.command");
        wait_until("it is ready", || readiness.output().unwrap().status.success().then_some(()));
        output_of(&mut api.stored_command(role, "containers[0].livenessProbe.exec.command"));
        daemon
    });
    api.sandbox.run(&["--master", "127.0.0.1:7077", "-e", SUMS]).assert_prints(SUMS_OUTPUT);
}

struct ApiServer {
    _daemons: [Daemon; 2],
    sandbox: Sandbox,
}

impl ApiServer {
    fn start() -> Self {
        let sandbox = Sandbox::new();
        let serve = |program: &str, args: &str| {
            let path = installed(&format!("kubernetes/bin/{program}")).display().to_string();
            let args: Vec<_> = args.split_whitespace().collect();
            Daemon::spawn(command_in(&sandbox, &path, &args), &sandbox, &format!("{program}.log"))
        };
        output_of(&mut command_in(&sandbox, "openssl", &["genrsa", "-out", "accounts.key", "2048"]));
        sandbox.write("tokens", "testtoken,admin,1,system:masters\n");
        sandbox.write(".kube/config", KUBECONFIG);
        let etcd = serve(
            "etcd",
            "--data-dir etcd --listen-client-urls http://127.0.0.1:12379 --advertise-client-urls http://127.0.0.1:12379
             --listen-peer-urls http://127.0.0.1:12380",
        );
        let server = serve(
            "kube-apiserver",
            "--etcd-servers http://127.0.0.1:12379 --bind-address 127.0.0.1 --advertise-address 127.0.0.1
             --secure-port 16443 --endpoint-reconciler-type none --cert-dir .kube --token-auth-file tokens
             --authorization-mode RBAC --service-cluster-ip-range 127.1.0.0/24 --service-account-issuer test
             --service-account-key-file accounts.key --service-account-signing-key-file accounts.key",
        );
        server.wait_for("Serving securely");
        let api = Self { _daemons: [server, etcd], sandbox };
        let is_ready = || api.command("kubectl", &["get", "--raw", "/readyz"]).output().unwrap().status.success();
        wait_until("the API server is ready", || is_ready().then_some(()));
        api
    }

    fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = command_in(&self.sandbox, program, args);
        let (_, path) = command.get_envs().find(|(name, _)| *name == "PATH").unwrap();
        let path = format!("{}:{}", installed("kubernetes/bin").display(), path.unwrap().display());
        command.env("PATH", path);
        command
    }

    fn kubectl(&self, args: &[&str]) -> String {
        output_of(&mut self.command("kubectl", args))
    }

    /// A command in the pods of a deployment, with loopback for the name of the master's service.
    fn stored_command(&self, role: &str, field: &str) -> Command {
        let format = format!(r#"jsonpath={{range .spec.template.spec.{field}[*]}}{{@}}{{"\n"}}{{end}}"#);
        let words = self.kubectl(&["get", "deployment", &format!("rddsh-{role}"), "-o", &format]);
        let words = words.replace("rddsh-master:", "127.0.0.1:");
        let words: Vec<_> = words.lines().collect();
        self.command(words[0], &words[1..])
    }
}

const KUBECONFIG: &str = "
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: 'https://127.0.0.1:16443', certificate-authority: apiserver.crt}}]
users: [{name: admin, user: {token: testtoken}}]
contexts: [{name: test, context: {cluster: test, user: admin, namespace: logs}}]
current-context: test
";
