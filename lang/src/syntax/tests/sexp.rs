//! Prints trees as s-expressions. A call is `(f a b)`, a selection `a.b`, and an invented name `$` and its offset.

use std::rc::Rc;

use crate::syntax::ast::*;

pub trait Sexp {
    fn sexp(&self) -> String;
}

/// Those of the parts that are not empty, in parentheses.
macro_rules! form {
    ($($part:expr),*) => {
        format!("({})", [$($part.sexp()),*].sexp())
    };
}

fn joined<T: Sexp>(items: &[T], separator: &str) -> String {
    items.iter().map(T::sexp).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

fn bracketed<T: Sexp>(items: &[T]) -> String {
    if items.is_empty() { String::new() } else { format!("[{}]", items.sexp()) }
}

fn after<T: Sexp>(sign: &str, item: &Option<T>) -> String {
    item.as_ref().map(|item| format!("{sign}{}", item.sexp())).unwrap_or_default()
}

fn flag(set: bool, text: &str) -> &str {
    if set { text } else { "" }
}

impl Sexp for str {
    fn sexp(&self) -> String {
        self.to_owned()
    }
}

impl Sexp for String {
    fn sexp(&self) -> String {
        self.clone()
    }
}

impl<T: Sexp> Sexp for [T] {
    fn sexp(&self) -> String {
        joined(self, " ")
    }
}

impl<T: Sexp> Sexp for Option<T> {
    fn sexp(&self) -> String {
        after("", self)
    }
}

impl<T: Sexp> Sexp for Box<T> {
    fn sexp(&self) -> String {
        T::sexp(self)
    }
}

impl<T: Sexp> Sexp for Rc<T> {
    fn sexp(&self) -> String {
        T::sexp(self)
    }
}

impl Sexp for Name {
    fn sexp(&self) -> String {
        self.text.to_string()
    }
}

impl<T: Sexp> Sexp for (Option<Name>, T) {
    fn sexp(&self) -> String {
        format!("{}{}{}", self.0.sexp(), flag(self.0.is_some(), "="), self.1.sexp())
    }
}

impl Sexp for Statement {
    fn sexp(&self) -> String {
        match self {
            Statement::Val(Val { mutable, pattern, annotation, value }) => {
                form!(if *mutable { "var" } else { "val" }, pattern.sexp() + &after(":", annotation), value)
            }
            Statement::Def(def) => def.sexp(),
            Statement::Class(class) => class.sexp(),
            Statement::Alias(alias) => alias.sexp(),
            Statement::Import(Import { path, names, wildcard }) => {
                let names: Vec<_> = names.iter().map(|(name, alias)| format!("{}>{}", name.text, alias.text)).collect();
                form!("import", joined(path, "."), names, flag(*wildcard, "_"))
            }
            Statement::ImportScript { path, .. } => form!("import", format!("{path:?}")),
            Statement::Expr(expr) => expr.sexp(),
        }
    }
}

impl Sexp for Declaration {
    fn sexp(&self) -> String {
        match self {
            Declaration::Def(def) => def.sexp(),
            Declaration::Alias(alias) => alias.sexp(),
            Declaration::Class(class) => class.sexp(),
            Declaration::Trait { name, type_params, traits } => form!("trait", name, bracketed(type_params), traits),
            Declaration::Extension { type_params, receiver, traits } => {
                form!("extension", bracketed(type_params), receiver, traits)
            }
        }
    }
}

impl Sexp for Def {
    fn sexp(&self) -> String {
        let Def { name, private, type_params, param_lists, result, body, .. } = self;
        form!("def", flag(*private, "private"), name, bracketed(type_params), param_lists, after(":", result), body)
    }
}

impl Sexp for Class {
    fn sexp(&self) -> String {
        let Class { name, is_case, type_params, fields, traits, methods } = self;
        form!(flag(*is_case, "case"), "class", name, bracketed(type_params), form!(fields), traits, methods)
    }
}

impl Sexp for Alias {
    fn sexp(&self) -> String {
        form!("type", self.name, bracketed(&self.type_params), self.ty)
    }
}

impl Sexp for TypeParam {
    fn sexp(&self) -> String {
        self.name.sexp() + &after("<:", &self.bound)
    }
}

impl Sexp for ParamList {
    fn sexp(&self) -> String {
        form!(flag(self.implicit, "implicit"), self.params)
    }
}

impl Sexp for Param {
    fn sexp(&self) -> String {
        let keyword = self.keyword.map(|keyword| format!("{keyword:?}/")).unwrap_or_default();
        let (by_name, star) =
            (flag(self.passing == Passing::ByName, "=>"), flag(self.passing == Passing::Repeated, "*"));
        format!("{keyword}{}:{by_name}{}{star}{}", self.name.text, self.ty.sexp(), after("=", &self.default))
    }
}

impl Sexp for Type {
    fn sexp(&self) -> String {
        match &self.kind {
            TypeKind::Named { path, args } => joined(path, ".") + &bracketed(args),
            TypeKind::Tuple(fields) => form!("tuple", fields),
            TypeKind::Function { params, result } => form!("=>", form!(params), result),
        }
    }
}

impl Sexp for Expr {
    fn sexp(&self) -> String {
        match &self.kind {
            ExprKind::Literal(literal) => literal.sexp(),
            ExprKind::Interpolated(parts) => form!("string", parts),
            ExprKind::Name(name) => name.sexp(),
            ExprKind::Select(receiver, member) => format!("{}.{}", receiver.sexp(), member.text),
            ExprKind::Apply(function, arguments) => form!(function, arguments),
            ExprKind::ApplyInfix(method, arguments) => form!("infix", method, arguments),
            ExprKind::TypeApply(function, types) => function.sexp() + &bracketed(types),
            ExprKind::New(class, arguments) => form!("new", class, arguments),
            ExprKind::Tuple(fields) => form!("tuple", fields),
            ExprKind::Lambda(params, body) => form!("=>", form!(params), body),
            ExprKind::Cases(cases) => form!("cases", cases),
            ExprKind::MethodValue(method) => form!("method", method),
            ExprKind::Block(statements) => format!("{{{}}}", statements.sexp()),
            ExprKind::If(condition, then, otherwise) => form!("if", condition, then, otherwise),
            ExprKind::While(condition, body) => form!("while", condition, body),
            ExprKind::Match(subject, cases) => form!("match", subject, cases),
            ExprKind::Assign(target, value) => form!("set", target, value),
            ExprKind::Ascribe(value, ty) => form!(":", value, ty),
            ExprKind::Try { body, cases, finally } => form!("try", body, cases, after("finally ", finally)),
            ExprKind::Throw(value) => form!("throw", value),
            ExprKind::Return(value) => form!("return", value),
        }
    }
}

impl Sexp for Literal {
    fn sexp(&self) -> String {
        match self {
            Literal::Unit => "()".to_owned(),
            Literal::Bool(value) => value.to_string(),
            Literal::Int(value) => value.to_string(),
            Literal::Double(value) => format!("{value:?}"),
            Literal::Char(value) => format!("{value:?}"),
            Literal::String(value) => format!("{value:?}"),
            Literal::Pattern(value) => format!("p{value:?}"),
        }
    }
}

impl Sexp for Part {
    fn sexp(&self) -> String {
        match self {
            Part::Text(text) => format!("{text:?}"),
            Part::Value(value, format) => value.sexp() + &format.sexp(),
        }
    }
}

impl Sexp for Argument {
    fn sexp(&self) -> String {
        (self.name.clone(), self.value.sexp()).sexp() + flag(self.spread, "...")
    }
}

impl Sexp for LambdaParam {
    fn sexp(&self) -> String {
        self.name.sexp() + &after(":", &self.annotation)
    }
}

impl Sexp for Case {
    fn sexp(&self) -> String {
        format!("[{}]", [self.pattern.sexp(), after("if ", &self.guard), self.body.sexp()].sexp())
    }
}

impl Sexp for Pattern {
    fn sexp(&self) -> String {
        match &self.kind {
            PatternKind::Wildcard => "_".to_owned(),
            PatternKind::Bind(name, inner) if inner.kind == PatternKind::Wildcard => name.sexp(),
            PatternKind::Bind(name, inner) => format!("{}@{}", name.text, inner.sexp()),
            PatternKind::Equal(value) => format!("={}", value.sexp()),
            PatternKind::Tuple(fields) => form!("tuple", fields),
            PatternKind::Extract(extractor, parts) => form!(extractor, parts),
            PatternKind::Rest => "_*".to_owned(),
            PatternKind::Typed(inner, ty) => format!("{}:{}", inner.sexp(), ty.sexp()),
            PatternKind::Alternatives(choices) => form!("|", choices),
        }
    }
}
