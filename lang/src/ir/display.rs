//! The text form of IR, for people who debug the compiler.

use std::fmt::{self, Debug, Display, Formatter};

use super::{Code, Function, Kind, Type};

impl Display for Code {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.functions.iter().enumerate().try_for_each(|(id, function)| write!(f, "{id}: {function}"))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} captures {:?} takes {:?}", self.name, self.captures, self.params)?;
        for (id, node) in self.nodes.iter().enumerate() {
            writeln!(f, "  %{id}: {:?} = {:?} {:?}", node.ty, node.op, node.args)?;
        }
        Ok(())
    }
}

impl Debug for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Bool => f.write_str("Bool"),
            Kind::Int => f.write_str("Int"),
            Kind::Double => f.write_str("Double"),
            Kind::Char => f.write_str("Char"),
            Kind::String => f.write_str("String"),
            Kind::Dynamic => f.write_str("Dynamic"),
            Kind::Handle => f.write_str("Handle"),
            Kind::Generator => f.write_str("Generator"),
            Kind::Array(item) => write!(f, "Array[{item:?}]"),
            Kind::Columns(item) => write!(f, "Columns[{item:?}]"),
            Kind::Cell(item) => write!(f, "Cell[{item:?}]"),
            Kind::Record(fields) => write!(f, "{fields:?}"),
            Kind::Function(params, result) => write!(f, "{params:?} => {result:?}"),
        }
    }
}
