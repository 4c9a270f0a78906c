//! How infix operators group, in expressions and in patterns (section 6.12.3 of Scala's specification).

use super::ast::Name;
use crate::diagnostic::Diagnostic;

/// Groups `first op operand op operand …` into a tree whose nodes `combine` makes.
pub fn associate<T>(first: T, rest: Vec<(Name, T)>, combine: impl Fn(T, Name, T) -> T) -> T {
    // Left operands with their operators, each binding no more tightly than the next.
    let mut waiting: Vec<(T, Name)> = Vec::new();
    let mut current = first;
    for (next, operand) in rest {
        while let Some((left, operator)) = waiting.pop_if(|(_, operator)| binds_first(operator, &next)) {
            current = combine(left, operator, current);
        }
        waiting.push((current, next));
        current = operand;
    }
    waiting.into_iter().rfold(current, |right, (left, operator)| combine(left, operator, right))
}

/// Finds two operators of one precedence that compete for an operand from opposite sides, as in `a +: b + c`.
pub fn ambiguity<'a>(operators: impl Iterator<Item = &'a Name>) -> Option<Diagnostic> {
    let mut waiting: Vec<&Name> = Vec::new();
    for next in operators {
        while let Some(earlier) = waiting.pop_if(|earlier| precedence(earlier) >= precedence(next)) {
            if precedence(earlier) == precedence(next) && groups_right(earlier) != groups_right(next) {
                let side = |operator| if groups_right(operator) { "groups to the right" } else { "groups to the left" };
                let message = format!("`{}` and `{}` cannot be mixed without parentheses", earlier.text, next.text);
                return Some(Diagnostic::new(message).at(next.span, side(next)).at(earlier.span, side(earlier)));
            }
        }
        waiting.push(next);
    }
    None
}

pub fn groups_right(operator: &Name) -> bool {
    operator.text.ends_with(':')
}

/// Whether `left` takes the operand between the two.
fn binds_first(left: &Name, right: &Name) -> bool {
    precedence(left) > precedence(right) || (precedence(left) == precedence(right) && !groups_right(right))
}

fn precedence(operator: &Name) -> u8 {
    let text = &*operator.text;
    match text.chars().next().unwrap_or_default() {
        first if first.is_alphabetic() || first == '_' => 1,
        first if first != '=' && text.ends_with('=') && !matches!(text, "<=" | ">=" | "!=") => 0,
        '|' => 2,
        '^' => 3,
        '&' => 4,
        '=' | '!' => 5,
        '<' | '>' => 6,
        ':' => 7,
        '+' | '-' => 8,
        '*' | '/' | '%' => 9,
        _ => 10,
    }
}
