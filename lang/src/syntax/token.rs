//! The words and signs of the language.

use std::rc::Rc;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Name(Rc<str>),
    /// A name in back quotes.
    Quoted(Rc<str>),
    /// A name made of symbols.
    Operator(Rc<str>),

    Bool(bool),
    /// Wide enough for the magnitude of `Long.MinValue`, whose minus sign is another token.
    Int(i128),
    Double(f64),
    Char(char),
    String(Rc<str>),
    /// `p"…"`
    Pattern(Rc<str>),

    /// An interpolated string runs from here to its `StringEnd`. Between them come `Text`, names, blocks and `Format`.
    StringStart,
    Text(Rc<str>),
    Format(Rc<str>),
    StringEnd,

    Open(Bracket),
    Close(Bracket),
    /// A line break that may end a statement. The lexer drops all others.
    Newline,
    /// Like `Newline`, but with an empty line, after which an operand or a `{` no longer continues the statement.
    BlankLine,

    Arrow,
    At,
    Colon,
    Comma,
    Dot,
    Equals,
    LeftArrow,
    LowerBound,
    Semicolon,
    Underscore,
    UpperBound,
    ViewBound,

    Keyword(Keyword),
}

impl Token {
    /// The token for a run of letters or of symbols that Scala reserves.
    pub fn reserved(text: &str) -> Option<Token> {
        Some(match text {
            "true" => Token::Bool(true),
            "false" => Token::Bool(false),
            "=>" | "⇒" => Token::Arrow,
            "@" => Token::At,
            ":" => Token::Colon,
            "=" => Token::Equals,
            "<-" | "←" => Token::LeftArrow,
            ">:" => Token::LowerBound,
            "_" => Token::Underscore,
            "<:" => Token::UpperBound,
            "<%" => Token::ViewBound,
            _ => Token::Keyword(Keyword::from_text(text)?),
        })
    }

    pub fn can_end_statement(&self) -> bool {
        use Token::*;
        match self {
            Name(_) | Quoted(_) | Operator(_) | Underscore | Close(_) => true,
            Bool(_) | Int(_) | Double(_) | Char(_) | String(_) | Pattern(_) | StringEnd => true,
            Keyword(keyword) => matches!(keyword, self::Keyword::Null | self::Keyword::Return | self::Keyword::This),
            _ => false,
        }
    }

    pub fn can_begin_statement(&self) -> bool {
        use Token::*;
        let punctuation = matches!(self, Arrow | Colon | Comma | Equals | LeftArrow | Semicolon);
        !(punctuation || matches!(self, Open(Bracket::Square) | Close(_)) || self.continues_statement())
    }

    /// Whether a line that starts with this adds to a statement that looked whole without it.
    pub fn continues_statement(&self) -> bool {
        use Keyword::*;
        matches!(self, Token::Dot | Token::Keyword(Catch | Else | Extends | Finally | Match | With | Yield))
    }

    pub fn is_separator(&self) -> bool {
        matches!(self, Token::Newline | Token::BlankLine | Token::Semicolon)
    }
}

impl From<Keyword> for Token {
    fn from(keyword: Keyword) -> Self {
        Token::Keyword(keyword)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bracket {
    Round,
    Square,
    Curly,
}

impl Bracket {
    pub fn opening(self) -> &'static str {
        match self {
            Bracket::Round => "`(`",
            Bracket::Square => "`[`",
            Bracket::Curly => "`{`",
        }
    }

    pub fn closing(self) -> &'static str {
        match self {
            Bracket::Round => "`)`",
            Bracket::Square => "`]`",
            Bracket::Curly => "`}`",
        }
    }
}

macro_rules! keywords {
    ($($variant:ident $text:literal),* $(,)?) => {
        /// Scala's reserved words, including those that are recognized only to be refused by name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Keyword {
            $($variant),*
        }

        impl Keyword {
            fn from_text(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

keywords! {
    Abstract "abstract", Case "case", Catch "catch", Class "class", Def "def", Do "do", Else "else",
    Extends "extends", Final "final", Finally "finally", For "for", ForSome "forSome", If "if", Implicit "implicit",
    Import "import", Lazy "lazy", Match "match", New "new", Null "null", Object "object", Override "override",
    Package "package", Private "private", Protected "protected", Return "return", Sealed "sealed", Super "super",
    This "this", Throw "throw", Trait "trait", Try "try", Type "type", Val "val", Var "var", While "while",
    With "with", Yield "yield",
}
