//! One pen for each model, throughout a report.

use std::collections::HashMap;

use pfnn_results::{Results, Row};

use crate::chart::Pen;

/// Wide and pale, so that a model which agrees with it stays visible on top.
pub(crate) const TRUTH: Pen = Pen { colour: "#B4B4B4", width: 3.4, dashes: None };
/// The pen of a plot that has only one model.
pub(crate) const FIRST: Pen = Pen::new("#D55E00");
pub(crate) const SECOND: Pen = Pen::new("#0072B2");

const LONG: Option<&str> = Some("7 3");
const SHORT: Option<&str> = Some("2 2");
const MIXED: Option<&str> = Some("7 2 2 2");
/// For a colour's second use.
const AGAIN: Option<&str> = Some("12 2 2 2 2 2");

/// Colours from the schemes of Okabe and Ito and of Paul Tol, which are made for colour-blind readers. Fifteen
/// are more than anyone can tell apart, so those that could be confused also differ in their dashes.
const PENS: [(&str, &str, Option<&str>); 15] = [
    ("pfnn-plus", FIRST.colour, None),
    ("pfnn", SECOND.colour, None),
    ("lstm", "#009E73", LONG),
    ("fno", "#332288", LONG),
    ("koopman", "#CC79A7", SHORT),
    ("edmd", "#E69F00", MIXED),
    ("pfnn-latent", "#56B4E9", LONG),
    ("mno", "#882255", SHORT),
    ("dmd", "#999933", SHORT),
    ("esn", "#44AA99", None),
    ("nvar", "#117733", MIXED),
    ("node", "#AA4499", MIXED),
    ("node-jacobian", "#661100", None),
    ("pfnn-stable", "#6699CC", MIXED),
    ("resnet", "#CC6677", LONG),
];

pub(crate) struct Palette(HashMap<String, Pen>);

impl Palette {
    /// A built-in model has the same pen in every report. Other rows take those that are left, in turn.
    pub fn new(results: &Results) -> Self {
        let pen = |(_, colour, dashes)| Pen { dashes, ..Pen::new(colour) };
        let is_free = |entry: &(&str, _, _)| results.rows.iter().all(|row| row.model != entry.0);
        let again = PENS.into_iter().cycle().map(|(name, colour, _)| (name, colour, AGAIN));
        let mut free = PENS.into_iter().filter(is_free).chain(again).map(pen);
        let mut pens: HashMap<_, _> = PENS.map(|entry| (entry.0.to_string(), pen(entry))).into();
        pens.insert("truth".into(), TRUTH);
        pens.insert("persistence".into(), Pen { dashes: SHORT, ..Pen::new("#000") });
        pens.insert("climatology".into(), Pen { dashes: LONG, ..Pen::new("#777") });
        pens.insert(Row::LINEAR.into(), Pen { dashes: MIXED, ..Pen::new("#444") });
        for row in &results.rows {
            pens.entry(row.model.clone()).or_insert_with(|| free.next().unwrap_or(FIRST));
        }
        Self(pens)
    }

    pub fn pen(&self, model: &str) -> Pen {
        self.0.get(model).copied().unwrap_or(FIRST)
    }
}
