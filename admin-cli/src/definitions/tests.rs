//! Files as people write them, and any definition written and read back.

use fastrand::Rng;
use prost_reflect::{DynamicMessage, Value};
use serde_json::json;
use tierce_proto::{DefinitionKind, DefinitionSet, Remark, TaskDefinition, TaskSpec};

use super::{
    argument::EXACT,
    layout::{Form, Key, LISTS},
    read::Source,
    to_commented_yaml, to_yaml,
};
use crate::output::Json;

fn source(text: &str) -> Source {
    let mut source = Source::new();
    source.add_file("f", text);
    source
}

#[track_caller]
fn read(text: &str) -> DefinitionSet {
    let source = source(text);
    assert!(source.problems.is_empty(), "{:?} in:\n{text}", source.problems);
    source.set()
}

/// A file whose one task has these lines, from line 3 on.
fn task(lines: &str) -> String {
    format!("tasks:\n  - name: shop/a\n    {}\n", lines.replace('\n', "\n    "))
}

fn with_args(args: Vec<String>) -> DefinitionSet {
    let spec = Some(TaskSpec { name: "shop/a".into(), args, ..Default::default() });
    DefinitionSet { tasks: vec![TaskDefinition { spec, ..Default::default() }], ..Default::default() }
}

#[test]
fn a_value_means_what_its_key_takes() {
    for (line, pointer, value) in [
        ("on: failure", "/spec/on", json!("failure")),
        ("group: no", "/spec/group", json!("no")),
        ("group: 007", "/spec/group", json!("007")),
        ("group: 1e3", "/spec/group", json!("1e3")),
        ("group: 22:00-06:00", "/spec/group", json!("22:00-06:00")),
        ("group: 'null'", "/spec/group", json!("null")),
        ("group: ~", "/spec/group", json!("")),
        ("start: 2027-03-01", "/spec/start", json!("2027-03-01")),
        ("cron: 0 2 * * *  # nightly", "/spec/cron", json!("0 2 * * *")),
        ("paused: no", "/paused", json!(false)),
        ("paused: True", "/paused", json!(true)),
        ("paused:", "/paused", json!(null)),
        ("shards: '010'", "/spec/shards", json!(10)),
        ("after: shop/b", "/spec/after", json!(["shop/b"])),
        ("headers: {A: 1, B: x}", "/spec/headers", json!(["A: 1", "B: x"])),
        ("headers:\n- A: Bearer ${T}\n- 'B: x'", "/spec/headers", json!(["A: Bearer ${T}", "B: x"])),
        ("args: x", "/spec/args", json!([r#""x""#])),
        (
            "args: [no, 2027-03-01, 22:00, '7', !!str 7]",
            "/spec/args",
            json!([r#""no""#, r#""2027-03-01""#, r#""22:00""#, r#""7""#, r#""7""#]),
        ),
        ("args: [1e3, 1.0, True, ~, 'null']", "/spec/args", json!(["1e3", "1.0", "true", "null", r#""null""#])),
        ("args: {z: [1], a: {$exact: '{{slot:%Y}}'}}", "/spec/args", json!([r#"{"z":[1],"a":{{slot:%Y}}}"#])),
    ] {
        let set: serde_json::Value = read(&task(line)).json().unwrap().parse().unwrap();
        assert_eq!(set["tasks"][0].pointer(pointer).unwrap_or_default(), &value, "{line}");
    }
}

#[test]
fn a_mistake_has_its_line_and_its_mending() {
    for (text, problem, advice) in [
        (task("corn: x"), "f:3: an item of `tasks` has no key `corn`", "did you mean `cron`?"),
        (task("catch-up: all"), "f:3:", "did you mean `catch_up`?"),
        (task("schedule: x"), "f:3:", "its keys are name, description, call"),
        (task("every: 1s\nevery: 2s"), "f:4: the key `every` is on line 3 too", "keep one"),
        (task("cron: * * * * *"), "f:3:", "starts with `*`"),
        (task("cron: */5 * * * *"), "f:3:", "starts with `*`"),
        (task("cron: @daily"), "f:3:", "needs quotes, as in \"@daily\""),
        (task("args: [{{slot}}]"), "f:3:", "needs quotes, as in \"{{slot}}\""),
        (task("args:\n- {{slot-1d:%Y%m%d}}"), "f:4:", "needs quotes, as in \"{{slot}}\""),
        (task("args:\n- {{slot}}.csv"), "f:4:", "needs quotes, as in \"{{slot}}\""),
        (task("headers: [A: ${T}]"), "f:3:", "needs quotes"),
        (task("args: [007]"), "f:3: the argument `007` may be a text or a number", "quotes"),
        (task("args: [0x1F]"), "f:3: the argument `0x1F`", "quotes"),
        (task("args: [{id:7}]"), "f:3: a key's colon needs a space", ""),
        (task("body: {\"a\": 1}"), "f:3: `body` takes text, and YAML reads this as a map", "quotes"),
        (task("description: note: this"), "f:3:", "holds `: ` in quotes"),
        (task("description: !important"), "f:3: `!` starts a tag", "quotes"),
        ("tasks:\n- name:\u{a0}shop/a\n  cron: x".into(), "f:3:", "no-break space"),
        (task("shards: 1e3"), "f:3: `shards` takes a whole number", ""),
        (task("manual: maybe"), "f:3: `manual` takes `true` or `false`", ""),
        (task("<<: 1"), "f:3: `<<`", "alias"),
        (task("args: &a [*a]"), "f:3: this alias is inside its own anchor", ""),
        ("tasks:\n\t- name: shop/a".into(), "f:2:", "not tabs"),
        ("tasks:\n  - name: shop/a\n\tmanual: true".into(), "f:3:", "not tabs"),
        ("apps: []\n\0tasks: []".into(), "f:2:", "UTF-8"),
        ("task:\n  - name: shop/a".into(), "f:1: a file has no key `task`", "did you mean `tasks`?"),
        ("tasks:\n- name: shop/a\ncron: x".into(), "f:3: `cron` belongs to an item", "indent"),
        ("tasks:\n- name: shop/a\n- cron: x".into(), "f:3: an item of `tasks` needs `name`", ""),
        ("- name: shop/a".into(), "f:1: a file holds lists", "`tasks:`"),
        ("apps: []\n---\napps: [shop]".into(), "f:3: an item of `apps` is a map", "`- name: `"),
    ] {
        let problems = source(&text).problems;
        assert!(
            matches!(&problems[..], [one] if one.starts_with(problem) && one.contains(advice)),
            "{text}\n{problems:?}"
        );
    }
}

#[test]
fn a_merge_fills_in_only_the_keys_that_an_item_lacks() {
    let merged = "
x-slow: &slow {timeout: 1h, tiers: default}
x-usual: &usual {timeout: 1m, zone: UTC, labels: &labels [gpu]}
tasks:
  - {zone: Asia/Tokyo, <<: [*slow, *usual], name: shop/a}
  - {name: shop/b, labels: *labels}
---
---
tasks: {name: shop/c}";
    let written_out = "
tasks:
  - {name: shop/a, zone: Asia/Tokyo, timeout: 1h, tiers: default, labels: [gpu]}
  - {name: shop/b, labels: [gpu]}
  - {name: shop/c}";
    assert_eq!(read(merged), read(written_out));
}

#[test]
fn aliases_expand_only_so_far() {
    let wide = |level: usize| format!("[{}]", format!("*a{level},").repeat(10));
    let deep = |level: usize| format!("{}*a{level}{}", "[".repeat(50), "]".repeat(50));
    for next in [&wide as &dyn Fn(usize) -> String, &deep] {
        let levels = (0..30).map(|level| format!("x-{level}: &a{} {}\n", level + 1, next(level)));
        let problems = source(&format!("x-: &a0 {}\n{}", "x".repeat(10_000), String::from_iter(levels))).problems;
        assert!(problems[0].contains("the aliases expand to over the limit"), "{problems:?}");
    }
}

#[test]
fn an_argument_is_written_naturally_where_that_is_exact() {
    for (stored, written) in [
        (r#""eu""#, "eu"),
        (r#""007""#, r#""007""#),
        (r#""no""#, r#""no""#),
        (r#""{{slot-1d:%F}}""#, r#""{{slot-1d:%F}}""#),
        ("340282366920938463463374607431768211455", "340282366920938463463374607431768211455"),
        (r#"{"z":1.0,"a":[null,true]}"#, "{z: 1.0, a: [null, true]}"),
        ("{{slot:%Y%m%d}}", r#"{$exact: "{{slot:%Y%m%d}}"}"#),
        (r#""\u00e9""#, r#"{$exact: '"\u00e9"'}"#),
        ("bare", "{$exact: bare}"),
    ] {
        assert_eq!(to_yaml(&with_args(vec![stored.into()])), task(&format!("args: [{written}]")));
    }
}

#[test]
fn a_remark_is_placed_at_its_key_and_names_keys_for_flags() {
    let source = source(&task("call: a.b\nargs: ['{{slot}}']\ncron: x\nzone: Mars\nlabels: gpu\nevery: 1s"));
    for (message, described) in [
        ("`Mars` is not a zone", "f:6: task shop/a: `Mars` is not a zone"),
        ("every: `1` has no unit", "f:8: task shop/a: every: `1` has no unit"),
        (
            "app `shop` has no handler `a.b`; use --force",
            "f:3: task shop/a: app `shop` has no handler `a.b`; use --force",
        ),
        (
            r#"argument 1 of `a.b` is no "integer""#,
            r#"f:4: task shop/a: argument 1 of `a.b` is no "integer"; for a slot as a number, write {$exact: "{{slot:%Y%m%d}}"}"#,
        ),
        ("not --cron and --every; keep one", "f:5: task shop/a: not `cron` and `every`; keep one"),
        ("leave out --on-lost, --label", "f:7: task shop/a: leave out `on_lost`, `labels`"),
        ("see `tierce x --cron` at once", "f:2: task shop/a: see `tierce x --cron` at once"),
    ] {
        let (kind, name) = (DefinitionKind::Task.into(), "shop/a".into());
        assert_eq!(source.describe(&Remark { kind, index: Some(0), name, message: message.into() }), described);
    }
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "no", "null", "~", "true", "007", "1e3", "1.0", "0x1F", "30s", "2027-03-01", "22:00", "{{slot-1d:%F}}", "${A}", EXACT,
    "<<", "---", "...", " ", "  ", "\n", "\n", "\r", "\t", "\0", "\x1b", "\x7f", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}",
    "\u{ffff}", "结算", "😀", ":", ": ", " #", "#", "-", "- ", "?", ",", "[", "]", "{", "}", "&", "*", "!", "|", ">", "'", "\"",
    "\\", "%", "@", "`",
];
const NUMBERS: [&str; 8] = [
    "0",
    "-0",
    "1.0",
    "1.50",
    "1E+3",
    "-9223372036854775808",
    "18446744073709551615",
    "123456789012345678901234567890",
];
/// Stored texts that no natural value stands for.
const ODD: [&str; 5] = ["{{slot:%Y}}", r#""\u00e9\/""#, r#""\ud83d\ude00""#, r#"{"a":1,"a":2}"#, r#"{"$exact":"1"}"#];

fn any_text(rng: &mut Rng) -> String {
    let text: String = (0..rng.usize(0..6)).map(|_| *rng.choice(PIECES).unwrap()).collect();
    text.repeat(if rng.u8(..) == 0 { 300 } else { 1 })
}

fn any_json(rng: &mut Rng, depth: u8) -> String {
    let string = |rng: &mut Rng| json!(any_text(rng)).to_string();
    let several =
        |rng: &mut Rng, one: &dyn Fn(&mut Rng) -> String| Vec::from_iter((0..rng.u8(0..5)).map(|_| one(rng))).join(",");
    match rng.u8(..if depth == 0 { 12 } else { 20 }) {
        0 => rng.choice(ODD).unwrap().into(),
        1 => rng.choice(["true", "false", "null"]).unwrap().into(),
        2..5 => rng.choice(NUMBERS).unwrap().into(),
        5..12 => string(rng),
        12..16 => format!("[{}]", several(rng, &|rng| any_json(rng, depth - 1))),
        _ => format!("{{{}}}", several(rng, &|rng| format!("{}:{}", string(rng), any_json(rng, depth - 1)))),
    }
}

fn any_value(rng: &mut Rng, key: &Key) -> Value {
    let one = |rng: &mut Rng| match key.form {
        Form::Argument if rng.u8(..8) > 0 => Value::String(any_json(rng, 3)),
        Form::Argument | Form::Text | Form::Header => Value::String(any_text(rng)),
        Form::Flag => Value::Bool(rng.bool()),
        Form::Count => Value::U32(rng.u32(..)),
    };
    if key.field.is_list() { Value::List((0..rng.u8(0..4)).map(|_| one(rng)).collect()) } else { one(rng) }
}

#[test]
fn any_arguments_read_back_byte_for_byte_and_most_are_natural() {
    let (mut all, mut exact) = (0, 0);
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let set = with_args((0..rng.u8(1..4)).map(|_| any_json(rng, 3)).collect());
        let text = to_yaml(&set);
        assert_eq!(read(&text), set, "seed {seed}:\n{text}");
        all += set.tasks[0].spec.as_ref().unwrap().args.len();
        exact += text.matches(&format!("{EXACT}: ")).count();
    }
    assert!(all / 20 < exact && exact < all / 3, "{exact} of {all} are exact");
}

#[test]
fn any_value_of_any_key_reads_back_under_any_comment() {
    for seed in 0..300 {
        let (rng, mut set) = (&mut Rng::with_seed(seed), DynamicMessage::new(DefinitionSet::descriptor()));
        for list in LISTS.iter() {
            let items = [(); 2].map(|()| {
                let mut item = DynamicMessage::new(list.item.clone());
                list.keys.iter().for_each(|key| key.set(&mut item, any_value(rng, key)));
                list.keys[0].set(&mut item, Value::String(any_text(rng) + "a"));
                Value::Message(item)
            });
            set.set_field(&list.field, Value::List(items.into()));
        }
        let set = set.transcode_to().unwrap();
        let text = to_commented_yaml(&set, &[any_text(rng), any_text(rng)]);
        assert_eq!(read(&text), set, "seed {seed}:\n{text}");
    }
}
