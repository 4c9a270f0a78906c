//! The types of the language, as the checker sees them.

use std::{fmt, rc::Rc};

use super::class::ClassId;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Ty {
    /// Stands for a type that inference has yet to find.
    Var(u32),
    Con(Con, Rc<[Ty]>),
}

/// A type constructor.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Con {
    Bool,
    Int,
    Double,
    Char,
    String,
    /// Has no values. It is also what a type becomes when nothing says what it should be.
    Nothing,
    /// With a name for every field, or for none. See [`Con::agrees_with`].
    Tuple(Option<Rc<[Rc<str>]>>),
    /// The parameters, and then the result.
    Function,
    Array,
    /// The records of a batch, for the prelude.
    Columns,
    /// The box that holds a `var`.
    Cell,
    Dynamic,
    Handle,
    Generator,
    /// With the name, for messages.
    Class(ClassId, Rc<str>),
    /// A type parameter, inside its `def` or in a signature.
    Param(u32, Rc<str>),
    /// `Like[U]` in a trait: the collection that the first argument turns into when it is filled with the second.
    Like,
}

impl From<Con> for Ty {
    fn from(con: Con) -> Self {
        Self::Con(con, Rc::new([]))
    }
}

impl Ty {
    pub fn of(con: Con, args: impl IntoIterator<Item = Ty>) -> Self {
        Self::Con(con, args.into_iter().collect())
    }

    pub fn tuple(fields: impl IntoIterator<Item = Ty>) -> Self {
        Self::of(Con::Tuple(None), fields)
    }

    pub fn unit() -> Self {
        Self::tuple([])
    }

    pub fn function(params: impl IntoIterator<Item = Ty>, result: Ty) -> Self {
        Self::of(Con::Function, params.into_iter().chain([result]))
    }

    pub fn con(&self) -> Option<&Con> {
        match self {
            Self::Con(con, _) => Some(con),
            Self::Var(_) => None,
        }
    }

    pub fn args(&self) -> &[Ty] {
        match self {
            Self::Con(_, args) => args,
            Self::Var(_) => &[],
        }
    }

    pub fn is(&self, con: &Con) -> bool {
        self.con() == Some(con)
    }

    pub fn is_unit(&self) -> bool {
        matches!(self, Self::Con(Con::Tuple(_), fields) if fields.is_empty())
    }

    /// Whether this is the prelude's class of that name.
    pub fn is_library(&self, name: &str) -> bool {
        matches!(self, Self::Con(Con::Class(id, own), _) if id.in_prelude && &**own == name)
    }

    /// The parameters and the result of a function.
    pub fn as_function(&self) -> Option<(&[Ty], &Ty)> {
        let (result, params) = self.args().split_last().filter(|_| self.is(&Con::Function))?;
        Some((params, result))
    }

    pub fn mentions(&self, wanted: &impl Fn(&Con) -> bool) -> bool {
        self.con().is_some_and(wanted) || self.args().iter().any(|arg| arg.mentions(wanted))
    }

    /// Replaces each of the `params` with the type at the same position in `args`.
    pub fn substitute(&self, params: &[Ty], args: &[Ty]) -> Ty {
        match self {
            Self::Con(Con::Param(..), _) => {
                params.iter().position(|param| param == self).map_or(self, |at| &args[at]).clone()
            }
            Self::Con(con, own) if !own.is_empty() => {
                Self::of(con.clone(), own.iter().map(|ty| ty.substitute(params, args)))
            }
            _ => self.clone(),
        }
    }
}

impl Con {
    /// Whether the two make the same types. Tuples may differ in their names, unless a value would go to another field
    /// than the one of its name.
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tuple(Some(own)), Self::Tuple(Some(others))) => {
                own.iter().zip(others.iter()).all(|(name, facing)| name == facing || !others.contains(name))
            }
            (Self::Tuple(_), Self::Tuple(_)) => true,
            _ => self == other,
        }
    }

    /// The name under which the prelude adds methods to such types.
    pub fn name(&self) -> &str {
        match self {
            Self::Bool => "Boolean",
            Self::Int => "Int",
            Self::Double => "Double",
            Self::Char => "Char",
            Self::String => "String",
            Self::Nothing => "Nothing",
            Self::Tuple(_) => "Tuple",
            Self::Function => "Function",
            Self::Array => "Array",
            Self::Columns => "Columns",
            Self::Cell => "Cell",
            Self::Dynamic => "Dynamic",
            Self::Handle => "Handle",
            Self::Generator => "Generator",
            Self::Like => "Like",
            Self::Class(_, name) | Self::Param(_, name) => name,
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |types: &[Ty]| types.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ");
        let Self::Con(con, args) = self else { return f.write_str("?") };
        match (con, self.as_function()) {
            (_, Some(([param], result))) if !matches!(param.con(), Some(Con::Tuple(_) | Con::Function)) => {
                write!(f, "{param} => {result}")
            }
            (_, Some((params, result))) => write!(f, "({}) => {result}", list(params)),
            (Con::Tuple(_), _) if args.is_empty() => f.write_str("Unit"),
            (Con::Tuple(None), _) => write!(f, "({})", list(args)),
            (Con::Tuple(Some(names)), _) => {
                let fields: Vec<_> = names.iter().zip(args.iter()).map(|(name, ty)| format!("{name}: {ty}")).collect();
                write!(f, "({})", fields.join(", "))
            }
            _ => {
                match con.name().strip_prefix("Mutable").filter(|_| self.is_library(con.name())) {
                    Some(name) => write!(f, "mutable.{name}")?,
                    None => f.write_str(con.name())?,
                }
                if args.is_empty() { Ok(()) } else { write!(f, "[{}]", list(args)) }
            }
        }
    }
}
