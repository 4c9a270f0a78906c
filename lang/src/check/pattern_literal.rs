//! `p"…"`, whose holes say what type of row it gives.

use super::{
    Checked, Checker,
    name::Designator,
    tree::Expr,
    types::{Con, Ty},
};
use crate::{
    diagnostic::Diagnostic,
    source::Span,
    text::pattern::{self, Kind},
};

impl Checker {
    pub(super) fn pattern_literal(&mut self, source: &str, span: Span) -> Checked<Expr> {
        let fields = pattern::fields(source).map_err(|fault| Diagnostic::from(fault).at(span, "in this pattern"))?;
        let types = fields.iter().map(|(_, kind)| match kind {
            None => Ok(Con::String.into()),
            Some(Kind::Int) => Ok(Con::Int.into()),
            Some(Kind::Double) => Ok(Con::Double.into()),
            Some(Kind::Boolean) => Ok(Con::Bool.into()),
            Some(Kind::Duration { .. }) => self.library_type("Duration", []),
            Some(Kind::Time(_)) => self.library_type("Time", []),
        });
        let types: Vec<Ty> = types.collect::<Checked<_>>()?;
        let row = Ty::of(Con::Tuple(Some(fields.iter().map(|(name, _)| name.as_str().into()).collect())), types);
        self.call_for(&row, Designator::Object("LinePattern"), "of", vec![Expr::string(source, span)], span)
    }
}
