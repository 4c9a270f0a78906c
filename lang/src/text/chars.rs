//! Strings as sequences of Unicode scalar values, and Java's tests on those.

use std::sync::LazyLock;

use regex_syntax::hir::ClassUnicode;

use super::{
    scan::{is_ascii, is_continuation},
    unicode,
};

/// So many bytes from the start of a text are counted afresh each time, which is quicker than remembering.
const NEAR: usize = 64;
/// The same for text that proves to be ASCII.
const LINE: usize = 256;
/// The farthest that a loop is taken to move in one step.
const STEP: usize = 16;
/// The long texts that are remembered at once.
const REMEMBERED: usize = 4;

/// Converts between the indexes of characters and their byte offsets.
///
/// It remembers where it last was in the last few long texts, so a loop over one, in either direction, is linear.
/// It knows a text by address and length: call [`clear`](Self::clear) whenever memory may have been reused.
#[derive(Default)]
pub struct CharIndex {
    /// The most recently used comes first.
    texts: [Visited; REMEMBERED],
}

#[derive(Clone, Copy, Default)]
struct Visited {
    address: usize,
    length: usize,
    count: Option<usize>,
    /// Two, for the loops that work from both ends or compare two places.
    cursors: [Cursor; 2],
}

/// The index of a character and its byte offset.
#[derive(Clone, Copy, Default)]
struct Cursor {
    index: usize,
    offset: usize,
}

impl CharIndex {
    /// Forgets every text.
    #[inline]
    pub fn clear(&mut self) {
        for visited in &mut self.texts {
            visited.length = 0;
        }
    }

    /// The number of characters in `text`.
    #[inline]
    pub fn count(&mut self, text: &str) -> usize {
        if text.len() <= LINE && is_ascii(text.as_bytes()) {
            text.len()
        } else if text.len() <= NEAR {
            text.chars().count()
        } else {
            *self.visit(text).count.get_or_insert_with(|| count(text))
        }
    }

    /// The offset of the character at `index`, which may equal the count.
    #[inline]
    pub fn byte_offset(&mut self, text: &str, index: usize) -> Option<usize> {
        // An ASCII byte is never followed by the middle of a character.
        if index <= LINE && is_ascii(text.as_bytes().get(..index)?) { Some(index) } else { self.seek(text, index) }
    }

    fn seek(&mut self, text: &str, index: usize) -> Option<usize> {
        if index > text.len() || text.len() <= NEAR {
            return forward(text, index);
        }
        let visited = self.visit(text);
        if visited.count == Some(text.len()) {
            return Some(index);
        }
        let cursor = visited.nearest(|cursor| cursor.index.abs_diff(index));
        let offset = match index.checked_sub(cursor.index) {
            Some(ahead) => cursor.offset + forward(&text[cursor.offset..], ahead)?,
            None => text[..cursor.offset].char_indices().nth_back(cursor.index - index - 1)?.0,
        };
        *cursor = Cursor { index, offset };
        Some(offset)
    }

    /// The index of the character at `offset`, which must be the start of one or the length.
    #[inline]
    pub fn char_index(&mut self, text: &str, offset: usize) -> usize {
        if offset <= NEAR {
            return count(&text[..offset]);
        }
        let visited = self.visit(text);
        if visited.count == Some(text.len()) {
            return offset;
        }
        let cursor = visited.nearest(|cursor| cursor.offset.abs_diff(offset));
        let index = if cursor.offset <= offset {
            cursor.index + count(&text[cursor.offset..offset])
        } else {
            cursor.index - count(&text[offset..cursor.offset])
        };
        *cursor = Cursor { index, offset };
        index
    }

    #[inline]
    fn visit(&mut self, text: &str) -> &mut Visited {
        let (address, length) = (text.as_ptr().addr(), text.len());
        match self.texts.iter().position(|visited| (visited.address, visited.length) == (address, length)) {
            Some(0) => {}
            Some(place) => self.texts[..=place].rotate_right(1),
            None => {
                if self.texts[0].length != 0 {
                    self.texts.copy_within(..REMEMBERED - 1, 1);
                }
                self.texts[0] = Visited { address, length, ..Visited::default() };
            }
        }
        &mut self.texts[0]
    }
}

impl Visited {
    /// The cursor to move to a target, set to the known place that is the least `distance` from it.
    #[inline]
    fn nearest(&mut self, distance: impl Fn(Cursor) -> usize) -> &mut Cursor {
        // A step moves the newer cursor. A leap leaves that one be, and takes the place of the older.
        if distance(self.cursors[0]) > STEP {
            let start = Cursor::default();
            let end = self.count.map_or(start, |index| Cursor { index, offset: self.length });
            let [newer, older] = self.cursors;
            let nearer = |best, other| if distance(other) < distance(best) { other } else { best };
            self.cursors = [[older, start, end].into_iter().fold(newer, nearer), newer];
        }
        &mut self.cursors[0]
    }
}

#[inline]
fn count(text: &str) -> usize {
    if is_ascii(text.as_bytes()) { text.len() } else { text.chars().count() }
}

/// The offset that lies `chars` characters into `text`.
fn forward(text: &str, chars: usize) -> Option<usize> {
    if is_ascii(text.as_bytes().get(..chars)?) {
        return Some(chars);
    }
    let mut rest = text.chars();
    rest.nth(chars - 1)?;
    Some(text.len() - rest.as_str().len())
}

