//! The wording of the problems that come up in several places, or that need a suggestion.

use std::collections::HashSet;

use super::{
    Checked, Checker, inquiry, left_out,
    name::snake_case,
    overload::Overloads,
    scope::Entry,
    tree::Expr,
    types::{Con, Ty},
    written_type::primitive_names,
};
use crate::{
    diagnostic::Diagnostic,
    ir::Type,
    prelude,
    source::Span,
    spelling,
    syntax::ast::{self, Name},
};

impl Checker {
    pub(super) fn unknown_name(&self, name: &Name) -> Diagnostic {
        let own = self
            .context
            .scope
            .entries()
            .filter_map(|entry| if let Entry::Term(name, _) = entry { Some(&**name) } else { None });
        let problem = Diagnostic::new(format!("`{}` is not defined", name.text)).at(name.span, "unknown name");
        suggest(problem, name, own.chain(prelude::index().public_terms().map(|name| name as &str)))
    }

    pub(super) fn unknown_type(&self, name: &Name) -> Diagnostic {
        let own = self
            .context
            .scope
            .entries()
            .filter_map(|entry| if let Entry::Type(name, _) = entry { Some(&**name) } else { None });
        let built_in = primitive_names().chain(prelude::index().type_names()).map(|name| name as &str);
        suggest(
            Diagnostic::new(format!("there is no type `{}`", name.text)).at(name.span, "unknown type"),
            name,
            own.chain(built_in),
        )
    }

    /// A name that an object, or else a package, does not have.
    pub(super) fn unknown_in_object(&self, object: Option<&'static str>, name: &Name) -> Diagnostic {
        let Some(object) = object else {
            let problem = Diagnostic::new(format!("there is no built-in `{}`", name.text))
                .at(name.span, "unknown name")
                .help("JVM libraries cannot be used; `import \"file.rdd\"` runs another script");
            return suggest(problem, name, prelude::index().public_terms());
        };
        let members = prelude::index().object(object).filter(|member| !member.private).map(|member| member.name);
        suggest(
            Diagnostic::new(format!("{object} has no member `{}`", name.text)).at(name.span, "unknown name"),
            name,
            members,
        )
    }

    pub(super) fn unknown_member(&mut self, ty: &Ty, name: &Name) -> Diagnostic {
        let (methods, fields) = (self.method_names(ty).unwrap_or_default(), self.field_names(ty));
        let mut problem = Diagnostic::new(format!("{} has no member `{}`", self.resolve(ty), name.text))
            .at(name.span, "unknown member");
        let wanted = snake_case(&name.text);
        if let Some(instead) = left_out::member(super::member::library_name(ty), &wanted) {
            return not_supported(problem, name, instead);
        }
        let offering =
            |head| prelude::index().containers(head).find(|it| it.visible(&wanted, name.span).next().is_some());
        if let Some(container) = offering(super::member::library_name(ty)) {
            return problem.help(format!("it is a member of {}", container.receiver()));
        }
        if self.is_product(ty) && !fields.is_empty() {
            problem = problem.help(format!("its fields are {}", fields.join(", ")));
        } else if ty.is_library("RDD") && self.method_names_of_sequences().contains(&wanted.to_string()) {
            problem = problem.help("an RDD is not on the driver: `collect()` it first, or `take(n)` a part");
        }
        suggest(problem, name, fields.iter().chain(&methods).map(String::as_str))
    }

    fn method_names_of_sequences(&mut self) -> Vec<String> {
        let item = self.fresh();
        self.library_type("Seq", [item]).and_then(|sequence| self.method_names(&sequence)).unwrap_or_default()
    }

    pub(super) fn mismatch(&self, expected: &Ty, found: &Ty, span: Span) -> Diagnostic {
        let (expected, found) = (self.resolve(expected), self.resolve(found));
        let problem =
            Diagnostic::new(format!("expected {expected}, found {found}")).at(span, format!("this is {found}"));
        let help = match (expected.con(), found.con()) {
            (Some(Con::Int), Some(Con::String | Con::Double)) => "`to_int` converts it",
            (Some(Con::Double), Some(Con::String)) => "`to_double` converts it",
            (Some(Con::String), Some(Con::Int | Con::Double | Con::Char | Con::Bool)) => "`to_string` converts it",
            _ if found.is_library("Option") && found.args()[0] == expected => {
                "`get_or_else(…)` gives its value or a default"
            }
            _ if expected.is_library("Option") && expected.args()[0] == found => "wrap it in `Some(…)`",
            _ if expected.mentions(&|con| *con == Con::Nothing) => {
                "give an empty value its type where it is declared, as in `List.empty[Int]`"
            }
            _ if expected.to_string() == found.to_string() => {
                "the class was defined again, and this value is of the other definition"
            }
            _ if found.is_unit() => "an `if` without `else`, an assignment and a loop give no value",
            _ => return problem,
        };
        problem.help(help)
    }

