//! An index of everything built in: the files in `prelude/`, and the Rust functions in `builtins`.
//!
//! Start-up must be instant, so nothing is parsed until a program uses it. The index is made from the starts of
//! lines alone: declarations begin at the margin, and their members are indented by two spaces.

use std::{collections::HashMap, sync::OnceLock};

use crate::{
    builtins::{self, Builtin},
    diagnostic::Diagnostic,
    source::{SourceId, Span},
    syntax::{self, ast::Declaration},
};

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../prelude/", $name, ".rdd")))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "core",
    "tuple",
    "fields",
    "function",
    "system",
    "option",
    "either",
    "exception",
    "try",
    "numbers/int",
    "numbers/double",
    "numbers/char",
    "numbers/math",
    "numbers/random",
    "numbers/dense_vector",
    "numbers/sparse_vector",
    "text/string",
    "text/keys",
    "text/sequence",
    "text/parsing",
    "text/builder",
    "text/format",
    "text/regex",
    "text/patterns",
    "text/slots",
    "time/time",
    "time/duration",
    "collections/iterable",
    "collections/collection",
    "collections/indexed",
    "collections/array",
    "collections/seq",
    "collections/range",
    "collections/arrangements",
    "collections/growable",
    "collections/buffer",
    "collections/deque",
    "collections/priority_queue",
    "collections/iterator",
    "collections/ordering",
    "collections/sorting",
    "collections/hash_table",
    "collections/numbering",
    "collections/linked_table",
    "collections/trie",
    "collections/map",
    "collections/mutable_map",
    "collections/set",
    "collections/mutable_set",
    "summaries/summaries",
    "summaries/percentiles",
    "formats/json",
    "formats/json_lines",
    "formats/csv",
    "formats/stripes",
    "formats/parquet",
    "output/rows",
    "output/show",
    "output/chart",
    "output/export",
    "rdd/feed",
    "rdd/pile",
    "rdd/parts",
    "rdd/combining",
    "rdd/runs",
    "rdd/context",
    "rdd/rdd",
    "rdd/actions",
    "rdd/partitioner",
    "rdd/pairs",
    "rdd/lookup",
    "rdd/joins",
    "rdd/layout",
    "rdd/lines",
    "rdd/neighbours",
    "rdd/rejects",
    "rdd/parsing",
    "rdd/sorting",
    "rdd/sampling",
    "rdd/statistics",
    "rdd/years",
    "rdd/storage",
    "rdd/saving",
    "rdd/checkpoints",
    "rdd/publishing",
    "rdd/shared",
    "rdd/pregel",
];

/// The receiver of the extensions that apply to every type.
pub const ANY: &str = "T";
/// The object that only the prelude and the checker can see.
pub const RUNTIME: &str = "Runtime";
/// The object that top-level defs are filed under.
pub const TOP_LEVEL: &str = "";
/// A span for code that nobody wrote.
pub const NOWHERE: Span = Span { source: SourceId::Prelude(u32::MAX), start: 0, end: 0 };

#[derive(Default)]
pub struct Index {
    /// Classes and extensions, by the name of the type that they are for.
    containers: HashMap<&'static str, Vec<Container>>,
    traits: HashMap<&'static str, Container>,
    objects: HashMap<&'static str, Vec<Member>>,
    /// `object List = Seq`
    object_aliases: HashMap<&'static str, &'static str>,
    type_aliases: HashMap<&'static str, Member>,
    values: HashMap<&'static str, Member>,
}

/// A class, an extension or a trait.
pub struct Container {
    pub name: &'static str,
    pub members: Vec<Member>,
    /// The methods that Rust gives a type have none.
    heading: Option<Snippet>,
}

/// A `def`, or at the top level also a `val` or a `type`.
pub struct Member {
    pub owner: &'static str,
    pub name: &'static str,
    pub private: bool,
    origin: Origin,
}

