//! A profile in the two files that AWS tools share. No error quotes either file.

use std::{
    collections::HashMap,
    env, fs,
    io::{self, ErrorKind},
    path::PathBuf,
};

pub struct Profile {
    pub name: String,
    values: HashMap<String, String>,
}

impl Profile {
    /// The one that `AWS_PROFILE` names, which must exist, or else the default one, which need not.
    pub fn load() -> io::Result<Self> {
        let (config, credentials) =
            (read("AWS_CONFIG_FILE", "config")?, read("AWS_SHARED_CREDENTIALS_FILE", "credentials")?);
        let name = variable("AWS_PROFILE").unwrap_or_else(|| "default".to_owned());
        let profile = Self::parse(name, &config, &credentials);
        if profile.values.is_empty() && profile.name != "default" {
            return Err(io::Error::other(format!("AWS_PROFILE is `{}`, but there is no such profile", profile.name)));
        }
        Ok(profile)
    }

    fn parse(name: String, config: &str, credentials: &str) -> Self {
        let in_config = |title: &str| match title.split_once(char::is_whitespace) {
            Some((kind, own)) => kind == "profile" && own.trim() == name,
            None => title == "default" && name == title,
        };
        let values = section(config, in_config).into_iter().chain(section(credentials, |title| title == name));
        Self { values: values.collect(), name }
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.values.get(key).filter(|value| !value.is_empty()).cloned()
    }
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn read(path_variable: &str, name: &str) -> io::Result<String> {
    let usual = || Some(env::home_dir()?.join(".aws").join(name));
    let Some(path) = variable(path_variable).map(PathBuf::from).or_else(usual) else { return Ok(String::new()) };
    match fs::read_to_string(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(String::new()),
        outcome => outcome.map_err(|cause| io::Error::other(format!("{}: {cause}", path.display()))),
    }
}

/// The settings under the titles that are wanted. Those nested under another, by being indented further, are left out.
fn section(text: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<(String, String)> {
    let (mut settings, mut is_inside, mut level) = (Vec::new(), false, usize::MAX);
    for line in text.lines() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if let Some((title, _)) = content.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (is_inside, level) = (is_wanted(title.trim()), usize::MAX);
        } else if is_inside
            && indent <= level
            && !content.starts_with(['#', ';'])
            && let Some((key, value)) = content.split_once('=')
        {
            level = indent;
            settings.push((key.trim().to_ascii_lowercase(), value.trim().to_owned()));
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_joins_its_sections_of_both_files() {
        let config = "[default]\nregion = a\n[profile  work] # note\nregion=b\n;output = c\ns3 =\n  region = d\n\
                      key = e\n[work]\noutput = f\n";
        let values = |name: &str| {
            let profile = Profile::parse(name.to_owned(), config, "[work]\r\n  KEY = g=\r\n");
            ["region", "output", "key"].map(|key| profile.get(key).unwrap_or_default())
        };
        assert_eq!([values("default"), values("work"), values("other")], [["a", "", ""], ["b", "", "g="], [""; 3]]);
    }
}
