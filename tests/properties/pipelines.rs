//! Random chains of RDD operations give what the same steps give on a `Vec`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Display},
};

use super::{Case, Random, check};
use crate::support::Sandbox;

const CASES: usize = 50;
/// Steps that multiply records are left out where they would give more than this.
const MAX_RECORDS: usize = 20_000;

#[test]
fn pipelines_agree_with_a_sequential_model() {
    let mut random = Random::new();
    let cases: Vec<_> = (0..CASES).map(|_| Generator::case(&mut random)).collect();
    check(&Sandbox::new(), &[], "", &cases);
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Number(i64),
    Text(String),
    Tuple(i64, String),
    Sequence(Vec<i64>),
}

/// A function from numbers to keys, in the language and in Rust.
type KeyKind = (&'static str, fn(i64) -> Key);

const KEY_KINDS: [KeyKind; 4] = [
    ("n - 5", |n| Key::Number(n - 5)),
    (r#""é" * (n % 11) + n / 11"#, |n| Key::Text(format!("{}{}", "é".repeat(n as usize % 11), n / 11))),
    (r#"(n % 3, "x" * (n / 3 % 20))"#, |n| Key::Tuple(n % 3, "x".repeat(n as usize / 3 % 20))),
    ("Seq.fill(n % 4)(n / 4)", |n| Key::Sequence(vec![n / 4; n as usize % 4])),
];

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => write!(f, "{text}"),
            Self::Tuple(number, text) => write!(f, "({number},{text})"),
            Self::Sequence(items) => write!(f, "List({})", format!("{items:?}").trim_matches(['[', ']'])),
        }
    }
}

type Record = (Key, i64);

/// An RDD of the program, with the records that it must hold.
#[derive(Clone)]
struct Model {
    name: String,
    records: Vec<Record>,
    /// Whether their order is promised too.
    is_ordered: bool,
}

impl Model {
    fn groups(&self) -> BTreeMap<Key, Vec<i64>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.records.iter().for_each(|(key, value)| groups.entry(key.clone()).or_default().push(*value));
        groups
    }

    fn sorted(&self) -> Vec<Record> {
        let mut records = self.records.clone();
        records.sort();
        records
    }
}

/// An expression, the records that it gives, and whether their order is promised.
type Step = (String, Vec<Record>, bool);

struct Generator<'a> {
    random: &'a mut Random,
    key: fn(i64) -> Key,
    rdds: Vec<Model>,
    case: Case,
}

