//! A worker as a member of a cluster: it joins the master, serves its blocks, and joins again if the link is lost.

use std::{io, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use engine::{
    Offer,
    net::{Link, LinkError, Remote, accept_links},
};
use tokio::{net::TcpListener, time::sleep};

use crate::{
    Executor,
    peers::{Peers, serve_blocks},
};

const REJOIN_INTERVAL: Duration = Duration::from_millis(250);

/// Serves until `stop` ends. Only the first attempt to reach the master can fail: after that it is waited for.
///
/// Other workers fetch blocks at `listen`, or else at some port of the interface that reaches the master.
pub async fn serve_cluster(
    executor: &Executor,
    master: &Remote,
    listen: Option<&str>,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let mut stop = pin!(stop);
    let mut link = master.dial().await.map_err(io::Error::other)?;
    loop {
        let default = SocketAddr::new(link.local.ip(), 0).to_string();
        let listener = bind(listen.unwrap_or(&default)).await?;
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(link.local.ip());
        }
        tracing::info!("joining the master at {}, with blocks at {address}", master.address);
        let mut has_stopped = false;
        let stopping = async {
            stop.as_mut().await;
            has_stopped = true;
        };
        match serve_master(executor, master, link, listener, address, stopping).await {
            Err(error) if !has_stopped => tracing::warn!("lost the master at {}: {error}", master.address),
            _ => return Ok(()),
        }
        link = tokio::select! {
            link = redial(master) => link,
            () = &mut stop => return Ok(()),
        };
    }
}

async fn bind(address: &str) -> io::Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|cause| io::Error::other(format!("cannot listen on {address}: {cause}")))
}

/// Nothing outlives the link: the master has given this worker's blocks up, or is gone itself.
async fn serve_master(
    executor: &Executor,
    master: &Remote,
    link: Link,
    listener: TcpListener,
    address: SocketAddr,
    stop: impl Future<Output = ()>,
) -> Result<(), LinkError> {
    let blocks = executor.new_store();
    let peers = Arc::new(Peers::new(address.to_string(), master.secret.clone(), blocks.clone()));
    let offer = Offer { host: address.ip().to_string(), address: address.to_string(), cores: executor.cores() };
    let served = blocks.clone();
    tokio::select! {
        outcome = link.join(offer, |orders| executor.obey(orders, blocks, Some(peers)), stop) => outcome,
        never = accept_links(listener, master.secret.clone(), move |link| serve_blocks(link, served.clone())) => match never {},
    }
}

async fn redial(master: &Remote) -> Link {
    let mut last_problem = String::new();
    loop {
        sleep(REJOIN_INTERVAL).await;
        match master.dial().await.map_err(|error| error.to_string()) {
            Ok(link) => return link,
            Err(problem) if problem == last_problem => {}
            Err(problem) => {
                tracing::warn!("{problem}; trying on");
                last_problem = problem;
            }
        }
    }
}
