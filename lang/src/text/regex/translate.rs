//! Translates a Java pattern for the `regex` crates. Flags are applied here, so the result depends on none.

use std::collections::HashMap;

use super::{
    class,
    cursor::{Cursor, unquote},
    dialect::{Assertion, Dialect, Doubts},
    escape::{self, Item, VERTICAL_SPACE},
};
use crate::{fault::Fault, text::quoted};

/// The most bytes that a translation may take. A Unicode class such as `\p{L}` takes about 12,000.
const MAX_LENGTH: usize = 8 << 20;

pub struct Translation {
    pub pattern: String,
    pub group_count: usize,
    pub names: HashMap<Box<str>, usize>,
    /// Whether an automaton can run it: it has no look-around, back-reference or possessive.
    pub is_regular: bool,
    pub doubts: Doubts,
}

pub fn translate(pattern: &str, dialect: Dialect) -> Result<Translation, Fault> {
    let unquoted = unquote(pattern);
    let out = Translation {
        pattern: String::new(),
        group_count: 0,
        names: HashMap::new(),
        is_regular: true,
        doubts: Doubts::default(),
    };
    let mut translator = Translator { cursor: Cursor::new(pattern, &unquoted), dialect, out, highest_reference: 0 };
    translator.alternatives()?;
    let Translator { mut cursor, out, highest_reference, .. } = translator;
    if cursor.peek().is_some() {
        return Err(cursor.fault_at(')', "has a ) that closes nothing"));
    }
    if highest_reference > out.group_count {
        return Err(cursor.fault(&format!("refers to group {highest_reference}, which it does not have")));
    }
    Ok(out)
}

struct Translator<'a> {
    cursor: Cursor<'a>,
    dialect: Dialect,
    out: Translation,
    highest_reference: usize,
}

/// Whether a part of a pattern can match any characters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Width {
    Zero,
    Some,
}

impl<'a> Translator<'a> {
    /// Translates up to the end of the pattern or of the group.
    fn alternatives(&mut self) -> Result<Width, Fault> {
        let mut width = Width::Zero;
        while self.cursor.peek().is_some_and(|c| c != ')') {
            if self.cursor.eat("|") {
                self.write("|");
                continue;
            }
            let start = self.out.pattern.len();
            if let Some(atom) = self.atom()? {
                self.quantifier(start, atom)?;
                width = width.max(atom);
            }
            if self.out.pattern.len() > MAX_LENGTH {
                return Err(self.cursor.fault("is too large"));
            }
        }
        Ok(width)
    }

    /// Translates one thing that can be repeated. `None` if it only set flags.
    fn atom(&mut self) -> Result<Option<Width>, Fault> {
        // Java reads a count with nothing before it as repeating the empty string.
        let Some(c) = self.cursor.peek().filter(|&c| c != '{') else { return Ok(Some(Width::Zero)) };
        self.cursor.take();
        let flags = self.cursor.flags;
        Ok(Some(match c {
            '(' => return self.group(),
            '[' => {
                let set = class::read(&mut self.cursor)?;
                self.item(Item::Set(set))
            }
            '\\' => self.escape()?,
            '^' if flags.multiline => self.assertion(Assertion::LineStart),
            '^' => self.anchor(r"\A"),
            '$' => self.assertion(if flags.multiline { Assertion::LineEnd } else { Assertion::LastLineEnd }),
            '.' if flags.dot_all => self.characters("(?s:.)"),
            '.' if flags.unix_lines => self.characters(r"[^\n]"),
            '.' => self.characters(r"[^\n\r\x85\x{2028}\x{2029}]"),
            '?' | '*' | '+' => return Err(self.cursor.fault_at(c, &format!("has a {c} with nothing to repeat"))),
            _ => self.item(Item::Code(c.into())),
        }))
    }

    /// Applies the quantifier that comes next, if any, to what has been written from `start`.
    fn quantifier(&mut self, start: usize, width: Width) -> Result<(), Fault> {
        let Some((least, most)) = self.counts()? else { return Ok(()) };
        let is_lazy = self.cursor.eat("?");
        let is_possessive = !is_lazy && self.cursor.eat("+");
        let atom = self.out.pattern.split_off(start);
        let repeated = match width {
            Width::Some => {
                let most = most.map(|most| most.to_string()).unwrap_or_default();
                format!("{atom}{{{least},{most}}}{}", if is_lazy { "?" } else { "" })
            }
            // fancy-regex refuses to repeat an assertion, and a second time would change nothing.
            Width::Zero if least > 0 => atom,
            Width::Zero if is_lazy || most == Some(0) => format!("(?:|{atom})"),
            Width::Zero => format!("(?:{atom}|)"),
        };
        self.out.is_regular &= !is_possessive;
        self.write(&if is_possessive { format!("(?>{repeated})") } else { repeated });
        Ok(())
    }

    fn counts(&mut self) -> Result<Option<(u32, Option<u32>)>, Fault> {
        let cursor = &mut self.cursor;
        for (symbol, counts) in [("?", (0, Some(1))), ("*", (0, None)), ("+", (1, None))] {
            if cursor.eat(symbol) {
                return Ok(Some(counts));
            }
        }
        if !cursor.eat("{") {
            return Ok(None);
        }
        let count = |cursor: &mut Cursor| cursor.take_number(10, usize::MAX, i32::MAX as u32);
        let least = count(cursor);
        let most = if cursor.eat(",") { count(cursor) } else { least };
        match least.filter(|_| cursor.eat("}")) {
            None => Err(cursor.fault_at('{', "has a { that does not start a count such as {2} or {1,3}")),
            Some(least) if most.is_some_and(|most| most < least) => {
                Err(cursor.fault("has a count that runs backwards"))
            }
            Some(least) => Ok(Some((least, most))),
        }
    }

