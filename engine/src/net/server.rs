//! The master's port. Each link becomes the same shell or worker that one in the master's own process would be.

use std::convert::Infallible;

use tokio::{
    net::TcpListener,
    sync::mpsc::unbounded_channel,
    time::{MissedTickBehavior, interval},
};

use super::{Bulletin, Caller, Link, LinkError, Secret, accept_links};
use crate::{
    master::{MasterAddress, WorkerLink},
    message::Offer,
    scheduler::{Event, Loss, TICK},
};

/// Lets other processes reach a master, and keeps its time.
pub async fn serve(master: MasterAddress, listener: TcpListener, secret: Secret) -> Infallible {
    let mut clock = interval(TICK);
    // If the master itself was stopped, that time is not held against anyone.
    clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let ticking = async {
        loop {
            clock.tick().await;
            master.tell(Event::Tick);
        }
    };
    let door = master.clone();
    tokio::select! {
        never = ticking => never,
        never = accept_links(listener, secret, move |link| serve_caller(door.clone(), link)) => never,
    }
}

async fn serve_caller(master: MasterAddress, mut link: Link) {
    match link.receive().await {
        Ok(Caller::Shell) => serve_shell(&master, link).await,
        Ok(Caller::Worker(offer)) => serve_worker(&master, link, offer).await,
        Err(LinkError::Closed) => tracing::debug!("probed from {}", link.peer),
        Err(error) => tracing::warn!("refused {}: {error}", link.peer),
    }
}

async fn serve_shell(master: &MasterAddress, link: Link) {
    let (sender, replies) = unbounded_channel();
    let seat = master.open_session(move |reply| _ = sender.send(reply));
    let session = seat.session.0;
    tracing::info!("session {session} opened from {}", link.peer);
    match link.relay(replies, |request| seat.send(request)).await {
        Ok(()) | Err(LinkError::Closed) => tracing::info!("session {session} closed"),
        Err(error) => tracing::warn!("session {session} closed: {error}"),
    }
}

/// However a worker goes, this is where the scheduler hears of it.
async fn serve_worker(master: &MasterAddress, link: Link, offer: Offer) {
    let description = format!("at {} with {} cores", offer.address, offer.cores);
    let (worker, WorkerLink { orders, reporter }) = master.enrol(offer);
    tracing::info!("worker {} joined {description}", worker.0);
    let mut is_leaving = false;
    let deliver = |bulletin| match bulletin {
        Bulletin::Report(report) => reporter.send(*report),
        Bulletin::Leaving => is_leaving = true,
    };
    let outcome = link.relay(orders, deliver).await;
    let (loss, cause) = match outcome {
        Err(error @ LinkError::Closed) if !is_leaving => (Loss::Crashed, error.to_string()),
        Err(error) if !is_leaving => (Loss::CutOff, error.to_string()),
        _ => (Loss::Left, "it was shut down".to_owned()),
    };
    tracing::warn!("lost worker {}: {cause}", worker.0);
    master.tell(Event::WorkerLost(worker, loss, cause));
}