enum Origin {
    Written(Snippet),
    Rust(&'static Builtin),
}

#[derive(Clone, Copy)]
struct Snippet {
    file: usize,
    start: usize,
    end: usize,
}

static INDEX: OnceLock<Index> = OnceLock::new();

pub fn index() -> &'static Index {
    INDEX.get_or_init(Index::standard)
}

/// The file and line of a span in the prelude.
pub fn describe(span: Span) -> String {
    match span.source {
        SourceId::Prelude(file) if let Some((name, text)) = FILES.get(file as usize) => {
            format!("prelude/{name}.rdd:{}", text[..span.start as usize].matches('\n').count() + 1)
        }
        _ => "the prelude".to_owned(),
    }
}

impl Index {
    /// Without any plugin.
    pub fn standard() -> Self {
        let mut index = Self::default();
        (0..FILES.len()).for_each(|file| index.add_file(file));
        builtins::all().for_each(|builtin| index.add_builtin(builtin));
        index
    }

    /// Makes this the index of the process.
    pub fn adopt(self) {
        assert!(INDEX.set(self).is_ok(), "plugins are installed once, before any code is checked");
    }

    /// Whether the name means something to users or to the prelude itself.
    pub fn declares(&self, name: &str) -> bool {
        self.objects.contains_key(name)
            || self.object_aliases.contains_key(name)
            || self.object(TOP_LEVEL).chain(self.values.values()).any(|member| member.name == name)
    }

    pub fn containers(&self, name: &str) -> impl Iterator<Item = &Container> + use<'_> {
        self.containers.get(name).into_iter().flatten()
    }

    pub fn class(&self, name: &str) -> Option<&Container> {
        self.containers(name)
            .find(|container| container.heading.is_some_and(|heading| !heading.text().starts_with("extension")))
    }

    pub fn trait_named(&self, name: &str) -> Option<&Container> {
        self.traits.get(name)
    }

    pub fn object(&self, name: &str) -> impl Iterator<Item = &Member> + use<'_> {
        self.objects.get(name).into_iter().flatten()
    }

    /// The object that a name means to code at `place`.
    pub fn object_named(&self, name: &str, place: Span) -> Option<&'static str> {
        let name = self.object_aliases.get(name).copied().unwrap_or(name);
        let is_public = |members: &[Member]| members.iter().any(|member| !member.private);
        let (&name, members) = self.objects.get_key_value(name).filter(|_| name != TOP_LEVEL)?;
        (!place.is_users() || (name != RUNTIME && is_public(members))).then_some(name)
    }

    pub fn alias(&self, name: &str) -> Option<&Member> {
        self.type_aliases.get(name)
    }

    pub fn value(&self, name: &str, place: Span) -> Option<&Member> {
        self.values.get(name).filter(|value| value.is_visible(name, place))
    }

    /// Whether the name means something without any import.
    pub fn has_name(&self, name: &str) -> bool {
        self.public_terms().any(|own| own == name)
    }

    pub fn public_terms(&self) -> impl Iterator<Item = &'static str> + use<'_> {
        let is_public = |members: &[Member]| members.iter().any(|member| !member.private);
        let objects = self.objects.iter().filter(move |(name, members)| **name != RUNTIME && is_public(members));
        let members = self.object(TOP_LEVEL).chain(self.values.values()).filter(|member| !member.private);
        objects
            .map(|(name, _)| name)
            .chain(self.object_aliases.keys())
            .copied()
            .chain(members.map(|member| member.name))
    }

    pub fn type_names(&self) -> impl Iterator<Item = &'static str> + use<'_> {
        self.containers.keys().filter(|name| self.class(name).is_some()).chain(self.type_aliases.keys()).copied()
    }

    /// Everything that users can name, with the heading that it belongs under.
    pub fn public_members(&self) -> impl Iterator<Item = (&'static str, &Member)> {
        let containers = self.containers.values().flatten().chain(self.traits.values());
        let methods =
            containers.flat_map(|container| container.members.iter().map(|member| (container.receiver(), member)));
        let others = self.objects.values().flatten().chain(self.values.values()).map(|member| (member.owner, member));
        methods.chain(others).filter(|(_, member)| !member.private && member.owner != RUNTIME)
    }

    pub fn add_builtin(&mut self, builtin: &'static Builtin) {
        let (owner, name) = builtin.name.split_once('.').expect("the macro joins them with a dot");
        let member = Member { owner, name, private: false, origin: Origin::Rust(builtin) };
        if !builtin.is_method {
            return self.objects.entry(owner).or_default().push(member);
        }
        let containers = self.containers.entry(owner).or_default();
        match containers.last_mut().filter(|container| container.heading.is_none()) {
            Some(container) => container.members.push(member),
            None => containers.push(Container { name: owner, members: vec![member], heading: None }),
        }
    }

    fn add_file(&mut self, file: usize) {
        let whole = Snippet { file, start: 0, end: FILES[file].1.len() };
        for item in whole.split(|line| line.starts_with(|c: char| c.is_ascii_lowercase())) {
            let (first_line, _) = item.text().split_once('\n').expect("files end with a newline");
            let (keyword, name) = keyword_and_name(first_line);
            let heading = Some(Snippet { end: item.start + first_line.trim_end_matches([' ', '{']).len(), ..item });
            match keyword {
                "def" => self.objects.entry(TOP_LEVEL).or_default().push(Member::written(TOP_LEVEL, item)),
                "val" => _ = self.values.insert(name, Member::written(TOP_LEVEL, item)),
                "type" => _ = self.type_aliases.insert(name, Member::written(TOP_LEVEL, item)),
                "object" if let Some((_, original)) = first_line.split_once(" = ") => {
                    self.object_aliases.insert(name, original);
                }
                "object" => self.objects.entry(name).or_default().extend(item.members(name)),
                "trait" => _ = self.traits.insert(name, Container { name, members: item.members(name), heading }),
                _ => self.containers.entry(name).or_default().push(Container {
                    name,
                    members: item.members(name),
                    heading,
                }),
            }
        }
    }
}

