//! The handlers that an app's workers have offered, and the choice among overloads.

mod room;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use prost::Message;
use tierce_proto as pb;

use super::{
    AppName, Binding, Reading, Refusal, Signature, argument::Fit, instant, json::check_nesting, limits, schema::Schema,
    wording::count,
};
use crate::schedule::nearest;

/// A handler as a worker last registered it.
#[derive(Clone)]
pub struct Offer {
    pub signature: Signature,
    pub handler: pb::Handler,
    pub offered_at: Timestamp,
    schemas: Arc<[Schema]>,
    bytes: usize,
    patterns: usize,
}

impl Offer {
    pub fn parse(handler: pb::Handler, offered_at: Timestamp) -> Result<Self, Refusal> {
        let (signature, mut patterns) = (Self::signature_of(&handler)?, 0);
        let compile = |parameter: &pb::Parameter| {
            Schema::compile(&parameter.schema, &mut patterns).map_err(|cause| {
                Refusal::Invalid(format!("a parameter of `{signature}` has an unusable JSON Schema: {cause}"))
            })
        };
        let schemas = handler.parameters.iter().map(compile).collect::<Result<_, _>>()?;
        Ok(Self { signature, bytes: handler.encoded_len(), handler, offered_at, schemas, patterns })
    }

    pub fn signature_of(handler: &pb::Handler) -> Result<Signature, Refusal> {
        let types: Vec<_> = handler.parameters.iter().map(|parameter| parameter.r#type.as_str()).collect();
        let signature = Signature::parse(&format!("{}.{}", handler.bean, handler.method), &[types.join(",")])?;
        // Invocations are made from the signature, so it has to give back just what the worker registered.
        if signature.bean() != handler.bean || signature.method() != handler.method || !signature.types().eq(types) {
            return Err(Refusal::Invalid(format!("`{signature}` has a stray space or comma in a name; remove it")));
        }
        Ok(signature)
    }

    pub fn describe(&self, app: &AppName) -> pb::OfferedHandler {
        pb::OfferedHandler {
            app: app.to_string(),
            signature: self.signature.to_string(),
            handler: Some(self.handler.clone()),
            offered_at: instant::to_proto(self.offered_at),
            workers: 0,
        }
    }

    fn fit(&self, args: &[String], reading: Reading) -> Result<Vec<Fit>, String> {
        fit_all(&self.signature, &self.schemas, args, reading, |i| &self.handler.parameters[i].name)
    }
}

fn fit_all<'a>(
    signature: &Signature,
    schemas: &[Schema],
    args: &[String],
    reading: Reading,
    parameter_name: impl Fn(usize) -> &'a str,
) -> Result<Vec<Fit>, String> {
    if schemas.len() != args.len() {
        return Err(format!("`{signature}` takes {}, not {}", count(schemas.len(), "argument"), args.len()));
    }
    let fit = |(i, (schema, arg)): (usize, (&Schema, &String))| {
        schema.fit(arg, reading).map_err(|cause| match parameter_name(i) {
            "" => format!("argument {} does not fit `{signature}`: {cause}", i + 1),
            name => format!("argument {} (`{name}`) does not fit `{signature}`: {cause}", i + 1),
        })
    };
    schemas.iter().zip(args).enumerate().map(fit).collect()
}

fn binding(handler: &Signature, fits: Vec<Fit>) -> Result<Binding, Refusal> {
    let args: Vec<_> = fits.into_iter().map(|fit| fit.json).collect();
    // Quoting a string may make it six times as long.
    limits::check_arguments(&args).map_err(|refusal| refusal.at("as JSON"))?;
    Ok(Binding { handler: handler.clone(), args })
}

pub struct Catalogue {
    app: AppName,
    by_name: BTreeMap<String, Vec<Offer>>,
}

impl Catalogue {
    pub fn new(app: AppName) -> Self {
        Self { app, by_name: BTreeMap::new() }
    }

