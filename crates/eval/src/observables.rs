use pfnn_core::{Error, Result, Trajectories, settings};

/// Samples of the invariant density of one or two values of a frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Observables {
    /// What each is called.
    pub names: Vec<String>,
    /// A row for each settled frame.
    pub samples: Vec<f64>,
    /// The frames at the start of each trajectory that were left out.
    pub transient: usize,
}

impl Observables {
    /// Each of `chosen` is a variable's name, or the number from 0 of a value in a frame, as a grid needs.
    /// Without any, a frame must have at most two values.
    pub fn of(data: &Trajectories, chosen: &[String]) -> Result<Self> {
        let layout = data.layout();
        let frame_len = data.frame_len();
        let find = |name: &String| {
            let named =
                layout.variables.iter().position(|known| known == name).filter(|_| layout.grid.is_empty());
            named.or(name.parse().ok().filter(|&place| place < frame_len)).ok_or_else(|| {
                let names = layout.variables.iter().filter(|_| layout.grid.is_empty()).take(20).cloned();
                settings::unknown("observable", name, names.chain([format!("the numbers below {frame_len}")]))
            })
        };
        let places = match chosen.len() {
            0 if frame_len <= 2 => Vec::from_iter(0..frame_len),
            1 | 2 => chosen.iter().map(find).collect::<Result<_>>()?,
            _ => {
                return Err(Error::Setting(format!(
                    "a frame has {frame_len} values; choose one or two with option `observables`"
                )));
            }
        };
        if places.len() == 2 && places[0] == places[1] {
            return Err(Error::Setting("the two observables are the same".into()));
        }
        let name = |&place: &usize| {
            let variable = &layout.variables[place % layout.channels()];
            if layout.grid.is_empty() {
                variable.clone()
            } else {
                format!("{variable}_{}", place / layout.channels())
            }
        };
        let transient = pfnn_stats::settling_time(data);
        let settled = (0..data.count())
            .flat_map(|index| data.window(index, transient..usize::MAX).chunks_exact(frame_len));
        let samples = settled.flat_map(|frame| places.iter().map(|&place| frame[place])).collect();
        Ok(Self { names: places.iter().map(name).collect(), samples, transient })
    }
}