/// The keyword that starts a declaration, and what it declares or, for an extension, extends.
fn keyword_and_name(line: &'static str) -> (&'static str, &'static str) {
    let line = line.trim_start().trim_start_matches("private ").trim_start_matches("case ");
    let (keyword, mut rest) = line.split_once(' ').expect("a keyword is followed by a name");
    if keyword == "extension" {
        rest = rest.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(rest, |(_, receiver)| receiver);
        if rest.starts_with('(') {
            return (keyword, if rest.contains("=>") { "Function" } else { "Tuple" });
        }
    }
    let name = rest.split([' ', '(', '[', '\n']).next().unwrap_or(rest);
    // The colon of `size: Int`, and not of `::`.
    (keyword, if name.starts_with(char::is_alphabetic) { name.trim_end_matches(':') } else { name })
}

impl Snippet {
    fn text(self) -> &'static str {
        &FILES[self.file].1[self.start..self.end]
    }

    /// The pieces that each run from a line that `starts` one to the next such line.
    fn split(self, starts: impl Fn(&str) -> bool) -> Vec<Snippet> {
        let (mut pieces, mut offset) = (Vec::<Snippet>::new(), self.start);
        for line in self.text().split_inclusive('\n') {
            if starts(line) {
                pieces.iter_mut().next_back().into_iter().for_each(|previous| previous.end = offset);
                pieces.push(Snippet { start: offset, ..self });
            }
            offset += line.len();
        }
        pieces
    }

    fn members(self, owner: &'static str) -> Vec<Member> {
        let body = Snippet { end: self.start + self.text().find("\n}").unwrap_or(0), ..self };
        let members = body.split(|line| line.starts_with("  def ") || line.starts_with("  private def "));
        members.into_iter().map(|member| Member::written(owner, member)).collect()
    }

    fn parse_as(self, text: &str) -> Result<Declaration, Diagnostic> {
        parse(SourceId::Prelude(self.file as u32), text, self.start)
    }
}

