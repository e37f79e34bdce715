//! Any RPC, with any token, written in JSON. It goes around the SDK, and so around the SDK's own checks.

use std::sync::LazyLock;

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, SerializeOptions};
use serde_json::{Value, json};
use tierce_rig::PATIENCE;
use tokio::runtime::Handle;
use tonic::client::Grpc;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::Channel;
use tonic::{Code, Request, Status};

use super::{Front, Scene};

const OPTIONS: SerializeOptions = SerializeOptions::new().use_proto_field_name(true).skip_default_fields(false);

static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| DescriptorPool::decode(tierce_proto::DESCRIPTOR).unwrap());

/// Each as `Service/Method`.
pub fn rpcs_of_the_center() -> Vec<String> {
    let services = POOL.services().filter(|service| service.name() != "TaskDispatcher");
    let methods = services.flat_map(|service| Vec::from_iter(service.methods()));
    methods.map(|method| format!("{}/{}", method.parent_service().name(), method.name())).collect()
}

/// The text at a JSON pointer, in each item of a list.
#[track_caller]
pub fn texts(list: &Value, pointer: &str) -> Vec<String> {
    let items = list.as_array().expect("that is no list").iter();
    items.map(|item| item.pointer(pointer).and_then(Value::as_str).expect("no such text").to_owned()).collect()
}

/// Calls one node.
#[derive(Clone)]
pub struct Caller {
    /// Empty for none.
    pub token: String,
    channel: Channel,
    runtime: Handle,
}

impl<C: Front> Scene<C> {
    /// Calls the first node that is asked.
    pub fn admin(&self) -> Caller {
        let runtime = self.runtime.handle().clone();
        let channel = channel(&runtime, self.center.url().split(',').next().unwrap());
        Caller { token: self.center.token(), channel, runtime }
    }

    /// Makes a token.
    #[track_caller]
    pub fn caller(&self, name: &str, role: &str, apps: &[&str]) -> Caller {
        let admin = self.admin();
        admin.with(&admin.text("Access/CreateToken", json!({"name": name, "role": role, "apps": apps}), "/secret"))
    }
}

impl Caller {
    pub fn with(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    pub fn at(&self, url: &str) -> Self {
        Self { channel: channel(&self.runtime, url), ..self.clone() }
    }

    pub fn call(&self, rpc: &str, request: Value) -> Result<Value, Status> {
        let (service, name) = rpc.split_once('/').unwrap();
        let service = POOL.get_service_by_name(&format!("tierce.v1.{service}")).unwrap();
        let method = service.methods().find(|method| method.name() == name).unwrap();
        let message = DynamicMessage::deserialize(method.input(), request);
        let mut request = Request::new(message.unwrap_or_else(|error| panic!("{rpc}: {error}")));
        if !self.token.is_empty() {
            request.metadata_mut().insert("authorization", format!("Bearer {}", self.token).parse().unwrap());
        }
        let answer = self.runtime.block_on(async {
            let mut grpc = Grpc::new(self.channel.clone());
            grpc.ready().await.unwrap();
            grpc.unary(request, format!("/tierce.v1.{rpc}").parse().unwrap(), Answering(method.output())).await
        })?;
        Ok(answer.get_ref().serialize_with_options(serde_json::value::Serializer, &OPTIONS).unwrap())
    }

    #[track_caller]
    pub fn ok(&self, rpc: &str, request: Value) -> Value {
        match self.call(rpc, request.clone()) {
            Ok(answer) => answer,
            Err(status) => panic!("{rpc} {request}: {status}"),
        }
    }

    /// The text at a JSON pointer in the answer.
    #[track_caller]
    pub fn text(&self, rpc: &str, request: Value, pointer: &str) -> String {
        self.ok(rpc, request).pointer(pointer).and_then(Value::as_str).expect("no such text").to_owned()
    }

    /// Asserts a refusal with this code, whose message holds `text`.
    #[track_caller]
    pub fn refused(&self, rpc: &str, request: Value, code: Code, text: &str) {
        let answer = self.call(rpc, request.clone());
        let is_so = answer.as_ref().is_err_and(|status| status.code() == code && status.message().contains(text));
        assert!(is_so, "expected {code:?} with `{text}` from {rpc} {request}: {answer:?}");
    }

    /// Whether the center takes its token.
    #[track_caller]
    pub fn gets_in(&self) -> bool {
        let refusal = self.call("Access/GetOwnToken", json!({})).err();
        assert!(refusal.as_ref().is_none_or(|status| status.code() == Code::Unauthenticated), "{refusal:?}");
        refusal.is_none()
    }

    /// Follows `next_page` to the end, and returns all the items of `list`.
    #[track_caller]
    pub fn pages(&self, rpc: &str, mut request: Value, list: &str) -> Value {
        let mut items = Vec::new();
        loop {
            let page = self.ok(rpc, request.clone());
            items.extend(page[list].as_array().unwrap().clone());
            if page["next_page"] == "" {
                return items.into();
            }
            request["page"] = page["next_page"].clone();
        }
    }
}

fn channel(runtime: &Handle, url: &str) -> Channel {
    let _context = runtime.enter();
    Channel::from_shared(url.to_owned()).unwrap().timeout(PATIENCE).connect_lazy()
}

/// The codec for calls that answer with this message.
#[derive(Clone)]
struct Answering(MessageDescriptor);

impl Codec for Answering {
    type Encode = DynamicMessage;
    type Decode = DynamicMessage;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        self.clone()
    }

    fn decoder(&mut self) -> Self {
        self.clone()
    }
}

impl Encoder for Answering {
    type Item = DynamicMessage;
    type Error = Status;

    fn encode(&mut self, message: DynamicMessage, buffer: &mut EncodeBuf) -> Result<(), Status> {
        message.encode(buffer).map_err(|error| Status::from_error(error.into()))
    }
}

impl Decoder for Answering {
    type Item = DynamicMessage;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf) -> Result<Option<DynamicMessage>, Status> {
        DynamicMessage::decode(self.0.clone(), buffer).map(Some).map_err(|error| Status::from_error(error.into()))
    }
}
