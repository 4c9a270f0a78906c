//! A place in a remote store.

use std::fmt;

use serde::{Deserialize, Serialize};

/// As in Hadoop, nothing in it is escaped, and `?` and `#` are parts of names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Url {
    pub(super) scheme: Scheme,
    /// A bucket, a NameNode or a name service.
    pub(super) authority: String,
    names: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Scheme {
    Hdfs,
    S3,
    /// What Hadoop calls S3.
    S3a,
}

/// No message repeats the URL, which may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum BadUrl {
    #[error("a URL may not hold credentials: give them in the environment, or in a profile")]
    Credentials,
    #[error("an S3 URL must start with a bucket, whose name has only letters, digits, `.`, `-` and `_`")]
    Bucket,
}

impl Scheme {
    fn prefix(self) -> &'static str {
        match self {
            Self::Hdfs => "hdfs://",
            Self::S3 => "s3://",
            Self::S3a => "s3a://",
        }
    }
}

impl Url {
    /// Gives `None` unless `text` has the scheme of a remote store.
    pub fn parse(text: &str) -> Option<Result<Self, BadUrl>> {
        let schemes = [Scheme::Hdfs, Scheme::S3, Scheme::S3a];
        let named = |scheme: Scheme| Some((scheme, text.strip_prefix(scheme.prefix().strip_suffix('/')?)?));
        let (scheme, rest) = schemes.into_iter().find_map(named)?;
        // As in Hadoop, `hdfs:/a` is `hdfs:///a`.
        let (authority, path) =
            rest.strip_prefix('/').map_or(("", rest), |rest| rest.split_once('/').unwrap_or((rest, "")));
        let is_bucket =
            !authority.is_empty() && authority.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
        Some(if holds_credentials(text) {
            Err(BadUrl::Credentials)
        } else if scheme != Scheme::Hdfs && !is_bucket {
            Err(BadUrl::Bucket)
        } else {
            let names = path.split('/').filter(|name| !name.is_empty()).map(str::to_owned).collect();
            Ok(Self { scheme, authority: authority.to_owned(), names })
        })
    }

    pub fn root(&self) -> Self {
        Self { scheme: self.scheme, authority: self.authority.clone(), names: Vec::new() }
    }

    /// The way from the root.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn join(&self, name: &str) -> Self {
        let mut child = self.clone();
        child.names.push(name.to_owned());
        child
    }

    pub fn parent(&self) -> Option<Self> {
        let mut parent = self.clone();
        parent.names.pop().map(|_| parent)
    }

    /// It starts with a `/`.
    pub(super) fn path(&self) -> String {
        format!("/{}", self.names.join("/"))
    }
}

/// Whether any URL in `text`, of whatever scheme, has a user or a password.
pub fn holds_credentials(text: &str) -> bool {
    text.match_indices("://").any(|(at, _)| {
        let rest = &text[at + "://".len()..];
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        // A secret key may have a `/` in it, which hides the `@` that follows. Only a NameNode has a port.
        let has_password = authority.contains(':') && !text[..at].ends_with("hdfs");
        authority.contains('@') || (has_password && path.contains('@'))
    })
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}{}", self.scheme.prefix(), self.authority, self.path())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_normalized_or_refused() {
        let parsed =
            |text| Url::parse(text).map(|url| url.map_or_else(|bad| format!("{bad:?}"), |url| url.to_string()));
        for (text, expected) in [
            ("s3://logs//a/b%20c?/", "s3://logs/a/b%20c?"),
            ("s3a://logs", "s3a://logs/"),
            ("s3://logs/me@home", "s3://logs/me@home"),
            ("hdfs:///a", "hdfs:///a"),
            ("hdfs://name:8020/a@b", "hdfs://name:8020/a@b"),
            ("s3a://KEY:secret@logs/a", "Credentials"),
            ("s3a://KEY:sec/ret@logs/a", "Credentials"),
            ("s3://KEY:12/secret@logs/a", "Credentials"),
            ("hdfs:/a/b", "hdfs:///a/b"),
            ("s3:/logs/a", "Bucket"),
            ("s3:///a", "Bucket"),
            ("s3://lo*/a", "Bucket"),
        ] {
            assert_eq!(parsed(text).unwrap(), expected);
        }
        assert_eq!([parsed("logs/s3://a"), parsed("gs://a")], [None, None]);
    }
}
