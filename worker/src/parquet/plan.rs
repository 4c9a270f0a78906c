//! Holds the user's type against the columns of a file, and works out how to fill each part of it.

use std::collections::BTreeSet;

use lang::columnar::{Field, Scalar, Schema, columns_named, is_near_miss, quoted, simplified};
use serde::{Deserialize, Serialize};

use super::{
    VALUE_COLUMN,
    footer::{Column, Kind},
    partition::Constant,
    problem::Problem,
    stored::Stored,
};

/// The most names of columns that a message lists.
const MAX_LISTED: usize = 20;
const INFER_HELP: &str = "`Parquet.infer(path)` gives classes that fit";

/// How to fill one node of a stripe.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Plan {
    /// A field that has no column, or a node that can have no values.
    Absent,
    Constant(Constant),
    Values {
        leaf: usize,
        stored: Stored,
        scalar: Scalar,
    },
    /// A collection of the bytes of each value.
    Bytes {
        leaf: usize,
    },
    Record(Vec<Plan>),
    Option(Presence, Box<Plan>),
    /// No node of its own: it fails at a null, and names this column.
    NotNull(Probe, String, Box<Plan>),
    List(Probe, Box<Plan>),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Presence {
    Always,
    Never,
    Told(Probe),
}

/// Where to learn which values of a column are null, and where its lists end: from the levels of a leaf in it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub leaf: usize,
    /// These are the column's own.
    pub level: i16,
    pub lists: i16,
}

/// What a plan takes from a file.
#[derive(Default)]
pub struct Planner {
    pub leaves: BTreeSet<usize>,
    /// The columns that were chosen for their positions and not for their names.
    pub by_position: Vec<String>,
}

/// A plan for the rows of a file.
pub fn plan(schema: &Schema, root: &Column) -> Result<(Plan, Planner), Problem> {
    let mut planner = Planner::default();
    let plan = match (schema, &root.kind) {
        (Schema::Record(_), _) => planner.value(schema, root)?,
        (_, Kind::Struct(columns)) => {
            let own: Vec<_> = columns.iter().filter(|column| !column.leaves.is_empty()).collect();
            let named = own.iter().find(|column| own.len() == 1 || column.name == VALUE_COLUMN).ok_or_else(|| {
                let cause = format!("{schema} takes a lone column, and it has {}", listed(columns));
                Problem::with_help(cause, format!("name a column in a case class or a named tuple; {INFER_HELP}"))
            })?;
            planner.by_position.push(named.path.clone());
            planner.column(schema, named)?
        }
        _ => unreachable!("the root is a struct"),
    };
    Ok((plan, planner))
}

impl Planner {
    fn column(&mut self, schema: &Schema, column: &Column) -> Result<Plan, Problem> {
        let Schema::Option(value) = schema else {
            let plan = self.value(schema, column)?;
            if !column.is_nullable {
                return Ok(plan);
            }
            return Ok(Plan::NotNull(self.probe(column), column.path.clone(), Box::new(plan)));
        };
        if let Kind::Folder(None) = column.kind {
            return Ok(Plan::Option(Presence::Never, Box::new(Plan::Absent)));
        }
        let plan = Box::new(self.value(value, column)?);
        Ok(Plan::Option(if column.is_nullable { Presence::Told(self.probe(column)) } else { Presence::Always }, plan))
    }

    /// For the values of a column that are not null.
    fn value(&mut self, schema: &Schema, column: &Column) -> Result<Plan, Problem> {
        let leaf = column.leaves.start;
        Ok(match (schema, &column.kind) {
            (_, Kind::Leaf(Stored::Null)) if column.is_nullable => Plan::Absent,
            (&Schema::Scalar(scalar), &Kind::Leaf(stored)) if stored.types().contains(&scalar) => {
                self.leaves.insert(leaf);
                Plan::Values { leaf, stored, scalar }
            }
            (Schema::Seq(item), Kind::Leaf(stored)) if stored.has_bytes() && **item == Schema::Scalar(Scalar::Int) => {
                self.leaves.insert(leaf);
                Plan::Bytes { leaf }
            }
            (&Schema::Scalar(scalar), Kind::Folder(Some(text))) => {
                Constant::parse(text, scalar).map(Plan::Constant).ok_or_else(|| mismatch(schema, column))?
            }
            (Schema::Seq(item), Kind::List(items) | Kind::Map(items)) => {
                let item = Box::new(self.column(item, items)?);
                Plan::List(self.probe(column), item)
            }
            (Schema::Map(entry), Kind::Map(entries)) if let Kind::Struct(pair) = &entries.kind => {
                let entry = Plan::Record(vec![self.column(&entry[0], &pair[0])?, self.column(&entry[1], &pair[1])?]);
                Plan::List(self.probe(column), Box::new(entry))
            }
            (Schema::Record(fields), Kind::Struct(columns)) => {
                let taken = if go_by_position(fields, columns) {
                    self.by_position.extend(columns[..fields.len()].iter().map(|column| column.path.clone()));
                    (0..fields.len()).map(Some).collect()
                } else {
                    assign(fields, columns, column)?
                };
                let plan = |(field, found): (&Field, Option<usize>)| {
                    found.map_or(Ok(Plan::Absent), |found| self.column(&field.schema, &columns[found]))
                };
                Plan::Record(fields.iter().zip(taken).map(plan).collect::<Result<_, _>>()?)
            }
            _ => return Err(mismatch(schema, column)),
        })
    }

