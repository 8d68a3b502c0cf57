//! What an engine is built with.

use std::{collections::BTreeMap, fmt, sync::Arc};

use super::{
    limits::Limits,
    options::{self, InvalidArgument, Options},
};
use crate::{
    Name, Table,
    policy::{self, Adaptive, DispatchPolicy},
    protocol::arguments::{DISPATCH, MAX_LENGTH, MAX_LENGTH_BYTES, ORPHANS_QUEUE, QUEUE_TYPE},
};

const ORPHANS_MAX_MESSAGES: usize = 1_000_000;
const ORPHANS_MAX_BYTES: usize = 256 << 20;

/// Makes a policy for each queue that needs one.
pub(crate) type PolicyFactory = Arc<dyn Fn() -> Box<dyn DispatchPolicy> + Send + Sync>;

pub(crate) fn factory<P: DispatchPolicy>(
    make: impl Fn() -> P + Send + Sync + 'static,
) -> PolicyFactory {
    Arc::new(move || Box::new(make()))
}

/// Gives arguments to the queues whose names it matches, so that their clients need not.
#[derive(Clone)]
pub struct QueueRule {
    matches: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    arguments: Table,
}

impl QueueRule {
    /// A rule for each queue whose name `matches`. Fails on an unknown argument or a bad value.
    ///
    /// What a client declares wins over a rule, and an earlier rule over a later one.
    pub fn new(
        matches: impl Fn(&str) -> bool + Send + Sync + 'static,
        arguments: Table,
    ) -> Result<Self, InvalidArgument> {
        if let Some((name, nearest)) = options::unknown(&arguments).next() {
            let problem = format!("there is no such argument; did you mean {}?", nearest());
            return Err(InvalidArgument::new(name, problem));
        }
        if arguments.get(QUEUE_TYPE).is_some() {
            return Err(InvalidArgument::new(
                QUEUE_TYPE,
                "only a client can choose a queue's type",
            ));
        }
        Options::parse(&Table::new(), arguments.clone())?;
        Ok(Self { matches: Arc::new(matches), arguments })
    }
}

impl fmt::Debug for QueueRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueueRule").field("arguments", &self.arguments).finish_non_exhaustive()
    }
}

/// The settings of an [`Engine`](super::Engine).
#[derive(Clone)]
pub struct Config {
    /// The virtual host's name, for error texts and logs.
    pub virtual_host: Name,
    /// The most that peers can ask for.
    pub limits: Limits,
    /// The source of invented names and of jitter. The same seed gives the same outputs.
    pub seed: u64,
    default_policy: Option<PolicyFactory>,
    policies: BTreeMap<String, PolicyFactory>,
    rules: Vec<QueueRule>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            virtual_host: Name::from_static("/"),
            limits: Limits::default(),
            seed: 0,
            default_policy: None,
            policies: BTreeMap::from([
                ("fair".into(), factory(policy::fair)),
                ("adaptive".into(), factory(|| policy::with_prefetch(<Adaptive>::default()))),
            ]),
            rules: Vec::new(),
        }
    }
}

impl Config {
    /// Sets the policy of each queue that names none. It is used as it is, so wrap it in
    /// [`with_prefetch`](policy::with_prefetch) if clients' prefetch limits should hold.
    pub fn set_default_policy<P: DispatchPolicy>(
        &mut self,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) {
        self.default_policy = Some(factory(make));
    }

    /// Lets a queue choose a policy with `x-dispatch`. Clients' prefetch limits hold under it.
    pub fn register_policy<P: DispatchPolicy>(
        &mut self,
        name: impl Into<String>,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) {
        self.policies.insert(name.into(), factory(move || policy::with_prefetch(make())));
    }

    /// Adds a rule, after those that are there.
    pub fn add_queue_rule(&mut self, rule: QueueRule) {
        self.rules.push(rule);
    }

    /// The options of a queue called `name` that was declared with `arguments`.
    pub(crate) fn options(
        &self,
        name: &str,
        arguments: &Table,
    ) -> Result<Options, InvalidArgument> {
        let supplied = if name == ORPHANS_QUEUE {
            // Orphans must never be what makes publishers wait.
            let budget = self.limits.memory_budget;
            let messages = ORPHANS_MAX_MESSAGES.min(budget / 1024) as i64;
            let bytes = ORPHANS_MAX_BYTES.min(budget / 4) as i64;
            Table::new().with(MAX_LENGTH, messages).with(MAX_LENGTH_BYTES, bytes)
        } else {
            let rules = self.rules.iter().filter(|rule| (rule.matches)(name));
            let fields = rules.flat_map(|rule| rule.arguments.iter());
            fields.map(|(name, value)| (name, value.clone())).collect()
        };
        Options::parse(arguments, supplied)
    }

    /// The policy that a queue or the broker has chosen, if either has.
    pub(crate) fn policy(
        &self,
        options: &Options,
    ) -> Result<Option<PolicyFactory>, InvalidArgument> {
        let Some(name) = &options.dispatch else { return Ok(self.default_policy.clone()) };
        self.policies.get(name.as_str()).cloned().map(Some).ok_or_else(|| {
            let names: Vec<_> = self.policies.keys().map(String::as_str).collect();
            InvalidArgument::new(DISPATCH, format!("expected one of {}", names.join(", ")))
        })
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("virtual_host", &self.virtual_host)
            .field("limits", &self.limits)
            .field("policies", &self.policies.keys())
            .field("rules", &self.rules)
            .finish_non_exhaustive()
    }
}
