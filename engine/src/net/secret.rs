//! The secret of a cluster, and the TLS that it keys.
//!
//! Everyone who has the secret derives the same Ed25519 key from it. Both ends of a link present that as a raw public
//! key (RFC 7250) and accept no other, so there are no certificates, and the secret itself is never sent.

use std::{
    fs::{self, DirBuilder},
    io::{self, ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use aws_lc_rs::digest::{SHA256, digest};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, Error, PeerIncompatible, ServerConfig,
    SignatureScheme,
    client::{
        AlwaysResolvesClientRawPublicKeys, Resumption,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs::default_provider},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::{
        AlwaysResolvesServerRawPublicKeys,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
    sign::CertifiedKey,
    version::TLS13,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

/// Anyone who connects sees the public key and can test guesses against it, so a password will not do.
const MIN_SECRET_BYTES: usize = 32;
/// What comes before the 32 bytes of an Ed25519 key in PKCS #8 (RFC 8410, section 10.3).
const PKCS8_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

#[derive(Clone)]
pub struct Secret {
    pub(super) acceptor: TlsAcceptor,
    pub(super) connector: TlsConnector,
}

impl Secret {
    /// The text of a new secret.
    pub fn generate() -> String {
        let mut bytes = [0_u8; MIN_SECRET_BYTES];
        default_provider().secure_random.fill(&mut bytes).expect("the system gives random bytes");
        bytes.map(|byte| format!("{byte:02x}")).concat()
    }

    pub fn read(file: &Path) -> Result<Self, SecretError> {
        Self::from_text(&fs::read_to_string(file).map_err(|cause| SecretError::Unreadable(file.to_owned(), cause))?)
    }

    /// Generates the file first, if there is none.
    pub fn read_or_create(file: &Path) -> Result<Self, SecretError> {
        if !file.exists() {
            create(file).map_err(|cause| SecretError::Unwritable(file.to_owned(), cause))?;
        }
        Self::read(file)
    }

    pub fn from_text(text: &str) -> Result<Self, SecretError> {
        if text.trim().len() < MIN_SECRET_BYTES {
            return Err(SecretError::TooShort);
        }
        let seed = digest(&SHA256, format!("rddsh link key {}", text.trim()).as_bytes());
        Ok(Self::from_seed(seed.as_ref()).expect("any 32 bytes are an Ed25519 key, and AWS-LC has TLS 1.3"))
    }

    fn from_seed(seed: &[u8]) -> Result<Self, Error> {
        let provider = Arc::new(default_provider());
        let private = crypto::aws_lc_rs::sign::any_eddsa_type(&[PKCS8_PREFIX, seed].concat().into())?;
        let public = CertificateDer::from(private.public_key().ok_or(Error::NoCertificatesPresented)?.to_vec());
        let key = Arc::new(CertifiedKey::new(vec![public.clone()], private));
        let pinned = Arc::new(PinnedKey { public, algorithms: provider.signature_verification_algorithms });

        let mut server = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(pinned.clone())
            .with_cert_resolver(Arc::new(AlwaysResolvesServerRawPublicKeys::new(key.clone())));
        server.send_tls13_tickets = 0;
        let mut client = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])?
            .dangerous()
            .with_custom_certificate_verifier(pinned)
            .with_client_cert_resolver(Arc::new(AlwaysResolvesClientRawPublicKeys::new(key)));
        client.resumption = Resumption::disabled();
        Ok(Self { acceptor: Arc::new(server).into(), connector: Arc::new(client).into() })
    }
}

/// The file appears whole, with mode 0600. Of two masters that start together, both read the first one's.
fn create(file: &Path) -> io::Result<()> {
    let file = std::path::absolute(file)?;
    let folder = file.parent().ok_or(ErrorKind::InvalidInput)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", Secret::generate())?;
    match draft.persist_noclobber(&file) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("cannot read the secret in {file}: {1}", file = .0.display())]
    Unreadable(PathBuf, io::Error),
    #[error("cannot write a secret to {file}: {1}", file = .0.display())]
    Unwritable(PathBuf, io::Error),
    #[error("the secret is too short: it must have at least {MIN_SECRET_BYTES} random characters")]
    TooShort,
}

#[derive(Debug)]
struct PinnedKey {
    public: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl PinnedKey {
    fn check(&self, presented: &CertificateDer) -> Result<(), Error> {
        if *presented == self.public { Ok(()) } else { Err(CertificateError::UnknownIssuer.into()) }
    }
}

/// The methods that the two verifier traits have in common.
macro_rules! verify_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(PeerIncompatible::Tls12NotOffered.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            _: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let key = self.public.as_ref().into();
            crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

impl ServerCertVerifier for PinnedKey {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check(presented).map(|()| ServerCertVerified::assertion())
    }

    verify_signatures!();
}

impl ClientCertVerifier for PinnedKey {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check(presented).map(|()| ClientCertVerified::assertion())
    }

    verify_signatures!();
}