    /// Translates a group from after its `(`.
    fn group(&mut self) -> Result<Option<Width>, Fault> {
        let outer_flags = self.cursor.flags;
        let mut most_width = Width::Some;
        if !self.cursor.eat("?") {
            self.open_capture();
        } else if let Some(kind) = ["=", "!", "<=", "<!", ">"].into_iter().find(|kind| self.cursor.eat(kind)) {
            self.out.is_regular = false;
            self.out.pattern.extend(["(?", kind]);
            most_width = if kind == ">" { Width::Some } else { Width::Zero };
        } else if self.cursor.eat("<") {
            let name = self.group_name()?;
            self.open_capture();
            if self.out.names.insert(name.into(), self.out.group_count).is_some() {
                return Err(self.cursor.fault(&format!("has two groups named {}", quoted(name))));
            }
        } else {
            self.flags()?;
            // Flags without a body last until the end of the enclosing group.
            if self.cursor.eat(")") {
                return Ok(None);
            }
            self.cursor.eat(":");
            self.write("(?:");
        }
        self.cursor.descend()?;
        let width = self.alternatives()?;
        self.cursor.ascend();
        if !self.cursor.eat(")") {
            return Err(self.cursor.fault_at('(', "has a ( that is never closed"));
        }
        self.write(")");
        self.cursor.flags = outer_flags;
        Ok(Some(width.min(most_width)))
    }

    fn open_capture(&mut self) {
        self.out.group_count += 1;
        self.write("(");
    }

    /// Reads a name and the `>` after it.
    fn group_name(&mut self) -> Result<&'a str, Fault> {
        let is_valid = |name: &&str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(|c| c.is_ascii_alphanumeric())
        };
        self.cursor.take_until('>').filter(is_valid).ok_or_else(|| {
            let fault = self.cursor.fault("has a malformed group name");
            fault.help("between < and >, write an ASCII letter and then only letters and digits")
        })
    }

    /// Reads and sets flags, up to a `)` or a `:`.
    fn flags(&mut self) -> Result<(), Fault> {
        let mut on = true;
        while !matches!(self.cursor.peek(), Some(')' | ':')) {
            let letter = self.cursor.take();
            let flags = &mut self.cursor.flags;
            match letter {
                Some('-') if on => on = false,
                Some('i') => flags.ignore_case = on,
                Some('d') => flags.unix_lines = on,
                Some('m') => flags.multiline = on,
                Some('s') => flags.dot_all = on,
                Some('u') => flags.unicode_case = on,
                Some('x') => flags.comments = on,
                Some('U') => (flags.unicode_classes, flags.unicode_case) = (on, on),
                _ => {
                    let fault = self.cursor.fault("has a (? that starts no known kind of group");
                    return Err(fault.help("the flags are i, d, m, s, u, x and U, and a named group is (?<name>…)"));
                }
            }
        }
        Ok(())
    }

    fn escape(&mut self) -> Result<Width, Fault> {
        let first = self.cursor.take_verbatim();
        Ok(match first {
            Some('A') => self.anchor(r"\A"),
            Some('z') => self.anchor(r"\z"),
            Some('Z') => self.assertion(Assertion::LastLineEnd),
            Some('b') => self.assertion(Assertion::WordBoundary),
            Some('B') => self.assertion(Assertion::NotWordBoundary),
            Some('G') => {
                self.out.is_regular = false;
                self.anchor(r"\G")
            }
            Some('R') => self.characters(&format!(r"(?:\r\n|{VERTICAL_SPACE})")),
            Some('k') if self.cursor.eat("<") => {
                let name = self.group_name()?;
                let unknown = || self.cursor.fault(&format!("refers to the group {} before naming it", quoted(name)));
                self.back_reference(*self.out.names.get(name).ok_or_else(unknown)?)
            }
            Some(digit @ '1'..='9') => {
                // Further digits belong to the number for as long as there is such a group.
                let mut group = u32::from(digit) - u32::from('0');
                while let Some(longer) = self.cursor.extend_number(group, 10, self.out.group_count as u32) {
                    group = longer;
                }
                self.back_reference(group as usize)
            }
            _ => {
                let item = escape::read(&mut self.cursor, first)?;
                self.item(item)
            }
        })
    }

    fn back_reference(&mut self, group: usize) -> Width {
        self.out.is_regular = false;
        self.highest_reference = self.highest_reference.max(group);
        let flag = if self.cursor.flags.ignore_case { "i" } else { "" };
        self.characters(&format!(r"(?{flag}:\{group})"))
    }

    fn assertion(&mut self, assertion: Assertion) -> Width {
        self.out.is_regular &= self.dialect == Dialect::Quick;
        self.out.doubts.add(assertion);
        self.anchor(&assertion.spelling(self.dialect, self.cursor.flags))
    }

    fn item(&mut self, item: Item) -> Width {
        let set = match item {
            Item::Code(code) => class::of_range(code, code, self.cursor.flags),
            Item::Set(set) => set,
        };
        class::write(&set, &mut self.out.pattern);
        Width::Some
    }

    fn anchor(&mut self, text: &str) -> Width {
        self.write(text);
        Width::Zero
    }

    fn characters(&mut self, text: &str) -> Width {
        self.write(text);
        Width::Some
    }

    fn write(&mut self, text: &str) {
        self.out.pattern.push_str(text);
    }
}