    pub fn insert(&mut self, offer: Offer) {
        let overloads = self.by_name.entry(offer.signature.name().to_owned()).or_default();
        match overloads.binary_search_by(|known| known.signature.cmp(&offer.signature)) {
            Ok(i) => overloads[i] = offer,
            Err(i) => overloads.insert(i, offer),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    pub fn offers(&self) -> impl Iterator<Item = &Offer> {
        self.by_name.values().flatten()
    }

    /// Everything with the bean and method of `call`.
    pub fn overloads(&self, call: &Signature) -> &[Offer] {
        self.by_name.get(call.name()).map_or(&[], Vec::as_slice)
    }

    /// The overloads that `call` may mean: all of its name, or the one with its types.
    pub fn find(&self, call: &Signature) -> Result<&[Offer], Refusal> {
        let overloads = self.by_name.get(call.name()).ok_or_else(|| self.unknown(call))?;
        if !call.is_exact() {
            return Ok(overloads);
        }
        let exactly = |call: &Signature| overloads.iter().find(|offer| offer.signature == *call);
        let found = match exactly(call) {
            None => exactly(&call.neutral()?),
            found => found,
        };
        found.map(std::slice::from_ref).ok_or_else(|| {
            Refusal::NotFound(format!("app `{}` has no handler `{call}`; it has {}", self.app, listed(overloads)))
        })
    }

    /// Chooses the overload that `args` fit, and turns them into JSON. `steps` counts the request's checks so far.
    pub fn bind(
        &self,
        call: &Signature,
        args: &[String],
        reading: Reading,
        is_live: impl Fn(&Signature) -> bool,
        steps: &mut usize,
    ) -> Result<Binding, Refusal> {
        limits::check_arguments(args)?;
        let (mut fitting, mut misfits) = (Vec::new(), Vec::new());
        for offer in current(self.find(call)?, is_live) {
            *steps += offer.schemas.iter().zip(args).map(|(schema, arg)| schema.steps(arg)).sum::<usize>();
            if *steps > limits::CHECK_STEPS {
                return Err(Refusal::Invalid(format!(
                    "checking the arguments may take over the limit of {} steps, one for each value and subschema; \
                     send less at once",
                    limits::CHECK_STEPS
                )));
            }
            match offer.fit(args, reading) {
                Ok(fits) => fitting.push((offer, fits)),
                Err(cause) => misfits.push(cause),
            }
        }
        let quotes = |fits: &[Fit]| fits.iter().filter(|fit| fit.needed_quotes).count();
        let fewest = fitting.iter().map(|(_, fits)| quotes(fits)).min();
        fitting.retain(|(_, fits)| Some(quotes(fits)) == fewest);
        if fitting.len() > 1 {
            let candidates = listed(fitting.iter().map(|(offer, _)| *offer));
            return Err(Refusal::Invalid(format!("`{call}` is ambiguous: {candidates} fit; choose one with --types")));
        }
        let (offer, fits) = fitting.pop().ok_or_else(|| {
            let (causes, app, name) = (misfits.join("; "), &self.app, call.name());
            Refusal::Invalid(format!("{causes}; see `tierce handler show {app}/{name}`"))
        })?;
        binding(&offer.signature, fits)
    }

    /// Binds a task to a handler that is yet to be deployed. Without types, the choice is left until it is.
    pub fn bind_ahead(call: &Signature, args: &[String]) -> Result<Binding, Refusal> {
        let handler = call.neutral()?;
        if !handler.is_exact() {
            args.iter()
                .try_for_each(|arg| check_nesting(arg))
                .map_err(|why| Refusal::Invalid(why).at("an argument"))?;
            return Ok(Binding { handler, args: args.to_vec() });
        }
        let schemas: Vec<_> = handler.types().map(Schema::of_type).collect();
        let fits = fit_all(&handler, &schemas, args, Reading::Template, |_| "").map_err(Refusal::Invalid)?;
        binding(&handler, fits)
    }

    fn unknown(&self, call: &Signature) -> Refusal {
        let missing = format!("app `{}` has no handler `{}`", self.app, call.name());
        Refusal::NotFound(match nearest(call.name(), self.by_name.keys().map(String::as_str)) {
            Some(near) => format!("{missing}; did you mean {}?", listed(&self.by_name[near])),
            None => format!("{missing}; see `tierce handler list`, or define a task ahead of it with --force"),
        })
    }
}

/// Leaves out the overloads that a deploy has retired, or they would tie with their successors for ever.
fn current(overloads: &[Offer], is_live: impl Fn(&Signature) -> bool) -> impl Iterator<Item = &Offer> {
    let any_live = overloads.iter().any(|offer| is_live(&offer.signature));
    let latest = overloads.iter().map(|offer| offer.offered_at).max();
    overloads
        .iter()
        .filter(move |offer| if any_live { is_live(&offer.signature) } else { Some(offer.offered_at) == latest })
}

fn listed<'a>(offers: impl IntoIterator<Item = &'a Offer>) -> String {
    offers.into_iter().map(|offer| format!("`{}`", offer.signature)).collect::<Vec<_>>().join(", ")
}
