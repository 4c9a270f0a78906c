//! Tables for *plain* keys: integers and strings, alone or in records, which are equal just if their bytes are.
//!
//! A table holds copies of its keys outside the heap, so the collector never scans them and they keep no input alive.

mod dense;
mod table;
#[cfg(test)]
mod tests;
mod texts;

use std::{
    cell::{Cell, RefCell},
    iter,
    ops::Range,
    rc::Rc,
    slice,
};

pub use self::table::IfAbsent;
use self::{
    table::{AT_ONCE, Beside, Search, Table},
    texts::Texts,
};
use super::{Items, Machine, abi::Handle, bytes, items::WRITABLE};
use crate::{
    fault::Fault,
    ir::{Kind, Type},
};

/// Among other parts, a string follows its length in one byte, or else this byte and a word.
const LONG_STRING: u8 = u8::MAX;
/// Room for more keys than this is made only when they come.
const MAX_EXPECTED: usize = 1 << 19;

struct KeyTable {
    key: Type,
    /// It is chosen when the first keys come.
    form: Option<Form>,
    expected: usize,
    beside: Beside,
    /// The heap's sum, which includes this table.
    outside_bytes: Rc<Cell<usize>>,
}

impl Drop for KeyTable {
    fn drop(&mut self) {
        self.outside_bytes.update(|bytes| bytes - self.size().1);
    }
}

enum Form {
    Word(Table<1>),
    TwoWords(Table<2>),
    /// The bytes of a lone string, or of any other key's parts one after another.
    Short(Texts<2>),
    Longer(Texts<4>),
}

impl Machine<'_> {
    pub fn new_key_table(&mut self, key: Type, expected: usize) -> Result<Handle, Fault> {
        if !key.leaves.iter().all(|leaf| matches!(leaf.kind, Kind::Bool | Kind::Int | Kind::Char | Kind::String)) {
            return Err(Fault::fatal("these keys are not plain"));
        }
        self.heap.charge(size_of::<KeyTable>());
        self.heap
            .hold(Rc::new(RefCell::new(KeyTable {
                key,
                form: None,
                expected: expected.min(MAX_EXPECTED),
                beside: Beside::default(),
                outside_bytes: self.heap.outside_bytes.clone(),
            })))
            .map(Handle)
    }

    /// Has the table fetch the item at each number that it gives, as that will be wanted next.
    pub fn fetch_beside(&mut self, table: Handle, items: Items) -> Result<(), Fault> {
        let beside = Beside { address: items.address as usize, item_bytes: items.item.width() * 8 };
        self.key_table(table).map(|table| table.borrow_mut().beside = beside)
    }

    /// Writes the number of the key of each pair. Returns how many keys the table then has, and its bytes.
    pub fn number_keys(
        &mut self,
        table: Handle,
        pairs: Items,
        if_absent: IfAbsent,
        numbers: &mut [i64],
    ) -> Result<(usize, usize), Fault> {
        let numbers = numbers.get_mut(..pairs.length).filter(|numbers| !pairs.overlap(numbers)).ok_or_else(misuse)?;
        let table = self.key_table(table)?;
        let mut table = table.borrow_mut();
        if !matches!(&pairs.item.kind, Kind::Record(fields) if fields.first() == Some(&table.key)) {
            return Err(misuse());
        }
        let ((_, bytes_before), beside) = (table.size(), table.beside);
        let outcome = table.number(pairs, Search { if_absent, beside }, numbers);
        let (count, bytes) = table.size();
        self.heap.outside_bytes.update(|sum| sum - bytes_before + bytes);
        self.heap.charge(bytes.saturating_sub(bytes_before));
        outcome.map(|()| (count, bytes))
    }

    /// Copies of the keys that have these numbers.
    pub fn numbered_keys(&mut self, table: Handle, key: Type, numbers: Range<usize>) -> Result<Items, Fault> {
        let table = self.key_table(table)?;
        let table = table.borrow();
        let are_there = key == table.key && numbers.end <= table.size().0;
        let length = numbers.end.checked_sub(numbers.start).filter(|_| are_there).ok_or_else(misuse)?;
        let address = self.heap.allocate(key.layout, length)?;
        // SAFETY: the array is new, and nothing else refers to it.
        let words = unsafe { slice::from_raw_parts_mut(address, length * key.width()) };
        match &table.form {
            None => {}
            Some(Form::Word(table)) => words.copy_from_slice(table.rows()[numbers].as_flattened()),
            Some(Form::TwoWords(table)) => words.copy_from_slice(table.rows()[numbers].as_flattened()),
            Some(Form::Short(texts)) => self.split_keys(key, texts.keys(numbers), words)?,
            Some(Form::Longer(texts)) => self.split_keys(key, texts.keys(numbers), words)?,
        }
        Ok(Items { address, length, owner: WRITABLE, item: key })
    }

    /// Turns the bytes of keys back into their words. The strings all point into one copy.
    fn split_keys<'k>(
        &mut self,
        key: Type,
        keys: impl Iterator<Item = &'k [u8]> + Clone,
        words: &mut [u64],
    ) -> Result<(), Fault> {
        let mut all = Vec::with_capacity(words.len() * 8);
        keys.clone().for_each(|joined| bytes::append(&mut all, joined));
        let mut end = self.heap.store_bytes([all.as_slice()].into_iter(), all.len())?;
        for (mut joined, row) in iter::zip(keys, words.chunks_exact_mut(key.width().max(1))) {
            end += joined.len();
            if is_lone_string(key) {
                row.copy_from_slice(&[(end - joined.len()) as u64, joined.len() as u64]);
                continue;
            }
            for leaf in &key.leaves {
                let mut take = |length| joined.split_off(..length).expect("the key was joined from these parts");
                if !matches!(leaf.kind, Kind::String) {
                    row[leaf.offset] = bytemuck::pod_read_unaligned(take(8));
                    continue;
                }
                let short = take(1)[0];
                let length = if short == LONG_STRING { bytemuck::pod_read_unaligned(take(8)) } else { short.into() };
                take(length);
                row[leaf.offset..][..2].copy_from_slice(&[(end - joined.len() - length) as u64, length as u64]);
            }
        }
        Ok(())
    }

    fn key_table(&self, handle: Handle) -> Result<Rc<RefCell<KeyTable>>, Fault> {
        self.held(handle)?.downcast().map_err(|_| misuse())
    }
}

