//! Works out the classes that fit some lines of JSON.

use std::collections::HashMap;

use super::{inside_quotes, items, members, value};
use crate::text::time::{Format, Zone};

/// An object with more different keys than this is taken for a map.
const MAX_FIELDS: usize = 100;
const MAX_LINE_WIDTH: usize = 100;

/// What has been seen in one place.
#[derive(Default)]
struct Place {
    kind: Kind,
    /// How many values, not counting nulls.
    values: usize,
    has_null: bool,
}

#[derive(Default)]
enum Kind {
    #[default]
    Unknown,
    Plain(&'static str),
    Array(Box<Place>),
    Object(Vec<(String, Place)>),
}

/// Case classes to paste, of which the last is called `name`. Or else the reason why none fits.
/// `is_reserved` says which words need backquotes as the name of a field.
pub fn classes<'a>(
    lines: impl Iterator<Item = &'a str>,
    name: &str,
    is_reserved: fn(&str) -> bool,
) -> Result<String, String> {
    let mut top = Place::default();
    lines.filter_map(|line| value(line).ok()).filter(|line| line.starts_with('{')).for_each(|line| top.add(line));
    let mut writer = Writer { classes: Vec::new(), uses: HashMap::new(), is_reserved };
    writer.type_of(&top, name);
    match top.kind {
        _ if !writer.classes.is_empty() => Ok(writer.classes.join("\n")),
        Kind::Object(fields) if fields.len() > MAX_FIELDS => Err(format!("they have over {MAX_FIELDS} different keys")),
        Kind::Object(fields) if !fields.is_empty() => {
            Err("a key is empty, or has a backquote or a control character, so no field can have its name".into())
        }
        _ => Err("none is a JSON object with keys".into()),
    }
}

impl Place {
    fn add(&mut self, value: &str) {
        if value == "null" {
            self.has_null = true;
            return;
        }
        self.values += 1;
        match (&self.kind, value.as_bytes()[0]) {
            (Kind::Unknown, b'[') => self.kind = Kind::Array(Box::default()),
            (Kind::Unknown, b'{') => self.kind = Kind::Object(Vec::new()),
            _ => {}
        }
        self.kind = Kind::Plain(match (&mut self.kind, plain_type(value)) {
            (Kind::Array(item), "Seq") => return items(value, |value| item.add(value)).unwrap_or_default(),
            (Kind::Object(fields), MAP) => {
                _ = members(value, |key, value| match fields.iter().position(|(name, _)| key.is(name)) {
                    Some(known) => fields[known].1.add(value),
                    None if fields.len() > MAX_FIELDS => {}
                    None => fields.push_mut((key.name().into_owned(), Place::default())).1.add(value),
                });
                return;
            }
            (Kind::Unknown, new) => new,
            (Kind::Plain(known), new) if *known == new => new,
            (Kind::Plain("Int" | "Double"), "Int" | "Double") => "Double",
            (Kind::Plain("Time" | "String"), "Time" | "String") => "String",
            _ => "Json",
        });
    }
}

const MAP: &str = "Map[String, Json]";

fn plain_type(value: &str) -> &'static str {
    match (value.as_bytes()[0], inside_quotes(value)) {
        // A date alone, or something like a version, is as likely to be meant as text.
        (_, Some(text)) if text.contains(':') && Format::ISO.read(text, 0, &Zone::UTC).is_some() => "Time",
        (_, Some(_)) => "String",
        (b'[', _) => "Seq",
        (b'{', _) => MAP,
        (b't' | b'f', _) => "Boolean",
        _ if value.parse::<i64>().is_ok() => "Int",
        // An id that is too large for an Int would lose digits as a Double.
        _ if !value.contains(['.', 'e', 'E']) => "String",
        _ => "Double",
    }
}

struct Writer {
    classes: Vec<String>,
    /// How many classes have wanted each name.
    uses: HashMap<String, usize>,
    is_reserved: fn(&str) -> bool,
}

impl Writer {
    /// `name` is for the class, if one is needed.
    fn type_of(&mut self, place: &Place, name: &str) -> String {
        match &place.kind {
            Kind::Unknown => "Json".to_owned(),
            Kind::Plain(name) => (*name).to_owned(),
            Kind::Array(item) => format!("Seq[{}]", self.optional(item, name, item.has_null)),
            Kind::Object(fields) if fields.len() > MAX_FIELDS || !fields.iter().all(|(key, _)| can_be_name(key)) => {
                MAP.to_owned()
            }
            Kind::Object(fields) if fields.is_empty() => MAP.to_owned(),
            Kind::Object(fields) => self.class(fields, place.values, name),
        }
    }

    fn optional(&mut self, place: &Place, name: &str, is_optional: bool) -> String {
        let inner = self.type_of(place, name);
        if is_optional { format!("Option[{inner}]") } else { inner }
    }

    fn class(&mut self, fields: &[(String, Place)], objects: usize, name: &str) -> String {
        let uses = self.uses.entry(name.to_owned()).and_modify(|uses| *uses += 1).or_insert(1);
        let name = if *uses == 1 { name.to_owned() } else { format!("{name}_{uses}") };
        let field = |(key, place): &(String, Place)| {
            let words = key.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            let suffix: String = words.map(|word| word[..1].to_uppercase() + &word[1..]).collect();
            let ty = self.optional(place, &format!("{name}{suffix}"), place.has_null || place.values < objects);
            let is_plain = key.starts_with(|c: char| c.is_ascii_alphabetic())
                && key.ends_with(|c: char| c.is_ascii_alphanumeric())
                && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if is_plain && !(self.is_reserved)(key) { format!("{key}: {ty}") } else { format!("`{key}`: {ty}") }
        };
        let fields: Vec<_> = fields.iter().map(field).collect();
        let mut class = format!("case class {name}({})", fields.join(", "));
        if class.len() > MAX_LINE_WIDTH {
            class = format!("case class {name}(\n  {})", fields.join(",\n  "));
        }
        self.classes.push(class);
        name
    }
}

fn can_be_name(key: &str) -> bool {
    !key.is_empty() && !key.contains(|c: char| c == '`' || c.is_control())
}
