//! The encoding of everything that passes between shell, master and workers. No other module calls bincode.

use std::sync::Arc;

use bincode::config::{self, Config};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::blob::Batch;

/// The most memory that one decoded value may claim. Without a limit, a damaged length aborts in the allocator.
pub const MAX_DECODED_BYTES: usize = 1 << 30;

/// An encoded value, whose type only its sender and its last receiver know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opaque(Arc<[u8]>);

impl Opaque {
    /// # Panics
    /// If `value` refuses to be serialized, as a `PathBuf` may. Send paths as `OsString`s.
    pub fn encode<T: Serialize>(value: &T) -> Self {
        Self(encode(value).into())
    }

    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, WireError> {
        decode(&self.0)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.len()
    }

    /// The same bytes as whole words, led by their count, so that they can travel as a blob.
    pub fn to_batch(&self) -> Batch {
        let mut words = vec![0; 1 + self.0.len().div_ceil(size_of::<u64>())];
        words[0] = self.0.len() as u64;
        bytemuck::cast_slice_mut(&mut words[1..])[..self.0.len()].copy_from_slice(&self.0);
        words.into()
    }
}

/// Decodes what [`Opaque::to_batch`] made.
pub fn decode_batch<T: DeserializeOwned>(batch: &[u64]) -> Result<T, WireError> {
    let (&length, words) = batch.split_first().ok_or(WireError::WrongLength)?;
    let bytes: &[u8] = bytemuck::cast_slice(words);
    decode(usize::try_from(length).ok().and_then(|length| bytes.get(..length)).ok_or(WireError::WrongLength)?)
}

pub(crate) fn encode<T: Serialize>(value: &T) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, settings()).expect("plain data can always be encoded")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, WireError> {
    let (value, used) = bincode::serde::decode_from_slice(bytes, settings())?;
    if used == bytes.len() { Ok(value) } else { Err(WireError::WrongLength) }
}

fn settings() -> impl Config {
    config::standard().with_limit::<MAX_DECODED_BYTES>()
}

#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error("cannot decode a message: {0}")]
    Decode(#[from] bincode::error::DecodeError),
    #[error("cannot decode a message: its length does not match its content")]
    WrongLength,
}

#[cfg(test)]
mod tests {
    use bincode::error::DecodeError;
    use proptest::prelude::*;

    use super::*;
    use crate::Task;

    #[test]
    fn a_huge_length_is_refused_before_it_is_allocated() {
        let decoded = Opaque::encode(&(1_u64 << 60)).decode::<String>();
        assert!(matches!(decoded, Err(WireError::Decode(DecodeError::LimitExceeded))), "{decoded:?}");
    }

    #[test]
    fn trailing_bytes_are_refused() {
        assert!(matches!(Opaque::encode(&(1_u8, 2_u8)).decode::<u8>(), Err(WireError::WrongLength)));
    }

    proptest! {
        #[test]
        fn values_survive_as_batches(text: String) {
            prop_assert_eq!(decode_batch::<String>(&Opaque::encode(&text).to_batch()).unwrap(), text);
        }

        #[test]
        fn any_bytes_decode_without_a_panic(bytes: Vec<u8>, words: Vec<u64>) {
            let _ = Opaque(bytes.into()).decode::<Task>();
            let _ = decode_batch::<Task>(&words);
        }
    }
}
