//! Finds the endpoint, the region and the credentials where AWS tools do, and in the same order.

use std::{
    env, fs, io,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::TryFutureExt;
use object_store::{
    BackoffConfig, Certificate, ClientOptions, HeaderMap, HeaderValue, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key, resolve_bucket_region},
};
use tokio::time::timeout;

use super::{
    credentials::ProfileCredentials,
    error::explain,
    profile::{Profile, variable},
};
use crate::remote::waiting::wait;

const ENDPOINTS: [&str; 2] = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"];
/// For one request, unless `AWS_MAX_ATTEMPTS` says otherwise.
const MAX_ATTEMPTS: usize = 10;
const MAX_PAUSE: Duration = Duration::from_secs(3);
/// No attempt at a request starts later than this after the first.
const RETRY_PERIOD: Duration = Duration::from_secs(30);
const MAX_SILENCE: Duration = Duration::from_secs(20);
/// The client counts the time that it spends on sending as silence.
const MAX_UPLOAD_SILENCE: Duration = Duration::from_secs(300);
/// Away from EC2, nothing answers at the address of the instance's role.
const INSTANCE_ROLE_PATIENCE: Duration = Duration::from_secs(2);

pub struct Settings {
    builder: AmazonS3Builder,
    options: ClientOptions,
    uploader: OnceLock<AmazonS3>,
}

impl Settings {
    /// Also gives the client for every request that sends little.
    pub fn find(bucket: &str) -> io::Result<(Self, AmazonS3)> {
        let profile = Profile::load()?;
        let setting = |variables: &[&str], key| variables.iter().find_map(|name| variable(name)).or(profile.get(key));
        let mut builder = from_environment().with_bucket_name(bucket);
        let mut options = ClientOptions::new().with_timeout_disabled().with_read_timeout(MAX_SILENCE);
        if let Some(path) = setting(&["AWS_CA_BUNDLE"], "ca_bundle") {
            let bundle = fs::read(&path).map_err(|cause| io::Error::other(format!("{path}: {cause}")))?;
            let certificates = Certificate::from_pem_bundle(&bundle).map_err(explain)?;
            options = certificates.into_iter().fold(options, ClientOptions::with_root_certificate);
        }

        let endpoint = setting(&ENDPOINTS, "endpoint_url");
        // Passing over it would send to Amazon what is meant for another service.
        if profile.get("services").is_some() && ENDPOINTS.iter().all(|name| variable(name).is_none()) {
            return Err(io::Error::other("rddsh does not read the `services` of a profile: set AWS_ENDPOINT_URL_S3"));
        }
        if let Some(endpoint) = &endpoint {
            if !["http://", "https://"].iter().any(|scheme| endpoint.starts_with(scheme)) {
                return Err(io::Error::other("the endpoint of S3 must start with http:// or https://"));
            }
            // The client fails on a system without certificates, as a small container is, unless it does not look.
            let needs_no_tls = endpoint.starts_with("http://") && variable("AWS_WEB_IDENTITY_TOKEN_FILE").is_none();
            options = options.with_allow_http(true).with_no_system_certificates(needs_no_tls);
            builder = builder.with_endpoint(endpoint);
        }
        let attempts = setting(&["AWS_MAX_ATTEMPTS"], "max_attempts").map_or(Ok(MAX_ATTEMPTS), |count| count.parse());
        let attempts = attempts.map_err(|_| io::Error::other("AWS_MAX_ATTEMPTS or max_attempts is not a count"))?;
        let backoff = BackoffConfig { max_backoff: MAX_PAUSE, ..Default::default() };
        let retry = RetryConfig { backoff, max_retries: attempts.saturating_sub(1), retry_timeout: RETRY_PERIOD };
        builder = builder.with_retry(retry).with_client_options(options.clone());

        let source = Source::of(&builder, &profile)?;
        if source == Source::Profile {
            builder = builder.with_credentials(Arc::new(ProfileCredentials::default()));
        }
        if let Some(region) = setting(&["AWS_REGION", "AWS_DEFAULT_REGION"], "region") {
            builder = builder.with_region(region);
        } else if endpoint.is_none() {
            builder = builder.with_region(wait(resolve_bucket_region(bucket, &options).map_err(explain))?);
        }

        let client = builder.clone().build().map_err(explain)?;
        if source == Source::InstanceRole {
            let ask = async {
                timeout(INSTANCE_ROLE_PATIENCE, client.credentials().get_credential()).await?.map_err(explain)
            };
            wait(ask).map_err(|_| no_credentials())?;
        }
        let builder = builder.with_credentials(client.credentials().clone());
        Ok((Self { builder, options, uploader: OnceLock::new() }, client))
    }

    /// A client with the patience to send parts and have them joined.
    pub fn uploader(&self) -> io::Result<AmazonS3> {
        if let Some(known) = self.uploader.get() {
            return Ok(known.clone());
        }
        let new = self.uploader_with(HeaderMap::new())?;
        Ok(self.uploader.get_or_init(|| new).clone())
    }

    /// One that completes an upload only if its name is still free. `object_store` has no other way to ask for that.
    pub fn exclusive_uploader(&self) -> io::Result<AmazonS3> {
        let mut headers = HeaderMap::new();
        headers.insert("if-none-match", HeaderValue::from_static("*"));
        self.uploader_with(headers)
    }

    fn uploader_with(&self, headers: HeaderMap) -> io::Result<AmazonS3> {
        let options = self.options.clone().with_read_timeout(MAX_UPLOAD_SILENCE).with_default_headers(headers);
        self.builder.clone().with_client_options(options).build().map_err(explain)
    }
}

/// Where the credentials come from.
#[derive(PartialEq)]
enum Source {
    /// Keys, a web identity or the role of a container, which `object_store` fetches. Or none, for a public bucket.
    Environment,
    Profile,
    InstanceRole,
}

impl Source {
    fn of(builder: &AmazonS3Builder, profile: &Profile) -> io::Result<Self> {
        let has = |key| builder.get_config_value(&key).is_some();
        let is_true = |name| variable(name).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let has_web_identity = has(Key::WebIdentityTokenFile) && has(Key::RoleArn);
        let has_container_role = has(Key::ContainerCredentialsRelativeUri)
            || (has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile));
        if has(Key::AccessKeyId) || has(Key::SecretAccessKey) || has_web_identity || is_true("AWS_SKIP_SIGNATURE") {
            Ok(Self::Environment)
        } else if ProfileCredentials::are_in(profile) {
            Ok(Self::Profile)
        } else if has_container_role {
            Ok(Self::Environment)
        } else if has(Key::ContainerCredentialsFullUri) {
            // The instance's role would be another identity.
            Err(io::Error::other("AWS_CONTAINER_CREDENTIALS_FULL_URI needs AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"))
        } else if is_true("AWS_EC2_METADATA_DISABLED") {
            Err(no_credentials())
        } else {
            Ok(Self::InstanceRole)
        }
    }
}

/// Unlike `AmazonS3Builder::from_env`, this takes an empty variable for an unset one, as AWS tools do.
fn from_environment() -> AmazonS3Builder {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(|name| name.starts_with("AWS_"));
    let settings = names.filter_map(|name| Some((name.to_ascii_lowercase().parse().ok()?, variable(&name)?)));
    let instance = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT");
    let instance = instance.map(|endpoint| (Key::MetadataEndpoint, endpoint.trim_end_matches('/').to_owned()));
    settings.chain(instance).fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value))
}

fn no_credentials() -> io::Error {
    io::Error::other(
        "there are no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, \
         or AWS_SKIP_SIGNATURE=true for a public bucket",
    )
}
