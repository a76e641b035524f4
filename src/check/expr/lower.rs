//! Type-checks a parsed expression and writes it out again with its guards.

use minijinja::machinery::ast::{
    BinOp, BinOpKind, Call, CallArg, CompareOpKind, Expr, ForLoop, Stmt, UnaryOpKind,
};
use minijinja::machinery::{parse, parse_expr};
use minijinja::value::ValueKind;

use super::runtime::{LOOKUPS, describe};
use super::{LENGTH_LIMIT, Mistake, Names, builtins};
use crate::facts::shape::Shape;
use crate::text;

/// How deep expressions and blocks may nest.
const DEPTH_LIMIT: usize = 32;
const LOOP_LIMIT: usize = 3;

type Result<T> = std::result::Result<T, Mistake>;

#[derive(Clone)]
pub(super) struct Lowered {
    /// Safe to use as an operand without more brackets.
    pub code: String,
    pub shape: Shape,
    /// The text of a literal, or of each literal in a list, as it was written.
    pub literals: Vec<String>,
}

impl Lowered {
    pub fn new(code: String, shape: Shape) -> Self {
        Self { code, shape, literals: Vec::new() }
    }
}

pub(super) fn expression(source: &str, names: &Names) -> Result<Lowered> {
    let parsed = parse_expr(source).map_err(|error| Mistake::new("", describe(error)))?;
    Lowering { source, names, loop_items: Vec::new(), depth: 0 }.expression(&parsed)
}

/// `printer` is the function that turns each value into text.
pub(super) fn template(source: &str, names: &Names, printer: &str) -> Result<String> {
    let parsed = parse(source, "", Default::default()).map_err(|error| Mistake::new("", describe(error)))?;
    Lowering { source, names, loop_items: Vec::new(), depth: 0 }.statements(&[parsed], printer)
}

pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The shape of `parent.name`. `owner` is how the parent was written.
pub(super) fn field_shape(parent: &Shape, name: &str, owner: &str) -> Result<Shape> {
    let known: Vec<&str> = match (parent, name) {
        (Shape::Any, _) => return Ok(Shape::Any),
        (Shape::Version, "major" | "minor" | "patch") => return Ok(Shape::Number),
        (Shape::Version, "short") => return Ok(Shape::Version),
        (Shape::Version, _) => vec!["major", "minor", "patch", "short"],
        _ => match parent.field(name) {
            Some(shape) => return Ok(shape.clone()),
            None => parent.fields().iter().map(|field| field.name.as_str()).collect(),
        },
    };
    Err(Mistake::new(name, format!("{owner} has no `{name}`{}", text::suggestion(name, known))))
}

struct Lowering<'a> {
    source: &'a str,
    names: &'a Names,
    loop_items: Vec<(String, Shape)>,
    depth: usize,
}

