//! `--master slurm` under a real `slurmctld` and three `slurmd`s. It needs root.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
    sync::atomic::{AtomicU16, Ordering},
};

use rustix::process::{Pid, Signal, kill_process};

use crate::{
    compile::in_rust,
    harness::{Daemon, SUMS, SUMS_OUTPUT, assert_survives, wait_until},
    service::{assert_isolated, command_in, output_of},
    support::{Process, Sandbox, assert_mentions, repository},
    terminal::{CTRL_C, Terminal},
};

#[test]
fn a_batch_job_runs_on_every_node_and_ends_with_the_status_of_its_script() {
    let slurm = Slurm::start();
    let code = r#"val nodes = sc.parallelize(1 to 60, 60).pipe("printenv SLURMD_NODENAME").distinct().collect().sorted
        val hosts = sc.parallelize(0 to 255).filter(n => inet.is_private(s"172.$n.0.1")).count()
        println((nodes.mk_string(" "), sc.default_parallelism, hosts)); sys.exit(7)"#;
    let mut sbatch = slurm.command("sbatch", &["--wait", "--output=job.out"]);
    sbatch.arg(repository().join("examples/slurm/job.sbatch")).args(["--plugin", &in_rust("inet"), "-e", code]);
    let outcome = Process::spawn(sbatch.stdout(Stdio::null())).finish();
    assert_eq!((outcome.status, slurm.read("job.out").as_str()), (Some(7), "(n1 n2 n3,6,16)\n"), "{outcome:?}");
    assert_eq!(slurm.processes(), []);
}

#[test]
fn a_job_survives_a_killed_worker_and_no_process_shows_the_secret() {
    let slurm = Slurm::start();
    let job = slurm.allocate();
    let (shell, worker) = job.hold(SUMS);
    let processes = slurm.processes();
    assert!(processes.len() >= 5, "a shell, srun and three workers: {processes:?}");
    for file in processes.iter().flat_map(|pid| [format!("/proc/{pid}/cmdline"), format!("/proc/{pid}/environ")]) {
        let longest_hex = fs::read(&file).unwrap().split(|byte| !byte.is_ascii_hexdigit()).map(<[u8]>::len).max();
        assert!(longest_hex < Some(64), "{file}");
    }
    signal(worker, Signal::KILL);
    assert_survives(shell, SUMS_OUTPUT, &["note: lost worker"]);
    assert_eq!(slurm.processes(), []);
    assert!(!slurm.sandbox.path(".config").exists());
}

#[test]
fn the_workers_end_however_the_shell_does_and_the_allocation_stays_usable() {
    let slurm = Slurm::start();
    let job = slurm.allocate();
    job.spawn(&["-e", "sc.parallelize(0 to 1).map(1 / _).sum"]).finish().assert_fails(1, &["by zero"]);
    assert_eq!(slurm.processes(), []);
    for (sent, status) in [(Signal::INT, Some(130)), (Signal::TERM, None), (Signal::HUP, None), (Signal::KILL, None)] {
        let (shell, _) = job.hold(SUMS);
        signal(shell.id(), sent);
        assert_eq!(shell.finish().status, status);
        job.await_no_workers();
    }

    let (shell, frozen) = job.hold("sc.parallelize(1 to 7, 7).count()");
    signal(frozen, Signal::STOP);
    shell.interrupt();
    assert_eq!(shell.finish().status, Some(130));
    job.await_no_workers();

    // Every task runs the prologue, which takes the plugin away once the shell has it.
    fs::copy(in_rust("inet"), slurm.sandbox.path("inet.so")).unwrap();
    slurm.sandbox.write("prologue", "#!/bin/sh\nrm -f inet.so\n");
    fs::set_permissions(slurm.sandbox.path("prologue"), Permissions::from_mode(0o755)).unwrap();
    let mut command = job.command(&["--plugin", "inet.so", "-e", "1"]);
    let outcome = Process::spawn(command.env("SLURM_TASK_PROLOG", slurm.sandbox.path("prologue"))).finish();
    outcome.assert_fails(1, &["cannot start: on the node n", "cannot load the plugin"]);
    job.await_no_workers();
}

