//! A check that is exponential here never ends.

use serde_json::{Value, json};

use super::*;

fn compile(schema: &Value) -> Result<Schema, String> {
    Schema::compile(&schema.to_string(), &mut 0)
}

/// `count` definitions, each of which leads to the next through `link`.
fn chain(count: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    let to = |i: usize| json!({"$ref": format!("#/$defs/{i}")});
    let links = (1..count).map(|i| (i.to_string(), link(to(i + 1))));
    json!({"$ref": "#/$defs/1", "$defs": Value::from_iter(links.chain([(count.to_string(), last)]))})
}

fn nested(depth: usize) -> String {
    format!("{}1{}", "[".repeat(depth), "]".repeat(depth))
}

#[test]
fn a_schema_that_could_stall_or_crash_a_check_is_refused() {
    let patterns = Value::from_iter((0..2001).map(|i| (format!("a{i}"), json!(true))));
    for (schema, cause) in [
        (json!({"$ref": "#"}), "loop"),
        (json!({"items": {"not": {"$ref": "#/items"}}}), "loop"),
        (chain(12, |next| next, json!({})), "limit of 12"),
        (chain(5, |next| json!({"anyOf": vec![next; 9]}), json!({})), "limit of 2000"),
        (chain(1001, |next| json!({"items": next}), json!({})), "limit of 1000"),
        ((0..100).fold(json!({}), |inner, _| json!({"items": inner})), "limit of 64 levels"),
        (json!({"title": "x".repeat(limits::SCHEMA_BYTES)}), "limit of 262144"),
        (json!({"patternProperties": patterns}), "limit of 2000"),
        (json!({"pattern": "(a{1000}){1000}b"}), "limit of 256 KiB"),
        (json!({"pattern": "^(?=(a+)+b)"}), "looks around"),
        (json!({"$ref": "#name"}), "write `#/$defs/NAME`"),
        (json!({"$dynamicRef": "#"}), "write `#/$defs/NAME`"),
        (json!({"items": {"$id": "inner", "$ref": "#"}}), "below its root"),
    ] {
        let refusal = compile(&schema).err().expect(cause);
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn the_longest_chains_are_checked_at_the_deepest_nesting() {
    let lists = || json!({"type": "array", "items": {"$ref": "#/$defs/1"}});
    let links: [fn(Value) -> Value; 4] = [
        |next| json!({"anyOf": [next, false]}),
        |next| json!({"oneOf": [next, false]}),
        |next| json!({"allOf": [next], "unevaluatedItems": false}),
        |next| json!({"if": next, "else": false}),
    ];
    let schemas = links.map(|link| chain(limits::SCHEMA_CHAIN / 2, link, lists()));
    let check_all = move || {
        for schema in schemas.into_iter().chain([chain(limits::SCHEMA_CHAIN - 1, |next| next, lists())]) {
            let schema = compile(&schema).unwrap();
            assert!(schema.check(&nested(limits::NESTING)).is_err());
            assert_eq!(schema.check(&nested(limits::NESTING).replace('1', "")), Ok(()));
        }
    };
    // A node's threads have 2 MiB, and a turn needs some of that.
    std::thread::Builder::new().stack_size(3 << 19).spawn(check_all).unwrap().join().unwrap();
}

#[test]
fn the_most_definitions_compile_when_each_is_inside_the_last() {
    let inside = |next| (0..20).fold(next, |inner, _| json!({"items": inner}));
    let schema = compile(&chain(limits::SCHEMA_DEFINITIONS, inside, json!(false))).unwrap();
    assert_eq!(schema.check(&nested(limits::NESTING)), Ok(()));
}

#[test]
fn a_misfit_of_a_recursive_choice_is_explained_only_where_that_is_quick() {
    let list = |least| json!({"type": "array", "minItems": least, "items": {"$ref": "#"}});
    let schema = compile(&json!({"anyOf": [list(0), list(1)]})).unwrap();
    assert!(schema.check(&nested(3)).unwrap_err().contains("anyOf"));
    assert!(schema.check(&nested(limits::NESTING)).unwrap_err().contains("too many ways"));
}

#[test]
fn the_place_of_a_misfit_in_a_long_list_is_named() {
    let schema = compile(&json!({"items": {"properties": {"n": {"type": ["integer", "null"]}}}})).unwrap();
    let list = format!(r#"[{}{{"n":"x"}}]"#, r#"{"n":1},"#.repeat(30_000));
    assert!(schema.check(&list).unwrap_err().contains("/30000/n"));
}

#[test]
fn usual_patterns_are_taken() {
    for (pattern, text) in [
        (r"^.{1,255}$", "é"),
        (r"^[\p{L} .'-]+$", "O'Neil"),
        (r"^[\w.+-]{1,64}@([a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}$", "a@b.example"),
        (r"^(a+)+$", "aaa"),
    ] {
        let schema = compile(&json!({"pattern": pattern})).unwrap();
        assert_eq!(schema.check(&json!(text).to_string()), Ok(()), "{pattern}");
        assert!(schema.check(&json!("a".repeat(300) + "!").to_string()).is_err(), "{pattern}");
    }
}
