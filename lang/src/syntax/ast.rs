//! The syntax tree. Placeholders, `for`, infix and prefix operators are already rewritten to lambdas and calls.

use std::rc::Rc;

use crate::source::Span;

/// An identifier or operator. Names that the parser invents start with `$`, so that they hide none of the user's.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: Rc<str>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "`val` is the commonest statement, so a box would save nothing")]
pub enum Statement {
    Val(Val),
    Def(Rc<Def>),
    Class(Rc<Class>),
    Alias(Rc<Alias>),
    Import(Import),
    /// `import "other.rdd"`.
    ImportScript {
        path: String,
        span: Span,
    },
    Expr(Expr),
}

/// `val pattern: Type = value`, or `var`. A lone name is [`PatternKind::Bind`] whatever its case.
#[derive(Clone, Debug, PartialEq)]
pub struct Val {
    pub mutable: bool,
    pub pattern: Pattern,
    pub annotation: Option<Type>,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Def {
    pub name: Name,
    pub private: bool,
    /// Whether it was written as a `val`.
    pub is_val: bool,
    pub type_params: Vec<TypeParam>,
    pub param_lists: Vec<ParamList>,
    pub result: Option<Type>,
    /// Absent only in the prelude, where it means that the compiler supplies the body.
    pub body: Option<Expr>,
}

impl Def {
    /// The name of the methods that stand for the `require(…)`s in the body of a class.
    pub const REQUIREMENT: &str = "$require";

    pub fn without_parameters(name: Name, result: Option<Type>, body: Expr) -> Self {
        Self {
            name,
            private: false,
            is_val: false,
            type_params: Vec::new(),
            param_lists: Vec::new(),
            result,
            body: Some(body),
        }
    }
}

/// `T`, or in the prelude `C <: Iterable[T]`. Context bounds such as `T: ClassTag` are dropped.
#[derive(Clone, Debug, PartialEq)]
pub struct TypeParam {
    pub name: Name,
    pub bound: Option<Type>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ParamList {
    /// Only in the prelude: a call may leave the whole list out, and gets its defaults.
    pub implicit: bool,
    pub params: Vec<Param>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub name: Name,
    pub ty: Type,
    pub passing: Passing,
    pub default: Option<Expr>,
    /// The keyword before a class's parameter.
    pub keyword: Option<FieldKeyword>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Value,
    /// `x: => T`
    ByName,
    /// `xs: T*`
    Repeated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKeyword {
    Val,
    Var,
}

/// A case class, or in the prelude a plain one. A `val` in its body becomes a method without parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    pub name: Name,
    pub is_case: bool,
    pub type_params: Vec<TypeParam>,
    pub fields: Vec<Param>,
    /// Only in the prelude: `extends A[T] with B`.
    pub traits: Vec<Type>,
    pub methods: Vec<Rc<Def>>,
}

/// `type Name[T] = Type`
#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    pub name: Name,
    pub type_params: Vec<TypeParam>,
    pub ty: Type,
}

/// `import a.b.c`, `import a.b.{c, d => e}` or `import a.b._`, where the path is `a.b`.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    pub path: Vec<Name>,
    /// Each name with what it is called here.
    pub names: Vec<(Name, Name)>,
    pub wildcard: bool,
}

/// One declaration of the prelude. A class, trait, extension or object is only its heading, up to any `{`.
#[derive(Clone, Debug, PartialEq)]
pub enum Declaration {
    Def(Rc<Def>),
    Alias(Rc<Alias>),
    Class(Rc<Class>),
    /// `trait Indexed[T] extends Iterable[T]`
    Trait {
        name: Name,
        type_params: Vec<TypeParam>,
        traits: Vec<Type>,
    },
    /// `extension [K, V] RDD[(K, V)] extends A[K]`
    Extension {
        type_params: Vec<TypeParam>,
        receiver: Type,
        traits: Vec<Type>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    /// `Int`, `mutable.Map[K, V]`
    Named {
        path: Vec<Name>,
        args: Vec<Type>,
    },
    /// `(A, B)` or `(ip: String, count: Int)`; never of one unnamed field.
    Tuple(Vec<(Option<Name>, Type)>),
    Function {
        params: Vec<Type>,
        result: Box<Type>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    /// `s"…"`, `raw"…"` and `f"…"`.
    Interpolated(Vec<Part>),
    /// Also `this`.
    Name(Name),
    /// `a.b`. The operators `-a`, `+a`, `!a` and `~a` select `unary_-` and so on.
    Select(Box<Expr>, Name),
    /// `f(a, b)` or `f { a }`. `a op b` applies `a.op` to `b`; for an operator that ends in a colon, `b.op` to `a`.
    Apply(Box<Expr>, Vec<Argument>),
    /// `a op (b, c)`: two arguments if `op` takes two, and otherwise one tuple. The first field is the `Select`.
    ApplyInfix(Box<Expr>, Vec<Argument>),
    /// `f[A, B]`
    TypeApply(Box<Expr>, Vec<Type>),
    /// `new a.B[T](args)`
    New(Type, Vec<Argument>),
    /// `(a, b)` or `(ip = a, count = b)`. `()` is [`Literal::Unit`].
    Tuple(Vec<(Option<Name>, Expr)>),
    Lambda(Vec<LambdaParam>, Box<Expr>),
    /// `{ case … }`
    Cases(Vec<Case>),
    /// `f _`
    MethodValue(Box<Expr>),
    Block(Vec<Statement>),
    If(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    /// `do a while (b)` is `while ({ a; b }) ()`.
    While(Box<Expr>, Box<Expr>),
    Match(Box<Expr>, Vec<Case>),
    /// `a = b`, `a.f = b` or `a(i) = b`. `a += b` is an ordinary call of `+=`, which the checker may rewrite.
    Assign(Box<Expr>, Box<Expr>),
    /// `(a: Type)`
    Ascribe(Box<Expr>, Type),
    Try {
        body: Box<Expr>,
        cases: Vec<Case>,
        finally: Option<Box<Expr>>,
    },
    Throw(Box<Expr>),
    Return(Option<Box<Expr>>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Unit,
    Bool(bool),
    Int(i64),
    Double(f64),
    Char(char),
    String(Rc<str>),
    /// `p"…"`
    Pattern(Rc<str>),
}

/// A piece of an interpolated string. Escapes, `$$`, and in `f"…"` also `%%` and `%n`, are already resolved.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    /// A value, with the format that follows it in `f"…"`, such as `%5.2f`.
    Value(Expr, Option<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// `name = value`
    pub name: Option<Name>,
    pub value: Expr,
    /// `value: _*`
    pub spread: bool,
}

/// An ignored parameter, `_ => …`, has an invented name.
#[derive(Clone, Debug, PartialEq)]
pub struct LambdaParam {
    pub name: Name,
    pub annotation: Option<Type>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PatternKind {
    Wildcard,
    /// `x`, which is `x @ _`, or `x @ pattern`.
    Bind(Name, Box<Pattern>),
    /// A literal, a capitalized or back-quoted name, or a path: matches what equals it.
    Equal(Expr),
    Tuple(Vec<Pattern>),
    /// `Some(x)`, `Array(a, _*)` or `a.B(x)`. `h :: t` applies the name `::`, and likewise other infix patterns.
    Extract(Expr, Vec<Pattern>),
    /// `_*`, alone or under a `Bind`, as the last pattern of an `Extract`.
    Rest,
    /// `x: Type` or `_: Type`
    Typed(Box<Pattern>, Type),
    Alternatives(Vec<Pattern>),
}
