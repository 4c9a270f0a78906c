//! A TLS connection that carries frames: a length of four bytes, and that many bytes.
//!
//! Every wait has a deadline, which any progress renews. So a long message counts as a sign of life while it travels,
//! and heartbeats are needed only when there is nothing else to send.

use std::{
    convert::Infallible,
    io::{self, ErrorKind},
    net::SocketAddr,
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufWriter, ReadHalf, WriteHalf},
    net::{TcpListener, TcpStream},
    sync::mpsc::UnboundedReceiver,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_rustls::TlsStream;

use super::Secret;
use crate::wire::{self, WireError};

/// Both ends must have the same. The number changes with any message, with the IR, or with the layout of a batch.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (protocol 3)");
/// The other end is given up after this long without a byte.
pub const SILENCE_LIMIT: Duration = Duration::from_secs(10);
/// The most batches and text that fit in a frame however they are encoded.
pub const MAX_PAYLOAD_BYTES: usize = 768 << 20;

const MAX_FRAME_BYTES: usize = wire::MAX_DECODED_BYTES;
const MAX_VERSION_BYTES: usize = 100;
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(4);
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
/// In the place of a length.
const HEARTBEAT: u32 = u32::MAX;
/// Memory is claimed, and deadlines are renewed, in steps of this size.
const CHUNK_BYTES: usize = 64 << 10;

pub struct Link {
    reader: Reader,
    writer: Writer,
    pub local: SocketAddr,
    pub peer: SocketAddr,
}

impl Link {
    pub async fn connect(address: &str, secret: &Secret) -> Result<Self, LinkError> {
        Self::connect_as(VERSION, address, secret).await
    }

    /// Connects as a program of any version.
    pub async fn connect_as(version: &str, address: &str, secret: &Secret) -> Result<Self, LinkError> {
        within(HANDSHAKE_LIMIT, async {
            let socket = TcpStream::connect(address).await?;
            let name = socket.peer_addr()?.ip().into();
            Self::greet(secret.connector.connect(name, socket).await?.into(), version).await
        })
        .await
    }

    async fn accept(socket: TcpStream, secret: &Secret) -> Result<Self, LinkError> {
        within(HANDSHAKE_LIMIT, async { Self::greet(secret.acceptor.accept(socket).await?.into(), VERSION).await })
            .await
    }

    /// The first frame each way is a version, as plain text, which every version can read.
    async fn greet(stream: TlsStream<TcpStream>, ours: &str) -> Result<Self, LinkError> {
        let (socket, _) = stream.get_ref();
        socket.set_nodelay(true)?;
        let (local, peer) = (socket.local_addr()?, socket.peer_addr()?);
        let (reader, writer) = tokio::io::split(stream);
        let writer = Writer(BufWriter::with_capacity(CHUNK_BYTES, writer));
        let mut link = Self { reader: Reader(reader), writer, local, peer };
        link.write_frame(ours.as_bytes()).await?;
        link.flush().await?;
        let theirs = link.reader.frame(MAX_VERSION_BYTES).await?;
        if theirs != ours.as_bytes() {
            return Err(LinkError::Version { ours: ours.to_owned(), theirs: theirs.escape_ascii().to_string() });
        }
        Ok(link)
    }

