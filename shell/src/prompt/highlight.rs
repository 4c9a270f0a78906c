//! Colours an input as it is typed.

use lang::syntax::{self, Piece};

use super::command::{self, Argument};

pub fn highlight(input: &str) -> String {
    let Some(command) = input.strip_prefix(':') else { return highlight_code(input) };
    let (name, argument) = command.split_at(command.find(' ').unwrap_or(command.len()));
    let painted = paint(&input[..=name.len()], Piece::Keyword);
    match command::argument_of(name) {
        Some(Argument::Code) => painted + &highlight_code(argument),
        Some(_) => painted + argument,
        None => input.to_owned(),
    }
}

fn highlight_code(code: &str) -> String {
    let (mut painted, mut end) = (String::new(), 0);
    for (range, piece) in syntax::outline(code).pieces {
        painted += &code[end..range.start];
        end = range.end;
        painted += &paint(&code[range], piece);
    }
    painted + &code[end..]
}

/// The terminal's own colours, which suit its background.
fn paint(text: &str, piece: Piece) -> String {
    let code = match piece {
        Piece::Keyword => 35,
        Piece::Constant => 36,
        Piece::Text => 32,
        Piece::Comment => 2,
    };
    format!("\x1b[{code}m{text}\x1b[0m")
}
