//! The functions of plugins, as built-ins. A process installs its plugins once, before it checks or loads any code.

use std::{collections::HashSet, fmt, sync::OnceLock};

use rddsh_plugin::abi::{self, Kind, Manifest, Text};
use serde::{Deserialize, Serialize};

use crate::{
    builtins::{Builtin, Shape},
    check,
    fault::Fault,
    ir::{Function, Op},
    prelude::Index,
    runtime::Native,
    syntax,
};

/// The most levels of options, tuples and arrays in one type.
const MAX_TYPE_DEPTH: usize = 16;

static INSTALLED: OnceLock<Vec<Plugin>> = OnceLock::new();

/// A loaded library. Users see it as an object of its name.
pub struct Plugin {
    identity: Identity,
    functions: &'static [Builtin],
}

/// What shipped code says of each plugin that it calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    name: String,
    version: String,
    fingerprint: u64,
}

impl Plugin {
    /// Checks what a library declares. `fingerprint` tells one build of it from another.
    pub fn new(manifest: &'static Manifest, fingerprint: u64) -> Result<Self, String> {
        let name = names([&manifest.name])?[0];
        let identity = Identity { name: name.to_owned(), version: text(&manifest.version)?.to_owned(), fingerprint };
        let declared = manifest.functions.items();
        let named = names(declared.iter().map(|function| &function.name))?.into_iter().zip(declared);
        let functions = named.map(|(name, function)| {
            builtin(&identity, name, function).map_err(|problem| format!("in its function `{name}`, {problem}"))
        });
        Ok(Self { functions: functions.collect::<Result<Vec<_>, _>>()?.leak(), identity })
    }

    /// Makes the functions of these plugins built-ins of this process.
    pub fn install(plugins: Vec<Self>) -> Result<(), String> {
        let (mut index, mut seen) = (Index::standard(), HashSet::new());
        for Self { identity: Identity { name, .. }, functions } in &plugins {
            if !seen.insert(name) {
                return Err(format!("two plugins are called `{name}`"));
            }
            if index.declares(name) || check::is_package(name) {
                return Err(format!("a plugin cannot be called `{name}`, which is a built-in name"));
            }
            functions.iter().for_each(|function| index.add_builtin(function));
        }
        index.adopt();
        INSTALLED.get_or_init(|| plugins);
        Ok(())
    }
}

fn builtin(plugin: &Identity, name: &str, function: &'static abi::Function) -> Result<Builtin, String> {
    let declared = function.params.items();
    let shapes = declared.iter().map(|param| shape(&param.ty, 0)).collect::<Result<Vec<_>, _>>()?;
    let params = names(declared.iter().map(|param| &param.name))?.into_iter().zip(shapes).collect();
    let name = format!("{}.{name}", plugin.name).leak();
    let doc = format!("{}\nFrom the plugin {} {}.", text(&function.doc)?.trim_end(), plugin.name, plugin.version);
    let native = Native { name, function };
    Ok(Builtin::native(native, doc.leak().trim_start(), params, shape(&function.result, 0)?))
}

fn text(text: &Text) -> Result<&'static str, String> {
    text.to_str().map_err(|_| "a name, version or description is not UTF-8".to_owned())
}

/// Names that differ, and that a program can write. A capital would be taken for Spark's spelling of another name.
fn names<'a>(texts: impl IntoIterator<Item = &'a Text>) -> Result<Vec<&'static str>, String> {
    let mut seen = HashSet::new();
    let checked = texts.into_iter().map(|written| {
        let name = text(written)?;
        let is_snake_case = name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.split('_').all(|word| !word.is_empty() && word.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9')));
        match name {
            _ if !is_snake_case => Err(format!("the name {name:?} is not snake_case")),
            _ if syntax::is_reserved(name) => Err(format!("the name `{name}` is a keyword of the language")),
            _ if !seen.insert(name) => Err(format!("the name `{name}` is declared twice")),
            _ => Ok(name),
        }
    });
    checked.collect()
}

fn shape(ty: &abi::Type, depth: usize) -> Result<Shape, String> {
    if depth > MAX_TYPE_DEPTH {
        return Err(format!("a type is nested more than {MAX_TYPE_DEPTH} levels deep"));
    }
    let parts = ty.parts.items().iter().map(|part| shape(part, depth + 1)).collect::<Result<Vec<_>, _>>()?;
    Ok(match (ty.kind, &*parts.leak()) {
        (Kind::BOOLEAN, []) => Shape::Bool,
        (Kind::INT, []) => Shape::Int,
        (Kind::DOUBLE, []) => Shape::Double,
        (Kind::CHAR, []) => Shape::Char,
        (Kind::STRING, []) => Shape::String,
        (Kind::OPTION, [item]) => Shape::Option(item),
        (Kind::ARRAY, [item]) => Shape::Array(item),
        (Kind::TUPLE, fields @ [_, _, ..]) => Shape::Tuple(fields),
        _ => return Err("a type is not one of the ABI's".to_owned()),
    })
}

fn installed(name: &str) -> Option<&'static Plugin> {
    INSTALLED.get()?.iter().find(|plugin| plugin.identity.name == name)
}

fn owner(function: &str) -> Option<&'static Plugin> {
    installed(function.split_once('.')?.0)
}

/// A function by its whole name, such as `inet.parse`.
pub(crate) fn find(name: &str) -> Option<&'static Builtin> {
    owner(name)?.functions.iter().find(|function| function.name == name)
}

/// The plugins that these functions call.
pub(crate) fn called_by(functions: &[Function]) -> Vec<Identity> {
    let mut called = Vec::new();
    for node in functions.iter().flat_map(|function| &function.nodes) {
        if let Op::Builtin(name, _) = &node.op
            && let Some(plugin) = owner(name).filter(|plugin| !called.contains(&plugin.identity))
        {
            called.push(plugin.identity.clone());
        }
    }
    called
}

impl Identity {
    /// Fails unless this process has that very build.
    pub fn require(&self) -> Result<(), Fault> {
        let found = match installed(&self.name) {
            Some(plugin) if plugin.identity == *self => return Ok(()),
            Some(plugin) => format!("has {}", plugin.identity),
            None => "does not have it".to_owned(),
        };
        Err(Fault::fatal(format!("this job needs the plugin {self}, but a worker {found}"))
            .help("start every worker with `--plugin` and a copy of the same file that the shell loaded"))
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} (build {:016x})", self.name, self.version, self.fingerprint)
    }
}