impl KeyTable {
    fn size(&self) -> (usize, usize) {
        match &self.form {
            None => (0, 0),
            Some(Form::Word(table)) => (table.rows().len(), table.bytes()),
            Some(Form::TwoWords(table)) => (table.rows().len(), table.bytes()),
            Some(Form::Short(texts)) => texts.size(),
            Some(Form::Longer(texts)) => texts.size(),
        }
    }

    fn number(&mut self, pairs: Items, search: Search, numbers: &mut [i64]) -> Result<(), Fault> {
        let (key, words, stride) = (self.key, pairs.as_words(), pairs.item.width());
        let row = |index: usize| &words[index * stride..][..key.width()];
        // SAFETY: each use passes the words of a string in `pairs`, which are alive. An empty one may have any address.
        let text = |string: &[u64]| unsafe { slice::from_raw_parts(string[0].max(1) as *const u8, string[1] as usize) };
        if is_lone_string(key) {
            return self.number_texts(|index| text(&words[index * stride..][..2]), search, numbers);
        }
        if key.spans().next().is_none() {
            match (key.width(), &mut self.form) {
                (1, form @ None) => *form = Some(Form::Word(Table::new(self.expected))),
                (2, form @ None) => *form = Some(Form::TwoWords(Table::new(self.expected))),
                _ => {}
            }
            return match &mut self.form {
                Some(Form::Word(table)) => number_words(table, words, stride, search, numbers),
                Some(Form::TwoWords(table)) => number_words(table, words, stride, search, numbers),
                _ => self.number_texts(|index| bytemuck::cast_slice(row(index)), search, numbers),
            };
        }
        let (mut joined, mut ends) = (Vec::with_capacity(words.len() * 8), Vec::with_capacity(pairs.length + 1));
        ends.push(0);
        for row in (0..pairs.length).map(row) {
            for leaf in &key.leaves {
                match (&leaf.kind, &row[leaf.offset..]) {
                    (Kind::String, string) => {
                        joined.push(string[1].min(LONG_STRING.into()) as u8);
                        if string[1] >= LONG_STRING.into() {
                            joined.extend(string[1].to_ne_bytes());
                        }
                        bytes::append(&mut joined, text(string));
                    }
                    (_, word) => joined.extend(word[0].to_ne_bytes()),
                }
            }
            ends.push(joined.len());
        }
        self.number_texts(|index| &joined[ends[index]..ends[index + 1]], search, numbers)
    }

    fn number_texts<'k>(
        &mut self,
        key: impl Fn(usize) -> &'k [u8],
        search: Search,
        numbers: &mut [i64],
    ) -> Result<(), Fault> {
        let form = self.form.get_or_insert_with(|| {
            let long = (0..numbers.len()).filter(|&index| key(index).len() > Texts::<2>::LONGEST_SHORT).count();
            if long * 16 < numbers.len() {
                Form::Short(Texts::new(self.expected))
            } else {
                Form::Longer(Texts::new(self.expected))
            }
        });
        match form {
            Form::Short(texts) => texts.number(key, search, numbers),
            Form::Longer(texts) => texts.number(key, search, numbers),
            Form::Word(_) | Form::TwoWords(_) => unreachable!("the type of the keys decides between words and texts"),
        }
    }
}

/// The keys are `stride` words apart.
fn number_words<const WIDTH: usize>(
    table: &mut Table<WIDTH>,
    words: &[u64],
    stride: usize,
    search: Search,
    numbers: &mut [i64],
) -> Result<(), Fault> {
    let mut rows = Vec::with_capacity(numbers.len().min(AT_ONCE));
    iter::zip(words.chunks(AT_ONCE * stride), numbers.chunks_mut(AT_ONCE)).try_for_each(|(words, numbers)| {
        rows.clear();
        rows.extend(words.chunks_exact(stride).map(|pair| *pair.first_chunk().expect("a pair starts with its key")));
        table.number(&rows, &mut (), search, numbers)
    })
}

fn is_lone_string(key: Type) -> bool {
    matches!(key.leaves.as_slice(), [only] if matches!(only.kind, Kind::String))
}

fn misuse() -> Fault {
    Fault::fatal("a table of keys was used with other keys than its own")
}
