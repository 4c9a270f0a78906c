//! Asks the NameNode which hosts have each block of a file. `hdfs-native` makes the same call, but hides the answer.

use std::{io, sync::Arc};

use hadoop_native::{
    config::Configuration,
    rpc::{RpcConnection, RpcConnectionSettings},
    security::KerberosServerPrincipal,
};
use prost::Message;
use tokio::sync::Mutex;

use crate::{
    files::Block,
    remote::{first_line, waiting::RUNTIME},
};

pub struct Locator {
    service: String,
    name_nodes: Vec<String>,
    config: Configuration,
    /// To the NameNode that answered last.
    connection: Mutex<Option<Arc<RpcConnection<()>>>>,
}

impl Locator {
    pub fn new(service: String, name_nodes: Vec<String>, config: Configuration) -> Self {
        Self { service, name_nodes, config, connection: Mutex::default() }
    }

    pub async fn blocks(&self, path: &str, length: u64) -> io::Result<Vec<Block>> {
        let request = Request { src: path.to_owned(), offset: 0, length }.encode_length_delimited_to_vec();
        let known = self.connection.lock().await.clone();
        if let Some(connection) = known
            && let Ok(blocks) = call(&connection, &request).await
        {
            return Ok(blocks);
        }
        let mut problems = Vec::new();
        for address in &self.name_nodes {
            let ask = async {
                let connection = self.connect(address).await?;
                let blocks = call(&connection, &request).await?;
                *self.connection.lock().await = Some(Arc::new(connection));
                io::Result::Ok(blocks)
            };
            match ask.await {
                Ok(blocks) => return Ok(blocks),
                Err(cause) => problems.push(format!("{address}: {}", first_line(&cause.to_string()))),
            }
        }
        Err(io::Error::other(format!("no NameNode says where its blocks are ({})", problems.join("; "))))
    }

    /// It signs in as the client does.
    async fn connect(&self, address: &str) -> io::Result<RpcConnection<()>> {
        let principal = match self.config.get("dfs.namenode.kerberos.principal").map(str::trim) {
            Some(principal) if !principal.is_empty() => KerberosServerPrincipal::Configured(principal.to_owned()),
            _ => KerberosServerPrincipal::Pattern(
                self.config.get("dfs.namenode.kerberos.principal.pattern").unwrap_or("*").to_owned(),
            ),
        };
        let settings = RpcConnectionSettings {
            protocol: "org.apache.hadoop.hdfs.protocol.ClientProtocol",
            token_kind: "HDFS_DELEGATION_TOKEN",
            token_service: &format!("ha-hdfs:{}", self.service),
            token_service_aliases: &[self.config.token_service(address), address.to_owned()],
            effective_user: None,
            auth: None,
            token: None,
            server_principal: Some(principal),
        };
        RpcConnection::connect(address, settings, None, &self.config, RUNTIME.handle()).await.map_err(io::Error::other)
    }
}

async fn call(connection: &RpcConnection<()>, request: &[u8]) -> io::Result<Vec<Block>> {
    let response = connection.call("getBlockLocations", request).await.map_err(io::Error::other)?;
    let blocks = Response::decode_length_delimited(response)?.locations.unwrap_or_default().blocks;
    let hosts = |replicas: Vec<DataNode>| replicas.into_iter().map(|node| node.id.ip_addr).collect();
    Ok(blocks.into_iter().map(|block| Block { start: block.offset, hosts: hosts(block.locs) }).collect())
}

// The fields that matter here, of the messages in Hadoop's ClientNamenodeProtocol.proto and hdfs.proto.

#[derive(Message)]
struct Request {
    #[prost(string, required, tag = "1")]
    src: String,
    #[prost(uint64, required, tag = "2")]
    offset: u64,
    #[prost(uint64, required, tag = "3")]
    length: u64,
}

#[derive(Message)]
struct Response {
    #[prost(message, optional, tag = "1")]
    locations: Option<LocatedBlocks>,
}

#[derive(Message)]
struct LocatedBlocks {
    #[prost(message, repeated, tag = "2")]
    blocks: Vec<LocatedBlock>,
}

#[derive(Message)]
struct LocatedBlock {
    #[prost(uint64, required, tag = "2")]
    offset: u64,
    #[prost(message, repeated, tag = "3")]
    locs: Vec<DataNode>,
}

#[derive(Message)]
struct DataNode {
    #[prost(message, required, tag = "1")]
    id: DataNodeId,
}

#[derive(Message)]
struct DataNodeId {
    #[prost(string, required, tag = "1")]
    ip_addr: String,
}
