//! Values of generated types come back from Parquet as they were.

use super::{Case, Random, check};
use crate::support::Sandbox;

const CASES: usize = 12;
const SCALARS: [(&str, &[&str]); 7] = [
    ("Int", &["0", "-1", "Long.MinValue", "Long.MaxValue"]),
    ("Double", &["0.1", "-0.0", "1e300"]),
    ("Boolean", &["true", "false"]),
    ("String", &[r#""""#, r#""a""#, r#""né 🦀""#]),
    ("Char", &["'a'", "'é'"]),
    ("Time", &["Time(1900, 1, 1)", "Time.from_epoch_micros(1)"]),
    ("Duration", &["1.micros", "-3.days"]),
];

enum Type {
    Scalar(usize),
    Option(Box<Type>),
    Collection(&'static str, Box<Type>),
    Map(Box<Type>),
    Pair(Box<[Type; 2]>),
}

impl Type {
    fn new(random: &mut Random, depth: usize) -> Self {
        let kind = if depth == 0 { 0 } else { random.below(9) };
        let mut part = || Self::new(random, depth - 1);
        match kind {
            0 => Self::Scalar(random.below(SCALARS.len())),
            1..=3 => match part() {
                option @ Self::Option(_) => option,
                value => Self::Option(Box::new(value)),
            },
            4 => Self::Collection("Seq", Box::new(part())),
            5 => Self::Collection("Array", Box::new(part())),
            6 => Self::Map(Box::new(part())),
            _ => Self::Pair(Box::new([part(), part()])),
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Scalar(scalar) => SCALARS[*scalar].0.to_owned(),
            Self::Option(value) => format!("Option[{}]", value.name()),
            Self::Collection(kind, item) => format!("{kind}[{}]", item.name()),
            Self::Map(value) => format!("Map[Int, {}]", value.name()),
            Self::Pair(parts) => format!("({}, {})", parts[0].name(), parts[1].name()),
        }
    }

    fn value(&self, random: &mut Random) -> String {
        let count = random.below(3);
        let items: Vec<_> = match self {
            Self::Scalar(scalar) => return random.pick(SCALARS[*scalar].1).to_owned(),
            Self::Pair(parts) => return format!("({}, {})", parts[0].value(random), parts[1].value(random)),
            Self::Option(value) if count == 0 => return format!("Option.empty[{}]", value.name()),
            Self::Option(value) => return format!("Some({})", value.value(random)),
            Self::Collection(_, item) => (0..count).map(|_| item.value(random)).collect(),
            Self::Map(value) => (0..count).map(|key| format!("({key}, {})", value.value(random))).collect(),
        };
        format!("{}({})", self.name(), items.join(", "))
    }
}

#[test]
fn any_type_survives_parquet() {
    let random = &mut Random::new();
    let case = |number| {
        let ty = Type::new(random, 4);
        let (name, values) = (ty.name(), (0..7).map(|_| ty.value(random)).collect::<Vec<_>>().join(", "));
        let codec = random.pick(&["none", "snappy", "zstd"]);
        // So many rows take several stripes.
        let program = format!(
            r#"val values = Seq[{name}]({values})
            val rows = (0 until 700).map(n => values(n * n % 13 % 7))
            sc.parallelize(rows, 2).save_as_parquet_file("{number}", "{codec}")
            println(sc.parquet_file[{name}]("{number}").collect().to_seq == rows)"#
        );
        Case { program, expected: "true\n".to_owned() }
    };
    check(&Sandbox::new(), &[], "", &(0..CASES).map(case).collect::<Vec<_>>());
}
