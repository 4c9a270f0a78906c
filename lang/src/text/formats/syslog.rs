//! Syslog, as daemons write it to files (RFC 3164, with either kind of time) and as RFC 5424 has it.

use std::sync::LazyLock;

use super::{first_word, in_quotes, slot_of};
use crate::text::{
    pattern::{Calendar, Slot},
    time::Format,
};

static TRADITIONAL: LazyLock<Format> = LazyLock::new(|| Format::new("%b %e %T").expect("the format is valid"));
/// A longer text before a colon is part of the message.
const MAX_TAG_BYTES: usize = 96;

/// The slots of at, host, program, pid, message and repeats. Without a year in `calendar`, a line must have its own.
pub fn read(line: &str, calendar: Calendar) -> Result<[Slot; 6], &'static str> {
    let text = without_priority(line);
    let versioned = text.strip_prefix("1 ").filter(|_| text.len() < line.len());
    let (time, rest) = time_and_rest(versioned.unwrap_or(text), calendar)?;
    let rest = rest.trim_ascii_end();
    let (host, rest) = match first_word(rest) {
        ("", _) => return Err("it has no host after the time"),
        (word, _) if versioned.is_none() && is_tag(word) => (&rest[..0], rest),
        host_and_rest => host_and_rest,
    };
    let (program, pid, message) = match versioned {
        Some(_) => structured(rest).ok_or("its structured data is malformed")?,
        None => tagged(rest),
    };
    let (message, repeats) = unfolded(message).unwrap_or((message, 1));
    let pid = pid.and_then(|pid| pid.parse().ok()).map_or(Slot::ABSENT, Slot::number);
    let slot = |part| slot_of(line, part);
    Ok([Slot::number(time), slot(host), slot(program), pid, slot(message), Slot::number(repeats)])
}

/// The time of a line that does not say its year, as if it were in a leap year.
pub fn yearless_time(line: &str) -> Option<i64> {
    Some(TRADITIONAL.read_start(without_priority(line), Calendar::LEAP.year, Calendar::LEAP.zone)?.0)
}

/// Whether a word is `sshd[12]:` or `kernel:`, as the first is where the host is left out. `fe80::` is a host.
fn is_tag(word: &str) -> bool {
    word.ends_with(':') && !word.ends_with("::")
}

fn without_priority(line: &str) -> &str {
    let after_digits = line.strip_prefix('<').map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    after_digits.and_then(|rest| rest.strip_prefix('>')).unwrap_or(line)
}

fn time_and_rest<'a>(text: &'a str, Calendar { year, zone }: Calendar) -> Result<(i64, &'a str), &'static str> {
    const NO_TIME: &str = "it does not start with a time such as Jun 14 15:16:01 or 2016-06-14T15:16:01Z";
    let is_traditional = !text.starts_with(|c: char| c.is_ascii_digit());
    let format = if is_traditional { &TRADITIONAL } else { &Format::ISO };
    let found = format.read_start(text, year, zone).filter(|_| !is_traditional || year != Calendar::NO_YEAR);
    let Some((mut time, length)) = found else {
        return Err(match yearless_time(text) {
            Some(_) if year == Calendar::NO_YEAR => "its time has no year, so give one, as in `year = 2016`",
            Some(_) => "its year has no February 29",
            None => NO_TIME,
        });
    };
    let (fraction, rest) = first_word(&text[length..]);
    if !fraction.is_empty() {
        let seconds: f64 = fraction.parse().ok().filter(|_| fraction.starts_with('.')).ok_or(NO_TIME)?;
        time += (seconds.fract() * 1e6).round() as i64;
    }
    Ok((time, rest))
}

/// `program[pid]: message`. A program's name may have a space, and a message may have no program.
fn tagged(text: &str) -> (&str, Option<&str>, &str) {
    let head = &text.as_bytes()[..text.len().min(MAX_TAG_BYTES)];
    let colon = memchr::memchr_iter(b':', head).find(|&at| matches!(text.as_bytes().get(at + 1), None | Some(b' ')));
    if let Some(colon) = colon {
        let (tag, message) = (&text[..colon], &text[text.len().min(colon + 2)..]);
        match tag.strip_suffix(']').and_then(|tag| tag.rsplit_once('[')) {
            Some((program, pid)) if pid.bytes().all(|byte| byte.is_ascii_digit()) => {
                return (program, Some(pid), message);
            }
            _ if !first_word(tag).1.contains(' ') => return (tag, None, message),
            _ => {}
        }
    }
    (&text[..0], None, text)
}

/// `program pid id [data]… message`, in which `-` stands for a part that is missing.
fn structured(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let (program, rest) = first_word(text);
    let (pid, rest) = first_word(rest);
    let (_id, data) = first_word(rest);
    let mut rest = data.strip_prefix('-').or(data.starts_with('[').then_some(data))?;
    while rest.starts_with('[') {
        while !rest.starts_with(']') {
            rest = &rest[rest.find(['"', ']'])?..];
            rest = if rest.starts_with('"') { in_quotes(rest)?.1 } else { rest };
        }
        rest = &rest[1..];
    }
    let message = rest.strip_prefix(' ').unwrap_or(rest).trim_start_matches('\u{feff}');
    Some((if program == "-" { &program[..0] } else { program }, Some(pid), message))
}

/// The message that a folded line stands for, if it says, and how many times.
fn unfolded(message: &str) -> Option<(&str, i64)> {
    let counted = message.strip_prefix("last ").unwrap_or(message).strip_prefix("message repeated ")?;
    let (count, rest) = counted.split_once(" time")?;
    let original = rest.strip_prefix("s: [").and_then(|rest| rest.strip_suffix(']'));
    Some((original.map_or(message, str::trim_ascii), count.parse().ok()?))
}
