//! A toy language over numbers, to stand for the closures and records that the engine only carries.

use crate::{Blob, Blobs, Closure, Codec};

/// A closure is its kind, as code, and one captured number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Toy {
    Read,
    Write,
    /// Mixes this number, the partition and all side inputs into each record.
    Mix(u64),
    /// Fails in the partitions whose bits are set.
    Fail(u64),
    Scatter,
}

impl Toy {
    pub fn ship(self, blobs: &mut Blobs) -> Closure {
        let (code, captured) = match self {
            Self::Read => (0, 0),
            Self::Write => (1, 0),
            Self::Mix(salt) => (2, salt),
            Self::Fail(mask) => (3, mask),
            Self::Scatter => (4, 0),
        };
        Closure { code: blobs.add(Blob::new([code].into())), captures: blobs.add(Blob::new([captured].into())) }
    }

    pub fn load(code: &[u64], captures: &[u64]) -> Self {
        [Self::Read, Self::Write, Self::Mix(captures[0]), Self::Fail(captures[0]), Self::Scatter][code[0] as usize]
    }

    pub fn codec(blobs: &mut Blobs) -> Codec {
        Codec { read: Self::Read.ship(blobs), write: Self::Write.ship(blobs) }
    }

    /// How many side inputs the step reads.
    pub fn sides(self) -> usize {
        match self {
            Self::Mix(salt) => (salt % 3) as usize,
            _ => 0,
        }
    }

    /// Runs a narrow step. A fault is the number of the partition.
    pub fn apply(self, partition: usize, records: &[u64], sides: &[Vec<u64>]) -> Result<Vec<u64>, usize> {
        let mix = |a: u64, b: u64| (a ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23);
        match self {
            Self::Mix(salt) => {
                let salt = sides.iter().flatten().copied().fold(mix(salt, partition as u64), mix);
                Ok(records.iter().map(|&record| mix(record, salt)).collect())
            }
            Self::Fail(mask) if mask >> (partition % 64) & 1 == 1 => Err(partition),
            Self::Fail(_) => Ok(records.to_vec()),
            _ => panic!("{self:?} is not a narrow step"),
        }
    }
}

/// The records that `Toy::Scatter` writes to one bucket.
pub fn bucket(records: &[u64], bucket: usize, buckets: usize) -> Vec<u64> {
    records.iter().copied().filter(|record| *record as usize % buckets == bucket).collect()
}
