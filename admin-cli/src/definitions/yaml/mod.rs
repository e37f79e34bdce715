//! YAML as a tree of texts with their lines. No scalar is converted: only its key can tell what `007` or `no` means.

mod parse;
mod write;

pub use parse::documents;
pub use write::{comment, item, quoted};

#[derive(Clone, Debug)]
pub struct Node {
    /// From 1; 0 in a node that was not read.
    pub line: usize,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    /// Only a plain one, which has no quotes, can be other than text. One that was left out is plain and empty.
    Scalar {
        text: String,
        is_plain: bool,
    },
    List(Vec<Node>),
    /// In the file's order, with no key twice.
    Map(Vec<(Key, Node)>),
}

#[derive(Clone, Debug)]
pub struct Key {
    pub line: usize,
    pub text: String,
}

/// What is wrong at a line, and the next step. It quotes no text that could be a credential.
#[derive(Debug)]
pub struct Fault {
    pub line: usize,
    pub message: String,
}

impl Node {
    pub fn text(text: impl Into<String>) -> Self {
        Value::Scalar { text: text.into(), is_plain: false }.into()
    }

    /// A number, `true` or `false`.
    pub fn plain(value: impl ToString) -> Self {
        Value::Scalar { text: value.to_string(), is_plain: true }.into()
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Node)>) -> Self {
        Value::Map(entries.into_iter().map(|(text, node)| (Key { line: 0, text: text.into() }, node)).collect()).into()
    }

    pub fn scalar(&self) -> Option<&str> {
        if let Value::Scalar { text, .. } = &self.value { Some(text) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.value, Value::Scalar { text, is_plain: true } if ["", "~", "null", "Null", "NULL"].contains(&&**text))
    }

    /// Where a list is expected, a single value is a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ if self.is_null() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { line: self.line, message: message.into() }
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self { line: 0, value }
    }
}

impl Key {
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { line: self.line, message: message.into() }
    }
}
