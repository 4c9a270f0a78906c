//! The credentials of a profile: keys in a file, or what a program prints. Both are asked for again as they age.

use std::{
    fmt, io,
    process::{Command, Stdio},
    sync::Arc,
};

use chrono::{DateTime, TimeDelta, Utc};
use object_store::{CredentialProvider, aws::AwsCredential};
use serde::Deserialize;
use tokio::{sync::Mutex, task::spawn_blocking};

use super::profile::Profile;

/// How long keys are used at least. Those in a file are then read again, since other tools renew them there.
const MIN_LIFE: TimeDelta = TimeDelta::seconds(10);
/// How long before they expire keys are renewed.
const MARGIN: TimeDelta = TimeDelta::minutes(5);
/// Settings by which a profile takes on a role or signs in. The AWS CLI knows how, and holds the sessions.
const SIGN_INS: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "login_session"];

#[derive(Default)]
pub struct ProfileCredentials(Mutex<Option<Lease>>);

struct Lease {
    keys: Arc<AwsCredential>,
    renewal: DateTime<Utc>,
}

/// What a `credential_process` prints.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<DateTime<Utc>>,
}

impl ProfileCredentials {
    pub fn are_in(profile: &Profile) -> bool {
        SIGN_INS.iter().chain(&["aws_access_key_id", "credential_process"]).any(|key| profile.get(key).is_some())
    }
}

#[async_trait::async_trait]
impl CredentialProvider for ProfileCredentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut lease = self.0.lock().await;
        if let Some(Lease { keys, .. }) = lease.as_ref().filter(|lease| Utc::now() < lease.renewal) {
            return Ok(keys.clone());
        }
        let renewed = spawn_blocking(|| Lease::of(&Profile::load()?)).await?;
        let renewed = renewed.map_err(|cause| object_store::Error::Generic { store: "S3", source: cause.into() })?;
        Ok(lease.insert(renewed).keys.clone())
    }
}

impl fmt::Debug for ProfileCredentials {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("ProfileCredentials")
    }
}

impl Lease {
    fn of(profile: &Profile) -> io::Result<Self> {
        let blame = |problem| io::Error::other(format!("the AWS profile `{}` gives no keys: {problem}", profile.name));
        if SIGN_INS.iter().any(|key| profile.get(key).is_some()) {
            let mut export = Command::new("aws");
            export.args(["configure", "export-credentials", "--format", "process", "--profile", &profile.name]);
            return Self::printed_by(export)
                .map_err(|problem| blame(format!("`aws configure export-credentials` {problem}")));
        }
        match ["aws_access_key_id", "aws_secret_access_key", "credential_process"].map(|key| profile.get(key)) {
            [Some(key_id), Some(secret_key), _] => {
                let keys = AwsCredential { key_id, secret_key, token: profile.get("aws_session_token") };
                Ok(Self { keys: Arc::new(keys), renewal: Utc::now() + MIN_LIFE })
            }
            [None, _, Some(program)] => {
                let mut shell = Command::new("sh");
                shell.args(["-c", &program]);
                Self::printed_by(shell).map_err(|problem| blame(format!("its credential_process {problem}")))
            }
            _ => Err(blame("it needs both aws_access_key_id and aws_secret_access_key".to_owned())),
        }
    }

    /// The problem never quotes the program or what it printed.
    fn printed_by(mut command: Command) -> Result<Self, String> {
        let output = command.stdin(Stdio::null()).output().map_err(|cause| format!("cannot be run: {cause}"))?;
        if !output.status.success() {
            return Err(format!("failed with {}; run it yourself to see why", output.status));
        }
        let Printed { access_key_id, secret_access_key, session_token, expiration } =
            serde_json::from_slice(&output.stdout).map_err(|_| "did not print keys as JSON")?;
        let keys = AwsCredential { key_id: access_key_id, secret_key: secret_access_key, token: session_token };
        let renewal =
            expiration.map_or(DateTime::<Utc>::MAX_UTC, |end| end.max(Utc::now() + MIN_LIFE + MARGIN) - MARGIN);
        Ok(Self { keys: Arc::new(keys), renewal })
    }
}
