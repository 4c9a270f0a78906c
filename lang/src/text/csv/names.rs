//! When two names mean one column: `User ID`, `userId` and `user_id` all do.

pub fn simplified(name: &str) -> String {
    letters(name).collect()
}

/// What counts of a name. One that has only signs stays as it is.
pub fn letters(name: &str) -> impl Iterator<Item = char> {
    let is_all_signs = !name.chars().any(char::is_alphanumeric);
    name.chars().filter(move |c| is_all_signs || c.is_alphanumeric()).flat_map(char::to_lowercase)
}
