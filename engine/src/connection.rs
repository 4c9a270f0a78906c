//! A shell's end of its link to the master, whether that is in this process or in another.

use std::{
    collections::VecDeque,
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::Duration,
};

use crate::{
    message::{JobId, JobNews, Reply, Request},
    net::Remote,
};

/// Dropping it frees all that the session holds.
pub struct Connection {
    send: Box<dyn Fn(Request) + Send>,
    replies: Receiver<Result<Reply, Disconnected>>,
    remote: Option<Remote>,
    /// The most that the cluster has had, so that losing a worker does not change how RDDs are partitioned.
    cores: usize,
    failure: Option<Disconnected>,
    /// A job in the background, and what has come for it while the shell waited for other things.
    set_aside: Option<(JobId, VecDeque<JobNews>)>,
}

impl Connection {
    pub(crate) fn new(
        send: impl Fn(Request) + Send + 'static,
        replies: Receiver<Result<Reply, Disconnected>>,
        remote: Option<Remote>,
    ) -> Self {
        Self { send: Box::new(send), replies, remote, cores: 0, failure: None, set_aside: None }
    }

    /// Waits for the first word from the master.
    pub(crate) fn welcomed(mut self) -> Result<Self, Disconnected> {
        self.receive(Duration::MAX)?;
        Ok(self)
    }

    /// Waits for workers to join, while no job runs, and returns whether they have this many cores in time.
    pub fn await_cores(&mut self, cores: usize, patience: Duration) -> bool {
        while self.cores < cores && matches!(self.receive(patience), Ok(Some(_))) {}
        self.cores >= cores
    }

    /// Reads all that has arrived, so it is not for use during a job.
    pub(crate) fn cores(&mut self) -> usize {
        self.await_cores(usize::MAX, Duration::ZERO);
        self.cores
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// Starts to open a new, empty session in the place of this one. Requests may be sent at once.
    pub(crate) fn reopen(&mut self) {
        if let Some(remote) = self.remote.take() {
            *self = Self { cores: self.cores, ..remote.open_session() };
        }
    }

    /// If the master has gone, the shell learns of it when it next waits for a reply.
    pub(crate) fn send(&self, request: Request) {
        (self.send)(request);
    }

    /// From now on, keeps the news of this job for [`Connection::news_set_aside`].
    pub(crate) fn set_aside(&mut self, job: JobId) {
        self.set_aside = Some((job, VecDeque::new()));
    }

    /// Reads on until there is some, so it is not for use during another job.
    pub(crate) fn news_set_aside(&mut self, patience: Duration) -> Result<Option<JobNews>, Disconnected> {
        loop {
            let (_, waiting) = self.set_aside.as_mut().ok_or_else(|| Disconnected("the master was lost".to_owned()))?;
            let news = waiting.pop_front();
            if news.is_some() || self.receive(patience)?.is_none() {
                return Ok(news);
            }
        }
    }

    pub(crate) fn receive(&mut self, patience: Duration) -> Result<Option<Reply>, Disconnected> {
        match self.replies.recv_timeout(patience) {
            Ok(Ok(reply)) => {
                match (&reply, &mut self.set_aside) {
                    (&Reply::Cores(cores), _) => self.cores = self.cores.max(cores),
                    (Reply::Job(id, news), Some((job, waiting))) if id == job => waiting.push_back(news.clone()),
                    _ => {}
                }
                Ok(Some(reply))
            }
            Ok(Err(failure)) => Err(self.failure.insert(failure).clone()),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                Err(self.failure.clone().unwrap_or_else(|| Disconnected("the master has stopped".to_owned())))
            }
        }
    }
}

/// Displays as the whole message for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Disconnected(pub(crate) String);
