//! The values behind an expression's names. Each is worked out once, when first read.

use std::fmt;
use std::sync::{Arc, OnceLock};

use minijinja::Value;
use minijinja::value::Object;

use super::names::{ADVISED, ARGUMENT, LOCAL, TERM};
use super::{Expression, Traced, trace, value};
use crate::check::later::Later;
use crate::compat::Tables;
use crate::compat::chooser::Advised;
use crate::facts::Snapshot;

/// The terms, or the names of one `[let]`, in the order in which they were written.
pub type Definitions = Arc<[Later<Expression>]>;

type Choose = dyn Fn() -> Advised + Send + Sync;

/// What all checks share while one machine is judged.
pub struct Machine {
    facts: Value,
    pub(super) tables: Arc<Tables>,
    pub(super) uses_powershell: bool,
    today: Value,
    profiles: Value,
    terms: Memo,
    choose: Box<Choose>,
    advised: OnceLock<Value>,
}

impl Machine {
    pub fn new(
        snapshot: &Snapshot,
        tables: Arc<Tables>,
        terms: &Definitions,
        today: &str,
        profiles: &[String],
        choose: Box<Choose>,
    ) -> Arc<Self> {
        Arc::new(Self {
            facts: value::from_facts(snapshot),
            tables,
            uses_powershell: snapshot.text("os.family") == Some("windows"),
            today: today.into(),
            profiles: profiles.iter().map(String::as_str).collect(),
            terms: Memo::new(terms),
            choose,
            advised: OnceLock::new(),
        })
    }

    fn advised(&self) -> Value {
        let choose =
            || value::from_json(&serde_json::to_value((self.choose)()).unwrap_or_default(), &ADVISED);
        self.advised.get_or_init(choose).clone()
    }
}

struct Memo {
    expressions: Definitions,
    values: Vec<OnceLock<Traced<Value>>>,
}

impl Memo {
    fn new(expressions: &Definitions) -> Self {
        Self {
            expressions: Arc::clone(expressions),
            values: expressions.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    /// An expression can name only earlier ones, so this never waits for itself.
    fn get(&self, index: usize, scope: &Scope) -> Option<Value> {
        Some(trace::replay(self.values.get(index)?.get_or_init(|| self.expressions[index].evaluate(scope))))
    }
}

/// One check or action on one machine, with its item or parameters.
#[derive(Clone)]
pub struct Scope(Arc<Bindings>);

pub(super) struct Bindings {
    pub(super) machine: Arc<Machine>,
    arguments: Vec<Value>,
    locals: Memo,
    demanded: bool,
}

impl Scope {
    /// PowerShell takes a line that begins with a quoted program for mere text, unless `&` comes first.
    pub fn command(&self, line: &str) -> String {
        if self.0.machine.uses_powershell && line.starts_with('\'') {
            format!("& {line}")
        } else {
            line.to_owned()
        }
    }

    pub fn new(machine: &Arc<Machine>, locals: &Definitions, arguments: Vec<Value>, demanded: bool) -> Self {
        Self(Arc::new(Bindings {
            machine: Arc::clone(machine),
            arguments,
            locals: Memo::new(locals),
            demanded,
        }))
    }

    /// The scope of an action that this one's check or action calls.
    pub fn call(&self, locals: &Definitions, arguments: Vec<Value>) -> Self {
        Self::new(&self.0.machine, locals, arguments, self.0.demanded)
    }

    pub(super) fn as_value(&self) -> Value {
        Value::from_dyn_object(Arc::clone(&self.0))
    }
}

impl fmt::Debug for Bindings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Bindings")
    }
}

impl Object for Bindings {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        let (machine, scope) = (&self.machine, || Scope(Arc::clone(self)));
        match name {
            "advised" => Some(machine.advised()),
            "today" => Some(machine.today.clone()),
            "profiles" => Some(machine.profiles.clone()),
            "demanded" => Some(self.demanded.into()),
            "_scope" => Some(scope().as_value()),
            // The runtime's functions begin with `_` too, and are looked for here first.
            _ if name.starts_with('_') => {
                let (kind, index) = name.split_at_checked(TERM.len())?;
                let index: usize = index.parse().ok()?;
                match kind {
                    TERM => machine.terms.get(index, &scope()),
                    LOCAL => self.locals.get(index, &scope()),
                    ARGUMENT => self.arguments.get(index).cloned(),
                    _ => None,
                }
            }
            _ => machine.facts.get_attr(name).ok(),
        }
    }
}
