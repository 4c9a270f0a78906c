//! A master and one worker inside this process. They exchange the messages of a cluster, and open no port.

use std::{io, thread};

use engine::{Connection, Master, Offer};
use worker::{Budget, Executor};

/// Starts them, to run `cores` tasks at once within `budget`. They stop when the connection is dropped.
pub fn start(cores: usize, budget: Budget) -> io::Result<Connection> {
    if cores == 0 {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "tasks need at least one core"));
    }
    crate::allocator::keep_within(budget);
    let executor = Executor::new(cores, budget)?;
    let (master, address) = Master::new(lang::MAX_STEPS);
    let link = address.join(Offer { host: "localhost".to_owned(), address: "this process".to_owned(), cores });
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    // Neither loop computes anything, so they share a thread, and an order reaches the worker without a wake-up.
    let serve = async { tokio::join!(master.run(), executor.serve(link)) };
    thread::Builder::new().name("master".to_owned()).spawn(move || runtime.block_on(serve))?;
    address.connect().map_err(io::Error::other)
}
