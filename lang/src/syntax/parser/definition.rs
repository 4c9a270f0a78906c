//! Definitions, and the wider forms that only the prelude may use.

use std::rc::Rc;

use chumsky::prelude::*;

use super::block::{series, whole_statement};
use super::import::imports;
use super::pattern::defining_pattern;
use super::terminal::{
    annotation, bracket_ahead, committed, enclosed, expect, line_break, list, name, operator, separators, skipped,
    star, starting_with, token, token_where, word,
};
use super::types::{any_type, optional_type, simple_type};
use super::{Rule, error};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{
    Alias, Class, Declaration, Def, Expr, FieldKeyword, Param, ParamList, Passing, Pattern, PatternKind, Statement,
    Type, TypeKind, TypeParam, Val,
};
use crate::syntax::token::{Bracket, Keyword, Token};
use crate::syntax::{build, unsupported};

/// In `val a, b = value` each name gets a copy of the value, and copies of copies would grow without bound.
const MAX_SHARED_BYTES: usize = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    User,
    /// Adds bodiless methods, implicit parameter lists, upper bounds, plain classes and traits.
    Prelude,
}

impl Dialect {
    /// Matches `wanted` in the prelude, and nothing elsewhere.
    fn prelude_token(self, wanted: Token) -> Rule<()> {
        select! { found if self == Dialect::Prelude && found == wanted => () }.boxed()
    }
}

pub fn definition(expr: &Rule<Expr>) -> Rule<Vec<Statement>> {
    let other = choice((
        vals(expr).map(|vals| vals.into_iter().map(Statement::Val).collect()),
        case_class(expr).map(|class| vec![Statement::Class(Rc::new(class))]),
        alias(Dialect::User).map(|alias| vec![Statement::Alias(alias)]),
    ));
    let def = def(expr, Dialect::User).map(|def| vec![Statement::Def(def)]);
    let any = choice((def, modifiers().ignore_then(other.labelled("a definition")), imports()));
    starting_with(|token| matches!(token, Token::Keyword(_) | Token::At), any.boxed())
}

pub fn declaration(expr: &Rule<Expr>) -> Rule<Declaration> {
    let dialect = Dialect::Prelude;
    let a_trait = token(Keyword::Trait)
        .ignore_then(name())
        .then(type_params(dialect))
        .then(parents())
        .map(|((name, type_params), traits)| Declaration::Trait { name, type_params, traits });
    let extension = token(Token::Name("extension".into()))
        .ignore_then(type_params(dialect))
        .then(any_type())
        .then(parents())
        .map(|((type_params, receiver), traits)| Declaration::Extension { type_params, receiver, traits });
    let other = choice((
        alias(dialect).map(Declaration::Alias),
        class_heading(expr, dialect).map(|class| Declaration::Class(Rc::new(class))),
        a_trait,
        extension,
    ));
    let any = def(expr, dialect).map(Declaration::Def).or(modifiers().ignore_then(other));
    whole_statement(any.labelled("a declaration").boxed()).then_ignore(separators()).boxed()
}

/// Annotations and modifiers. Yields whether `private` is among them; the rest have no effect.
fn modifiers() -> Rule<bool> {
    use Keyword::{Final, Lazy, Override, Private, Protected, This};
    let scope = enclosed(Bracket::Square, word().ignored().or(token(This).ignored()).boxed());
    let access = select! { Token::Keyword(keyword @ (Private | Protected)) => keyword == Private };
    choice((
        access.then_ignore(scope.or_not()),
        token_where(|token| matches!(token, Token::Keyword(Final | Lazy | Override))).to(false),
        annotation().then(line_break()).to(false),
    ))
    .repeated()
    .collect::<Vec<_>>()
    .map(|private| private.contains(&true))
    .boxed()
}

