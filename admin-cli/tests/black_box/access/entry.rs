//! Nobody gets in without a token.

use prost::Message;
use prost_types::FileDescriptorSet;
use tonic::client::Grpc;
use tonic::transport::Channel;
use tonic::{Code, Request};
use tonic_prost::ProstCodec;

use crate::support::Scene;

/// The path of every RPC in the contract, for the workers' service or for all the others.
fn paths(of_workers: bool) -> Vec<String> {
    let files = FileDescriptorSet::decode(tierce_proto::DESCRIPTOR).unwrap().file;
    let services = files.iter().flat_map(|file| &file.service);
    let paths: Vec<_> = services
        .filter(|service| (service.name() == "TaskDispatcher") == of_workers)
        .flat_map(|service| {
            service.method.iter().map(|method| format!("/tierce.v1.{}/{}", service.name(), method.name()))
        })
        .collect();
    assert!(!paths.is_empty());
    paths
}

/// Sends an empty message, which is valid protobuf for any request.
async fn call(url: String, path: &str, authorization: Option<&str>) -> Code {
    let mut grpc = Grpc::new(Channel::from_shared(url).unwrap().connect().await.unwrap());
    let mut request = Request::new(());
    if let Some(value) = authorization {
        request.metadata_mut().insert("authorization", value.parse().unwrap());
    }
    grpc.ready().await.unwrap();
    let answer = grpc.unary(request, path.parse().unwrap(), ProstCodec::<(), ()>::default()).await;
    answer.map_or_else(|status| status.code(), |_| Code::Ok)
}

#[test]
fn every_rpc_of_the_center_needs_the_token() {
    let scene = Scene::new("");
    let token = scene.center.token();
    let wrong = ["", "wrong", &token[..token.len() - 1], &format!("{token}x")].map(|token| format!("Bearer {token}"));
    for path in paths(false) {
        let code = |authorization: Option<&str>| scene.runtime.block_on(call(scene.center.url(), &path, authorization));
        assert_eq!(code(None), Code::Unauthenticated, "{path}");
        for wrong in &wrong {
            assert_eq!(code(Some(wrong)), Code::Unauthenticated, "{path} with `{wrong}`");
        }
        let admitted = code(Some(&format!("Bearer {token}")));
        // Nodes take only each other's secrets, and not even the admin's token.
        let expected: &[_] = match path.starts_with("/tierce.v1.Nodes/") {
            true => &[Code::Unauthenticated],
            false => &[Code::Ok, Code::InvalidArgument, Code::NotFound],
        };
        assert!(expected.contains(&admitted), "{path}: {admitted:?}");
    }
}

#[test]
fn a_worker_answers_only_its_center() {
    let (scene, worker) = Scene::staffed("");
    for path in paths(true) {
        let code = scene.runtime.block_on(call(format!("http://{}", worker.address), &path, None));
        assert!(matches!(code, Code::Unauthenticated | Code::NotFound), "{path}: {code:?}");
    }
}

#[test]
fn commands_and_workers_with_a_wrong_token_or_none_are_told_what_to_set() {
    let scene = Scene::new("");
    let elsewhere = scene.center.cli().with("TIERCE_DATA_DIR", "elsewhere");
    elsewhere.run("status").fails(1, &["TIERCE_TOKEN"]);
    elsewhere.with("TIERCE_TOKEN", scene.center.token()).run("status").ok();
    scene.center.cli().with("TIERCE_TOKEN", "wrong").run("status").fails(1, &["TIERCE_TOKEN"]);

    let mut worker = scene.spawn_worker(&[("TIERCE_TOKEN", "wrong")]);
    assert_eq!(worker.wait().code(), Some(1));
    assert!(worker.log().contains("TIERCE_TOKEN"));
    assert_eq!(scene.workers(), []);
}