impl Generator<'_> {
    fn case(random: &mut Random) -> Case {
        let (source, key) = random.pick(&KEY_KINDS);
        let case = Case { program: format!("def key(n: Int) = {source}\n"), expected: String::new() };
        let mut generator = Generator { random, key, rdds: Vec::new(), case };
        generator.define(Generator::source);
        generator.define(Generator::source);
        for _ in 0..=generator.random.below(7) {
            let step =
                generator.random.pick(&[Generator::narrow, Generator::narrow, Generator::shuffle, Generator::binary]);
            generator.define(step);
        }
        generator.action();
        generator.action();
        generator.case
    }

    fn define(&mut self, step: fn(&mut Self) -> Step) {
        let ((expression, records, is_ordered), name) = (step(self), format!("r{}", self.rdds.len()));
        self.case.program += &format!("val {name} = {expression}{}\n", self.random.pick(&["", "", ".cache()"]));
        self.rdds.push(Model { name, records, is_ordered });
    }

    fn latest(&self) -> Model {
        self.rdds.last().unwrap().clone()
    }

    fn partitions(&mut self) -> usize {
        self.random.pick(&[1, 2, 2, 3, 4, 7])
    }

    fn source(&mut self) -> Step {
        let (length, keys) =
            (self.random.pick(&[0, 1, 5, 40, 40, 300, 1024, 2500]), self.random.pick(&[1, 6, 50, 2000]));
        let records = (0..length).map(|n| ((self.key)(n * 7919 % keys), n % 97)).collect();
        let (pairs, partitions) = (format!("map(n => (key(n * 7919 % {keys}), n % 97))"), self.partitions());
        let on_driver = format!("sc.parallelize((0 until {length}).{pairs}, {partitions})");
        let in_tasks = format!("sc.parallelize(0 until {length}, {partitions}).{pairs}");
        (self.random.pick(&[on_driver, in_tasks]), records, true)
    }

    fn narrow(&mut self) -> Step {
        let (Model { name, records, is_ordered }, key, n) = (self.latest(), self.key, self.partitions() as i64);
        let (count, pairs) = (records.len(), records.into_iter());
        let (call, records) = match self.random.below(9) {
            0 => (format!("map {{ case (_, v) => (key(v / {n}), v) }}"), pairs.map(|(_, v)| (key(v / n), v)).collect()),
            1 => (format!("filter(_._2 % {n} != 1)"), pairs.filter(|(_, v)| v % n != 1).collect()),
            2 if count * 2 < MAX_RECORDS => (
                "flat_map_values(v => v until v + v % 3)".to_owned(),
                pairs.flat_map(|(k, v)| (v..v + v % 3).map(move |v| (k.clone(), v))).collect(),
            ),
            3 => ("map_partitions(_.filter(_._2 > 9), true)".to_owned(), pairs.filter(|(_, v)| *v > 9).collect()),
            4 => ("glom().flat_map(all => all)".to_owned(), pairs.collect()),
            5 => (format!("coalesce({n})"), pairs.collect()),
            6 if is_ordered => (
                "zip_with_index().map { case ((k, _), index) => (k, index) }".to_owned(),
                pairs.zip(0..).map(|((k, _), index)| (k, index)).collect(),
            ),
            7 => (
                format!("zip({name}.values).map {{ case ((k, v), w) => (k, v + w) }}"),
                pairs.map(|(k, v)| (k, v * 2)).collect(),
            ),
            _ => (format!("map_values(_ + {n})"), pairs.map(|(k, v)| (k, v + n)).collect()),
        };
        (format!("{name}.{call}"), records, is_ordered)
    }

    fn shuffle(&mut self) -> Step {
        let (input, n) = (self.latest(), self.partitions());
        let each_group =
            |summary: fn(&[i64]) -> i64| input.groups().into_iter().map(|(k, vs)| (k, summary(&vs))).collect();
        let (call, records, is_ordered) = match self.random.below(9) {
            0 => (format!("reduce_by_key(_ + _, {n})"), each_group(|vs| vs.iter().sum()), false),
            1 => (
                format!("group_by_key({n}).map_values(vs => vs.max + vs.size)"),
                each_group(|vs| vs.iter().max().unwrap() + vs.len() as i64),
                false,
            ),
            2 => (
                "aggregate_by_key(Seq.empty[Int])(_ :+ _, _ ++ _).map_values(_.sum)".to_owned(),
                each_group(|vs| vs.iter().sum()),
                false,
            ),
            3 => (format!("distinct({n})"), BTreeSet::from_iter(input.sorted()).into_iter().collect(), false),
            4 => (format!("repartition({n})"), input.sorted(), false),
            5 => (format!("partition_by(new HashPartitioner({n}))"), input.sorted(), false),
            6 if input.is_ordered => {
                let mut records = input.records.clone();
                records.sort_by(|left, right| right.0.cmp(&left.0));
                (format!("sort_by_key(false, {n})"), records, true)
            }
            _ => (format!("sort_by(pair => pair, true, {n})"), input.sorted(), true),
        };
        (format!("{}.{call}", input.name), records, is_ordered)
    }

    fn binary(&mut self) -> Step {
        let (left, right) = (self.latest(), self.random.pick(&self.rdds));
        let partitions = format!(", {}", self.partitions());
        let operands = format!("({}{})", right.name, self.random.pick(&["", &partitions]));
        let (lefts, rights) = (left.groups(), right.groups());
        let keys = BTreeSet::from_iter(lefts.keys().chain(rights.keys()));
        let sides = |key| [&lefts, &rights].map(|groups| groups.get(key).cloned().unwrap_or_default());
        let is_small =
            keys.iter().map(|&key| sides(key).map(|side| side.len()).iter().product::<usize>()).sum::<usize>()
                < MAX_RECORDS;
        // An outer join fills the side that lacks a key, here with 1.
        let join = |fills: [bool; 2]| {
            let mut records = Vec::new();
            for &key in &keys {
                let mut sides = sides(key);
                sides
                    .iter_mut()
                    .zip(fills)
                    .filter(|(side, fills)| *fills && side.is_empty())
                    .for_each(|(side, _)| side.push(1));
                records.extend(sides[0].iter().flat_map(|v| sides[1].iter().map(move |w| (key.clone(), v * 2 + w))));
            }
            records
        };
        let joined = |method: &str, fills: [bool; 2]| {
            let [v, w] = fills.map(|fills| if fills { ".get_or_else(1)" } else { "" });
            (format!("{method}{operands}.map_values {{ case (v, w) => v{v} * 2 + w{w} }}"), join(fills))
        };
        let (own, others) = (left.records.iter().cloned(), BTreeSet::from_iter(&right.records));
        let (call, records) = match self.random.below(10) {
            0 if is_small => joined("join", [false, false]),
            1 if is_small => joined("left_outer_join", [false, true]),
            2 if is_small => joined("right_outer_join", [true, false]),
            3 if is_small => joined("full_outer_join", [true, true]),
            4 => (
                format!("cogroup{operands}.map_values {{ case (vs, ws) => vs.sum + ws.size }}"),
                keys.iter()
                    .map(|&key| (key.clone(), sides(key)[0].iter().sum::<i64>() + sides(key)[1].len() as i64))
                    .collect(),
            ),
            5 => (format!("subtract_by_key{operands}"), own.filter(|(key, _)| !rights.contains_key(key)).collect()),
            6 => (format!("subtract{operands}"), own.filter(|record| !others.contains(record)).collect()),
            7 => (
                format!("intersection{operands}"),
                BTreeSet::from_iter(own).into_iter().filter(|record| others.contains(record)).collect(),
            ),
            8 if own.len() * right.records.len() < MAX_RECORDS => (
                format!("cartesian({}).map {{ case ((k, v), (_, w)) => (k, v + w) }}", right.name),
                own.flat_map(|(k, v)| right.records.iter().map(move |(_, w)| (k.clone(), v + w))).collect(),
            ),
            // A union of inputs that have the same partitioner goes partition by partition, so its order is open.
            _ => (format!("union({})", right.name), own.chain(right.records.clone()).collect()),
        };
        (format!("{}.{call}", left.name), records, false)
    }

    fn action(&mut self) {
        let (input, n) = (self.latest(), self.partitions());
        let lines =
            |records: &[Record]| records.iter().map(|(key, value)| format!("({key},{value})\n")).collect::<String>();
        let (call, expected) = match self.random.below(8) {
            0 => {
                let counts: Vec<_> =
                    input.groups().into_iter().map(|(key, values)| (key, values.len() as i64)).collect();
                ("count_by_key().to_seq.sorted".to_owned(), lines(&counts))
            }
            1 => (format!("take_ordered({n})"), lines(&input.sorted()[..n.min(input.records.len())])),
            2 if input.is_ordered => (format!("take({n})"), lines(&input.records[..n.min(input.records.len())])),
            3 => {
                let values = input.sorted().into_iter().filter(|(key, _)| *key == (self.key)(n as i64));
                (format!("lookup(key({n})).sorted"), values.map(|(_, value)| format!("{value}\n")).collect())
            }
            _ if input.is_ordered => ("collect()".to_owned(), lines(&input.records)),
            _ => ("collect().sorted".to_owned(), lines(&input.sorted())),
        };
        self.case.program += &format!("{}.{call}.foreach(println)\n", input.name);
        self.case.expected += &expected;
    }
}