/// `val pattern: Type = value`, or `var a, b = 0`.
fn vals(expr: &Rule<Expr>) -> Rule<Vec<Val>> {
    select! { Token::Keyword(keyword @ (Keyword::Val | Keyword::Var)) => keyword == Keyword::Var }
        .then(defining_pattern().separated_by(token(Token::Comma)).at_least(1).collect::<Vec<_>>())
        .then(optional_type(any_type()))
        .then(expect(Token::Equals, "`=`").ignore_then(expr.clone()))
        .validate(|(((mutable, mut patterns), annotation), value), _, emitter| {
            if patterns.len() > 1 && value.span.range().len() > MAX_SHARED_BYTES {
                let message = format!("several names can share only an expression of at most {MAX_SHARED_BYTES} bytes");
                let problem = Diagnostic::new(message).at(value.span, "too long");
                emitter.emit(problem.help("define each on its own, or unpack a tuple with `val (a, b) = …`").into());
                patterns.truncate(1);
            }
            let copies = std::iter::repeat_n((annotation, value), patterns.len());
            let val = |(pattern, (annotation, value))| Val { mutable, pattern, annotation, value };
            patterns.into_iter().zip(copies).map(val).collect()
        })
        .boxed()
}

fn def(expr: &Rule<Expr>, dialect: Dialect) -> Rule<Rc<Def>> {
    let params = param(expr, empty().to(None).boxed()).separated_by(token(Token::Comma)).allow_trailing().collect();
    let param_list = bracket_ahead(Bracket::Round)
        .ignore_then(token(Token::Open(Bracket::Round)))
        .ignore_then(dialect.prelude_token(Keyword::Implicit.into()).or_not())
        .then(params)
        .then_ignore(expect(Token::Close(Bracket::Round), "`,` or `)`"))
        .map(|(implicit, params)| ParamList { implicit: implicit.is_some(), params });

    let procedure =
        bracket_ahead(Bracket::Curly).ignore_then(expr.clone()).map(|body| (Some(unit_type(body.span)), Some(body)));
    let body = expect(Token::Equals, "`=` and the method's body").ignore_then(expr.clone());
    let body = match dialect {
        Dialect::User => body.map(Some).boxed(),
        Dialect::Prelude => body.or_not().boxed(),
    };

    modifiers()
        .then_ignore(token(Keyword::Def))
        .then(name())
        .then(type_params(dialect))
        .then(param_list.boxed().repeated().collect())
        .then(procedure.or(optional_type(any_type()).then(body)).boxed())
        .map(|((((private, name), type_params), param_lists), (result, body))| {
            Rc::new(Def { name, private, is_val: false, type_params, param_lists, result, body })
        })
        .boxed()
}

fn unit_type(span: Span) -> Type {
    Type { kind: TypeKind::Named { path: vec![build::name("Unit", span)], args: Vec::new() }, span }
}

fn param(expr: &Rule<Expr>, keyword: Rule<Option<FieldKeyword>>) -> Rule<Param> {
    let by_name = token(Token::Arrow).ignore_then(any_type()).map(|ty| (ty, Passing::ByName));
    let by_value = any_type()
        .then(star().or_not())
        .map(|(ty, star)| (ty, if star.is_some() { Passing::Repeated } else { Passing::Value }));
    annotation()
        .repeated()
        .ignore_then(keyword)
        .then(word().labelled(error::NAME))
        .then_ignore(expect(Token::Colon, "`:` and the parameter's type"))
        .then(by_name.or(by_value))
        .then(token(Token::Equals).ignore_then(expr.clone()).or_not())
        .map(|(((keyword, name), (ty, passing)), default)| Param { name, ty, passing, default, keyword })
        .boxed()
}

/// `[+A, B: ClassTag]`, or nothing.
fn type_params(dialect: Dialect) -> Rule<Vec<TypeParam>> {
    let variance = operator(|text| matches!(text, "+" | "-")).or_not();
    let param = variance
        .ignore_then(word().labelled(error::NAME))
        .then(dialect.prelude_token(Token::UpperBound).ignore_then(any_type()).or_not())
        .then_ignore(token(Token::Colon).then(any_type()).repeated())
        .map(|(name, bound)| TypeParam { name, bound });
    list(Bracket::Square, param.boxed()).or_not().map(Option::unwrap_or_default).boxed()
}

