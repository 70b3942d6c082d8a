use pfnn_chaos::{Branch, Change, Point, Sweeping};
use pfnn_core::{Result, Seed};
use pfnn_learn::Event;
use pfnn_report::Figure;
use pfnn_results::{Table, significant};
use pfnn_workflow::{ParameterSweep, Swept, Trained};
use serde_json::{Value, json};

use crate::{
    environment::Environment,
    options::{Device, Holding},
    outputs::Outputs,
    settings::Settings,
    subject::read_model,
    writing::Plot,
};

/// Follow a system's or a model's attractor while a parameter changes
#[derive(clap::Args)]
#[command(
    after_help = "Example: pfnn sweep rossler --over c --from 2 --to 6 --points 200 --plot rossler.png"
)]
pub struct Sweep {
    /// A built-in system, a .toml file of equations, or a file written by `train` with --inputs
    subject: String,
    /// The system's parameter, or the model's input
    #[arg(long, value_name = "NAME")]
    over: String,
    /// Its first value; start where the attractor that you want to follow exists
    #[arg(long, value_name = "A", allow_negative_numbers = true)]
    from: f64,
    /// Its last value
    #[arg(long, value_name = "B", allow_negative_numbers = true)]
    to: f64,
    /// The number of values, with those two
    #[arg(long, value_name = "N", default_value_t = 41)]
    points: usize,
    /// The variable whose period is found, and whose values or peaks are drawn [default: the first]
    #[arg(long, value_name = "NAME")]
    show: Option<String>,
    /// Steps of each orbit at each value [default: by the size of a frame]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Orbits at each value [default: by the size of a frame]
    #[arg(long, value_name = "N")]
    orbits: Option<usize>,
    /// The seed of the starts
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Replace an existing figure
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    holding: Holding,
    #[command(flatten)]
    plot: Plot,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    settings: Settings,
}

/// A value of the parameter, without the digits that only halving has made.
fn value_text(value: f64) -> String {
    format!("{value:.6e}").parse::<f64>().unwrap_or(value).to_string()
}

fn changes_text(branch: &Branch, name: &str) -> String {
    let line = |change: &Change| {
        let [before, after] = change.between.map(value_text);
        let (from, to) = (&change.from, &change.to);
        match change.is_crisis {
            true => format!(
                "  {name} = {before} to {after}: a crisis; the chaotic attractor ends, and orbits go on as: {to}\n"
            ),
            false => format!("  {name} = {before} to {after}: {from} → {to}\n"),
        }
    };
    if branch.changes.is_empty() { "  none\n".into() } else { branch.changes.iter().map(line).collect() }
}

fn text(Swept { sweep, subject, training_range, .. }: &Swept, name: &str) -> String {
    let shown = &subject.layout.variables[sweep.shown];
    let headings = [name, "behaviour", "lyapunov_max", &format!("mean of {shown}"), "deviation", "escaped"];
    let mut table = Table::new(headings);
    for point in &sweep.forward.points {
        let is_outside = training_range.is_some_and(|[low, high]| point.value < low || high < point.value);
        let figures = [point.lyapunov_max, point.means[sweep.shown], point.deviations[sweep.shown]];
        let cells = [point.describe()].into_iter().chain(figures.map(|figure| significant(figure, 3)));
        let value = value_text(point.value) + if is_outside { " *" } else { "" };
        table.push(value, cells.chain([format!("{:.2}", point.escaped)]));
    }
    let mut text = table.to_string();
    if let Some([low, high]) = training_range.map(|range| range.map(value_text)) {
        text += &format!(
            "\nThe model was trained with {name} from {low} to {high}. At a value with a *, it extrapolates.\n"
        );
    }
    text += &format!("\nChanges on the first pass:\n{}", changes_text(&sweep.forward, name));
    if sweep.hysteresis.is_empty() {
        return text + "\nThe way back finds the same attractors: there is no hysteresis.";
    }
    text += &format!("\nChanges on the way back:\n{}\n", changes_text(&sweep.back, name));
    let stretches = sweep.hysteresis.iter().map(|stretch| match stretch.map(value_text) {
        [first, last] if first == last => first,
        [first, last] => format!("{first} to {last}"),
    });
    text + &format!(
        "Hysteresis: the way back is on another attractor at {name} = {}.",
        Vec::from_iter(stretches).join(", and ")
    )
}

/// A list for each figure of some `points`.
fn lists<'a>(points: impl Iterator<Item = &'a Point> + Clone, changes: &[Change]) -> Value {
    let list = |figure: fn(&Point) -> Value| Value::from_iter(points.clone().map(figure));
    json!({
        "values": list(|point| json!(point.value)),
        "behaviour": list(|point| json!(point.behaviour)),
        "lyapunov_max": list(|point| json!(point.lyapunov_max)),
        "period": list(|point| json!(point.period)),
        "escaped": list(|point| json!(point.escaped)),
        "means": list(|point| json!(point.means)),
        "deviations": list(|point| json!(point.deviations)),
        "changes": changes,
    })
}

impl Sweep {
    fn follow(&self, request: &ParameterSweep, environment: &Environment) -> Result<Swept> {
        let Environment { console, registry, .. } = environment;
        let backend = self.device.open(environment)?;
        let settings = self.settings.with_flags([])?;
        let on_share = &|share| console.show_share(&self.subject, share);
        if registry.has_system(&self.subject) {
            return request.of_system(registry, &self.subject, &settings, backend.cancel(), on_share);
        }
        let file = read_model(
            &self.subject,
            registry,
            "`pfnn train --inputs` makes a model of it that can be swept",
        )?;
        let rollout = ParameterSweep::rollout_settings(&file, settings);
        let trained = Trained::restore(file, registry, &rollout, &backend)?;
        request.of_model(&trained, &|progress| console.hear(progress), on_share)
    }

    pub fn run(self, environment: &Environment) -> anyhow::Result<()> {
        let console = environment.console;
        let inputs = self.settings.config.iter().cloned().chain([self.subject.clone().into()]);
        let outputs = Outputs::new(self.force, inputs).files(self.plot.file()?);
        outputs.check()?;
        let mut sweeping = Sweeping::new(self.from, self.to, self.points);
        sweeping.steps = self.steps;
        sweeping.orbits = self.orbits;
        sweeping.seed = Seed(self.seed);
        let mut request = ParameterSweep::new(&self.over, sweeping);
        request.held = self.holding.values()?;
        request.shown.clone_from(&self.show);

        let _claim = environment.claim(&outputs)?;
        console.show(&self.subject, Event::Stage("sweeping"));
        let swept = self.follow(&request, environment)?;
        let Swept { sweep, subject, training_range, .. } = &swept;
        self.plot.draw(|| Figure::of_sweep(sweep, &self.over, subject, *training_range), console)?;

        let mut object = lists(sweep.forward.points.iter(), &sweep.forward.changes);
        // In the order of `values`, so that the two directions can be compared entry by entry.
        object["back"] = lists(sweep.back.points.iter().rev(), &sweep.back.changes);
        object["over"] = json!(self.over);
        object["variables"] = json!(subject.layout.variables);
        object["hysteresis"] = json!(sweep.hysteresis);
        object["training_range"] = json!(training_range);
        object["dt"] = json!(subject.dt);
        console.result(text(&swept, &self.over), object)
    }
}
