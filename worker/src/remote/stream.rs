//! Reads ranges of a remote file, in as few requests as it can.

use std::{
    io::{self, Read},
    ops::Range,
    sync::Arc,
};

use bytes::{Buf, Bytes};
use futures_util::{TryStreamExt, stream::BoxStream};

use super::{Content, waiting::wait};
use crate::files::BlockMap;

/// How much a glance asks for at first. It is enough to tell a format, or to find the end of most lines.
pub(super) const GLANCE_BYTES: u64 = 16 << 10;
/// How many times more it asks for each time that it goes on.
const GLANCE_GROWTH: u64 = 8;

/// An open file. Only the process that fixed it knows its head and its blocks.
pub struct RemoteFile {
    pub(super) content: Arc<dyn Content>,
    /// Its first bytes.
    pub(super) head: Bytes,
    pub blocks: BlockMap,
}

impl RemoteFile {
    pub(super) fn new(content: impl Content + 'static) -> Self {
        Self { content: Arc::new(content), head: Bytes::new(), blocks: BlockMap::NONE }
    }

    /// Asks for all of `bytes` at the first read.
    pub fn range(&self, bytes: Range<u64>) -> RemoteRange {
        let in_head = |offset: u64| offset.min(self.head.len() as u64) as usize;
        let received = self.head.slice(in_head(bytes.start.min(bytes.end))..in_head(bytes.end));
        let unreceived = bytes.start + received.len() as u64..bytes.end;
        RemoteRange { content: self.content.clone(), received, unreceived, request_bytes: u64::MAX, response: None }
    }

    /// Asks for little of `bytes`, and for more each time that it has all been read.
    pub fn glance(&self, bytes: Range<u64>) -> RemoteRange {
        RemoteRange { request_bytes: GLANCE_BYTES, ..self.range(bytes) }
    }

    pub(super) fn read(&self, bytes: Range<u64>) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        self.range(bytes).read_to_end(&mut content).map(|_| content)
    }
}

pub struct RemoteRange {
    content: Arc<dyn Content>,
    received: Bytes,
    unreceived: Range<u64>,
    /// The most that the next request asks for.
    request_bytes: u64,
    /// One that has given some bytes, with the offset at which it will end.
    response: Option<(BoxStream<'static, io::Result<Bytes>>, u64)>,
}

impl RemoteRange {
    fn receive(&mut self) -> io::Result<Bytes> {
        // Servers drop a connection that a slow task leaves idle. So only a request that gives nothing is a failure.
        if let Some((response, _)) = &mut self.response
            && let Ok(Some(bytes)) = wait(response.try_next())
        {
            return Ok(bytes);
        }
        let end = self.unreceived.end.min(self.unreceived.start.saturating_add(self.request_bytes));
        self.request_bytes = self.request_bytes.saturating_mul(GLANCE_GROWTH);
        let (response, _) = self.response.insert((self.content.stream(self.unreceived.start..end), end));
        wait(response.try_next())?.ok_or_else(|| io::Error::other("the server sent less than it was asked for"))
    }
}

impl Read for RemoteRange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.received.is_empty() && !self.unreceived.is_empty() {
            self.received = self.receive()?;
            self.unreceived.start += self.received.len() as u64;
            // Only a response that is read to its end gives its connection back for the next request.
            if let Some((mut response, _)) = self.response.take_if(|(_, end)| self.unreceived.start >= *end) {
                let _ = wait(response.try_next());
            }
        }
        let count = self.received.len().min(buffer.len());
        self.received.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use futures_util::{StreamExt, stream};

    use super::*;

    /// Each byte is its own offset. Every response breaks off after `.0` bytes.
    struct Flaky(u64, Arc<Mutex<Vec<Range<u64>>>>);

    impl Content for Flaky {
        fn stream(&self, bytes: Range<u64>) -> BoxStream<'static, io::Result<Bytes>> {
            self.1.lock().unwrap().push(bytes.clone());
            let sent: Bytes = bytes.take(self.0 as usize).map(|offset| offset as u8).collect();
            let sent = Some(sent).filter(|sent| !sent.is_empty());
            stream::iter(sent.map(Ok).into_iter().chain([Err(io::Error::other("reset"))])).boxed()
        }
    }

    #[test]
    fn a_response_that_breaks_off_is_resumed_while_that_helps() {
        let requests = Arc::default();
        let file = RemoteFile { head: vec![0, 1, 2].into(), ..RemoteFile::new(Flaky(4, Arc::clone(&requests))) };
        assert_eq!(file.read(1..12).unwrap(), Vec::from_iter(1..12));
        assert_eq!(file.read(0..2).unwrap(), [0, 1]);
        assert_eq!(*requests.lock().unwrap(), [3..12, 7..12, 11..12]);
        assert_eq!(RemoteFile::new(Flaky(0, requests)).read(0..1).unwrap_err().to_string(), "reset");
    }

    #[test]
    fn a_glance_asks_for_more_each_time() {
        let requests = Arc::default();
        let mut glance = RemoteFile::new(Flaky(u64::MAX, Arc::clone(&requests))).glance(0..1 << 30);
        glance.read_exact(&mut [0; GLANCE_BYTES as usize + 1]).unwrap();
        assert_eq!(*requests.lock().unwrap(), [0..GLANCE_BYTES, GLANCE_BYTES..9 * GLANCE_BYTES]);
    }
}
