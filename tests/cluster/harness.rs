//! A cluster on loopback, in a sandbox that holds its secret, its logs and its gates (see `worker/src/gates.rs`).

use std::{
    fs::{self, File},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use engine::{
    Context,
    net::{Remote, Secret},
};
use rustix::process::{Pid, Signal, kill_process};

use crate::{
    support::{DEADLINE, Process, Sandbox},
    terminal::Terminal,
};

pub const SECRET_FILE: &str = ".config/rddsh/secret";

pub struct Cluster {
    pub master: Daemon,
    pub workers: Vec<Daemon>,
    pub address: String,
    pub sandbox: Sandbox,
}

/// A task that has run, whether or not it was then accepted.
#[derive(Debug)]
pub struct Ran {
    pub pid: u32,
    pub job: u32,
    pub index: u32,
    pub attempt: u32,
    /// How many partitions it computed for the cache.
    pub cached: u32,
    /// How many lost blocks it computed again.
    pub restored: u32,
}

impl Cluster {
    /// Each worker has one core.
    pub fn start(workers: usize) -> Self {
        let mut cluster = Self::with_master(|sandbox| sandbox.command(&["master", "--listen", "127.0.0.1:0"]));
        (0..workers).for_each(|_| cluster.add_worker());
        cluster
    }

    pub fn with_master(command: impl FnOnce(&Sandbox) -> Command) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("gates/log", "");
        let master = Daemon::spawn(command(&sandbox), &sandbox, "master.log");
        let address = master.wait_for_word_after("listening on ");
        Self { master, workers: Vec::new(), address, sandbox }
    }

    pub fn restart_master(&mut self) {
        self.master.kill();
        let command = self.sandbox.command(&["master", "--listen", &self.address]);
        self.master = Daemon::spawn(command, &self.sandbox, "next-master.log");
    }

    pub fn add_worker(&mut self) {
        self.add_worker_with(self.worker_command(&self.address));
    }

    pub fn worker_command(&self, master: &str) -> Command {
        self.command(&["worker", "--master", master, "--cores", "1"])
    }

    /// Waits until it has joined.
    pub fn add_worker_with(&mut self, command: Command) {
        let joined = self.master.log().matches(" joined ").count();
        self.workers.push(Daemon::spawn(command, &self.sandbox, &format!("worker-{}.log", self.workers.len())));
        self.wait_for_joins(joined + 1);
    }

    pub fn wait_for_joins(&self, count: usize) {
        wait_until("a worker joins", || (self.master.log().matches(" joined ").count() >= count).then_some(()));
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(args);
        command.env("RDDSH_GATES", self.sandbox.path("gates"));
        command
    }

    /// Starts a shell that runs `code`.
    pub fn spawn(&self, code: &str) -> Process {
        self.sandbox.spawn(&["--master", &self.address, "-e", code])
    }

    pub fn prompt(&self) -> Terminal {
        Terminal::open_with(self.sandbox.command(&["--master", &self.address]))
    }

    pub fn arm(&self, gate: &str) {
        self.sandbox.write(&format!("gates/{gate}"), "");
    }

    /// The process that is at a gate, or that passed one which it does not reopen.
    pub fn taker(&self, gate: &str) -> Option<u32> {
        let names = fs::read_dir(self.sandbox.path("gates")).unwrap().map(|entry| entry.unwrap().file_name());
        names.into_iter().find_map(|name| name.to_str()?.strip_prefix(gate)?.strip_prefix('.')?.parse().ok())
    }

    pub fn wait_at(&self, gate: &str) -> u32 {
        wait_until(gate, || self.taker(gate))
    }

    pub fn release(&self, gate: &str) {
        fs::remove_file(self.sandbox.path(&format!("gates/{gate}.{}", self.wait_at(gate)))).unwrap();
    }

    pub fn wait_for_tasks(&self, count: usize) {
        wait_until("tasks have run", || (self.tasks().len() >= count).then_some(()));
    }

    /// Waits for the task that is held at a gate to be cancelled.
    pub fn wait_for_cancel(&self, gate: &str) {
        wait_until("the held task is cancelled", || self.taker(gate).is_none().then_some(()));
    }

    pub fn worker(&mut self, pid: u32) -> &mut Daemon {
        self.workers.iter_mut().find(|worker| worker.id() == pid).unwrap()
    }

    /// Kills the worker that comes to a gate.
    pub fn kill_at(&mut self, gate: &str) -> u32 {
        let pid = self.wait_at(gate);
        self.worker(pid).kill();
        pid
    }

    pub fn tasks(&self) -> Vec<Ran> {
        let log = fs::read_to_string(self.sandbox.path("gates/log")).unwrap();
        let parse = |line: &str| {
            let numbers: Vec<u32> = line.split(' ').map(|number| number.parse().unwrap()).collect();
            let [pid, job, index, attempt, cached, restored] = numbers[..] else { panic!("{line}") };
            Ran { pid, job, index, attempt, cached, restored }
        };
        log.lines().map(parse).collect()
    }

    /// How many tasks the master has given to each worker and not heard the end of.
    pub fn loads(&self) -> Vec<usize> {
        let master = Remote { address: self.address.clone(), secret: self.secret() };
        let workers = Context::new(master.connect().unwrap()).monitor().workers().unwrap();
        workers.iter().map(|worker| worker.tasks).collect()
    }

    pub fn secret(&self) -> Secret {
        Secret::read(&self.sandbox.path(SECRET_FILE)).unwrap()
    }

    /// Where the first worker serves its blocks.
    pub fn block_port(&self) -> String {
        self.workers[0].wait_for_word_after("with blocks at ")
    }

    pub fn restored(&self) -> u32 {
        self.tasks().iter().map(|task| task.restored).sum()
    }
}

/// A master or a worker, which is killed when the test ends.
pub struct Daemon {
    child: Child,
    log: std::path::PathBuf,
}

impl Daemon {
    pub fn spawn(mut command: Command, sandbox: &Sandbox, log: &str) -> Self {
        let log = sandbox.path(log);
        Self { child: command.stdin(Stdio::null()).stderr(File::create(&log).unwrap()).spawn().unwrap(), log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn wait_for(&self, text: &str) {
        wait_until(text, || self.log().contains(text).then_some(()));
    }

    pub fn wait_for_word_after(&self, text: &str) -> String {
        wait_until(text, || Some(self.log().split_once(text)?.1.split_once(char::is_whitespace)?.0.to_owned()))
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn exit_status(&mut self) -> Option<i32> {
        wait_until("the process ends", || self.child.try_wait().unwrap()).code()
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn wait_until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < DEADLINE, "still waiting for: {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// Job 0, of six map tasks and then three others. It prints from its tasks, and counts its records as it goes.
pub const SUMS: &str = r#"
    val seen = sc.long_accumulator("seen")
    val pairs = sc.parallelize(1 to 600, 6).map { n => seen.add(1); if (n % 200 == 0) println(n); (n % 3, n) }
    println(pairs.reduce_by_key(_ + _, 3).collect().sorted.mk_string(" ") + " of " + seen.value)"#;
pub const SUMS_OUTPUT: &str = "200\n400\n600\n(0,60300) (1,59900) (2,60100) of 600\n";

/// Asserts the output of a run without faults, and these notes about the faults.
#[track_caller]
pub fn assert_survives(shell: Process, expected: &str, notes: &[&str]) {
    let outcome = shell.finish();
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(0), expected), "{}", outcome.stderr);
    crate::support::assert_mentions(&outcome.stderr, notes);
}
