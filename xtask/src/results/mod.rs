//! Writing the figures of the documentation from the results of `reproduce`.

mod chaos;
mod claims;
mod studies;
mod tables;

use std::path::{Path, PathBuf};

use anyhow::Context;
use pfnn_experiments::{Matrix, Registry, Request};
use pfnn_results::{Results, Status};

use self::tables::{by_metric, by_row, headline};

/// Rewrite the tables, verdicts and figures in docs/results.md and the README from results.h5 files
#[derive(clap::Args)]
pub struct WriteResults {
    /// The folder that holds standard/, standard-STUDY/ and paper/; those that are missing are skipped
    #[arg(long, value_name = "DIR", default_value = "results")]
    from: PathBuf,
}

/// A block's name, the folder that it is made from, and how.
type Block = (&'static str, &'static str, fn(&Results) -> String);

const BLOCKS: [Block; 25] = [
    ("budget", "standard-budget", studies::budget),
    ("kolmogorov", "standard-kolmogorov", studies::kolmogorov),
    ("kolmogorov-verdicts", "standard-kolmogorov", tables::verdicts),
    ("paper", "paper", studies::paper),
    ("verdicts", "standard", tables::verdicts),
    ("jacobian", "standard-jacobian", studies::jacobian),
    ("transport", "standard-transport", studies::transport),
    ("stability", "standard-stability", studies::stability),
    ("measured", "standard-measured", studies::measured),
    ("measured-headline", "standard-measured", studies::measured_headline),
    ("diagnosis", "standard-diagnosis", chaos::diagnosis),
    ("diagnosis-records", "standard-diagnosis", chaos::records),
    ("tipping", "standard-tipping", chaos::tipping),
    ("equations", "standard-equations", studies::equations),
    ("headline", "standard", headline),
    ("matrix", "standard", tables::matrix),
    ("claims", "standard", claims::comparisons),
    ("trends", "standard-ablation", claims::trends),
    ("ablation", "standard-ablation", tables::ablation),
    ("seeds", "standard-seeds", tables::seeds),
    ("ingredients", "standard-ingredients", |results| {
        by_row(results, &["nrmse_10", "cold_nrmse_10", "bounded_fraction"])
    }),
    ("reencode", "standard-reencode", |results| {
        by_row(results, &["nrmse_10", "valid_time", "step_microseconds"])
    }),
    ("records", "standard-records", |results| {
        by_metric(results, &["valid_time", "valid_capped", "bounded_fraction", "train_cpu_seconds"])
    }),
    ("search", "standard-search", tables::search),
    ("notes", "standard", tables::notes),
];

/// The figures of the documentation: the block that each goes with, its system, its name, and the rows that it keeps.
/// Without any, it keeps all.
const FIGURES: [(&str, &str, &str, &[&str]); 5] = [
    (
        "headline",
        "ks",
        "ks-error",
        &["pfnn-plus", "pfnn", "pfnn-stable", "fno", "resnet", "nvar", "persistence", "truth"],
    ),
    ("headline", "kolmogorov", "kolmogorov-forecast", &["pfnn-plus", "truth"]),
    ("budget", "lorenz96-9", "lorenz96-9-budget", &[]),
    ("budget", "lorenz96-40", "lorenz96-40-budget", &[]),
    ("budget", "ks", "ks-budget", &[]),
];

fn draw_figures(all: &Results, block: &str) -> anyhow::Result<()> {
    for (_, system, name, rows) in FIGURES.into_iter().filter(|figure| figure.0 == block) {
        let mut results = all.clone();
        results.rows.retain(|row| row.system == system && (rows.is_empty() || rows.contains(&&*row.model)));
        let report = pfnn_report::Report::new(&results);
        let figure = report
            .figures()
            .find(|figure| figure.name() == name)
            .with_context(|| format!("no figure {name}"))?;
        figure.save(&crate::repository().join(format!("docs/figures/{name}.png")))?;
    }
    Ok(())
}

/// `text` with `body` between the markers of the block `name`, if it has them.
fn fill(text: &str, name: &str, body: &str) -> Option<String> {
    let (opening, closing) = (format!("<!-- {name} -->\n"), "<!-- end -->");
    let (before, rest) = text.split_once(&opening)?;
    Some(format!("{before}{opening}\n{}\n\n{closing}{}", body.trim_end(), rest.split_once(closing)?.1))
}

/// Fails unless the file has every row of the run that `folder` is named for: a verdict on a part would mislead.
fn read_complete(path: &Path, folder: &str) -> anyhow::Result<Results> {
    let request = match folder {
        // The cells of that profile that two cores can finish.
        "paper" => Request {
            profile: folder.into(),
            systems: vec!["lorenz63".into(), "lorenz96-9".into()],
            models: vec!["pfnn".into()],
            ..Request::default()
        },
        _ => Request { study: folder.strip_prefix("standard-").map(Into::into), ..Request::default() },
    };
    let (results, registry) = (Results::read(path)?, Registry::default());
    for (system, model) in Matrix::new(&registry, request)?.rows() {
        // The search may try settings that fail.
        let usable = results.row(system, model).is_some_and(|row| {
            row.status != Status::Pending && (row.status != Status::Failed || folder.ends_with("search"))
        });
        anyhow::ensure!(
            usable,
            "{} lacks `{model}` on {system}; run the whole experiment first",
            path.display()
        );
    }
    Ok(results)
}

impl WriteResults {
    pub fn run(self) -> anyhow::Result<()> {
        let mut bodies = Vec::new();
        for (name, folder, write) in BLOCKS {
            let path = self.from.join(folder).join(Results::FILE);
            if path.exists() {
                let results = read_complete(&path, folder)?;
                bodies.push((name, write(&results)));
                draw_figures(&results, name)?;
            } else {
                eprintln!("`{name}` stays as it is: there is no {}", path.display());
            }
        }
        anyhow::ensure!(
            !bodies.is_empty(),
            "{} holds no results; run `cargo xtask reproduce` first",
            self.from.display()
        );
        for page in ["docs/results.md", "README.md"].map(|page| crate::repository().join(page)) {
            let text = std::fs::read_to_string(&page).with_context(|| page.display().to_string())?;
            let text = bodies.iter().fold(text, |text, (name, body)| fill(&text, name, body).unwrap_or(text));
            std::fs::write(&page, text).with_context(|| page.display().to_string())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_named_block_changes() {
        let page = "a\n<!-- x -->\nold\n<!-- end -->\nb\n<!-- y -->\nkept\n<!-- end -->\n";
        assert_eq!(super::fill(page, "x", "new\n").unwrap(), page.replace("old", "\nnew\n"));
        assert_eq!(super::fill(page, "z", "new"), None);
    }
}