    pub async fn send<T: Serialize>(&mut self, message: &T) -> Result<(), LinkError> {
        self.write_frame(&wire::encode(message)).await?;
        self.flush().await
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T, LinkError> {
        Ok(wire::decode(&self.read_frame().await?)?)
    }

    /// The frame may wait in a buffer until the next flush.
    pub async fn write_frame(&mut self, bytes: &[u8]) -> Result<(), LinkError> {
        self.writer.frame(bytes).await
    }

    pub async fn flush(&mut self) -> Result<(), LinkError> {
        self.writer.flush().await
    }

    pub async fn read_frame(&mut self) -> Result<Vec<u8>, LinkError> {
        self.reader.frame(MAX_FRAME_BYTES).await
    }

    /// Passes messages both ways, with heartbeats, until `outgoing` ends or the link fails.
    pub(super) async fn relay<Out: Serialize, In: DeserializeOwned>(
        self,
        mut outgoing: UnboundedReceiver<Out>,
        mut deliver: impl FnMut(In),
    ) -> Result<(), LinkError> {
        let Self { mut reader, mut writer, .. } = self;
        let sending = async {
            loop {
                match timeout(HEARTBEAT_INTERVAL, outgoing.recv()).await {
                    Ok(Some(message)) => writer.frame(&wire::encode(&message)).await?,
                    Ok(None) => return writer.flush().await,
                    Err(_) => writer.write(&HEARTBEAT.to_le_bytes()).await?,
                }
                if outgoing.is_empty() {
                    writer.flush().await?;
                }
            }
        };
        let receiving = async {
            loop {
                deliver(wire::decode(&reader.frame(MAX_FRAME_BYTES).await?)?);
            }
        };
        // What has arrived is delivered before a failure to send is believed.
        tokio::select! {
            biased;
            outcome = receiving => outcome,
            outcome = sending => outcome,
        }
    }
}

/// Serves every caller that has the secret and this version. Dropping the future closes their links.
pub async fn accept_links<F: Future<Output = ()> + Send>(
    listener: TcpListener,
    secret: Secret,
    serve: impl Fn(Link) -> F + Clone + Send + 'static,
) -> Infallible {
    let mut links = JoinSet::new();
    loop {
        let (socket, peer) = match listener.accept().await {
            Ok(caller) => caller,
            Err(error) => {
                // Descriptors may have run out, and trying again at once would only spin.
                tracing::warn!("cannot accept a connection: {error}");
                sleep(HEARTBEAT_INTERVAL).await;
                continue;
            }
        };
        while links.try_join_next().is_some() {}
        let (secret, serve) = (secret.clone(), serve.clone());
        links.spawn(async move {
            match Link::accept(socket, &secret).await {
                Ok(link) => serve(link).await,
                Err(error) => tracing::warn!("refused {peer}: {error}"),
            }
        });
    }
}

struct Reader(ReadHalf<TlsStream<TcpStream>>);

impl Reader {
    async fn frame(&mut self, limit: usize) -> Result<Vec<u8>, LinkError> {
        let length = loop {
            match within(SILENCE_LIMIT, self.0.read_u32_le()).await? {
                HEARTBEAT => {}
                length => break length as usize,
            }
        };
        if length > limit {
            return Err(LinkError::TooLarge { length, limit });
        }
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let start = bytes.len();
            bytes.resize(length.min(start + CHUNK_BYTES), 0);
            within(SILENCE_LIMIT, self.0.read_exact(&mut bytes[start..])).await?;
        }
        Ok(bytes)
    }
}

struct Writer(BufWriter<WriteHalf<TlsStream<TcpStream>>>);

impl Writer {
    async fn frame(&mut self, bytes: &[u8]) -> Result<(), LinkError> {
        if bytes.len() > MAX_FRAME_BYTES {
            return Err(LinkError::TooLarge { length: bytes.len(), limit: MAX_FRAME_BYTES });
        }
        self.write(&(bytes.len() as u32).to_le_bytes()).await?;
        self.write(bytes).await
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), LinkError> {
        for chunk in bytes.chunks(CHUNK_BYTES) {
            within(SILENCE_LIMIT, self.0.write_all(chunk)).await?;
        }
        Ok(())
    }

    async fn flush(&mut self) -> Result<(), LinkError> {
        within(SILENCE_LIMIT, self.0.flush()).await
    }
}

async fn within<T, E: Into<LinkError>>(
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, LinkError> {
    timeout(limit, work).await.map_err(|_| LinkError::Silent(limit))?.map_err(Into::into)
}

/// Reads as a remark about the other end.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the connection closed")]
    Closed,
    #[error("it was silent for {} s", .0.as_secs())]
    Silent(Duration),
    #[error("it has another secret")]
    WrongSecret,
    #[error("it runs rddsh {theirs}, and this is rddsh {ours}")]
    Version { ours: String, theirs: String },
    #[error("a message of {length} bytes is over the limit of {limit}")]
    TooLarge { length: usize, limit: usize },
    #[error(transparent)]
    Malformed(#[from] WireError),
    #[error("what it sent is damaged, or is not from rddsh ({0})")]
    Tls(rustls::Error),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for LinkError {
    fn from(error: io::Error) -> Self {
        use rustls::{AlertDescription::UnknownCA, Error};
        match (error.get_ref().and_then(|inner| inner.downcast_ref()), error.kind()) {
            (Some(Error::InvalidCertificate(_) | Error::AlertReceived(UnknownCA)), _) => Self::WrongSecret,
            (Some(other), _) => Self::Tls(other.clone()),
            (None, ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe) => Self::Closed,
            (None, _) => Self::Io(error),
        }
    }
}
