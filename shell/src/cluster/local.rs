//! `local-cluster[N]`: a master in this process, and workers that are its children.
//!
//! A child reads a fresh secret from a pipe, and ends when the pipe closes. So none outlives the shell, however that ends.

use std::{
    env,
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr},
    os::unix::process::CommandExt,
    process::{self, Child, Command, Stdio},
    thread,
    time::Duration,
};

use engine::{
    Connection, Master, MasterAddress,
    net::{self, Remote, Secret},
};
use tokio::net::TcpListener;

use crate::options::{Options, Resources};

const JOIN_WAIT: Duration = Duration::from_secs(30);
const REPLACEMENT_DELAY: Duration = Duration::from_millis(200);

/// Starts the cluster, and waits until all its workers have joined.
pub fn start_local(workers: usize, options: &Options) -> io::Result<Connection> {
    let master = OwnMaster::start(Ipv4Addr::LOCALHOST)?;
    let (cores, budget) = (options.resources.cores_each(workers), options.resources.budget_each(workers));
    for _ in 0..workers {
        let mut command = Command::new(env::current_exe()?);
        command.args(["worker", "--attached", "--master", &master.listen.to_string()]);
        command.args(Resources { cores: Some(cores), memory: Some(budget.bytes() as u64) }.arguments());
        command.args(options.plugins.arguments()?);
        // In a group of its own, a worker does not get the terminal's Ctrl-C.
        command.stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0);
        let (first, text) = (command.spawn()?, master.secret.clone());
        thread::Builder::new().name("keeper".to_owned()).spawn(move || keep_running(first, command, &text))?;
    }
    let mut connection = master.address.connect().map_err(io::Error::other)?;
    if !connection.await_cores(workers * cores, JOIN_WAIT) {
        return Err(io::Error::other("the workers of the local cluster did not join it"));
    }
    Ok(connection)
}

/// A master on a thread of the shell, with a fresh secret and a port that the system chose.
pub struct OwnMaster {
    pub address: MasterAddress,
    pub listen: SocketAddr,
    pub secret: String,
}

impl OwnMaster {
    pub fn start(interface: Ipv4Addr) -> io::Result<Self> {
        let text = Secret::generate();
        let secret = Secret::from_text(&text).map_err(io::Error::other)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind((interface, 0)))?;
        let listen = listener.local_addr()?;
        let (master, address) = Master::new(lang::MAX_STEPS);
        let serve = net::serve(address.clone(), listener, secret);
        let serve = async { tokio::join!(master.run(), serve) };
        thread::Builder::new().name("master".to_owned()).spawn(move || runtime.block_on(serve))?;
        Ok(Self { address, listen, secret: text })
    }
}

/// Replaces a worker whenever it dies, until one cannot be started.
fn keep_running(mut worker: Child, mut command: Command, secret: &str) -> io::Result<()> {
    loop {
        // `wait` would close the pipe if it were left in place. If the write fails, the worker has died already.
        let pipe = worker.stdin.take();
        let _ = pipe.as_ref().map(|mut pipe| writeln!(pipe, "{secret}"));
        worker.wait()?;
        thread::sleep(REPLACEMENT_DELAY);
        worker = command.spawn()?;
    }
}

/// The child's side: reads the secret, and has the process end with the shell.
pub fn attach(address: &str) -> io::Result<Remote> {
    let mut text = String::new();
    io::stdin().read_line(&mut text)?;
    thread::Builder::new().name("attachment".to_owned()).spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        worker::remove_scratch();
        process::exit(0)
    })?;
    Ok(Remote { address: address.to_owned(), secret: Secret::from_text(&text).map_err(io::Error::other)? })
}
