//! Tierce's gRPC contract, package `tierce.v1`. It only ever gains fields.

tonic::include_proto!("tierce.v1");

/// The encoded `FileDescriptorSet` of the package and its imports, comments included.
pub const DESCRIPTOR: &[u8] = tonic::include_file_descriptor_set!("descriptor");
