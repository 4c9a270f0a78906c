//! A job as the shell follows it. If the master is lost, the job goes on under the next from where it had got to.

use std::{
    mem, thread,
    time::{Duration, Instant},
};

use super::{ContextError, Shared};
use crate::{
    blob::Blobs,
    connection::Disconnected,
    message::{JobNews, JobRequest, Reply, Request},
};

/// How long a job that is under way waits for the master to come back.
const RESTART_WAIT: Duration = Duration::from_secs(30);
/// How long a job waits for a master that was gone before it began.
const ABSENCE_WAIT: Duration = Duration::from_secs(1);
/// How many masters in a row a job may lose without finishing a task.
const MAX_FRUITLESS_RESTARTS: usize = 4;

/// Dropping it before its end cancels the job.
pub struct RunningJob<'a> {
    shared: &'a Shared,
    request: JobRequest,
    blobs: Blobs,
    /// How many of the request's partitions have been heard.
    results: usize,
    /// The length of the text in the last news, which the caller has written out by the time that it asks for more.
    being_printed: usize,
    has_begun: bool,
    has_failed: bool,
    has_ended: bool,
    /// When the master was lost, until another answers.
    outage: Option<Instant>,
    fruitless_restarts: usize,
}

impl<'a> RunningJob<'a> {
    pub(super) fn start(shared: &'a Shared, request: JobRequest, blobs: Blobs) -> Self {
        let job = Self {
            shared,
            request,
            blobs,
            results: 0,
            being_printed: 0,
            has_begun: false,
            has_failed: false,
            has_ended: false,
            outage: None,
            fruitless_restarts: 0,
        };
        job.submit();
        job
    }

    /// Waits for news, for no longer than `patience`.
    pub fn news(&mut self, patience: Duration) -> Result<Option<JobNews>, ContextError> {
        if self.being_printed > 0 {
            self.shared.send(Request::Printed(self.request.id, mem::take(&mut self.being_printed)));
        }
        let reply = self.shared.connection.borrow_mut().receive(patience);
        let news = match reply {
            Ok(Some(Reply::Job(id, news))) if id == self.request.id => news,
            Ok(Some(Reply::Dismissed(reason))) => return Err(ContextError::Dismissed(reason)),
            Ok(_) => return Ok(None),
            Err(failure) => return self.resume(failure, patience),
        };
        (self.has_begun, self.outage) = (true, None);
        match &news {
            JobNews::Output(output, receipt) => {
                self.being_printed = output.printed.len();
                self.results += usize::from(receipt.is_result);
                self.fruitless_restarts = 0;
                self.shared.remember(&receipt.computed);
            }
            JobNews::Failed(_) | JobNews::Abandoned(_) => self.has_failed = true,
            JobNews::Ended => self.has_ended = true,
            JobNews::Progress { .. } | JobNews::Notice(_) => {}
        }
        Ok(Some(news))
    }

    fn submit(&self) {
        let partitions = self.request.partitions.iter().skip(self.results).copied().collect();
        let JobRequest { id, rdd, ref action, .. } = self.request;
        self.shared.send(Request::Run(JobRequest { id, rdd, partitions, action: action.clone() }, self.blobs.clone()));
    }

    fn resume(&mut self, failure: Disconnected, pause: Duration) -> Result<Option<JobNews>, ContextError> {
        if self.has_failed {
            return Ok(Some(JobNews::Ended));
        }
        let limit = if self.has_begun { RESTART_WAIT } else { ABSENCE_WAIT };
        let is_new = self.outage.is_none();
        self.fruitless_restarts += usize::from(is_new);
        let is_hopeless = self.outage.get_or_insert_with(Instant::now).elapsed() >= limit
            || self.fruitless_restarts > MAX_FRUITLESS_RESTARTS;
        if is_hopeless || !self.shared.connection.borrow().is_remote() {
            return Err(failure.into());
        }
        // An attempt to connect may fail at once.
        thread::sleep(pause);
        self.shared.reconnect();
        self.submit();
        Ok(is_new.then(|| JobNews::Notice(format!("{failure}; reconnecting, to go on from the lineage"))))
    }
}

impl Drop for RunningJob<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            self.shared.send(Request::Cancel(self.request.id));
        }
    }
}
