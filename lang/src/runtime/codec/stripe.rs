//! Records of any type as plain numbers and strings, in a batch that holds one `Stripe` of the prelude.

use std::{iter, ops::Range, sync::LazyLock};

use super::{decode::Reader, encode::within_limit};
use crate::{
    fault::Fault,
    host::Batch,
    ir::{Kind, Type},
};

/// The values of some records. `prelude/formats/stripes.rdd` says where each lies, for reading and for writing.
#[derive(Default)]
pub struct Stripe {
    pub rows: usize,
    /// For each node of the schema, where its values start, and the number of its first child.
    pub starts: Vec<i64>,
    pub children: Vec<i64>,
    /// These include booleans, times and durations.
    pub ints: Vec<i64>,
    pub doubles: Vec<f64>,
    pub strings: StripeStrings,
}

/// Each is valid UTF-8, which generated code relies on.
#[derive(Default)]
pub struct StripeStrings {
    ends: Vec<usize>,
    bytes: Vec<u8>,
}

static TYPE: LazyLock<Type> = LazyLock::new(|| {
    let array = |item| Type::new(Kind::Array(Type::new(item)));
    let ints = array(Kind::Int);
    Type::record([Type::new(Kind::Int), ints, ints, ints, array(Kind::Double), array(Kind::String)])
});

impl Stripe {
    /// About how much memory its values take.
    pub fn bytes(&self) -> usize {
        (self.ints.len() + self.doubles.len() + self.strings.count()) * size_of::<u64>() + self.strings.bytes.len()
    }

    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        for numbers in [&mut self.starts, &mut self.children, &mut self.ints] {
            numbers.clear();
        }
        self.doubles.clear();
        self.strings.truncate(0);
    }

    pub fn encode(&self) -> Result<Batch, Fault> {
        let numbers = self.numbers();
        let StripeStrings { ends, bytes } = &self.strings;
        let (offset_words, byte_words) = ((ends.len() + 1).div_ceil(2), bytes.len().div_ceil(8));
        let header = [TYPE.fingerprint, 1, self.rows as u64];
        let number_words: usize = numbers.iter().map(|numbers| 1 + numbers.len()).sum();
        let words = within_limit(header.len() + number_words + 1 + offset_words + byte_words)?;

        let mut batch: Batch = iter::repeat_n(0, words).collect();
        let mut room = Batch::get_mut(&mut batch).expect("it is new");
        let mut take = |words: usize| room.split_off_mut(..words).expect("the words were added up");
        // The offsets of a lone array are 0 and its length.
        let offsets = |length: usize| (length as u64) << 32;
        take(header.len()).copy_from_slice(&header);
        for numbers in numbers {
            take(1)[0] = offsets(numbers.len());
            take(numbers.len()).copy_from_slice(numbers);
        }
        take(1)[0] = offsets(ends.len());
        let string_ends = &mut bytemuck::cast_slice_mut::<_, u32>(take(offset_words))[1..];
        string_ends.iter_mut().zip(ends).for_each(|(room, &end)| *room = end as u32);
        bytemuck::cast_slice_mut(take(byte_words))[..bytes.len()].copy_from_slice(bytes);
        Ok(batch)
    }

    fn numbers(&self) -> [&[u64]; 4] {
        let [starts, children, ints] =
            [&self.starts, &self.children, &self.ints].map(|ints| bytemuck::cast_slice(ints));
        [starts, children, ints, bytemuck::cast_slice(&self.doubles)]
    }

    pub fn decode(batch: &Batch) -> Result<Self, Fault> {
        fn array<T: bytemuck::Pod>(reader: &mut Reader) -> Result<Vec<T>, Fault> {
            let (_, length) = reader.offsets::<u32>(1)?;
            Ok(reader.take(length)?.to_vec())
        }
        let reader = &mut Reader::open(batch, *TYPE)?;
        let rows = reader.take::<u64>(1)?[0] as usize;
        let (starts, children, ints, doubles) = (array(reader)?, array(reader)?, array(reader)?, array(reader)?);
        let (_, count) = reader.offsets::<u32>(1)?;
        let (offsets, length) = if count == 0 { (&[][..], 0) } else { reader.offsets::<u32>(count)? };
        let (bytes, mut strings) = (reader.take::<u8>(length)?, StripeStrings::default());
        let texts = offsets.array_windows().map(|&[start, end]| &bytes[start as usize..end as usize]);
        strings.extend(texts).map_err(|_| super::decode::damaged())?;
        Ok(Self { rows, starts, children, ints, doubles, strings })
    }
}

impl StripeStrings {
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    pub fn push(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
        self.ends.push(self.bytes.len());
    }

    /// Adds all of `texts`, or else none, and gives the position of the first that is not UTF-8.
    pub fn extend<'a>(&mut self, texts: impl Iterator<Item = &'a [u8]>) -> Result<(), usize> {
        let (first, start) = (self.ends.len(), self.bytes.len());
        self.ends.extend(texts.map(|text| {
            self.bytes.extend_from_slice(text);
            self.bytes.len()
        }));
        let is_cut_well = |text: &str| self.ends[first..].iter().all(|end| text.is_char_boundary(end - start));
        if simdutf8::basic::from_utf8(&self.bytes[start..]).is_ok_and(is_cut_well) {
            return Ok(());
        }
        let invalid = self.spans().skip(first).position(|span| str::from_utf8(&self.bytes[span]).is_err());
        self.truncate(first);
        Err(invalid.unwrap_or_default())
    }

    /// Where each string lies in [`StripeStrings::as_bytes`].
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn truncate(&mut self, count: usize) {
        self.ends.truncate(count);
        self.bytes.truncate(self.ends.last().map_or(0, |&end| end));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_that_is_split_between_two_strings_is_refused() {
        let mut strings = StripeStrings::default();
        strings.push("kept");
        assert_eq!(strings.extend([&b"fine"[..], b"\xc3", b"\xa9"].into_iter()), Err(1));
        assert_eq!((strings.count(), strings.as_bytes()), (1, &b"kept"[..]));
    }
}