impl Lowering<'_> {
    fn statements(&mut self, statements: &[Stmt], printer: &str) -> Result<String> {
        self.nested(|this| statements.iter().map(|statement| this.statement(statement, printer)).collect())
    }

    fn statement(&mut self, statement: &Stmt, printer: &str) -> Result<String> {
        Ok(match statement {
            Stmt::Template(template) => self.statements(&template.children, printer)?,
            Stmt::EmitRaw(raw) if raw.raw.contains('{') => format!("{{{{ {} }}}}", quoted(raw.raw)),
            Stmt::EmitRaw(raw) => raw.raw.to_owned(),
            Stmt::EmitExpr(emit) => {
                let value = self.expression(&emit.expr)?;
                if matches!(value.shape.item().unwrap_or(&value.shape), Shape::Record(_) | Shape::Map(_)) {
                    return Err(Mistake::new(
                        self.written(&emit.expr),
                        "a record cannot be printed; name one of its fields",
                    ));
                }
                format!("{{{{ {printer}({}) }}}}", value.code)
            }
            Stmt::IfCond(branch) => format!(
                "{{% if {} %}}{}{{% else %}}{}{{% endif %}}",
                self.expression(&branch.expr)?.code,
                self.statements(&branch.true_body, printer)?,
                self.statements(&branch.false_body, printer)?
            ),
            Stmt::ForLoop(each) => self.for_loop(each, printer)?,
            _ => return Err(Mistake::new("{%", "only `if` and `for` blocks can be used")),
        })
    }

    fn for_loop(&mut self, each: &ForLoop, printer: &str) -> Result<String> {
        let list = self.expression(&each.iter)?;
        let (Expr::Var(target), false) = (&each.target, each.recursive) else {
            return Err(Mistake::new("for", "a loop takes one name and cannot be recursive"));
        };
        let position = self.loop_items.len();
        if position == LOOP_LIMIT {
            return Err(Mistake::new("for", format!("loops nest deeper than the limit of {LOOP_LIMIT}")));
        }
        self.loop_items.push((target.id.to_owned(), builtins::item_shape(&list, "for")?));
        let filter = self.optional(each.filter_expr.as_ref(), "true")?.code;
        let body = self.statements(&each.body, printer)?;
        self.loop_items.pop();
        let otherwise = self.statements(&each.else_body, printer)?;
        Ok(format!(
            "{{% for _i{position} in {} if {filter} %}}{body}{{% else %}}{otherwise}{{% endfor %}}",
            list.code
        ))
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == DEPTH_LIMIT {
            return Err(Mistake::new("", format!("nested deeper than the limit of {DEPTH_LIMIT}")));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn optional(&mut self, expression: Option<&Expr>, default: &str) -> Result<Lowered> {
        expression.map_or(Ok(Lowered::new(default.to_owned(), Shape::Any)), |expression| {
            self.expression(expression)
        })
    }

    fn expression(&mut self, expression: &Expr) -> Result<Lowered> {
        self.nested(|this| match expression {
            Expr::Var(variable) => this.variable(variable.id),
            Expr::Const(constant) => Ok(this.constant(&constant.value, expression)),
            Expr::List(list) => this.list(&list.items),
            Expr::Tuple(tuple) => this.list(&tuple.items),
            Expr::GetAttr(get) => {
                let parent = this.expression(&get.expr)?;
                let shape = field_shape(&parent.shape, get.name, &this.owner(&get.expr))?;
                Ok(Lowered::new(format!("{}.{}", parent.code, get.name), shape))
            }
            Expr::GetItem(get) => {
                let (parent, key) = (this.expression(&get.expr)?, this.expression(&get.subscript_expr)?);
                let shape = match (&parent.shape, &key.literals[..]) {
                    (Shape::List(inner) | Shape::Map(inner), _) => (**inner).clone(),
                    (Shape::Record(_), [name]) => field_shape(&parent.shape, name, &this.owner(&get.expr))?,
                    _ => Shape::Any,
                };
                Ok(Lowered::new(format!("{}[{}]", parent.code, key.code), shape))
            }
            Expr::Slice(slice) => {
                let whole = this.expression(&slice.expr)?;
                let start = this.optional(slice.start.as_ref(), "")?.code;
                let stop = this.optional(slice.stop.as_ref(), "")?.code;
                let step = this.optional(slice.step.as_ref(), "1")?.code;
                Ok(Lowered::new(format!("{}[{start}:{stop}:{step}]", whole.code), whole.shape))
            }
            Expr::UnaryOp(unary) => {
                let operand = this.expression(&unary.expr)?.code;
                Ok(match unary.op {
                    UnaryOpKind::Not => Lowered::new(format!("(not {operand})"), Shape::Flag),
                    UnaryOpKind::Neg => Lowered::new(format!("(-{operand})"), Shape::Number),
                })
            }
            Expr::BinOp(binary) => this.binary(binary),
            Expr::Compare(chain) => {
                let mut left = this.expression(&chain.expr)?;
                let mut links = Vec::new();
                for link in &chain.ops {
                    let right = this.expression(&link.expr)?;
                    links.push(builtins::test(chained_test(link.op)?, left, vec![right.clone()])?.code);
                    left = right;
                }
                // A middle operand is written twice, so chains inside chains would double at each level.
                if links.iter().map(String::len).sum::<usize>() > 2 * LENGTH_LIMIT {
                    return Err(Mistake::new(
                        "",
                        format!("it expands past the limit of {LENGTH_LIMIT} bytes"),
                    ));
                }
                Ok(Lowered::new(format!("({})", links.join(" and ")), Shape::Flag))
            }
            Expr::IfExpr(choice) => {
                let (test, yes) = (this.expression(&choice.test_expr)?, this.expression(&choice.true_expr)?);
                let no = this.optional(choice.false_expr.as_ref(), "''")?;
                let code = format!("({} if {} else {})", yes.code, test.code, no.code);
                Ok(Lowered::new(code, common_shape([&yes, &no])))
            }
            Expr::Filter(filter) => {
                let input = this.optional(filter.expr.as_ref(), "none")?;
                builtins::filter(filter.name, input, this.arguments(&filter.args)?)
            }
            Expr::Test(test) => {
                let (input, arguments) = (this.expression(&test.expr)?, this.arguments(&test.args)?);
                builtins::test(test.name, input, arguments.into_iter().map(|(_, value)| value).collect())
            }
            Expr::Call(call) => this.call(call),
            Expr::Map(_) => Err(Mistake::new("{", "maps cannot be written here")),
        })
    }

    fn variable(&self, name: &str) -> Result<Lowered> {
        if let Some(position) = self.loop_items.iter().rposition(|(item, _)| item == name) {
            return Ok(Lowered::new(format!("_i{position}"), self.loop_items[position].1.clone()));
        }
        if name == "loop" && !self.loop_items.is_empty() {
            return Ok(Lowered::new(name.to_owned(), Shape::Any));
        }
        self.names.resolve(name).map(|(code, shape)| Lowered::new(code, shape))
    }

    fn constant(&self, value: &minijinja::Value, expression: &Expr) -> Lowered {
        let (code, shape, literal) = match (value.kind(), value.as_str()) {
            (_, Some(text)) => (quoted(text), Shape::Text, text),
            (ValueKind::Number, _) => (format!("({value})"), Shape::Number, self.written(expression)),
            (ValueKind::Bool, _) => return Lowered::new(value.is_true().to_string(), Shape::Flag),
            _ => return Lowered::new("_absent".to_owned(), Shape::Any),
        };
        Lowered { code, shape, literals: vec![literal.to_owned()] }
    }

    fn list(&mut self, items: &[Expr]) -> Result<Lowered> {
        let items = items.iter().map(|item| self.expression(item)).collect::<Result<Vec<_>>>()?;
        let codes: Vec<&str> = items.iter().map(|item| item.code.as_str()).collect();
        let mut list = Lowered::new(format!("[{}]", codes.join(", ")), Shape::list(common_shape(&items)));
        if items.iter().all(|item| item.literals.len() == 1) {
            list.literals = items.into_iter().flat_map(|item| item.literals).collect();
        }
        Ok(list)
    }

    fn binary(&mut self, binary: &BinOp) -> Result<Lowered> {
        if matches!(binary.op, BinOpKind::ScAnd | BinOpKind::ScOr) {
            return self.logic(binary);
        }
        let (left, right) = (self.expression(&binary.left)?, self.expression(&binary.right)?);
        let test = match binary.op {
            BinOpKind::Eq => "eq",
            BinOpKind::Ne => "ne",
            BinOpKind::Lt => "lt",
            BinOpKind::Lte => "le",
            BinOpKind::Gt => "gt",
            BinOpKind::Gte => "ge",
            BinOpKind::In => "in",
            BinOpKind::Concat => {
                return Ok(Lowered::new(
                    format!("(_show({}) ~ _show({}))", left.code, right.code),
                    Shape::Text,
                ));
            }
            operator => return arithmetic(operator, &left, &right),
        };
        builtins::test(test, left, vec![right])
    }

    /// `a and b and c`, in which one operand that decides the whole outweighs another's gap.
    fn logic(&mut self, binary: &BinOp) -> Result<Lowered> {
        let is_and = matches!(binary.op, BinOpKind::ScAnd);
        let (mut operands, mut left) = (vec![&binary.right], &binary.left);
        while let Expr::BinOp(inner) = left
            && std::mem::discriminant(&inner.op) == std::mem::discriminant(&binary.op)
        {
            operands.push(&inner.right);
            left = &inner.left;
        }
        operands.push(left);
        let operands =
            operands.iter().rev().map(|operand| self.expression(operand)).collect::<Result<Vec<_>>>()?;
        let steps: Vec<String> =
            operands.iter().map(|operand| format!("{}|_operand({is_and})", operand.code)).collect();
        let code =
            format!("_decided(_begin(), {}, {is_and})", steps.join(if is_and { " and " } else { " or " }));
        Ok(Lowered::new(code, if is_and { Shape::Any } else { common_shape(&operands) }))
    }

    fn call(&mut self, call: &Call) -> Result<Lowered> {
        let Expr::Var(function) = &call.expr else {
            return Err(Mistake::new("(", "values have no methods; use a filter or a test"));
        };
        let name = function.id;
        let Some(lookup) = LOOKUPS.iter().find(|lookup| lookup.name() == name) else {
            let hint = text::suggestion(name, LOOKUPS.iter().map(|lookup| lookup.name()));
            return Err(Mistake::new(name, format!("there is no function `{name}`{hint}")));
        };
        let arguments = self.arguments(&call.args)?;
        if arguments.len() != lookup.argument_count()
            || arguments.iter().any(|(keyword, _)| keyword.is_some())
        {
            return Err(Mistake::new(name, format!("this function is called as `{}`", lookup.signature)));
        }
        let codes: Vec<&str> = arguments.iter().map(|(_, value)| value.code.as_str()).collect();
        Ok(Lowered::new(format!("_{name}({})", codes.join(", ")), Shape::clone(&lookup.result)))
    }

    fn arguments<'s>(&mut self, arguments: &[CallArg<'s>]) -> Result<Vec<(Option<&'s str>, Lowered)>> {
        let lower = |argument: &CallArg<'s>| match argument {
            CallArg::Pos(value) => Ok((None, self.expression(value)?)),
            CallArg::Kwarg(keyword, value) => Ok((Some(*keyword), self.expression(value)?)),
            _ => Err(Mistake::new("*", "arguments cannot be unpacked")),
        };
        arguments.iter().map(lower).collect()
    }

    fn written(&self, expression: &Expr) -> &str {
        let span = expression.span();
        self.source.get(span.start_offset as usize..span.end_offset as usize).unwrap_or_default()
    }

    fn owner(&self, expression: &Expr) -> String {
        match expression {
            Expr::Var(variable) => format!("`{}`", variable.id),
            Expr::GetAttr(get) => format!("`{}`", get.name),
            _ => "this value".to_owned(),
        }
    }
}

