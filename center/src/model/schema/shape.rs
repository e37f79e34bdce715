//! Which subschemas a schema leads to. The validator follows them by recursion, with no bound of its own.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::{
    model::{Map, Set, limits},
    schedule::quoted,
};

/// Keywords that hold a subschema or a list of them, and those that hold a map of them.
struct Keywords(&'static [&'static str], &'static [&'static str]);

const ON_THE_VALUE: Keywords = Keywords(
    &["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"],
    &["dependentSchemas", "dependencies"],
);
const ON_ITEMS: Keywords = Keywords(&["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"], &[]);
const ON_ANY_FIELD: Keywords =
    Keywords(&["additionalProperties", "unevaluatedProperties", "propertyNames"], &["patternProperties"]);
const ON_NAMED_FIELDS: Keywords = Keywords(&[], &["properties"]);

/// Some tens of milliseconds.
const STEPS_TO_EXPLAIN: usize = 200_000;

impl Keywords {
    fn of<'a>(&self, schema: &'a Value) -> impl Iterator<Item = &'a Value> + use<'a> {
        let lists = self.0.iter().filter_map(|keyword| schema.get(keyword));
        let maps = self.1.iter().filter_map(|keyword| schema.get(keyword)?.as_object());
        lists
            .flat_map(|list| list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice))
            .chain(maps.flat_map(|map| map.values()))
    }
}

fn referent<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    let pointer = schema.get("$ref")?.as_str()?.strip_prefix('#')?;
    root.pointer(&percent_decode_str(pointer).decode_utf8().ok()?)
}

/// The subschemas that apply to the same value as `schema`.
fn in_place<'a>(root: &'a Value, schema: &'a Value) -> impl Iterator<Item = &'a Value> {
    ON_THE_VALUE.of(schema).chain(referent(root, schema))
}

/// How many of each a schema has.
pub struct Counts {
    pub subschemas: usize,
    pub patterns: usize,
}

/// Refuses a schema that could overflow the stack or take exponential time.
pub fn survey(root: &Value) -> Result<Counts, String> {
    let (mut ahead, mut seen, mut referents) = (vec![root], Set::default(), Set::default());
    let (mut reaches, mut patterns) = (Map::default(), 0);
    while let Some(schema) = ahead.pop() {
        if !seen.insert(std::ptr::from_ref(schema)) {
            continue;
        }
        let mut references = ["$dynamicRef", "$recursiveRef"].into_iter().filter_map(|keyword| schema.get(keyword));
        if let Some(other) = references.next().or(schema.get("$ref").filter(|_| referent(root, schema).is_none())) {
            let other = quoted(other.as_str().unwrap_or_default());
            return Err(format!("the reference {other} is not a `$ref` into this schema; write `#/$defs/NAME`"));
        }
        referents.extend(referent(root, schema).map(std::ptr::from_ref));
        patterns += usize::from(schema.get("pattern").is_some());
        patterns += schema.get("patternProperties").and_then(Value::as_object).map_or(0, |patterns| patterns.len());
        reach(root, schema, 1, &mut reaches)?;
        ahead.extend(in_place(root, schema));
        ahead.extend([ON_ITEMS, ON_ANY_FIELD, ON_NAMED_FIELDS].iter().flat_map(|keywords| keywords.of(schema)));
    }
    if referents.len() > limits::SCHEMA_DEFINITIONS {
        return Err(format!("its definitions are over the limit of {}; use fewer", limits::SCHEMA_DEFINITIONS));
    }
    // Under an id of its own, a pointer would lead elsewhere than was surveyed.
    let is_draft_4 = root.get("$schema").and_then(Value::as_str).is_some_and(|draft| draft.contains("draft-04"));
    let id = if is_draft_4 { "id" } else { "$id" };
    if !referents.is_empty() && members(root).any(|inner| holds(inner, id) || holds(inner, "$schema")) {
        return Err(format!("it has a `$ref`, and an `{id}` or `$schema` below its root; leave those out"));
    }
    Ok(Counts { subschemas: seen.len(), patterns })
}

/// The subschemas that apply to one value: the longest chain of them, and how many there are with repeats.
#[derive(Clone, Copy)]
struct Reach {
    chain: usize,
    count: usize,
}

fn reach(root: &Value, schema: &Value, level: usize, known: &mut Map<*const Value, Reach>) -> Result<Reach, String> {
    let too_long = || {
        let most = limits::SCHEMA_CHAIN;
        format!("its `$ref`, `allOf` and the like loop, or chain over the limit of {most} for one value; flatten it")
    };
    if let Some(&reach) = known.get(&std::ptr::from_ref(schema)) {
        return Ok(reach);
    }
    if level > limits::SCHEMA_CHAIN {
        return Err(too_long());
    }
    let mut own = Reach { chain: 1, count: 1 };
    for inner in in_place(root, schema) {
        let inner = reach(root, inner, level + 1, known)?;
        own = Reach { chain: own.chain.max(1 + inner.chain), count: own.count + inner.count };
    }
    if own.chain > limits::SCHEMA_CHAIN {
        return Err(too_long());
    }
    if own.count > limits::SCHEMA_BRANCHES {
        let most = limits::SCHEMA_BRANCHES;
        return Err(format!("its subschemas for one value are over the limit of {most}; use `enum` for constants"));
    }
    known.insert(schema, own);
    Ok(own)
}

/// A verdict is remembered along the way, but an explanation tries every branch afresh and copies the value for each.
pub fn is_quick_to_explain(root: &Value, value: &Value) -> bool {
    let (mut ahead, mut steps) = (vec![(root, value)], 0);
    while let Some((schema, value)) = ahead.pop().filter(|_| steps <= STEPS_TO_EXPLAIN) {
        let (before, branches) = (ahead.len(), Keywords(&["anyOf", "oneOf"], &[]).of(schema).count());
        ahead.extend(in_place(root, schema).map(|inner| (inner, value)));
        let on_all = if value.is_array() { ON_ITEMS } else { ON_ANY_FIELD };
        let on_members = on_all.of(schema).flat_map(|inner| members(value).map(move |member| (inner, member)));
        ahead.extend(on_members.take(STEPS_TO_EXPLAIN));
        if let (Some(Value::Object(properties)), Value::Object(fields)) = (schema.get("properties"), value) {
            ahead.extend(properties.iter().filter_map(|(name, inner)| Some((inner, fields.get(name)?))));
        }
        steps += 1 + ahead.len() - before + if branches > 0 { branches * size(value) } else { 0 };
    }
    steps <= STEPS_TO_EXPLAIN
}

fn members(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|fields| fields.values()))
}

fn size(value: &Value) -> usize {
    1 + value.as_str().map_or(0, |text| text.len() / 64) + members(value).map(size).sum::<usize>()
}

fn holds(value: &Value, keyword: &str) -> bool {
    value.get(keyword).is_some_and(Value::is_string) || members(value).any(|inner| holds(inner, keyword))
}
