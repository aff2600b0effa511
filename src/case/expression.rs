//! Arithmetic in x, y and z, compiled to a postfix program.
//!
//! The grammar is written here because the maintained expression crates read `-z^2` as `(-z)^2`.

use winnow::ascii::{float, multispace0};
use winnow::combinator::{Infix, dispatch, expression, fail, opt, separated, terminated};
use winnow::error::{ContextError, ErrMode};
use winnow::prelude::*;
use winnow::token::{any, take_while};

use super::wording::{closest, shorten};
use crate::physics::Formula;

const LONGEST: usize = 10_000;
/// Bounds the parser's recursion.
const DEEPEST: usize = 50;
const AXES: [&str; 3] = ["x", "y", "z"];

const FUNCTIONS: &[Operation] = &[
    Unary("sin", f64::sin),
    Unary("cos", f64::cos),
    Unary("tan", f64::tan),
    Unary("asin", f64::asin),
    Unary("acos", f64::acos),
    Unary("atan", f64::atan),
    Unary("sinh", f64::sinh),
    Unary("cosh", f64::cosh),
    Unary("tanh", f64::tanh),
    Unary("sech", |a| a.cosh().recip()),
    Unary("exp", f64::exp),
    Unary("ln", f64::ln),
    Unary("log", f64::ln),
    Unary("log10", f64::log10),
    Unary("sqrt", f64::sqrt),
    Unary("abs", f64::abs),
    Unary("floor", f64::floor),
    Unary("ceil", f64::ceil),
    Unary("sign", |a| if a == 0.0 { 0.0 } else { a.signum() }),
    Binary("atan2", f64::atan2),
    // f64::min and f64::max would hide a NaN.
    Binary("min", |a, b| if a < b || a.is_nan() { a } else { b }),
    Binary("max", |a, b| if a > b || a.is_nan() { a } else { b }),
];

/// A real function of position.
#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    program: Program,
}

type Program = Vec<Operation>;

#[derive(Clone, Copy, Debug)]
enum Operation {
    Number(f64),
    Coordinate(usize),
    Unary(&'static str, fn(f64) -> f64),
    Binary(&'static str, fn(f64, f64) -> f64),
}

use Operation::{Binary, Coordinate, Number, Unary};

impl Expression {
    /// The function of x, y and z. It allocates only during its first call.
    pub fn evaluator(&self) -> impl FnMut(f64, f64, f64) -> f64 + '_ {
        let mut below = Vec::new();
        move |x, y, z| {
            below.clear();
            let mut top = 0.0;
            for operation in &self.program {
                match *operation {
                    Number(number) => below.push(std::mem::replace(&mut top, number)),
                    Coordinate(axis) => below.push(std::mem::replace(&mut top, [x, y, z][axis])),
                    Unary(_, apply) => top = apply(top),
                    Binary(_, apply) => top = apply(below.pop().expect("two operands"), top),
                }
            }
            top
        }
    }

    pub fn formula(&self) -> Formula {
        let expression = self.clone();
        Formula::new(move |x, y, z| expression.evaluator()(x, y, z))
    }

    /// `variables` are the axes that it may use.
    pub(super) fn parse(text: &str, variables: &[&str]) -> Result<Self, String> {
        if text.len() > LONGEST {
            return Err(format!("an expression may have at most {LONGEST} characters"));
        }
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let grammar = Grammar { variables, depth: 0 };
        let program = (|input: &mut &str| grammar.sum(input)).parse(&text).map_err(|error| {
            let explained = error.inner().context().next().cloned();
            explained.unwrap_or_else(|| unexpected(&text[error.offset()..], "an operator"))
        })?;
        if program.iter().any(|operation| matches!(operation, Number(n) if !n.is_finite())) {
            return Err("must be finite".into());
        }
        Ok(Self { text, program })
    }

    pub(super) fn constant(number: f64) -> Self {
        Self { text: format!("{number:?}"), program: vec![Number(number)] }
    }

    pub(super) fn as_constant(&self) -> Option<f64> {
        if let [Number(number)] = self.program[..] { Some(number) } else { None }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// A form free of spacing, needless brackets and the spelling of constants.
    pub(super) fn postfix(&self) -> String {
        self.program.iter().map(|operation| operation.name() + " ").collect()
    }
}

impl Operation {
    fn name(&self) -> String {
        match *self {
            Number(number) => format!("{number:?}"),
            Coordinate(axis) => AXES[axis].to_owned(),
            Unary(name, _) | Binary(name, _) => name.to_owned(),
        }
    }

    /// The program that applies this to `operands`, worked out now if they are constant.
    fn of(self, operands: impl IntoIterator<Item = Program>) -> Program {
        let mut program = operands.into_iter().flatten().collect::<Program>();
        match (self, &program[..]) {
            (Unary(_, apply), &[Number(a)]) => vec![Number(apply(a))],
            (Binary(_, apply), &[Number(a), Number(b)]) => vec![Number(apply(a, b))],
            _ => {
                program.push(self);
                program
            }
        }
    }
}

type Parsed<T> = ModalResult<T, ContextError<String>>;

/// Each rule also takes the white space that follows it.
#[derive(Clone, Copy)]
struct Grammar<'a> {
    variables: &'a [&'a str],
    depth: usize,
}

