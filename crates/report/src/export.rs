//! A [`Sheet`] as HTML, CSV, Markdown and LaTeX. Names stay text in each.

use maud::{Markup, html};
use pfnn_io::spreadsheet_text;
use pfnn_results::{Published, Results, Table};

use crate::sheet::{Cell, Sheet};

fn to_csv(records: impl Iterator<Item = Vec<String>>) -> std::io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    records.into_iter().try_for_each(|record| writer.write_record(record))?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn number(value: Option<f64>) -> String {
    value.map_or(String::new(), |value| format!("{value:?}"))
}

fn markdown_text(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' | '|' | '*' | '_' | '`' | '<' | '>' | '[' | ']' | '&' => format!("\\{letter}"),
        _ if letter.is_control() => " ".into(),
        _ => letter.into(),
    };
    text.chars().map(escape).collect()
}

fn latex_text(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        '<' | '>' | '|' | '*' | '-' if letter != '-' || text.starts_with('-') => format!("${letter}$"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '±' => "$\\pm$".into(),
        'β' => "$\\beta$".into(),
        'µ' => "$\\mu$".into(),
        '²' => "$^2$".into(),
        _ if letter.is_control() => " ".into(),
        _ => letter.into(),
    };
    text.chars().map(escape).collect()
}

impl Cell {
    /// Its text through `escape`, between the two ends of `bold` if it is the best, and then the paper's figure.
    fn written(&self, escape: fn(&str) -> String, bold: [&str; 2]) -> String {
        let [open, close] = if self.is_best { bold } else { [""; 2] };
        let published = self.published.map_or(String::new(), |figure| escape(&format!(" [{figure}]")));
        format!("{open}{}{close}{published}", escape(&self.text))
    }
}

impl Sheet {
    pub fn on_page(&self) -> Markup {
        html! {
            .sheet {
                p {
                    strong { (self.title) }
                    @for (extension, format) in [("csv", "CSV"), ("md", "Markdown"), ("tex", "LaTeX")] {
                        " " a href={ (crate::TABLES) "/" (self.name) "." (extension) } { (format) }
                    }
                }
                .scrolls tabindex="0" {
                    table {
                        thead { tr { th { "model" } @for heading in &self.headings { th { (heading) } } } }
                        tbody {
                            @for (label, cells) in &self.lines {
                                tr {
                                    th { (label) }
                                    @for cell in cells {
                                        td.best[cell.is_best] data-source=(cell.source) {
                                            (cell.text)
                                            @if let Some(figure) = cell.published { small { " [" (figure) "]" } }
                                        }
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }

    /// The means in full precision.
    pub fn to_csv(&self) -> std::io::Result<Vec<u8>> {
        let heading =
            std::iter::once("model").chain(self.headings.iter().map(String::as_str)).map(spreadsheet_text);
        let line = |(label, cells): &(String, Vec<Cell>)| {
            std::iter::once(spreadsheet_text(label))
                .chain(cells.iter().map(|cell| number(cell.value)))
                .collect()
        };
        to_csv(std::iter::once(heading.collect()).chain(self.lines.iter().map(line)))
    }

    pub fn to_markdown(&self) -> String {
        let mut table =
            Table::new(std::iter::once(&self.title).chain(&self.headings).map(|text| markdown_text(text)));
        for (label, cells) in &self.lines {
            table.push(markdown_text(label), cells.iter().map(|cell| cell.written(markdown_text, ["**"; 2])));
        }
        table.to_string()
    }

    /// It needs no package.
    pub fn to_latex(&self) -> String {
        // Braces keep a cell that begins with a bracket from being read as the argument of `\\`.
        let line = |label: &str, cells: Vec<String>| {
            format!("{{{}}} & {} \\\\\n", latex_text(label), cells.join(" & "))
        };
        let written =
            |cells: &[Cell]| cells.iter().map(|cell| cell.written(latex_text, ["\\textbf{", "}"])).collect();
        format!(
            "\\begin{{tabular}}{{l{}}}\n\\hline\n{}\\hline\n{}\\hline\n\\end{{tabular}}\n",
            "r".repeat(self.headings.len()),
            line(&self.title, self.headings.iter().map(|heading| latex_text(heading)).collect()),
            String::from_iter(self.lines.iter().map(|(label, cells)| line(label, written(cells))))
        )
    }
}

/// Every metric of every seed, one on each line.
pub(crate) fn all_metrics(results: &Results) -> std::io::Result<Vec<u8>> {
    let mut records =
        vec![["system", "model", "run", "metric", "value", "published"].map(String::from).to_vec()];
    for row in &results.rows {
        for (run, (metric, &value)) in
            (1..).zip(&row.seeds).flat_map(|(run, seed)| std::iter::repeat(run).zip(&seed.metrics))
        {
            let names =
                [&row.system, &row.model, &run.to_string(), metric].map(|name| spreadsheet_text(name));
            let numbers = [Some(value), Published::figure(&row.system, &row.model, metric)].map(number);
            records.push(names.into_iter().chain(numbers).collect());
        }
    }
    to_csv(records.into_iter())
}
