//! `:help NAME`

use lang::{Diagnostic, reference};

/// What the built-ins of that name say about themselves, or the names of a type's own members.
pub fn describe(name: &str) -> Result<String, Diagnostic> {
    let entries = reference::entries()?;
    let named: Vec<_> = entries.iter().filter(|entry| entry.is_named(name)).collect();
    if named.is_empty() {
        let problem = Diagnostic::new(format!("no built-in is called `{name}`"));
        let nearest = entries.iter().min_by_key(|entry| strsim::osa_distance(name, entry.name));
        return Err(nearest
            .into_iter()
            .fold(problem, |problem, entry| problem.help(format!("the nearest is `{}`", entry.name))));
    }
    let mut names: Vec<_> = named.iter().map(|entry| entry.name).collect();
    names.sort_unstable();
    names.dedup();
    if names.len() > 1 {
        return Ok(format!("{}\n`:help {name}.NAME` describes one.", names.join(" ")));
    }
    let paragraphs = named.iter().map(|entry| {
        let owner = if entry.owner.is_empty() { String::new() } else { format!("{}: ", entry.owner) };
        let examples = entry.examples.iter().map(|example| format!("\n  {}  // {}", example.code, example.output));
        format!("{owner}{}\n  {}{}", entry.heading, entry.description, examples.collect::<String>())
    });
    Ok(paragraphs.collect::<Vec<_>>().join("\n\n"))
}

#[cfg(test)]
mod tests {
    use super::describe;

    #[test]
    fn a_built_in_is_described_under_either_spelling() {
        let expected = "String: def ends_with(suffix: String): Boolean\n  Whether the string ends with `suffix`.\n  \
                        \"app.log\".ends_with(\".gz\")  // false";
        assert_eq!(describe("String.endsWith").unwrap(), expected);
        assert!(describe("ends_with").unwrap().contains(expected));
    }

    #[test]
    fn a_type_lists_its_members_and_a_typo_gets_the_nearest() {
        assert!(describe("RDD").unwrap().contains("reduce_by_key reduce_by_key_locally"));
        assert_eq!(describe("reduce_by_ky").unwrap_err().help.unwrap(), "the nearest is `reduce_by_key`");
    }
}
