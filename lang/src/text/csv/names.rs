//! When two names mean one column: `User ID`, `userId` and `user_id` all do.

/// The positions of the `names` that a field may mean: those that are exactly its own, if there are any.
pub fn columns_named<'a, 'f>(
    field: &str,
    all_fields: impl Iterator<Item = &'f str> + Clone,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Vec<usize> {
    let columns = |fits: &dyn Fn(&str) -> bool| -> Vec<usize> {
        names.clone().enumerate().filter(|(_, name)| fits(name)).map(|(column, _)| column).collect()
    };
    let exact = columns(&|name| name == field);
    // A column that is spelt just as another field is that field's.
    let is_alike = |name: &str| letters(name).eq(letters(field)) && all_fields.clone().all(|other| other != name);
    if exact.is_empty() { columns(&is_alike) } else { exact }
}

pub fn simplified(name: &str) -> String {
    letters(name).collect()
}

/// What counts of a name. One that has only signs stays as it is.
pub fn letters(name: &str) -> impl Iterator<Item = char> {
    let is_all_signs = !name.chars().any(char::is_alphanumeric);
    name.chars().filter(move |c| is_all_signs || c.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// Whether two simplified names are a slip of the hand apart. `line1` and `line2` are not.
pub fn is_near_miss(one: &str, other: &str) -> bool {
    const MIN_LETTERS: usize = 3;
    let has_same_digits = one.matches(char::is_numeric).eq(other.matches(char::is_numeric));
    one.len().min(other.len()) >= MIN_LETTERS && has_same_digits && strsim::osa_distance(one, other) == 1
}
