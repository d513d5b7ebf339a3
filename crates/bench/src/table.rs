//! A table of figures, each beside the target that it is meant to reach.

use std::fmt;

use crate::samples::Samples;

#[derive(Default)]
pub(crate) struct Table(String);

#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Table {
    /// The figure is `over` ÷ `under`, both in `unit`.
    pub(crate) fn ratio(
        &mut self,
        measure: &str,
        (over, under): (f64, f64),
        unit: &str,
        target: Target,
    ) {
        self.row(measure, &format!("{over:.2} ÷ {under:.2} {unit}"), over / under, target);
    }

    pub(crate) fn times(&mut self, measure: &str, over: &Samples, under: &Samples, target: Target) {
        self.ratio(measure, (over.median(), under.median()), "ms", target);
    }

    /// A figure that misses its target is bold.
    pub(crate) fn row(&mut self, measure: &str, from: &str, figure: f64, target: Target) {
        let (target, is_reached) = match target {
            Target::AtLeast(least) => (format!("≥ {least}"), figure >= least),
            Target::AtMost(most) => (format!("≤ {most}"), figure <= most),
        };
        let figure = if is_reached { format!("{figure:.2}") } else { format!("**{figure:.2}**") };
        let row = format!("| {measure} | {from} | {figure} | {target} |\n");
        eprint!("{row}");
        self.0 += &row;
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "| Measure | From | Figure | Target |\n|---|---|--:|--:|\n{}", self.0)
    }
}
