//! `:help NAME`

use lang::{Diagnostic, reference, spelling};
use textwrap::{Options, WordSplitter};

/// What the built-ins of that name say about themselves, or the names of a type's own members.
pub fn describe(name: &str, width: usize) -> Result<String, Diagnostic> {
    let entries = reference::entries()?;
    let named: Vec<_> = entries.iter().filter(|entry| entry.is_named(name)).collect();
    if named.is_empty() {
        let known = entries.iter().flat_map(|entry| [entry.name, entry.owner_name()]);
        let nearest = spelling::nearest(name.rsplit('.').next().unwrap_or(name), known);
        let help = nearest.map_or("Tab lists the names".to_owned(), |nearest| format!("did you mean `{nearest}`?"));
        return Err(Diagnostic::new(format!("no built-in is called `{name}`")).help(help));
    }
    let mut names: Vec<_> = named.iter().map(|entry| entry.name).collect();
    names.sort_unstable();
    names.dedup();
    if names.len() > 1 {
        return Ok(wrap(&format!("{}\n`:help {name}.NAME` describes one.", names.join(" ")), "", width));
    }
    let paragraphs = named.iter().map(|entry| {
        let owner = if entry.owner.is_empty() { String::new() } else { format!("{}: ", entry.owner) };
        let examples = entry.examples.iter().map(|example| format!("\n  {}  // {}", example.code, example.output));
        let heading = textwrap::fill(&format!("{owner}{}", entry.heading), options(width).subsequent_indent("    "));
        format!("{heading}\n{}{}", wrap(&entry.description, "  ", width), examples.collect::<String>())
    });
    Ok(paragraphs.collect::<Vec<_>>().join("\n\n"))
}

/// Breaks `text` between words. It starts after `lead`, and so do its later lines.
pub fn wrap(text: &str, lead: &str, width: usize) -> String {
    let indent = " ".repeat(lead.len());
    textwrap::fill(text, options(width).initial_indent(lead).subsequent_indent(&indent))
}

fn options<'a>(width: usize) -> Options<'a> {
    Options::new(width).word_splitter(WordSplitter::NoHyphenation)
}

#[cfg(test)]
mod tests {
    use super::describe;

    #[test]
    fn a_built_in_is_described_under_either_spelling() {
        let expected = "String: def ends_with(suffix: String): Boolean\n  Whether the string ends with `suffix`.\n  \
                        \"app.log\".ends_with(\".gz\")  // false";
        assert_eq!(describe("String.endsWith", 80).unwrap(), expected);
        assert!(describe("ends_with", 80).unwrap().contains(expected));
    }

    #[test]
    fn a_type_lists_its_members_and_a_typo_gets_the_nearest() {
        let members = describe("RDD", 40).unwrap();
        assert!(members.contains("reduce_by_key_locally") && members.lines().all(|line| line.len() <= 40));
        assert_eq!(describe("reduce_by_ky", 80).unwrap_err().help.unwrap(), "did you mean `reduce_by_key`?");
    }
}
