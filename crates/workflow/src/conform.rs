//! Making a trained model and other data fit each other.

use pfnn_core::{Error, Layout, Result, Trajectories, settings::steps_differ};
use pfnn_learn::{Listener, Model, Progress};

use crate::Trained;

/// A trained model, and data that has been made to fit it; see [`conform`].
#[non_exhaustive]
pub struct Matched<'a> {
    /// The model as it was trained.
    pub trained: &'a Trained,
    /// The data, laid out as [`Self::model`] needs.
    pub data: Trajectories,
    /// The model on the data's grid, if that has another size.
    moved: Option<Box<dyn Model>>,
}

impl<'a> Matched<'a> {
    /// [`conform`] for a model that is only borrowed. `progress` hears of a new name or another grid.
    pub fn new(trained: &'a Trained, data: Trajectories, progress: &Listener) -> Result<Self> {
        let (moved, data) = fit_together(&*trained.model, data)?;
        let known = trained.model.layout();
        if known.is_named() && known.variables != data.layout().variables {
            progress(Progress::Warning(format!(
                "the model was trained on `{}`, not `{}`",
                known.variables.join(","),
                data.layout().variables.join(",")
            )));
        }
        if let Some(moved) = &moved {
            progress(Progress::Note(format!(
                "the model moves from the grid {:?} to {:?}; pfnn-plus takes that as the same spacing, fno and mno as the same domain",
                known.grid_shape(),
                moved.layout().grid_shape()
            )));
        }
        Ok(Self { trained, data, moved })
    }

    /// The model that suits the data.
    pub fn model(&self) -> &dyn Model {
        self.moved.as_deref().unwrap_or(&*self.trained.model)
    }
}

fn check_equal(what: &str, trained: Option<f64>, given: Option<f64>) -> Result<()> {
    if let (Some(trained), Some(given)) = (trained, given)
        && steps_differ(trained, given)
    {
        return Err(Error::Data(format!(
            "the model was trained with {what} {trained}, but the data has {given}"
        )));
    }
    Ok(())
}

/// `data` with its variables in the order of `trained`, if it has them all.
fn in_order(trained: &Layout, data: Trajectories) -> Result<Trajectories> {
    let given = data.layout();
    let has_all = trained.variables.iter().all(|name| given.variables.contains(name));
    // `v0` and `v1` of a nameless model are not the first two columns of any wider array.
    let can_pick = trained.is_named() || trained.channels() == given.channels();
    if has_all && can_pick && trained.variables != given.variables {
        return data.pick(&trained.variables, trained.inputs);
    }
    Ok(data)
}

/// `data` in the order of `model`, on a `layout` that suits both.
pub(crate) fn laid_out(model: &dyn Model, layout: Layout, data: Trajectories) -> Result<Trajectories> {
    let mut data = in_order(model.layout(), data)?.with_layout(layout)?;
    data.fill_masked(|place| *model.info().last_frames.get(place).unwrap_or(&0.0));
    data.dt = data.dt.or(model.dt());
    Ok(data)
}

/// Makes `model` and `data` fit each other, or says why they cannot.
///
/// The model moves to the data's grid if that has another size. The data takes on what the model knows of
/// the grid, the variables' order and dt, so that a plain array serves as well as the file that the model was trained on.
pub fn conform(model: Box<dyn Model>, data: Trajectories) -> Result<(Box<dyn Model>, Trajectories)> {
    let (moved, data) = fit_together(&*model, data)?;
    Ok((moved.unwrap_or(model), data))
}

/// The model on another grid, if the data needs that, and the data as it suits the model.
fn fit_together(model: &dyn Model, data: Trajectories) -> Result<(Option<Box<dyn Model>>, Trajectories)> {
    let trained = model.layout();
    let data = in_order(trained, data)?;
    let given = data.layout().clone();
    check_equal("dt", model.dt(), data.dt)?;
    let (trained_shape, given_shape) = (trained.shape(), given.shape());
    let axes = trained.grid.len();
    let moved = if trained_shape == given_shape {
        None
    } else if axes > 0
        && trained.masked.is_empty()
        && trained_shape.len() == given_shape.len()
        && trained_shape[axes..] == given_shape[axes..]
    {
        Some(model.on_grid(&given_shape[..axes])?)
    } else {
        let names = if trained.is_named() && given.is_named() {
            format!(" for {}", trained.variables.join(","))
        } else {
            String::new()
        };
        return Err(Error::shape(
            "the shape of a state",
            format!("{trained_shape:?} as in training{names}"),
            format!("{given_shape:?}; is it read with option `axes` and option `columns` as in training?"),
        ));
    };

    let model = moved.as_deref().unwrap_or(model);
    let mut layout = model.layout().clone();
    for ((moved, trained), given) in layout.grid.iter().zip(&trained.grid).zip(&given.grid) {
        if moved.length == trained.length {
            check_equal("domain length", trained.length, given.length)?;
        } else {
            check_equal("grid spacing", trained.spacing(), given.spacing())?;
        }
    }
    if given.is_named() && given.channels() == layout.channels() {
        if trained.is_named() && layout.channels() > 1 && given.variables != trained.variables {
            let (trained, given) = (trained.variables.join(","), given.variables.join(","));
            return Err(Error::Data(format!(
                "the model was trained on the variables {trained}, but the data has {given}; rename them"
            )));
        }
        layout.variables = given.variables;
    }
    if let Some(&place) = given.masked.iter().find(|place| layout.masked.binary_search(place).is_err()) {
        let name = &layout.variables[place % layout.channels()];
        return Err(Error::Data(format!(
            "the data never has value {place} of a frame, in `{name}`, which the model needs"
        )));
    }
    let data = laid_out(model, layout, data)?;
    Ok((moved, data))
}

/// Fails if `data` contradicts `model` in a way that [`conform`] would have mended or refused.
pub(crate) fn check_conformed(model: &dyn Model, data: &Trajectories) -> Result<()> {
    let (trained, given) = (model.layout(), data.layout());
    let has_other_names =
        trained.is_named() && trained.channels() > 1 && given.variables != trained.variables;
    if has_other_names || (given.shape(), given.inputs) != (trained.shape(), trained.inputs) {
        return Err(Error::Data(
            "the data is not laid out as the model's; pass both through `conform` first".into(),
        ));
    }
    check_equal("dt", model.dt(), data.dt)
}
