//! Java's names in `\p{…}`.

use regex_syntax::hir::ClassUnicode;

use super::cursor::{Cursor, Flags};
use crate::{
    fault::Fault,
    text::{quoted, unicode},
};

/// The POSIX classes: each name, its set, and its set under the flag `U` or the prefix `Is`.
const POSIX: [(&str, &str, &str); 12] = [
    ("Lower", "[a-z]", r"\p{Lowercase}"),
    ("Upper", "[A-Z]", r"\p{Uppercase}"),
    ("Alpha", "[[:alpha:]]", r"\p{Alphabetic}"),
    ("Digit", "[0-9]", r"\d"),
    ("Alnum", "[[:alnum:]]", r"[\p{Alphabetic}\d]"),
    ("Punct", "[[:punct:]]", r"\p{P}"),
    ("Graph", "[[:graph:]]", r"[^\s\p{Cc}\p{Cn}]"),
    ("Print", "[[:print:]]", r"[^\p{Zl}\p{Zp}\p{Cc}\p{Cn}]"),
    ("Blank", r"[ \t]", r"[\p{Zs}\t]"),
    ("Cntrl", "[[:cntrl:]]", r"\p{Cc}"),
    ("XDigit", "[[:xdigit:]]", r"[\d\p{Hex_Digit}]"),
    ("Space", r"[\t-\r ]", r"\s"),
];

const JAVA: [(&str, &str); 18] = [
    ("ASCII", r"[\x00-\x7f]"),
    ("L1", r"[\x00-\xff]"),
    ("LD", r"[\p{L}\d]"),
    ("Word", r"\w"),
    ("Titlecase", r"\p{Lt}"),
    ("all", "(?s:.)"),
    ("javaLowerCase", r"\p{Lowercase}"),
    ("javaUpperCase", r"\p{Uppercase}"),
    ("javaTitleCase", r"\p{Lt}"),
    ("javaAlphabetic", r"\p{Alphabetic}"),
    ("javaIdeographic", r"\p{Ideographic}"),
    ("javaDigit", r"\d"),
    ("javaDefined", r"\P{Cn}"),
    ("javaLetter", r"\p{L}"),
    ("javaLetterOrDigit", r"[\p{L}\d]"),
    ("javaSpaceChar", r"\p{Z}"),
    ("javaWhitespace", r"[\s\x1c-\x1f--[\x85\xa0\x{2007}\x{202f}]]"),
    ("javaISOControl", r"\p{Cc}"),
];

/// The regex parser has no table of blocks, so these are the ones in common use.
const BLOCKS: [(&str, &str); 11] = [
    ("BasicLatin", r"[\x00-\x7f]"),
    ("Latin1Supplement", r"[\x80-\xff]"),
    ("CombiningDiacriticalMarks", r"[\x{300}-\x{36f}]"),
    ("Greek", r"[\x{370}-\x{3ff}]"),
    ("Cyrillic", r"[\x{400}-\x{4ff}]"),
    ("Hebrew", r"[\x{590}-\x{5ff}]"),
    ("Arabic", r"[\x{600}-\x{6ff}]"),
    ("Hiragana", r"[\x{3040}-\x{309f}]"),
    ("Katakana", r"[\x{30a0}-\x{30ff}]"),
    ("CJKUnifiedIdeographs", r"[\x{4e00}-\x{9fff}]"),
    ("Emoticons", r"[\x{1f600}-\x{1f64f}]"),
];

/// Reads what follows `\p`: one letter, or a name in braces.
pub fn read(cursor: &mut Cursor) -> Result<ClassUnicode, Fault> {
    let name = if cursor.eat("{") { cursor.take_until('}').map(String::from) } else { cursor.take().map(String::from) };
    let name = name.ok_or_else(|| cursor.fault(r"has no complete name after \p"))?;
    let set = look_up(&name, cursor.flags).ok_or_else(|| {
        let fault = cursor.fault(&format!("has the unknown or unsupported property {}", quoted(&name)));
        fault.help(r"name a class such as \p{Alpha}, a category such as \p{Lu} or a script such as \p{IsLatin}")
    })?;
    Ok(if cursor.flags.ignore_case { with_other_cases(set) } else { set })
}

fn look_up(name: &str, flags: Flags) -> Option<ClassUnicode> {
    if let Some((key, value)) = name.split_once('=') {
        return match key.to_ascii_lowercase().as_str() {
            "sc" | "script" => from_tables("sc=", value),
            "gc" | "general_category" => category(value),
            "blk" | "block" => block(value),
            _ => None,
        };
    }
    match name.split_at_checked(2) {
        Some(("In", name)) => block(name),
        Some(("Is", name)) => posix(name, true).or_else(|| category(name)).or_else(|| from_tables("", name)),
        _ => posix(name, flags.unicode_classes).or_else(|| category(name)),
    }
}

fn posix(name: &str, is_unicode: bool) -> Option<ClassUnicode> {
    POSIX.iter().find_map(|&(known, ascii, wide)| match is_unicode {
        true => known.eq_ignore_ascii_case(name).then(|| unicode::known(wide)),
        false => (known == name).then(|| unicode::known(ascii)),
    })
}

fn category(name: &str) -> Option<ClassUnicode> {
    match (name, JAVA.iter().find(|(known, _)| *known == name)) {
        (_, Some((_, set))) => Some(unicode::known(set)),
        // Surrogates, which no string holds.
        ("Cs", _) => Some(ClassUnicode::empty()),
        _ if name.len() <= 2 => from_tables("gc=", name),
        _ => None,
    }
}

fn block(name: &str) -> Option<ClassUnicode> {
    let name = name.replace([' ', '_', '-'], "");
    BLOCKS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name)).map(|(_, set)| unicode::known(set))
}

fn from_tables(key: &str, name: &str) -> Option<ClassUnicode> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_plain.then(|| unicode::parse(&format!(r"\p{{{key}{name}}}")))?
}

/// When case is ignored, Java widens the classes that name a case, and no others.
fn with_other_cases(set: ClassUnicode) -> ClassUnicode {
    const CASES: [(&[&str], &str); 3] = [
        (&["[a-z]", "[A-Z]"], "[a-zA-Z]"),
        (&[r"\p{Ll}", r"\p{Lu}", r"\p{Lt}"], r"\p{LC}"),
        (&[r"\p{Lowercase}", r"\p{Uppercase}"], r"\p{Cased}"),
    ];
    let wider = CASES.iter().find(|(cases, _)| cases.iter().any(|case| unicode::known(case) == set));
    wider.map_or(set, |(_, wider)| unicode::known(wider))
}
