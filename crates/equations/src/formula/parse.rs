//! Reading a formula.

use winnow::{
    Parser,
    ascii::{dec_int, float, multispace0},
    combinator::{Infix, Prefix, alt, delimited, expression, opt, preceded, repeat, separated},
    error::ParserError,
    token::{none_of, take_while},
};

use super::{
    names::{Names, is_part_of_name},
    tree::{Formula, Function},
};

/// These keep the recursion over a formula within any thread's stack.
const MOST_LETTERS: usize = 4000;
const MOST_NODES: usize = 4000;
const MOST_BRACKETS: usize = 32;

/// What is wrong with a formula, and where.
#[derive(Debug)]
pub(crate) struct Mistake {
    /// The bytes from there to the formula's end.
    pub remaining: usize,
    /// Empty while another reading may still succeed.
    pub cause: String,
}

impl Mistake {
    fn at(rest: &str, cause: impl Into<String>) -> Self {
        Self { remaining: rest.len(), cause: cause.into() }
    }

    fn expected(what: &str, rest: &str) -> Self {
        let rest = rest.trim_start();
        let found = rest.chars().next().map_or("the formula's end".into(), |letter| format!("`{letter}`"));
        Self::at(rest, format!("expected {what}, but found {found}"))
    }
}

impl ParserError<&str> for Mistake {
    type Inner = Self;

    fn from_input(rest: &&str) -> Self {
        Self::at(rest, "")
    }

    fn is_backtrack(&self) -> bool {
        self.cause.is_empty()
    }

    fn into_inner(self) -> Result<Self, Self> {
        Ok(self)
    }
}

/// `text` as a formula of `names`.
pub(crate) fn parse(text: &str, names: &Names) -> Result<Formula, Mistake> {
    if text.len() > MOST_LETTERS {
        return Err(Mistake::at(text, format!("a formula may have at most {MOST_LETTERS} bytes")));
    }
    let mut rest = text;
    let formula = Grammar { names, brackets: 0 }.formula(&mut rest)?;
    if !rest.trim_start().is_empty() {
        return Err(Mistake::expected("one of + - * / ^", rest));
    }
    if formula.size() > MOST_NODES {
        return Err(Mistake::at(text, format!("written out, the formula has over {MOST_NODES} parts")));
    }
    if formula.has(&|part| !part.factors().0.is_finite()) {
        return Err(Mistake::at(text, "a constant in the formula is not finite, as after a division by 0"));
    }
    Ok(formula)
}

fn sign<'t>(sign: &'static str) -> impl Parser<&'t str, &'t str, Mistake> {
    preceded(take_while(0.., char::is_whitespace), sign)
}

fn name(rest: &mut &str) -> Result<String, Mistake> {
    let quoted = delimited('`', repeat(0.., alt(("``".value('`'), none_of('`')))), '`');
    alt((quoted, take_while(1.., is_part_of_name).map(String::from))).parse_next(rest)
}

struct Grammar<'a> {
    names: &'a Names<'a>,
    /// Those that are open.
    brackets: usize,
}

impl Grammar<'_> {
    fn formula(&self, rest: &mut &str) -> Result<Formula, Mistake> {
        let prefix = alt((
            sign("-").value(Prefix(3, |_, a: Formula| Ok(a.scaled(-1.0)))),
            sign("+").value(Prefix(3, |_, a| Ok(a))),
        ));
        let power = Infix::Right(5, |_, a, b| Ok(Formula::call(Function::POWER, vec![a, b])));
        let infix = alt((
            alt((sign("^"), sign("**"))).value(power),
            sign("*").value(Infix::Left(3, |_, a: Formula, b| Ok(a.times(&b)))),
            sign("/").value(Infix::Left(3, |_, a: Formula, b| Ok(a.over(b)))),
            sign("+").value(Infix::Left(1, |_, a, b| Ok(Formula::sum([a, b])))),
            sign("-").value(Infix::Left(1, |_, a, b: Formula| Ok(Formula::sum([a, b.scaled(-1.0)])))),
        ));
        expression(|rest: &mut &str| self.operand(rest)).prefix(prefix).infix(infix).parse_next(rest)
    }

    fn operand(&self, rest: &mut &str) -> Result<Formula, Mistake> {
        *rest = rest.trim_start();
        let start = *rest;
        let unexpected = || Mistake::expected("a number, a name or `(`", start);
        match start.chars().next() {
            Some('-' | '+') => Err(Mistake::from_input(rest)),
            Some('0'..='9' | '.') => {
                let number = float.map(Formula::Number).parse_next(rest);
                number.map_err(|_: Mistake| Mistake::at(start, "this number is incomplete"))
            }
            Some('(') => match <[Formula; 1]>::try_from(self.bracket(rest)?) {
                Ok([inner]) => Ok(inner),
                Err(_) => Err(Mistake::at(start, "only the brackets of a function can hold a comma")),
            },
            _ => {
                let name = name(rest).map_err(|_| unexpected())?;
                if rest.trim_start().starts_with('(') {
                    return call(&name, self.bracket(rest)?).map_err(|cause| Mistake::at(start, cause));
                }
                let shift =
                    opt(delimited(sign("["), preceded(multispace0, dec_int), sign("]"))).parse_next(rest)?;
                self.names
                    .resolve(&name, shift.map(|shift: i16| shift.into()))
                    .map_err(|cause| Mistake::at(start, cause))
            }
        }
    }

    /// The formulas, with commas between them, in a pair of brackets.
    fn bracket(&self, rest: &mut &str) -> Result<Vec<Formula>, Mistake> {
        if self.brackets == MOST_BRACKETS {
            return Err(Mistake::at(rest, format!("at most {MOST_BRACKETS} brackets may be open at once")));
        }
        let inner = Self { brackets: self.brackets + 1, ..*self };
        let list = separated(1.., |rest: &mut &str| inner.formula(rest), sign(","));
        let formulas = preceded(sign("("), list).parse_next(rest)?;
        sign(")").parse_next(rest).map_err(|_| Mistake::expected("`)` or one of + - * / ^", rest))?;
        Ok(formulas)
    }
}

fn call(name: &str, arguments: Vec<Formula>) -> Result<Formula, String> {
    let Some(function) = Function::NAMED.into_iter().find(|function| function.name == name) else {
        let known = Function::NAMED.map(|function| function.name).join(", ");
        return Err(format!(
            "unknown function `{name}`; a product needs its `*`, and the functions are {known}"
        ));
    };
    if arguments.len() != function.arguments {
        let wanted = if function.arguments == 1 { "one argument" } else { "two arguments" };
        return Err(format!("`{name}` takes {wanted}, not {}", arguments.len()));
    }
    Ok(Formula::call(function, arguments))
}