impl Grammar<'_> {
    fn sum(self, input: &mut &str) -> Parsed<Program> {
        let operator = dispatch! {any;
            '+' => Infix::Left(1, |_, a, b| Ok(Binary("+", |a, b| a + b).of([a, b]))),
            '-' => Infix::Left(1, |_, a, b| Ok(Binary("-", |a, b| a - b).of([a, b]))),
            '*' => Infix::Left(2, |_, a, b| Ok(Binary("*", |a, b| a * b).of([a, b]))),
            '/' => Infix::Left(2, |_, a, b| Ok(Binary("/", |a, b| a / b).of([a, b]))),
            _ => fail,
        };
        expression(|input: &mut &str| self.factor(input))
            .infix(terminated(operator, multispace0))
            .parse_next(input)
    }

    /// Signs and powers. All recursion passes through here.
    fn factor(self, input: &mut &str) -> Parsed<Program> {
        if self.depth > DEEPEST {
            return stop(format!("an expression may nest at most {DEEPEST} levels deep"));
        }
        let inner = Grammar { depth: self.depth + 1, ..self };
        if takes("-", input)? {
            return Ok(Unary("negate", |a| -a).of([inner.factor(input)?]));
        }
        if takes("+", input)? {
            return inner.factor(input);
        }
        let base = inner.atom(input)?;
        if takes("^", input)? || takes("**", input)? {
            return Ok(Binary("^", f64::powf).of([base, inner.factor(input)?]));
        }
        Ok(base)
    }

    fn atom(self, input: &mut &str) -> Parsed<Program> {
        if takes("(", input)? {
            return terminated(|input: &mut &str| self.sum(input), close).parse_next(input);
        }
        if input.starts_with(char::is_alphabetic) {
            let word = take_while(1.., |c: char| c.is_alphanumeric() || c == '_');
            let name = terminated(word, multispace0).parse_next(input)?;
            return self.named(name, input);
        }
        let rest = *input;
        let number: Parsed<f64> = terminated(float, multispace0).parse_next(input);
        match number {
            Ok(number) => Ok(vec![Number(number)]),
            Err(_) => stop(unexpected(rest, "a number, a name or (")),
        }
    }

    fn named(self, name: &str, input: &mut &str) -> Parsed<Program> {
        if name == "pi" {
            return Ok(vec![Number(std::f64::consts::PI)]);
        }
        if let Some(axis) = AXES.iter().position(|axis| *axis == name) {
            if !self.variables.contains(&name) {
                return stop(format!("this key cannot depend on {name}"));
            }
            return Ok(vec![Coordinate(axis)]);
        }
        let Some(function) = FUNCTIONS.iter().find(|function| function.name() == name) else {
            return stop(self.unknown(name));
        };
        let (count, usage) = if let Binary(..) = function { (2, "a, b") } else { (1, "a") };
        if takes("(", input)? {
            let argument = |input: &mut &str| self.sum(input);
            let arguments: Vec<_> =
                separated(1.., argument, (',', multispace0)).parse_next(input)?;
            close(input)?;
            if arguments.len() == count {
                return Ok(function.of(arguments));
            }
        }
        stop(format!("{name} is written {name}({usage})"))
    }

    fn unknown(self, name: &str) -> String {
        let functions: Vec<_> = FUNCTIONS.iter().map(Operation::name).collect();
        let values = [self.variables, &["pi"]].concat();
        let names = values.iter().copied().chain(functions.iter().map(String::as_str));
        let advice = match closest(name, names) {
            Some(similar) => format!("did you mean {similar}?"),
            None => format!("use numbers, {} and functions such as exp(a)", values.join(", ")),
        };
        format!("unknown name {}; {advice}", shorten(name))
    }
}

