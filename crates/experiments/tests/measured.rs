//! `pfnn-plus`, with its automatic settings, on Lorenz 63 as it might be measured.

use pfnn_core::{Layout, Seed, Start, System, Trajectories, settings::Overrides, simulate};
use pfnn_experiments::{Forecasting, Learning, Registry, Trained};
use pfnn_nn::Context;
use pfnn_stats::{ForecastErrors, Scales, Starts, delay_count};
use pfnn_systems::{Lanes, Ode, Timing};

const DT: f64 = 0.05;

/// x, y, z, and ρ, which swings about `middle` by `swing` with a period of 31.
fn lorenz(middle: f64, swing: f64, frames: usize) -> Trajectories {
    let field = move |state: &[Lanes], rate: &mut [Lanes]| {
        let [x, y, z, rho, pace] = [0, 1, 2, 3, 4].map(|index| state[index]);
        rate.copy_from_slice(&[
            10.0 * (y - x),
            x * (rho - z) - y,
            x * y - 8.0 / 3.0 * z,
            0.2 * pace,
            -0.2 * (rho - middle),
        ]);
    };
    let layout = Layout::new(vec![], &["x", "y", "z", "rho", "pace"]);
    let system = Ode::new(layout, Timing::new(0.01, DT).unwrap(), field).unwrap();
    let data = simulate(&system, system.start_from(&[1.0, 1.0, 20.0, middle, swing]).unwrap(), frames + 200)
        .unwrap();
    data.select(|_, len| 200..len)
}

fn noisy_x(frames: usize) -> Trajectories {
    let (x, mut random) = (lorenz(28.0, 0.0, frames).pick(&["x"], 0).unwrap(), Seed(0).random());
    let noise = 0.02 * x.moments().1[0];
    let values = x.series()[0].iter().map(|x| x + noise * random.normal()).collect();
    Trajectories::new(x.layout().clone(), vec![values], x.dt).unwrap()
}

/// A model of the first 80% after a quarter of the usual steps, and the rest of the data.
fn learn(data: &Trajectories) -> (Trained, Trajectories) {
    let (cut, settings) =
        (data.total_frames() * 4 / 5, Overrides::from_iter([("steps".into(), 3000.into())]));
    let (learning, past) = (Learning { settings, ..Learning::default() }, data.select(|_, _| 0..cut));
    (
        learning.run(&Registry::default(), &past, &Context::quiet(Seed(0))).unwrap().0,
        data.select(|_, len| cut..len),
    )
}

#[test]
fn only_a_partly_observed_system_gets_delays() {
    let data = lorenz(28.0, 0.0, 5000);
    assert_eq!(delay_count(&data.pick(&["x", "y", "z"], 0).unwrap()), 1);
    assert!(delay_count(&data.pick(&["x"], 0).unwrap()) >= 4);
    let noise =
        Trajectories::new(Layout::unnamed(vec![], 1), vec![Seed(0).random().normals(5000)], None).unwrap();
    assert_eq!(delay_count(&noise), 1);
}

#[test]
fn from_a_noisy_x_alone_the_model_keeps_both_lobes_and_its_band_is_honest() {
    let (trained, future) = learn(&noisy_x(25_000));
    let (history, truth) = (trained.model.history(), &future.series()[0]);
    let starts = Vec::from_iter((history..truth.len() - 22).step_by(10));
    let windows = starts.iter().map(|&start| truth[start - history..start].to_vec());
    let pasts = Trajectories::new(future.layout().clone(), windows.collect(), future.dt).unwrap();

    let long = Forecasting::of(3000)
        .run(&trained, &pasts.select(|index, len| 0..if index % 25 == 0 { len } else { 0 }))
        .unwrap();
    assert_eq!(long.guard_rate, 0.0);
    for late in long.members[0].series().iter().map(|values| &values[1500..]) {
        assert!(
            late.iter().all(|x| x.abs() < 25.0)
                && late.iter().any(|&x| x > 10.0)
                && late.iter().any(|&x| x < -10.0)
        );
    }

    let forecast = Forecasting { members: Some(50), ..Forecasting::of(22) }.run(&trained, &pasts).unwrap();
    let [low, high] = [0.05, 0.95].map(|level| forecast.quantile(level).unwrap());
    let mut sorted = truth.clone();
    sorted.sort_by(f64::total_cmp);
    let climate = sorted[sorted.len() * 19 / 20] - sorted[sorted.len() / 20];
    // Half a Lyapunov time of 1/0.906, and a whole one.
    for lead in [11, 22] {
        let bands = low.series().iter().zip(high.series()).map(|(low, high)| low[lead - 1]..high[lead - 1]);
        let inside = bands
            .clone()
            .zip(&starts)
            .filter(|(band, start)| band.contains(&truth[*start + lead - 1]))
            .count();
        let (coverage, width) = (
            inside as f64 / starts.len() as f64,
            bands.map(|band| band.end - band.start).sum::<f64>() / starts.len() as f64,
        );
        println!(
            "{history} delays, lead {lead}: coverage {coverage:.3}, width {:.3} of climatology's",
            width / climate
        );
        assert!((0.8..=0.97).contains(&coverage) && (lead == 22 || width < climate / 2.0));
    }
}

#[test]
fn a_known_rho_more_than_halves_the_error() {
    let data = lorenz(34.0, 8.0, 15_000);
    let [with, without] =
        [(&["x", "y", "z", "rho"][..], 1), (&["x", "y", "z"], 0)].map(|(variables, inputs)| {
            let (trained, future) = learn(&data.pick(variables, inputs).unwrap());
            let starts = Starts::spread(&future, 64, 10, 200).unwrap();
            let errors =
                ForecastErrors::measure(&*trained.model, &starts, Start::Warm, &Scales::of(&future)).unwrap();
            println!(
                "{inputs} inputs, {} delays: error {:.4}",
                trained.model.history(),
                errors.rmse_std(10).mean
            );
            errors.rmse_std(10).mean
        });
    assert!(with < without / 2.0);
}