#[test]
fn a_prompt_has_what_the_job_has_on_each_node_and_keeps_it_after_ctrl_c() {
    let slurm = Slurm::start();
    let job = slurm.allocate();
    let mut prompt = Terminal::open_with(job.command(&[]));
    assert_eq!(prompt.enter("val cores = sc.default_parallelism"), "cores: Int = 5");
    prompt.enter("val numbers = sc.parallelize(1 to 7, 7)");
    slurm.sandbox.write("gates/hold-0-6", "");
    prompt.press("numbers.count()\n");
    slurm.await_holder();
    prompt.press(CTRL_C);
    prompt.next_prompt();
    assert_eq!(prompt.enter(":workers").matches("127.0.0.").count(), 3);
    // Half of the job's 400 MiB is the budget, and half of that may go to the driver.
    let large =
        prompt.enter(r#"sc.parallelize(Seq(1100), 1).flat_map(1 to _).map(_ => "x" * 100000).collect().length"#);
    assert_mentions(&large, &["the 100 MiB"]);
    prompt.press(":quit\n");
    assert_eq!((prompt.exit_status(), slurm.processes()), (0, Vec::new()));
}

struct Slurm {
    daemons: Vec<Daemon>,
    sandbox: Sandbox,
}

impl Slurm {
    fn start() -> Self {
        static PORTS: AtomicU16 = AtomicU16::new(16_800);
        assert_isolated();
        let (sandbox, port) = (Sandbox::new(), PORTS.fetch_add(4, Ordering::Relaxed));
        sandbox.write("gates/log", "");
        sandbox.write("munge.key", engine::net::Secret::generate());
        for (name, mode) in [("", 0o755), ("munge.key", 0o600)] {
            fs::set_permissions(sandbox.path(name), Permissions::from_mode(mode)).unwrap();
        }
        let home = sandbox.path("").display().to_string();
        let nodes =
            (1..=3).map(|n| format!("NodeName=n{n} NodeHostname=localhost NodeAddr=127.0.0.1 Port={}\n", port + n));
        let settings = format!(
            "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={port}\nSlurmUser=root\n\
             AuthInfo=socket={home}munge\nStateSaveLocation={home}state\nSlurmdSpoolDir={home}spool-%n\n\
             SlurmctldPidFile={home}slurmctld.pid\nSlurmdPidFile={home}%n.pid\n\
             ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nSelectType=select/cons_tres\n\
             SelectTypeParameters=CR_CPU_Memory\nSlurmdParameters=config_overrides\nKillOnBadExit=1\nWaitTime=1\n\
             SchedulerParameters=batch_sched_delay=0\nNodeName=DEFAULT CPUs=3 RealMemory=4096\n\
             {}PartitionName=all Nodes=ALL Default=YES\n",
            nodes.collect::<String>()
        );
        sandbox.write("slurm.conf", settings);

        let mut slurm = Self { daemons: Vec::new(), sandbox };
        let files = ["key-file=munge.key", "socket=munge", "pid-file=munge.pid", "seed-file=munge.seed"];
        let files = files.map(|file| format!("--{}", file.replace('=', &format!("={home}"))));
        slurm.serve("munged", &[&["--foreground"][..], &files.each_ref().map(String::as_str)].concat());
        wait_until("munged listens", || slurm.sandbox.path("munge.pid").exists().then_some(()));
        slurm.serve("slurmctld", &["-D"]);
        ["n1", "n2", "n3"].into_iter().for_each(|node| slurm.serve("slurmd", &["-D", "-N", node]));
        let states = || slurm.command("sinfo", &["--noheader", "--format=%D %T"]).output().unwrap().stdout;
        wait_until("three nodes are idle", || (states() == b"3 idle\n").then_some(()));
        slurm
    }

    fn serve(&mut self, program: &str, args: &[&str]) {
        let log = format!("{program}-{}.log", self.daemons.len());
        self.daemons.push(Daemon::spawn(self.command(program, args), &self.sandbox, &log));
    }

    fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = command_in(&self.sandbox, program, args);
        command.env("SLURM_CONF", self.sandbox.path("slurm.conf")).env("RDDSH_GATES", self.sandbox.path("gates"));
        command
    }

    /// Five CPUs on three nodes, so that they differ.
    fn allocate(&self) -> Job<'_> {
        let script = "env > draft && mv draft environment && exec cat";
        let mut salloc = self.command("salloc", &["--nodes=3", "--ntasks=5", "--mem=400M", "sh", "-c", script]);
        let holder = Process::spawn(&mut salloc);
        let environment = wait_until("an allocation", || fs::read_to_string(self.sandbox.path("environment")).ok());
        Job { slurm: self, environment, _holder: holder }
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.sandbox.path(file)).unwrap()
    }

    /// The worker that has come to the gate of task 6.
    fn await_holder(&self) -> u32 {
        wait_until("a worker is held", || {
            let names = fs::read_dir(self.sandbox.path("gates")).unwrap().map(|entry| entry.unwrap().file_name());
            let pids = names.filter_map(|name| name.to_str()?.strip_prefix("hold-0-6.")?.parse().ok());
            pids.into_iter().find(|pid| self.processes().contains(pid))
        })
    }

    /// Every `rddsh` and `srun` that runs in this sandbox.
    fn processes(&self) -> Vec<u32> {
        let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let link = |pid: &u32, name| fs::read_link(format!("/proc/{pid}/{name}")).unwrap_or_default();
        let own = pids.filter(|pid| link(pid, "cwd") == self.sandbox.path(""));
        own.filter(|pid| ["rddsh", "srun"].iter().any(|name| link(pid, "exe").ends_with(name))).collect()
    }
}

impl Drop for Slurm {
    /// The `slurmstepd`s of a job would outlive the daemons.
    fn drop(&mut self) {
        let _ = self.command("scancel", &["--partition=all"]).output();
        let jobs = || self.command("squeue", &["--noheader"]).output().map(|output| output.stdout).unwrap_or_default();
        wait_until("the jobs have ended", || jobs().is_empty().then_some(()));
    }
}

/// An allocation, as a shell under `salloc` has it.
struct Job<'a> {
    slurm: &'a Slurm,
    environment: String,
    _holder: Process,
}

impl Job<'_> {
    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.slurm.command("rddsh", &[&["--master", "slurm"], args].concat());
        command.envs(self.environment.lines().filter_map(|line| line.split_once('=')));
        command
    }

    fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(self.command(args).stdout(Stdio::piped()))
    }

    /// Runs code as far as task 6 of its first job, and gives the shell and the worker with that task.
    fn hold(&self, code: &str) -> (Process, u32) {
        self.slurm.sandbox.write("gates/hold-0-6", "");
        (self.spawn(&["-e", code]), self.slurm.await_holder())
    }

    fn await_no_workers(&self) {
        let steps = || output_of(&mut self.slurm.command("squeue", &["--noheader", "--steps"]));
        wait_until("the step has ended", || (self.slurm.processes().is_empty() && steps().is_empty()).then_some(()));
    }
}

fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}