fn chained_test(operator: CompareOpKind) -> Result<&'static str> {
    match operator {
        CompareOpKind::Lt => Ok("lt"),
        CompareOpKind::Lte => Ok("le"),
        CompareOpKind::Gt => Ok("gt"),
        CompareOpKind::Gte => Ok("ge"),
        _ => Err(Mistake::new("", "only `<`, `<=`, `>` and `>=` can be chained; add brackets")),
    }
}

fn arithmetic(operator: BinOpKind, left: &Lowered, right: &Lowered) -> Result<Lowered> {
    let sign = match operator {
        BinOpKind::Add => "+",
        BinOpKind::Sub => "-",
        BinOpKind::Mul => "*",
        BinOpKind::Div => "/",
        BinOpKind::FloorDiv => "//",
        BinOpKind::Rem => "%",
        _ => return Err(Mistake::new("**", "`**` cannot be used")),
    };
    match (&left.shape, &right.shape) {
        (Shape::List(_), Shape::List(_)) if sign == "+" => Ok(Lowered::new(
            format!("({}|list + {}|list)", left.code, right.code),
            common_shape([left, right]),
        )),
        (Shape::Number | Shape::Any, Shape::Number | Shape::Any) => {
            Ok(Lowered::new(format!("({} {sign} {})", left.code, right.code), Shape::Number))
        }
        _ => Err(Mistake::new(sign, format!("`{sign}` needs numbers; `~` joins text"))),
    }
}

/// The shape of a value that is any one of these.
fn common_shape<'a>(values: impl IntoIterator<Item = &'a Lowered>) -> Shape {
    let says_something = |shape: &&Shape| *shape.item().unwrap_or(shape) != Shape::Any;
    let mut shapes = values.into_iter().map(|value| &value.shape).filter(says_something);
    let first = shapes.next().unwrap_or(&Shape::Any);
    if shapes.all(|shape| shape == first) { first.clone() } else { Shape::Any }
}