fn alias(dialect: Dialect) -> Rule<Rc<Alias>> {
    token(Keyword::Type)
        .ignore_then(name())
        .then(type_params(dialect))
        .then(expect(Token::Equals, "`=`").ignore_then(any_type()))
        .map(|((name, type_params), ty)| Rc::new(Alias { name, type_params, ty }))
        .boxed()
}

fn case_class(expr: &Rule<Expr>) -> Rule<Class> {
    let vals = modifiers().then(vals(expr)).validate(|(private, vals), _, emitter| {
        let methods = vals.into_iter().map(|val| val_as_method(val, private));
        methods.filter_map(|method| method.map_err(|problem| emitter.emit(problem.into())).ok()).collect()
    });
    let is_requirement = |token: &Token| matches!(token, Token::Name(name) if matches!(&**name, "require" | "assert"));
    let requirement = starting_with(is_requirement, expr.clone()).map(|check| {
        let name = build::name(Def::REQUIREMENT, check.span);
        Rc::new(Def::without_parameters(name, Some(unit_type(check.span)), check))
    });
    let member = requirement.or(def(expr, Dialect::User)).map(|def| vec![def]).or(vals).labelled(error::MEMBER);
    let members = enclosed(Bracket::Curly, series(whole_statement(member.boxed())));
    class_heading(expr, Dialect::User)
        .then(committed(bracket_ahead(Bracket::Curly), members))
        .validate(|(class, members), _, emitter| {
            if let Some(parent) = class.traits.iter().find(|parent| !is_implied(parent)) {
                let instead = "remove `extends`, and hold what the classes share in a field";
                emitter.emit(unsupported("classes that extend another type", parent.span, instead).into());
            }
            Class { traits: Vec::new(), methods: members.into_iter().flatten().flatten().collect(), ..class }
        })
        .boxed()
}

fn class_heading(expr: &Rule<Expr>, dialect: Dialect) -> Rule<Class> {
    let case_class = token(Keyword::Case).then(token(Keyword::Class)).to(true);
    let keyword = select! {
        Token::Keyword(Keyword::Val) => FieldKeyword::Val,
        Token::Keyword(Keyword::Var) => FieldKeyword::Var,
    };
    let field = param(expr, modifiers().ignore_then(keyword.or_not()).boxed());
    case_class
        .or(dialect.prelude_token(Keyword::Class.into()).to(false))
        .then(name())
        .then(type_params(dialect))
        .then(list(Bracket::Round, field).or_not().map(Option::unwrap_or_default))
        .then(parents())
        .map(|((((is_case, name), type_params), fields), traits)| Class {
            name,
            is_case,
            type_params,
            fields,
            traits,
            methods: Vec::new(),
        })
        .boxed()
}

/// `extends A with B`, or nothing.
fn parents() -> Rule<Vec<Type>> {
    let parent = simple_type().then_ignore(skipped(Bracket::Round).or_not());
    let parents = parent.separated_by(token(Keyword::With)).at_least(1).collect();
    token(Keyword::Extends).ignore_then(parents).or_not().map(Option::unwrap_or_default).boxed()
}

/// Whether every case class is this already.
fn is_implied(parent: &Type) -> bool {
    let TypeKind::Named { path, .. } = &parent.kind else { return false };
    path.last().is_some_and(|name| matches!(&*name.text, "Serializable" | "Product"))
}

fn val_as_method(Val { mutable, pattern, annotation, value }: Val, private: bool) -> Result<Rc<Def>, Diagnostic> {
    let Pattern { kind, span } = pattern;
    match kind {
        _ if mutable => {
            Err(unsupported("`var` members of a class", span, "make it a field, and change it with `copy`"))
        }
        PatternKind::Bind(name, inner) if inner.kind == PatternKind::Wildcard => {
            Ok(Rc::new(Def { private, is_val: true, ..Def::without_parameters(name, annotation, value) }))
        }
        _ => Err(unsupported("patterns in the `val` of a class", span, "define each name with its own `val`")),
    }
}
