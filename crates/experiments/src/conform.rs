use pfnn_core::{Error, Layout, Result, Trajectories, settings::steps_differ};
use pfnn_nn::Model;

fn check_equal(what: &str, trained: Option<f64>, given: Option<f64>) -> Result<()> {
    match trained.zip(given) {
        Some((trained, given)) if steps_differ(trained, given) => {
            Err(Error::Data(format!("the model was trained with {what} {trained}, but the data has {given}")))
        }
        _ => Ok(()),
    }
}

/// `data` with its variables in the order of `trained`, if it has them all.
fn in_order(trained: &Layout, data: Trajectories) -> Result<Trajectories> {
    let has_all = trained.variables.iter().all(|name| data.layout().variables.contains(name));
    match has_all
        && trained.variables != data.layout().variables
        && (trained.is_named() || trained.channels() == data.layout().channels())
    {
        true => data.pick(&trained.variables, trained.inputs),
        false => Ok(data),
    }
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
    let trained = model.layout().clone();
    let data = in_order(&trained, data)?;
    let given = data.layout().clone();
    check_equal("dt", model.dt(), data.dt)?;
    let (trained_shape, given_shape) = (trained.shape(), given.shape());
    let axes = trained.grid.len();
    let model = if trained_shape == given_shape {
        model
    } else if axes > 0
        && trained.masked.is_empty()
        && trained_shape.len() == given_shape.len()
        && trained_shape[axes..] == given_shape[axes..]
    {
        model.on_grid(&given_shape[..axes])?
    } else {
        let names = if trained.is_named() && given.is_named() {
            format!(" for {}", trained.variables.join(","))
        } else {
            String::new()
        };
        return Err(Error::shape(
            "the shape of a state",
            format!("{trained_shape:?} as in training{names}"),
            format!("{given_shape:?}; is it read with the --axes and --columns of training?"),
        ));
    };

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
    let data = laid_out(&*model, layout, data)?;
    Ok((model, data))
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
