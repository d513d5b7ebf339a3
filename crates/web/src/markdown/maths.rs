//! LaTeX as MathML, which browsers draw without a script or a font of ours.

use std::convert::Infallible;

use maud::{Markup, PreEscaped, html};
use pulldown_latex::config::DisplayMode;
use pulldown_latex::{Parser, RenderConfig, Storage, push_mathml};

use super::sanitize;

/// Each group of a formula is scanned again for each group around it.
const FORMULA_BYTES: usize = 4000;

/// The converter recurses for each command that is another's argument, and the stack holds that many.
const COMMANDS: usize = 500;
const STACK_BYTES: usize = 64 << 20;

const DEFINITIONS: [&str; 6] = ["def", "edef", "gdef", "xdef", "let", "futurelet"];

const FORMULAS_ON_A_PAGE: usize = 5000;

/// The formulas of one page. One that is broken or past a limit is shown as it was typed.
#[derive(Default)]
pub(super) struct Formulas {
    count: usize,
}

impl Formulas {
    pub(super) fn inline(&mut self, formula: &str) -> Markup {
        self.convert(formula, DisplayMode::Inline)
            .unwrap_or_else(|| html! { code { "$" (formula) "$" } })
    }

    pub(super) fn block(&mut self, formula: &str) -> Markup {
        self.convert(formula, DisplayMode::Block)
            .unwrap_or_else(|| html! { pre { code { (formula.trim()) } } })
    }

    fn convert(&mut self, formula: &str, display_mode: DisplayMode) -> Option<Markup> {
        self.count += 1;
        if self.count > FORMULAS_ON_A_PAGE
            || formula.len() > FORMULA_BYTES
            || !has_tame_commands(formula)
        {
            return None;
        }
        let convert = || {
            let (storage, mut mathml) = (Storage::new(), String::new());
            let events = Parser::new(formula, &storage).collect::<Result<Vec<_>, _>>().ok()?;
            let config = RenderConfig { display_mode, ..RenderConfig::default() };
            push_mathml(&mut mathml, events.into_iter().map(Ok::<_, Infallible>), config).ok()?;
            // Alone, so that a tag which it leaves open, or its depth, costs only the formula.
            sanitize::clean(&mathml).map(PreEscaped)
        };
        // On its own thread, a panic of the converter costs the reader one formula and not the page.
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        std::thread::scope(|scope| thread.spawn_scoped(scope, convert).ok()?.join().ok()?)
    }
}

/// A macro can expand to itself, and the converter would follow it for ever.
fn has_tame_commands(formula: &str) -> bool {
    let names = formula
        .split('\\')
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphabetic()).next());
    let defines = |name: &str| name.ends_with("command") || DEFINITIONS.contains(&name);
    names.clone().count() <= COMMANDS && !names.into_iter().any(defines)
}
