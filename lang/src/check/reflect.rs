//! The members of the prelude's `Fields`, with which library code goes over the fields of a case class or a tuple.

use super::{
    Checked, Checker,
    call::Values,
    library::internal,
    name::Designator,
    overload::Candidate,
    tree::{Expr, VarId},
    types::{Con, Ty},
};
use crate::{diagnostic::Diagnostic, ir::Op, source::Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reflection {
    IsRecord,
    IsNamed,
    Names,
    TypeName,
    Schema,
    Each,
    Build,
    /// These two reject the program if the type is not known, or is no record with fields.
    NeedType,
    NeedColumns,
    /// These three reject the program.
    Unreadable,
    NotALine,
    Unranked,
}

impl Reflection {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "is_record" => Self::IsRecord,
            "is_named" => Self::IsNamed,
            "names" => Self::Names,
            "type_name" => Self::TypeName,
            "schema" => Self::Schema,
            "each" => Self::Each,
            "build" => Self::Build,
            "need_type" => Self::NeedType,
            "need_columns" => Self::NeedColumns,
            "unreadable" => Self::Unreadable,
            "not_a_line" => Self::NotALine,
            "unranked" => Self::Unranked,
            _ => return None,
        })
    }
}

impl Checker {
    /// The body of a member of `Fields` for the type `subject`.
    pub(super) fn reflect(&mut self, member: Reflection, subject: &Ty, params: &[VarId], span: Span) -> Checked<Expr> {
        let is_record = self.is_product(subject) && !subject.is_unit();
        let names = if is_record { self.field_names(subject) } else { Vec::new() };
        let names: Vec<Expr> = names.iter().map(|name| Expr::string(name, span)).collect();
        match member {
            Reflection::IsRecord => Ok(Expr::boolean(is_record, span)),
            Reflection::IsNamed => Ok(Expr::boolean(is_record && !subject.is(&Con::Tuple(None)), span)),
            Reflection::Names => Ok(Expr::array(names, Con::String.into(), span)),
            Reflection::TypeName => Ok(Expr::string(&subject.to_string(), span)),
            Reflection::Schema => Ok(Expr::string(&self.schema(subject)?, span)),
            Reflection::Each => {
                let fields = self.fields_of(&self.read(params[0], span))?;
                let visits = (0..).zip(names).zip(fields).map(|((index, name), field)| {
                    let args = vec![Expr::int(index, span), name, field];
                    self.call_method(self.read(params[1], span), "field", args, span)
                });
                Ok(Expr::unit(span).after(visits.collect::<Checked<_>>()?))
            }
            Reflection::Build if is_record => self.build_record(subject, names, self.read(params[0], span)),
            Reflection::Build if subject.is(&Con::Nothing) => {
                Err(Diagnostic::new("the type of the rows is not known here")
                    .help(r#"name it in brackets after the method, as in `parse[Login](regex)`; a pattern is `p"…"`"#))
            }
            Reflection::Build => Err(Diagnostic::new(format!("{subject} has no fields to fill"))
                .help("name a case class, or a tuple such as `(user: String, port: Int)`")),
            Reflection::NeedType if subject.is(&Con::Nothing) => {
                Err(Diagnostic::new("the type of the rows is not known here")
                    .help("name it, as in `parquet_file[Row](path)`; `Parquet.infer(path)` gives the class"))
            }
            Reflection::NeedType => Ok(Expr::unit(span)),
            Reflection::NeedColumns if !names.is_empty() => Ok(Expr::unit(span)),
            Reflection::NeedColumns => Err(Diagnostic::new(format!("{subject} cannot be a column of Parquet")).help(
                "use Int, Double, Boolean, String, Char, Time, Duration, Json or DenseVector, \
                 or an Option, Seq, Array, Set, Map, tuple or case class of those",
            )),
            Reflection::NotALine => {
                Err(Diagnostic::new(format!("expected strings or rows of `sc.lines`, found {subject}"))
                    .help("pick the text first, as in `map(_.message)`"))
            }
            Reflection::Unranked => Err(Diagnostic::new(format!("values of type {subject} have no percentiles"))
                .help("pick an Int, a Double or a Duration first, as in `map(_.ms)`")),
            Reflection::Unreadable => {
                Err(Diagnostic::new(format!("a {subject} cannot be read from the text of a field"))
                    .help("a field may be a String, Int, Double, Boolean, Char or Time, or an Option of one"))
            }
        }
    }

    fn build_record(&mut self, ty: &Ty, names: Vec<Expr>, reader: Expr) -> Checked<Expr> {
        let (span, class) = (reader.span, if let Some(&Con::Class(id, _)) = ty.con() { Some(id) } else { None });
        let constructor = class.map(|id| Candidate::plain(self.class(id).constructor));
        let constructor = constructor.map(|def| self.instantiate(&def, Some(ty.args()), span)).transpose()?;
        let types = constructor.as_ref().map_or(ty.args(), |constructor| &constructor.lists[0]);

        let (mut statements, mut fields) = (Vec::new(), Vec::new());
        for (index, (name, field)) in names.into_iter().zip(types).enumerate() {
            let declared = constructor.as_ref().map(|own| (own, &own.ast.param_lists[0].params[index]));
            let default = match declared.filter(|(_, param)| param.default.is_some()) {
                Some((constructor, param)) => {
                    let mut earlier = Values { args: fields.clone(), statements: Vec::new() };
                    let value = self.default_argument(constructor, param, field, &mut earlier)?;
                    self.call_for(
                        field,
                        Designator::Object("Some"),
                        "apply",
                        vec![value.after(earlier.statements)],
                        span,
                    )?
                }
                None => self.call_for(field, Designator::Object("Fields"), "absent", Vec::new(), span)?,
            };
            let args = vec![Expr::int(index as i64, span), name, default];
            let value = self.call_for(field, Designator::Value(reader.clone()), "field", args, span)?;
            fields.push(self.evaluate_once(value, &mut statements));
        }

        let mut record = self.construct(ty.clone(), fields, span)?;
        if let Some(id) = class {
            record = self.meeting_requirements(id, record);
        }
        let built = self.call_for(ty, Designator::Object("Some"), "apply", vec![record], span)?;
        let nothing = Expr::op(Op::Zero, [], built.ty.clone(), span);
        Ok(self.call_method(reader, "is_complete", Vec::new(), span)?.if_else(built, nothing, span).after(statements))
    }

    /// `owner.method[ty](args)`
    pub(super) fn call_for(
        &mut self,
        ty: &Ty,
        owner: Designator,
        method: &str,
        args: Vec<Expr>,
        span: Span,
    ) -> Checked<Expr> {
        let method = self.select(owner, span, &internal(method))?;
        let mut overloads = self.callee(method, span)?;
        overloads.type_args = Some(vec![ty.clone()]);
        self.apply_to_values(Designator::Defs(overloads), args, span)
    }
}
