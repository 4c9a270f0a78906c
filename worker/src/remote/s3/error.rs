//! Puts a failed request into a few words.
//!
//! The whole of an answer is never shown: for a bad signature, S3 sends the request back with its session token.

use std::{
    error::Error,
    io::{self, ErrorKind},
    iter,
};

use crate::remote::first_line;

/// How `object_store` starts to describe an answer. It keeps the type that has the status to itself.
const STATUS: &str = "Server returned non-2xx status code: ";

pub fn explain(error: object_store::Error) -> io::Error {
    let cause = root_cause(&error);
    let message = match (element(&cause, "Code"), status(&cause)) {
        (Some(code), _) => format!("S3 says {code}: {}", element(&cause, "Message").unwrap_or_default()),
        (None, Some(status)) => format!("S3 says {status}"),
        (None, None) if cause.contains("redirect") => "the bucket is in another region: set AWS_REGION".to_owned(),
        (None, None) if error.to_string().contains("HTTP error") => format!("S3 does not answer: {cause}"),
        (None, None) => cause.clone(),
    };
    let kind = match status(&cause).and_then(|status| status.get(..3)) {
        Some("401" | "403") => ErrorKind::PermissionDenied,
        Some("404") => ErrorKind::NotFound,
        // Reads handle this themselves, so it comes of a write that asked for a free name.
        Some("412") => ErrorKind::AlreadyExists,
        _ => ErrorKind::Other,
    };
    io::Error::new(kind, first_line(&message))
}

/// Whether the server answered, and blames the request.
pub fn is_refusal(error: &object_store::Error) -> bool {
    status(&root_cause(error)).is_some_and(|status| status.starts_with('4'))
}

pub fn has_code(error: &object_store::Error, code: &str) -> bool {
    element(&root_cause(error), "Code") == Some(code)
}

fn root_cause(error: &dyn Error) -> String {
    iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

fn status(cause: &str) -> Option<&str> {
    cause.split_once(STATUS)?.1.split(':').next()
}

fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_code_and_the_message_of_an_answer_are_shown() {
        let explained = |body| {
            let source = format!("{STATUS}403 Forbidden: {body}").into();
            explain(object_store::Error::Generic { store: "S3", source }).to_string()
        };
        let echo = "<Error><Code>SignatureDoesNotMatch</Code><Message>Check your\x1b key.</Message>\
                    <CanonicalRequest>x-amz-security-token:TOKEN</CanonicalRequest></Error>";
        assert_eq!(explained(echo), "S3 says SignatureDoesNotMatch: Check your  key.");
        assert_eq!(explained("A proxy refused x-amz-security-token:TOKEN"), "S3 says 403 Forbidden");
    }
}