/// Java's `compareTo`: the difference of the first characters that differ, or else of the lengths.
pub fn compare(left: &str, right: &str) -> i64 {
    let mut common = left.bytes().zip(right.bytes()).take_while(|(left, right)| left == right).count();
    while left.as_bytes().get(common).is_some_and(|&byte| is_continuation(byte)) {
        common -= 1;
    }
    let (left, right) = (&left[common..], &right[common..]);
    match (left.chars().next(), right.chars().next()) {
        (Some(left), Some(right)) => left as i64 - right as i64,
        _ => count(left) as i64 - count(right) as i64,
    }
}

/// The first 16 bytes, and zeros after a shorter text, as two words with the first byte lowest.
pub fn first_words(text: &str) -> [i64; 2] {
    let (mut padded, length) = ([0; 16], text.len().min(16));
    padded[..length].copy_from_slice(&text.as_bytes()[..length]);
    bytemuck::cast::<_, [[u8; 8]; 2]>(padded).map(i64::from_le_bytes)
}

/// Java's `trim`, which removes spaces and ASCII control characters.
#[inline]
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// Java's `Character.isWhitespace`, to which a space that forbids a line break is not one.
#[inline]
pub fn is_whitespace(c: char) -> bool {
    matches!(c, '\x1c'..='\x1f') || (c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}'))
}

/// Java's `Character.isLetter`, which is narrower than Rust's `is_alphabetic`.
#[inline]
pub fn is_letter(c: char) -> bool {
    static LETTERS: LazyLock<ClassUnicode> = LazyLock::new(|| unicode::known(r"\p{L}"));
    if c.is_ascii() { c.is_ascii_alphabetic() } else { unicode::contains(&LETTERS, c) }
}

/// Java's `Character.toUpperCase`, which leaves a character alone if its capital is several, as that of `ß` is.
#[inline]
pub fn to_upper(c: char) -> char {
    let mut upper = c.to_uppercase();
    upper.next().filter(|_| upper.len() == 0).unwrap_or(c)
}

/// Java's `Character.toLowerCase`.
#[inline]
pub fn to_lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// The value of a decimal digit of any script.
#[inline]
pub fn digit_value(c: char) -> Option<u32> {
    static DIGITS: LazyLock<ClassUnicode> = LazyLock::new(|| unicode::known(r"\p{Nd}"));
    if c.is_ascii() {
        return c.to_digit(10);
    }
    // Unicode lays digits out in runs from zero to nine.
    unicode::range_of(&DIGITS, c).map(|range| (c as u32 - range.start() as u32) % 10)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

    use super::*;

    #[test]
    fn walking_a_long_text_from_both_ends_is_linear() {
        let text = "aé".repeat(100_000);
        let mut chars = CharIndex::default();
        let offset = |index: usize| index / 2 * 3 + index % 2;
        for index in 0..chars.count(&text) {
            let mirrored = chars.count(&text) - index;
            assert_eq!(chars.byte_offset(&text, index), Some(offset(index)));
            assert_eq!(chars.char_index(&text, offset(mirrored)), mirrored);
        }
    }

    #[test]
    fn clearing_forgets_text_that_has_been_overwritten() {
        let mut text = "é".repeat(100);
        let mut chars = CharIndex::default();
        assert_eq!(chars.count(&text), 100);
        text.replace_range(..2, "ab");
        chars.clear();
        assert_eq!(chars.count(&text), 101);
    }

    #[test]
    fn comparison_gives_javas_differences() {
        assert_eq!(compare("apple", "apricot"), -2);
        assert_eq!(compare("ab", "abéé"), -2);
        assert_eq!(compare("aé", "aà"), 9);
        assert_eq!(compare("é", "é"), 0);
    }

    #[test]
    fn characters_are_classed_as_in_java() {
        assert_eq!(trim("\0\t a\u{a0} \n"), "a\u{a0}");
        assert_eq!(
            ['\x0b', '\x1f', '\u{2003}', '\u{a0}', '\u{85}'].map(is_whitespace),
            [true, true, true, false, false]
        );
        assert_eq!(['a', 'é', '日', 'Ⅳ', '_'].map(is_letter), [true, true, true, false, false]);
        assert_eq!(['7', '٣', '𝟡', '²', 'a'].map(digit_value), [Some(7), Some(3), Some(9), None, None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_counting_from_the_start(
            texts in prop::collection::vec("a{0,150}([aé日😀]{0,150})?", 1..7),
            steps in prop::collection::vec((any::<Index>(), any::<Index>(), 0..5), 0..60),
        ) {
            let mut chars = CharIndex::default();
            for (which, place, operation) in steps {
                let text = which.get(&texts);
                let offsets: Vec<usize> = (0..=text.len()).filter(|&offset| text.is_char_boundary(offset)).collect();
                match operation {
                    0 => prop_assert_eq!(chars.count(text), offsets.len() - 1),
                    1 => prop_assert_eq!(chars.char_index(text, *place.get(&offsets)), place.index(offsets.len())),
                    _ => {
                        let index = place.index(offsets.len() + 20);
                        prop_assert_eq!(chars.byte_offset(text, index), offsets.get(index).copied());
                    }
                }
            }
        }
    }
}