    /// To be called once the column's values are planned, so that it can use a leaf that is read anyway.
    fn probe(&mut self, column: &Column) -> Probe {
        let leaf = self.leaves.range(column.leaves.clone()).next().copied().unwrap_or(column.leaves.start);
        self.leaves.insert(leaf);
        Probe { leaf, level: column.level, lists: column.lists }
    }
}

/// Whether the fields are those of a plain tuple, and as many as the columns, which are named otherwise.
fn go_by_position(fields: &[Field], columns: &[Column]) -> bool {
    (1..).zip(fields).all(|(position, field)| field.name == format!("_{position}"))
        && fields.len() == columns.iter().filter(|column| !column.leaves.is_empty()).count()
        && columns.iter().all(|column| column.name != "_1")
}

/// The position among the `columns` of `owner` that each field takes.
fn assign(fields: &[Field], columns: &[Column], owner: &Column) -> Result<Vec<Option<usize>>, Problem> {
    let names = columns.iter().map(|column| column.name.as_str());
    let field_names = fields.iter().map(|field| field.name.as_str());
    let subject = if owner.path.is_empty() { "it".to_owned() } else { format!("column {}", quoted(&owner.path)) };
    let assign =
        |Field { name, is_required, .. }: &Field| match columns_named(name, field_names.clone(), names.clone())[..] {
            [] if *is_required => Err(Problem::with_help(
                format!("{subject} has no column for the field `{name}`; it has {}", listed(columns)),
                format!("a field that is an Option or has a default needs no column; {INFER_HELP}"),
            )),
            [] => Ok(None),
            [column] => Ok(Some(column)),
            [one, other, ..] => {
                let [one, other] = [one, other].map(|column| quoted(&columns[column].name));
                Err(Problem::with_help(
                    format!("{subject} has two columns for the field `{name}`: {one} and {other}"),
                    "spell the field exactly as one of them, in backquotes",
                ))
            }
        };
    let taken = fields.iter().map(assign).collect::<Result<Vec<_>, _>>()?;
    for (later, column) in taken.iter().enumerate().filter_map(|(field, column)| Some((field, (*column)?))) {
        if let Some(earlier) = taken[..later].iter().position(|other| *other == Some(column)) {
            let (one, other, name) = (&fields[earlier].name, &fields[later].name, quoted(&columns[column].name));
            return Err(Problem::with_help(
                format!("{subject} has one column for the fields `{one}` and `{other}`: {name}"),
                "spell one of the fields exactly as it, in backquotes",
            ));
        }
    }
    // A field that needs no column would keep its default in every row if its name were mistyped.
    for (Field { name: field, .. }, _) in fields.iter().zip(&taken).filter(|(_, column)| column.is_none()) {
        let mut spare = names.clone().enumerate().filter(|&(column, _)| !taken.contains(&Some(column)));
        if let Some((_, name)) = spare.find(|(_, name)| is_near_miss(&simplified(field), &simplified(name))) {
            return Err(Problem::with_help(
                format!("{subject} has no column for the field `{field}`, but has {}", quoted(name)),
                "spell the field as that column, or give the column a field of its own",
            ));
        }
    }
    Ok(taken)
}

fn listed(columns: &[Column]) -> String {
    let mut names: Vec<_> = columns.iter().take(MAX_LISTED).map(|column| quoted(&column.name)).collect();
    names.extend((columns.len() > MAX_LISTED).then(|| "…".to_owned()));
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

fn mismatch(schema: &Schema, Column { path, kind, .. }: &Column) -> Problem {
    let path = quoted(path);
    let (held, fitting) = match kind {
        Kind::Folder(None) => {
            return Problem::unfit(format!("its folder for {path} stands for null, and the field is not an Option"));
        }
        Kind::Folder(Some(text)) => {
            let cause = format!("its folder for {path} has the value {}, which does not fit {schema}", quoted(text));
            return Problem::with_help(cause, "read it as String");
        }
        Kind::Leaf(Stored::Signed) if matches!(schema, Schema::Scalar(Scalar::Time | Scalar::Duration)) => (
            "integers of no known unit".to_owned(),
            "Int, and use `Time.from_epoch_millis(n)`, `n.millis` or the like".into(),
        ),
        Kind::Leaf(stored) => {
            let types = stored.types().iter().map(|scalar| format!("{scalar:?}"));
            let types: Vec<_> = types.chain(stored.has_bytes().then(|| "Seq[Int]".to_owned())).collect();
            (stored.to_string(), types.join(" or "))
        }
        Kind::Struct(_) => ("structs".to_owned(), "a case class".to_owned()),
        Kind::List(_) => ("lists".to_owned(), "a Seq".to_owned()),
        Kind::Map(_) => ("maps".to_owned(), "a Map".to_owned()),
    };
    let cause = format!("column {path} holds {held}, which cannot be read as {schema}");
    Problem::with_help(cause, format!("read it as {fitting}; {INFER_HELP}"))
}
