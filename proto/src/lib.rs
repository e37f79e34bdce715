//! Tierce's gRPC contract, package `tierce.v1`. It only ever gains fields.

#![warn(missing_docs)]

tonic::include_proto!("tierce.v1");

/// The encoded `FileDescriptorSet` of the package and its imports, comments included.
pub const DESCRIPTOR: &[u8] = tonic::include_file_descriptor_set!("descriptor");

/// The metadata key on an UNAVAILABLE answer to a request that changed nothing, which another node may thus be given.
pub const TRY_ANOTHER_NODE: &str = "tierce-try-another-node";

/// The metadata key under which a worker gives its own id, as it refuses a call's id or secret.
pub const WORKER_ID_KEY: &str = "tierce-worker-id";

/// The name in the certificate that a worker makes for itself.
pub const WORKER_TLS_NAME: &str = "tierce-worker";

/// The name in the certificate that a node makes for itself, by which other nodes ask for that one.
pub const NODE_TLS_NAME: &str = "tierce-node";
