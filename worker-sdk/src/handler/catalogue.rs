use std::{collections::HashMap, sync::Arc};

use super::Handler;
use crate::{Error, proto};

const MAX_SIGNATURE_BYTES: usize = 255;

/// A worker's handlers, checked, by signature.
pub(crate) struct Catalogue(HashMap<String, Arc<Handler>>);

impl Catalogue {
    pub fn new(handlers: Vec<Handler>) -> Result<Self, Error> {
        if handlers.is_empty() {
            return Err(Error::Invalid("there are no handlers; add some with `.bean(..)` or `.handler(..)`".into()));
        }
        let mut by_signature = HashMap::new();
        for handler in handlers {
            let signature = handler.signature();
            let invalid = |problem: &str| Error::Invalid(format!("handler `{signature}` {problem}"));
            check(&handler, &signature).map_err(|problem| invalid(&problem))?;
            if by_signature.insert(signature.clone(), Arc::new(handler)).is_some() {
                return Err(invalid("is defined twice; rename one, or give it other parameter types"));
            }
        }
        Ok(Self(by_signature))
    }

    /// The handler with exactly the invocation's signature. `scratch` saves an allocation for each in a batch.
    pub fn find(&self, invocation: &proto::Invocation, scratch: &mut String) -> Option<&Arc<Handler>> {
        scratch.clear();
        scratch.extend([&invocation.bean_name, ".", &invocation.method_name, "("]);
        for (index, name) in invocation.parameter_types.iter().enumerate() {
            scratch.extend([if index == 0 { "" } else { "," }, name]);
        }
        scratch.push(')');
        self.0.get(scratch)
    }

    /// The handler with this signature, or the only one with this name and this many parameters.
    pub fn choose(&self, call: &str, count: usize) -> Result<Arc<Handler>, Error> {
        let mut fitting = self.0.values().filter(|handler| handler.name == call && handler.parameters.len() == count);
        let problem = match (self.0.get(call).or_else(|| fitting.next()), fitting.next()) {
            (Some(handler), None) => return Ok(handler.clone()),
            (Some(_), Some(_)) => "more than one handler",
            (None, _) => "no handler",
        };
        let signatures: Vec<&str> = self.sorted().into_iter().map(|(signature, _)| signature.as_str()).collect();
        Err(Error::Invalid(format!(
            "`{call}` with {count} argument(s) fits {problem}; call one by its signature: {}",
            signatures.join(", ")
        )))
    }

    pub fn describe(&self) -> Vec<proto::Handler> {
        let describe = |(_, handler): (_, &Arc<Handler>)| {
            let (bean, method) = handler.name.split_once('.').unwrap_or_default();
            let (parameters, doc) = (handler.parameters.clone(), handler.doc.clone());
            proto::Handler { bean: bean.to_owned(), method: method.to_owned(), parameters, doc }
        };
        self.sorted().into_iter().map(describe).collect()
    }

    fn sorted(&self) -> Vec<(&String, &Arc<Handler>)> {
        let mut entries: Vec<_> = self.0.iter().collect();
        entries.sort_by_key(|(signature, _)| *signature);
        entries
    }
}

fn check(handler: &Handler, signature: &str) -> Result<(), String> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !handler.name.split_once('.').is_some_and(|(bean, method)| is_name(bean) && is_name(method)) {
        return Err("has a bad name; write `bean.method`, each of ASCII letters, digits, `-` and `_`".to_owned());
    }
    if signature.len() > MAX_SIGNATURE_BYTES {
        return Err("has a signature over 255 bytes; shorten its names, or gather parameters in a struct".to_owned());
    }
    match handler.names_given {
        Some(given) if given != handler.parameters.len() => {
            Err(format!("was given {given} parameter name(s); give one for each parameter"))
        }
        _ => Ok(()),
    }
}
