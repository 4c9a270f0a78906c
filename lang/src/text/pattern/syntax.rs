//! Reads the text of a pattern.

use super::value::Kind;
use crate::{
    fault::Fault,
    text::{quoted, time::Format},
};

pub enum Element {
    Literal(String),
    /// A run of spaces and tabs.
    Blanks,
    /// `{_}` has no name, and a hole for any text has no kind.
    Hole {
        name: Option<String>,
        kind: Option<Kind>,
    },
}

/// The elements of a pattern, each with the text that it was written as.
pub fn elements(source: &str) -> Result<Vec<(Element, &str)>, Fault> {
    let (mut elements, mut rest) = (Vec::new(), source);
    while !rest.is_empty() {
        let (element, length) = next_element(rest)?;
        if let Element::Hole { name, kind } = &element {
            refuse_clash(&elements, name.as_deref(), kind.is_none())?;
        }
        elements.push((element, &rest[..length]));
        rest = &rest[length..];
    }
    if !elements.iter().any(|(element, _)| matches!(element, Element::Hole { name: Some(_), .. })) {
        return Err(invalid("this pattern has no hole with a name")
            .help("write one as `{ip}` or `{port:Int}`; `grep` selects lines without taking them apart"));
    }
    Ok(elements)
}

fn next_element(text: &str) -> Result<(Element, usize), Fault> {
    if let length @ 1.. = blanks_at(text) {
        return Ok((Element::Blanks, length));
    }
    if text.starts_with('{') && !text.starts_with("{{") {
        let end = text.find('}').ok_or_else(|| invalid("a `{` of this pattern is never closed").help(BRACES))?;
        return Ok((hole(&text[1..end])?, end + 1));
    }
    let (mut literal, mut rest) = (String::new(), text);
    while let Some(next) = rest.chars().next() {
        let is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
        if blanks_at(rest) > 0 || (next == '{' && !is_doubled) {
            break;
        }
        literal.push(next);
        rest = &rest[next.len_utf8() + usize::from(is_doubled)..];
    }
    Ok((Element::Literal(literal), text.len() - rest.len()))
}

const BRACES: &str = "a hole looks like `{ip}` or `{port:Int}`; write `{{` for a brace itself";

/// Tabs with no space among them stand for themselves, so that the fields between them may be empty.
fn blanks_at(text: &str) -> usize {
    let run = &text[..text.len() - text.trim_start_matches([' ', '\t']).len()];
    if run.contains(' ') { run.len() } else { 0 }
}

fn hole(inside: &str) -> Result<Element, Fault> {
    let (name, kind) = inside.split_once(':').unwrap_or((inside, "String"));
    let name = name.trim();
    let is_name_part = |c: char| c.is_alphanumeric() || c == '_';
    if !name.starts_with(|c: char| c.is_alphabetic() || c == '_') || !name.chars().all(is_name_part) {
        return Err(invalid(format!("{} is no name for a hole", quoted(name))).help(BRACES));
    }
    let kind = match kind.trim() {
        "String" => None,
        "Int" | "Long" => Some(Kind::Int),
        "Double" => Some(Kind::Double),
        "Boolean" => Some(Kind::Boolean),
        "Duration" => Some(Kind::Duration { is_one_word: false }),
        "Time" => Some(Kind::Time(Format::ISO)),
        format if format.contains('%') => Some(Kind::Time(Format::new(format)?)),
        other => {
            return Err(invalid(format!("a hole cannot have the type {}", quoted(other))).help(
                "it may be String, Int, Double, Boolean, Duration or Time, or a format of times such as `%F %T`",
            ));
        }
    };
    Ok(Element::Hole { name: (name != "_").then(|| name.to_owned()), kind })
}

fn refuse_clash(earlier: &[(Element, &str)], name: Option<&str>, is_text: bool) -> Result<(), Fault> {
    if is_text && matches!(earlier.last(), Some((Element::Hole { kind: None, .. }, _))) {
        return Err(invalid("nothing in this pattern says where one hole ends and the next begins")
            .help("put the text that parts them in between, or give one a type"));
    }
    let has_name =
        |name| earlier.iter().any(|(own, _)| matches!(own, Element::Hole { name: Some(own), .. } if own == name));
    match name.filter(|&name| has_name(name)) {
        Some(name) => Err(invalid(format!("this pattern has two holes named `{name}`"))),
        None => Ok(()),
    }
}

fn invalid(message: impl Into<String>) -> Fault {
    Fault::exception("IllegalArgumentException", message)
}
