//! Writes a schema as case classes to paste.

use std::collections::HashMap;

use super::{Field, Schema};
use crate::syntax;

const MAX_LINE_WIDTH: usize = 100;

/// A class for each record in the fields, and last one for the fields themselves, which is called `name`.
pub fn classes(fields: &[Field], name: &str) -> String {
    let mut writer = Writer::default();
    writer.class(fields, name);
    writer.classes.join("\n")
}

/// Whether a field can be called so, if only in backquotes.
pub fn can_be_name(key: &str) -> bool {
    !key.is_empty() && !key.contains(|c: char| c == '`' || c.is_control())
}

#[derive(Default)]
struct Writer {
    classes: Vec<String>,
    /// How many classes have wanted each name.
    uses: HashMap<String, usize>,
}

impl Writer {
    /// `name` is for the class, if one is needed.
    fn type_of(&mut self, schema: &Schema, name: &str) -> String {
        match schema {
            Schema::Scalar(_) => schema.to_string(),
            Schema::Option(value) => format!("Option[{}]", self.type_of(value, name)),
            Schema::Seq(item) => format!("Seq[{}]", self.type_of(item, name)),
            Schema::Map(entry) => format!("Map[{}, {}]", self.type_of(&entry[0], name), self.type_of(&entry[1], name)),
            Schema::Record(fields) => self.class(fields, name),
        }
    }

    fn class(&mut self, fields: &[Field], name: &str) -> String {
        let uses = self.uses.entry(name.to_owned()).and_modify(|uses| *uses += 1).or_insert(1);
        let name = if *uses == 1 { name.to_owned() } else { format!("{name}_{uses}") };
        let field = |Field { name: key, schema, .. }: &Field| {
            let words = key.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            let suffix: String = words.map(|word| word[..1].to_uppercase() + &word[1..]).collect();
            let ty = self.type_of(schema, &format!("{name}{suffix}"));
            let is_plain = key.starts_with(|c: char| c.is_ascii_alphabetic())
                && key.ends_with(|c: char| c.is_ascii_alphanumeric())
                && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if is_plain && !syntax::is_reserved(key) { format!("{key}: {ty}") } else { format!("`{key}`: {ty}") }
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
