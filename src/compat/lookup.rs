//! The functions through which checks read the tables.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Tables;
use crate::facts::shape::Shape;

type Call = dyn Fn(&Tables, Vec<Value>) -> serde_json::Result<Value> + Send + Sync;

pub struct Lookup {
    /// As a check writes it: `cuda_release(version)`.
    pub signature: &'static str,
    pub description: &'static str,
    pub result: LazyLock<Shape>,
    call: Box<Call>,
}

impl Lookup {
    /// `function` takes its arguments as one tuple. It is not called when one that is not an
    /// `Option` is absent: the result is then absent too.
    pub fn new<Arguments: DeserializeOwned + 'static, Output: Serialize + JsonSchema + 'static>(
        signature: &'static str,
        description: &'static str,
        function: fn(&Tables, Arguments) -> Output,
    ) -> Self {
        let call = move |tables: &Tables, arguments: Vec<Value>| {
            let lacks_one = arguments.iter().any(Value::is_null);
            match serde_json::from_value(Value::Array(arguments)) {
                Ok(arguments) => serde_json::to_value(function(tables, arguments)),
                Err(_) if lacks_one => Ok(Value::Null),
                Err(error) => Err(error),
            }
        };
        Self { signature, description, result: LazyLock::new(Shape::of::<Output>), call: Box::new(call) }
    }

    pub fn name(&self) -> &'static str {
        self.signature.split('(').next().unwrap_or_default()
    }

    pub fn argument_count(&self) -> usize {
        self.signature.matches(',').count() + 1
    }

    pub fn call(&self, tables: &Tables, arguments: Vec<Value>) -> serde_json::Result<Value> {
        (self.call)(tables, arguments)
    }
}