fn takes(symbol: &'static str, input: &mut &str) -> Parsed<bool> {
    opt((symbol, multispace0)).map(|taken| taken.is_some()).parse_next(input)
}

fn close(input: &mut &str) -> Parsed<()> {
    if takes(")", input)? { Ok(()) } else { stop(unexpected(input, "an operator or )")) }
}

fn stop<T>(problem: String) -> Parsed<T> {
    let mut error = ContextError::new();
    error.push(problem);
    Err(ErrMode::Cut(error))
}

fn unexpected(rest: &str, expected: &str) -> String {
    if rest.is_empty() {
        format!("expected {expected} at the end")
    } else {
        format!("expected {expected} at \"{}\"", shorten(rest))
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, PI};

    use super::*;
    use crate::testing::Dice;

    fn value(text: &str) -> f64 {
        Expression::parse(text, &AXES).unwrap().evaluator()(1.0, 2.0, 3.0)
    }

    #[test]
    fn precedence_is_that_of_mathematics() {
        for (text, expected) in [
            ("-z^2", -9.0),
            ("-z**2", -9.0),
            ("(-z)^2", 9.0),
            ("1/2", 0.5),
            ("2^3^2", 512.0),
            ("2^-1", 0.5),
            ("y^-x*4", 2.0),
            ("y^-y^2", 0.0625),
            ("1e-3", 0.001),
            (".5 + 2.", 2.5),
            ("x - y - z", -4.0),
            ("12/y/z", 2.0),
            ("x + y*-z", -5.0),
            (" +2 * (\n pi ) ", 2.0 * PI),
        ] {
            assert_eq!(value(text), expected, "{text}");
        }
    }

    #[test]
    fn functions_have_their_usual_values() {
        for (text, expected) in [
            ("sin(pi/6)", 0.5),
            ("cos(pi)", -1.0),
            ("tan(pi/4)", 1.0),
            ("asin(x)", FRAC_PI_2),
            ("acos(-x)", PI),
            ("atan(x)", FRAC_PI_4),
            ("atan2(x, 0)", FRAC_PI_2),
            ("sinh(ln(y))", 0.75),
            ("cosh(log(y))", 1.25),
            ("tanh(ln(y))", 0.6),
            ("sech(ln(y))", 0.8),
            ("exp(x)", E),
            ("log10(100)", 2.0),
            ("sqrt(abs(-9))", 3.0),
            ("min(y, z) + 10*max(y, z)", 32.0),
            ("floor(-1.5) + 10*ceil(1.5)", 18.0),
            ("sign(-z) + 10*sign(0) + 100*sign(y)", 99.0),
        ] {
            assert!((value(text) - expected).abs() < 1e-14, "{text}");
        }
        assert!(value("max(sqrt(-x), 0)").is_nan() && value("min(0, sqrt(-x))").is_nan());
    }

    #[test]
    fn an_evaluator_serves_many_points() {
        let expression = Expression::parse("x + 10*y + 100*z", &AXES).unwrap();
        let mut at = expression.evaluator();
        assert_eq!([at(1.0, 2.0, 3.0), at(4.0, 5.0, 6.0)], [321.0, 654.0]);
    }

    #[test]
    fn mistakes_are_explained() {
        for (text, expected) in [
            ("sqr(x)", "did you mean sqrt?"),
            ("2*Pi", "did you mean pi?"),
            ("nan", "unknown name nan"),
            ("2x", "expected an operator at \"x\""),
            ("sin(x", "or ) at the end"),
            ("sin x", "sin is written sin(a)"),
            ("max(x)", "max is written max(a, b)"),
            ("x +", "a name or ( at the end"),
            ("", "a name or ( at the end"),
            ("x − y", "expected an operator at \"− y\""),
            ("x*(1/0)", "must be finite"),
        ] {
            let problem = Expression::parse(text, &AXES).unwrap_err();
            assert!(problem.contains(expected), "{text}: {problem}");
        }
    }

    #[test]
    fn limits_hold_without_overflowing_the_stack() {
        for unit in ["(", "-", "x^", "sin("] {
            let problem = Expression::parse(&unit.repeat(2000), &AXES).unwrap_err();
            assert!(problem.contains("levels deep"), "{problem}");
        }
        assert!(Expression::parse(&"x+".repeat(LONGEST), &AXES).unwrap_err().contains("at most"));
        assert_eq!(value(&format!("{}x{}", "abs(".repeat(DEEPEST), ")".repeat(DEEPEST))), 1.0);
        assert_eq!(value(&("x+".repeat(4999) + "x")), 5000.0);
    }

    /// A text with only the brackets that it needs, how tightly it binds, and its [`value`].
    fn random_expression(dice: &mut Dice, depth: usize) -> (String, u8, f64) {
        const ATOM: u8 = 4;
        if depth == 0 {
            let leaves =
                [("x", 1.0), ("y", 2.0), ("z", 3.0), ("pi", PI), (".5", 0.5), ("1e-1", 0.1)];
            let (text, value) = dice.pick(&leaves);
            return (text.into(), ATOM, value);
        }
        let (choice, space) = (dice.within(0..=7), dice.pick(&["", " ", "\n\t"]));
        let mut operand = |needed| {
            let depth = dice.within(0..=depth - 1);
            let (text, binding, value) = random_expression(dice, depth);
            (if binding < needed { format!("({text})") } else { text }, value)
        };
        let [left, right] =
            [[0, 1], [0, 1], [1, 2], [1, 2], [ATOM, 2], [2, 0], [0, 0], [0, 0]][choice];
        let ((a_text, a), (b_text, b)) = (operand(left), operand(right));
        let infix = |symbol| format!("{a_text}{space}{symbol}{space}{b_text}");
        match choice {
            0 => (infix("+"), 0, a + b),
            1 => (infix("-"), 0, a - b),
            2 => (infix("*"), 1, a * b),
            3 => (infix("/"), 1, a / b),
            4 => (infix("^"), 3, a.powf(b)),
            5 => (format!("-{space}{a_text}"), 2, -a),
            6 => (format!("cos{space}({a_text})"), ATOM, a.cos()),
            _ => (format!("atan2({})", infix(",")), ATOM, a.atan2(b)),
        }
    }

    #[test]
    fn a_random_tree_is_read_back_from_its_text() {
        let mut compared = 0;
        for mut dice in Dice::seeded(1000) {
            let (text, _, expected) = random_expression(&mut dice, 5);
            match Expression::parse(&text, &AXES) {
                Err(problem) => assert_eq!(problem, "must be finite", "{text}"),
                Ok(_) if expected.is_nan() => assert!(value(&text).is_nan(), "{text}"),
                Ok(_) => {
                    assert_eq!(value(&text), expected, "{text}");
                    compared += 1;
                }
            }
        }
        assert!(compared > 800, "{compared}");
    }

    #[test]
    fn a_damaged_text_is_refused_or_gives_a_whole_program() {
        let mut accepted = 0;
        for mut dice in Dice::seeded(2000) {
            let (text, ..) = random_expression(&mut dice, 3);
            if let Ok(expression) = Expression::parse(&dice.damage(&text), &AXES) {
                expression.evaluator()(1.0, 2.0, 3.0);
                let again = Expression::parse(expression.text(), &AXES).unwrap();
                assert_eq!(again.postfix(), expression.postfix());
                accepted += 1;
            }
        }
        assert!(accepted > 100, "{accepted}");
    }
}
