//! The one place where an error becomes a gRPC status.

use tierce_proto::TRY_ANOTHER_NODE;
use tonic::{Code, Status, metadata::MetadataValue};

use crate::{model::Refusal, node, store};

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal {
            Refusal::Invalid(_) => Code::InvalidArgument,
            Refusal::NotFound(_) => Code::NotFound,
            Refusal::Exists(_) => Code::AlreadyExists,
            Refusal::Conflict(_) => Code::FailedPrecondition,
            Refusal::Forbidden(_) => Code::PermissionDenied,
        };
        // The message travels in a header, and peers refuse those past about 8 KiB once percent-encoded.
        Self::new(code, crate::model::limits::cut(&refusal.to_string(), 2000, 0))
    }
}

impl From<node::Error> for Status {
    fn from(error: node::Error) -> Self {
        match error {
            node::Error::Refused(refusal) => refusal.into(),
            node::Error::InDoubt(store::Error::Rejected(_)) => Self::internal(error.to_string()),
            node::Error::Answered(status) => status,
            node::Error::Store(_) | node::Error::Moving(_) | node::Error::NoWay(_) => {
                let mut status = Self::unavailable(error.to_string());
                status.metadata_mut().insert(TRY_ANOTHER_NODE, MetadataValue::from_static("1"));
                status
            }
            _ => Self::unavailable(error.to_string()),
        }
    }
}

impl From<store::Error> for Status {
    fn from(error: store::Error) -> Self {
        node::Error::from(error).into()
    }
}