    pub(super) fn type_not_known(&self, span: Span) -> Diagnostic {
        Diagnostic::new("the type of this value is not known here")
            .at(span, "its type is needed")
            .help("declare it, as in `(x: Int) => …` or `List.empty[Int]`")
    }

    pub(super) fn operator_does_not_apply(&self, operator: &Name, left: &Expr, right: &Expr) -> Diagnostic {
        let (left_type, right_type) = (self.resolve(&left.ty), self.resolve(&right.ty));
        if left_type.con().is_none() {
            return self.type_not_known(left.span);
        }
        let problem = Diagnostic::new(format!("`{}` does not apply to {left_type} and {right_type}", operator.text))
            .at(right.span, format!("this is {right_type}"))
            .at(left.span, format!("this is {left_type}"));
        if right_type.is(&Con::String) {
            problem.help("`to_int` and `to_double` read a number from a string")
        } else {
            problem
        }
    }

    pub(super) fn cannot_match(&self, ty: &Ty, span: Span) -> Diagnostic {
        Diagnostic::new(format!("this pattern cannot match a value of type {}", self.resolve(ty)))
            .at(span, "this pattern")
    }

    pub(super) fn no_overload_fits(&mut self, overloads: &Overloads, span: Span) -> Diagnostic {
        let problem = Diagnostic::new(format!("no form of `{}` takes these arguments", overloads.name.text))
            .at(span, "in this call");
        let forms = overloads.candidates.iter().filter_map(|candidate| self.describe_def(candidate.def).ok());
        forms.fold(problem, |problem, form| problem.note("form", form))
    }
}

pub(super) fn wrong_count(subject: &str, noun: &str, wanted: usize, given: usize, span: Span) -> Diagnostic {
    let plural = if wanted == 1 { "" } else { "s" };
    Diagnostic::new(format!("{subject} takes {wanted} {noun}{plural}, not {given}")).at(span, format!("{given} given"))
}

pub(super) fn unknown_parameter(def: &ast::Def, list: &ast::ParamList, name: &Name) -> Diagnostic {
    let problem =
        Diagnostic::new(format!("`{}` has no parameter `{}`", def.name.text, name.text)).at(name.span, "unknown name");
    suggest(problem, name, list.params.iter().map(|param| &*param.name.text))
}

pub(super) fn not_a_value(span: Span) -> Diagnostic {
    Diagnostic::new("this is not a value, and cannot be used this way").at(span, "a package, an object or a type")
}

pub(super) fn type_too_large(span: Span) -> Diagnostic {
    Diagnostic::new(format!("this type is made of more than {} others", Type::MAX_PARTS / 4)).at(span, "too large")
}

/// Only a method can do this, when a value of its class has left the block that declares both.
pub(super) fn out_of_its_block(variable: &str, span: Span) -> Diagnostic {
    Diagnostic::new(format!("`{variable}` is needed outside of the block that declares it"))
        .at(span, "used by this method")
        .help("make it a field of the class, or declare it before the block")
}

pub(super) fn refuse_repeats<'a>(names: impl IntoIterator<Item = &'a Name>) -> Checked<()> {
    let mut seen = HashSet::new();
    match names.into_iter().find(|name| !seen.insert(&name.text)) {
        Some(name) => {
            Err(Diagnostic::new(format!("`{}` is declared twice", name.text)).at(name.span, "the second time"))
        }
        None => Ok(()),
    }
}

/// A problem that lies in the prelude is one with the types that the user called it with.
pub(super) fn shown_at(problem: Diagnostic, origin: Span) -> Diagnostic {
    match problem.labels.first() {
        Some((span, _)) if span.is_users() => problem,
        Some(&(span, _)) => {
            Diagnostic::new(problem.message).at(origin, "needed by this call").note("in", prelude::describe(span))
        }
        None => problem.at(origin, "needed by this call"),
    }
}

fn not_supported(problem: Diagnostic, name: &Name, instead: &str) -> Diagnostic {
    Diagnostic { message: format!("`{}` is not supported", name.text), ..problem }.help(instead)
}

/// Says what to write instead of a name that is left out, or that is nearly one of the `known`.
fn suggest<'a>(problem: Diagnostic, name: &Name, known: impl Iterator<Item = &'a str>) -> Diagnostic {
    if &*name.text == inquiry::CURSOR {
        return inquiry::offer(problem, known);
    }
    if let Some(instead) = left_out::anywhere(&snake_case(&name.text)) {
        return not_supported(problem, name, instead);
    }
    let words = known.filter(|candidate| candidate.starts_with(char::is_alphabetic) && **candidate != *name.text);
    match spelling::nearest(&name.text, words) {
        Some(nearest) => problem.help(format!("did you mean `{nearest}`?")),
        None => problem,
    }
}
