//! From the parser's events to trees, with aliases and merge keys written out.

use std::collections::{HashMap, HashSet};

use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, Tag};
use tierce_center::schedule::quoted;

use super::{Fault, Key, Node, Value};

/// The memory that a file's anchors and aliases may take. A few lines of them can stand for terabytes.
const COPIED_BYTES: usize = 128 << 20;
/// The parser bounds how deep a file nests, but not how deep its aliases make it.
const ANCHOR_DEPTH: usize = 100;
const BRACES: &str = "a value with `{{` or `${` needs quotes, as in \"{{slot}}\"";

/// Each document of a file.
pub fn documents(text: &str) -> Result<Vec<Node>, Fault> {
    let mut reader = Reader { text, events: Parser::new_from_str(text), anchors: HashMap::new(), copied: 0 };
    let mut documents = Vec::new();
    while let Some(document) = reader.node()? {
        documents.push(document);
    }
    Ok(documents)
}

struct Reader<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    copied: usize,
}

impl Reader<'_> {
    /// `None` at the end of a list, a map or the file.
    fn node(&mut self) -> Result<Option<Node>, Fault> {
        while let Some(next) = self.events.next() {
            let (event, span) = next.map_err(|error| explain(&error, self.text))?;
            let (line, anchor) = (span.start.line(), event.anchor_id());
            check_tag(event.tag(), line)?;
            let value = match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                Event::Scalar { style: ScalarStyle::Plain { implicit: true, .. }, tag, .. } => {
                    Value::Scalar { text: String::new(), is_plain: tag.is_none() }
                }
                Event::Scalar { value, style, tag, .. } => {
                    let is_plain = matches!(style, ScalarStyle::Plain { .. }) && tag.is_none();
                    Value::Scalar { text: value.into_owned(), is_plain }
                }
                Event::SequenceStart { .. } => Value::List(self.nodes()?),
                Event::MappingStart { .. } => Value::Map(entries(self.nodes()?)?),
                Event::Alias { anchor_id, .. } => {
                    let within = || Fault { line, message: "this alias is inside its own anchor; take it out".into() };
                    copy(self.anchors.get(&anchor_id).ok_or_else(within)?, line, &mut self.copied)?.value
                }
                _ => continue,
            };
            let node = Node { line, value };
            if let Some(anchor) = anchor {
                self.anchors.insert(anchor, copy(&node, line, &mut self.copied)?);
            }
            return Ok(Some(node));
        }
        Ok(None)
    }

    fn nodes(&mut self) -> Result<Vec<Node>, Fault> {
        std::iter::from_fn(|| self.node().transpose()).collect()
    }
}

fn check_tag(tag: Option<&Tag>, line: usize) -> Result<(), Fault> {
    if tag.is_none_or(|tag| matches!(tag.core_suffix(), Some("str" | "seq" | "map"))) {
        return Ok(());
    }
    Err(Fault { line, message: "`!` starts a tag, which has no meaning here; put the value in quotes".into() })
}

fn copy(node: &Node, line: usize, copied: &mut usize) -> Result<Node, Fault> {
    let (bytes, depth) = measure(node);
    *copied += bytes;
    if *copied > COPIED_BYTES || depth > ANCHOR_DEPTH {
        let limits = format!("{} MiB or {ANCHOR_DEPTH} levels", COPIED_BYTES >> 20);
        return Err(Fault { line, message: format!("the aliases expand to over the limit of {limits}; use fewer") });
    }
    Ok(node.clone())
}

/// Its bytes and its depth.
fn measure(node: &Node) -> (usize, usize) {
    let add = |(bytes, depth): (usize, usize), (more, its): (usize, usize)| (bytes + more, depth.max(its + 1));
    let own = (size_of::<(Key, Node)>(), 0);
    match &node.value {
        Value::Scalar { text, .. } => (own.0 + text.len(), 0),
        Value::List(items) => items.iter().map(measure).fold(own, add),
        Value::Map(entries) => {
            entries.iter().flat_map(|(key, node)| [(key.text.len(), 0), measure(node)]).fold(own, add)
        }
    }
}

/// Pairs keys with values. A map's own keys win over those that `<<` brings in, and of those the first does.
fn entries(nodes: Vec<Node>) -> Result<Vec<(Key, Node)>, Fault> {
    let (mut entries, mut lines, mut merge) = (Vec::new(), HashMap::new(), None);
    let mut nodes = nodes.into_iter();
    while let (Some(key), Some(node)) = (nodes.next(), nodes.next()) {
        let Value::Scalar { text, is_plain } = key.value else { return Err(key.fault(BRACES)) };
        let key = Key { line: key.line, text };
        if is_plain && key.text.contains(':') && node.scalar() == Some("") && node.is_null() {
            let is_a_placeholder = key.text.contains(":%");
            return Err(key.fault(if is_a_placeholder {
                BRACES
            } else {
                "a key's colon needs a space after it; add one"
            }));
        }
        if let Some(first) = lines.insert(key.text.clone(), key.line) {
            return Err(key.fault(format!("the key {} is on line {first} too; keep one", quoted(&key.text))));
        }
        if is_plain && key.text == "<<" {
            merge = Some((entries.len(), node));
        } else {
            entries.push((key, node));
        }
    }
    if let Some((place, sources)) = merge {
        let (mut known, mut merged) = (lines.into_keys().collect::<HashSet<_>>(), Vec::new());
        for source in sources.items() {
            let Value::Map(more) = &source.value else {
                return Err(
                    source.fault("`<<` brings in the keys of a map; give it an alias of one, as in `<<: *name`")
                );
            };
            merged.extend(more.iter().filter(|(key, _)| known.insert(key.text.clone())).cloned());
        }
        entries.splice(place..place, merged);
    }
    Ok(entries)
}

fn explain(error: &ScanError, text: &str) -> Fault {
    use ErrorKind::*;
    let mut line = error.marker().line();
    if matches!(error.kind(), TabInPlainScalar) {
        // The mark is at the start of the value before the tab.
        line += text.lines().skip(line).position(|later| later.contains('\t')).map_or(0, |index| index + 1);
    }
    let source = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let advice = match error.kind() {
        UnknownAnchor | MissingAnchorOrAliasName => {
            "a value that starts with `*` and is no alias needs quotes, as in \"*/5 * * * *\""
        }
        UnexpectedCharacter { character: '\0' } => "save the file as UTF-8",
        UnexpectedCharacter { character } if character.is_ascii_graphic() => {
            "a value that starts with it needs quotes, as in \"@daily\""
        }
        UnknownQuotedScalarEscape => "put a text with `\\` in single quotes",
        _ if source.trim_start_matches([' ', '-']).starts_with('\t') => "indent with spaces, not tabs",
        // The parser notices one only on the line after it.
        _ if text.lines().take(line).skip(line.saturating_sub(2)).any(|near| near.contains('\u{a0}')) => {
            "this line or the one before has a no-break space; type an ordinary one"
        }
        _ if source.contains("{{") || source.contains("${") => BRACES,
        MappingValueNotAllowed => "check the indentation, or put a value that holds `: ` in quotes",
        _ => "check the indentation, quotes and brackets up to here",
    };
    Fault { line, message: format!("this is not YAML ({}); {advice}", error.info()) }
}
