//! Imports.

use chumsky::prelude::*;

use super::terminal::{list, name, path, star, token, word};
use super::{Rule, error};
use crate::syntax::ast::{Import, Name, Statement};
use crate::syntax::token::{Bracket, Keyword, Token};

enum Selector {
    /// `name` or `name => alias`
    Name(Name, Name),
    /// `name => _`
    Hidden,
    Wildcard,
}

pub fn imports() -> Rule<Vec<Statement>> {
    let wildcard = token(Token::Underscore).ignored().or(star().ignored()).map(|()| Selector::Wildcard).boxed();
    let alias = word().map(Some).or(token(Token::Underscore).to(None)).labelled(error::NAME);
    let named = name().then(token(Token::Arrow).ignore_then(alias).or_not()).map(|(name, alias)| match alias {
        None => Selector::Name(name.clone(), name),
        Some(Some(alias)) => Selector::Name(name, alias),
        Some(None) => Selector::Hidden,
    });
    let selectors = list(Bracket::Curly, wildcard.clone().or(named).boxed()).or(wildcard.map(|all| vec![all]));
    let members = path().then(token(Token::Dot).ignore_then(selectors).or_not()).map(|(mut path, selectors)| {
        let last = || path.pop().map(|last| Selector::Name(last.clone(), last)).into_iter().collect();
        let selectors = selectors.unwrap_or_else(last);
        let mut import = Import { path, names: Vec::new(), wildcard: false };
        for selector in selectors {
            match selector {
                Selector::Name(name, alias) => import.names.push((name, alias)),
                Selector::Hidden => {}
                Selector::Wildcard => import.wildcard = true,
            }
        }
        Statement::Import(import)
    });
    let script = select! { Token::String(path) = extra => Statement::ImportScript { path: path.to_string(), span: extra.span() } };
    token(Keyword::Import)
        .ignore_then(members.or(script).separated_by(token(Token::Comma)).at_least(1).collect())
        .boxed()
}