fn parse(source: SourceId, text: &str, offset: usize) -> Result<Declaration, Diagnostic> {
    syntax::parse_declaration(source, text, offset).map_err(|mut problems| problems.remove(0))
}

impl Container {
    pub fn parse(&self) -> Result<Declaration, Diagnostic> {
        match self.heading {
            Some(heading) => heading.parse_as(heading.text()),
            None => parse(NOWHERE.source, &format!("extension {}", self.name), 0),
        }
    }

    pub fn has_traits(&self) -> bool {
        self.heading.is_some_and(|heading| heading.text().contains(" extends "))
    }

    /// The type that it is for, as it is written.
    pub fn receiver(&self) -> &'static str {
        let heading = self.heading.map_or(self.name, Snippet::text);
        let declared = heading.split(" extends ").next().unwrap_or(heading);
        match declared.strip_prefix("extension ") {
            Some(rest) => {
                rest.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(rest, |(_, receiver)| receiver)
            }
            None => declared[declared.find(self.name).unwrap_or(0)..].split('(').next().unwrap_or(declared),
        }
    }

    pub fn visible(&self, name: &str, place: Span) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| member.is_visible(name, place))
    }
}

impl Member {
    fn written(owner: &'static str, snippet: Snippet) -> Self {
        let (text, origin) = (snippet.text().trim_start(), Origin::Written(snippet));
        Self { owner, name: keyword_and_name(text).1, private: text.starts_with("private "), origin }
    }

    /// Whether `name`, in code at `place`, means this member.
    pub fn is_visible(&self, name: &str, place: Span) -> bool {
        self.name == name && !(self.private && place.is_users())
    }

    /// The folder of the prelude that it is written in, if it is written in one.
    pub fn folder(&self) -> Option<&'static str> {
        let Origin::Written(snippet) = self.origin else { return None };
        Some(FILES[snippet.file].0.split_once('/')?.0)
    }

    /// The `///` comment before it, without the slashes.
    pub fn doc(&self) -> Vec<&'static str> {
        let snippet = match self.origin {
            Origin::Rust(builtin) => return builtin.doc.lines().map(str::trim).collect(),
            Origin::Written(snippet) => snippet,
        };
        let before = Snippet { start: 0, end: snippet.start, ..snippet }.text().lines().rev();
        let mut lines: Vec<_> = before.map_while(|line| Some(line.trim().strip_prefix("///")?.trim())).collect();
        lines.reverse();
        lines
    }

    /// Its declaration up to the body, on one line.
    pub fn heading(&self) -> Result<String, Diagnostic> {
        let (Origin::Written(snippet), Declaration::Def(def)) = (&self.origin, self.parse()?) else {
            return Ok(self.builtin().map(Builtin::declaration).unwrap_or_default());
        };
        let end = def.result.as_ref().map_or(def.name.span, |result| result.span).end as usize;
        Ok(Snippet { end, ..*snippet }.text().split_whitespace().collect::<Vec<_>>().join(" ").replace("( ", "("))
    }

    pub fn builtin(&self) -> Option<&'static Builtin> {
        if let Origin::Rust(builtin) = self.origin { Some(builtin) } else { None }
    }

    pub fn parse(&self) -> Result<Declaration, Diagnostic> {
        match self.origin {
            Origin::Rust(builtin) => parse(NOWHERE.source, &builtin.declaration(), 0),
            // The checker takes a `val` as the def that computes it.
            Origin::Written(snippet) if keyword_and_name(snippet.text()).0 == "val" => {
                snippet.parse_as(&snippet.text().replacen("val", "def", 1))
            }
            Origin::Written(snippet) => snippet.parse_as(snippet.text()),
        }
    }
}
