//! The common and combined formats of Apache's and nginx's access logs.

use std::sync::LazyLock;

use super::{first_word, in_quotes, slot_of};
use crate::text::{
    pattern::Slot,
    time::{Format, Zone},
};

static TIME: LazyLock<Format> = LazyLock::new(|| Format::new("%d/%b/%Y:%T %z").expect("the format is valid"));

/// The slots of ip, user, at, method, path, protocol, status, bytes, referer and agent.
pub fn read(line: &str) -> Result<[Slot; 10], &'static str> {
    const NO_TIME: &str = "it has no time such as [10/Oct/2000:13:55:36 -0700]";
    let (who, rest) = line.split_at(start_of_time(line).ok_or(NO_TIME)?);
    let (ip, user) =
        client_and_user(who.trim_ascii()).ok_or("it does not start with a client, an identity and a user")?;
    let (time, length) = TIME.read_start(&rest[1..], 0, &Zone::UTC).ok_or(NO_TIME)?;
    let rest = rest[1 + length..].strip_prefix(']').ok_or(NO_TIME)?;
    let (request, rest) = in_quotes(rest.trim_ascii_start()).ok_or("it has no request in quotes")?;
    let (status, rest) = first_word(rest.trim_ascii_start());
    let (bytes, rest) = first_word(rest);
    let none = &line[..0];
    let (referer, agent) = match rest.starts_with('"') {
        true => referer_and_agent(rest).ok_or("its referer or its user agent is cut short")?,
        false => (none, none),
    };
    // Whatever a client sends is logged, so a request may be anything.
    let (method, path, protocol) = match first_word(request) {
        (method, target) if !target.is_empty() && method.bytes().all(|byte| byte.is_ascii_uppercase()) => {
            let versioned = target.rsplit_once(' ').filter(|(_, protocol)| protocol.starts_with("HTTP/"));
            versioned.map_or((method, target, none), |(path, protocol)| (method, path, protocol))
        }
        _ => (none, request, none),
    };
    let slot = |part| slot_of(line, part);
    let bytes = if bytes == "-" { Slot::number(0) } else { slot(bytes) };
    let at = Slot::number(time);
    Ok([
        slot(ip),
        slot(user),
        at,
        slot(method),
        slot(path),
        slot(protocol),
        slot(status),
        bytes,
        slot(referer),
        slot(agent),
    ])
}

fn start_of_time(line: &str) -> Option<usize> {
    memchr::memchr_iter(b'[', line.as_bytes()).find(|&at| line[..at].ends_with(' '))
}

/// Before the client there may be a virtual host, and after it the proxies that it came through. A user's name may
/// have spaces.
fn client_and_user(who: &str) -> Option<(&str, &str)> {
    let (addresses, user) = who.split_once(" - ").or_else(|| around_identity(who))?;
    let (first, user) = (addresses.split(',').next()?.trim_ascii_end(), user.trim_ascii_start());
    match first_word(first) {
        (client, "") => Some((client, user)),
        (_host, client) => (!client.contains(' ')).then_some((client, user)),
    }
}

/// An identity that is not `-` is the first word after the addresses, or else the last but one.
fn around_identity(who: &str) -> Option<(&str, &str)> {
    let is_address = |word: &str| word.contains(['.', ':']);
    let (first, mut rest) = first_word(who);
    loop {
        let (word, user) = first_word(rest);
        if !user.contains(' ') || is_address(first) && !is_address(word) {
            return (!user.is_empty()).then_some((&who[..who.len() - rest.len()], user));
        }
        rest = user;
    }
}

fn referer_and_agent(text: &str) -> Option<(&str, &str)> {
    let (referer, rest) = in_quotes(text)?;
    let rest = rest.trim_ascii_start();
    Some((referer, if rest.starts_with('"') { in_quotes(rest)?.0 } else { &rest[..0] }))
}
