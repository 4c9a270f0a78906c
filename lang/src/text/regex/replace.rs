//! Replaces matches, by Java's rules for `$1`, `${name}` and backslashes.

use super::{Anchor, Group, Regex, resume_after, with_groups};
use crate::{
    fault::Fault,
    text::{check_growth, quoted},
};

impl Regex {
    /// Appends `text` to `out`, with every match replaced.
    pub fn replace_all(&self, text: &str, replacement: &str, out: &mut String) -> Result<(), Fault> {
        self.replace(text, replacement, usize::MAX, out)
    }

    /// Appends `text` to `out`, with its first match replaced.
    pub fn replace_first(&self, text: &str, replacement: &str, out: &mut String) -> Result<(), Fault> {
        self.replace(text, replacement, 1, out)
    }

    fn replace(&self, text: &str, replacement: &str, most: usize, out: &mut String) -> Result<(), Fault> {
        let is_literal = !replacement.contains(['$', '\\']);
        let wanted = if is_literal { 1 } else { 1 + self.group_count() };
        with_groups(wanted, |groups| {
            let (mut copied, mut from) = (0, 0);
            for _ in 0..most {
                self.captures(text, from, Anchor::Anywhere, groups)?;
                let Some(found) = &groups[0] else { break };
                out.push_str(&text[copied..found.start]);
                if is_literal {
                    out.push_str(replacement);
                } else {
                    self.expand(text, groups, replacement, out)?;
                }
                check_growth(out.len())?;
                (copied, from) = (found.end, resume_after(text, found));
            }
            out.push_str(&text[copied..]);
            Ok(())
        })
    }

    /// Appends `replacement` to `out`, filled in from the `groups` that [`captures`](Self::captures) found in `text`.
    pub fn expand(&self, text: &str, groups: &[Group], replacement: &str, out: &mut String) -> Result<(), Fault> {
        let mut chars = replacement.chars();
        while let Some(c) = chars.next() {
            match c {
                '\\' => out.push(chars.next().ok_or_else(|| bad_replacement(replacement, r"ends with a lone \"))?),
                '$' => {
                    let (group, rest) = self.read_reference(chars.as_str(), replacement)?;
                    if let Some(Some(range)) = groups.get(group) {
                        check_growth(out.len() + range.len())?;
                        out.push_str(&text[range.clone()]);
                    }
                    chars = rest.chars();
                }
                _ => out.push(c),
            }
        }
        Ok(())
    }

    /// Reads what follows a `$` in `replacement`, and returns the group that it names and the text after it.
    fn read_reference<'a>(&self, reference: &'a str, replacement: &str) -> Result<(usize, &'a str), Fault> {
        if let Some((name, rest)) = reference.strip_prefix('{').and_then(|braced| braced.split_once('}')) {
            let unknown =
                || bad_replacement(replacement, &format!("names {}, but no group has that name", quoted(name)));
            return Ok((self.group_index(name).ok_or_else(unknown)?, rest));
        }
        let mut digits = reference.bytes().take_while(u8::is_ascii_digit).map(|digit| usize::from(digit - b'0'));
        let mut group = digits.next().ok_or_else(|| bad_replacement(replacement, "has a $ that names no group"))?;
        if group > self.group_count() {
            let message =
                format!("the replacement {} uses group {group}, which the pattern lacks", quoted(replacement));
            return Err(Fault::exception("IndexOutOfBoundsException", message));
        }
        // Further digits belong to the number for as long as there is such a group.
        let mut length = 1;
        while let Some(longer) =
            digits.next().map(|digit| group * 10 + digit).filter(|&longer| longer <= self.group_count())
        {
            (group, length) = (longer, length + 1);
        }
        Ok((group, &reference[length..]))
    }
}

#[cold]
fn bad_replacement(replacement: &str, problem: &str) -> Fault {
    Fault::exception("IllegalArgumentException", format!("the replacement {} {problem}", quoted(replacement)))
        .help(r#"write "\\$" for a dollar sign and "\\\\" for a backslash"#)
}
