//! A plain array as trajectories.

use pfnn_core::{Error, Result};

use crate::{Array, ReadSettings, Role, axes, raw::Raw, table::Table};

/// Reads an array that comes without a time coordinate of its own.
pub(crate) fn from_array(array: Array, options: &ReadSettings) -> Result<Raw> {
    let roles =
        if options.axes.is_empty() { axes::conventional(&array.shape)? } else { options.axes.clone() };
    if roles == [Role::Time, Role::Variable] && array.shape.len() == 2 && !array.values.is_empty() {
        return Table::bare(array).interpret(options);
    }
    if !options.columns.is_empty()
        || !options.ignore.is_empty()
        || options.time.as_ref().is_some_and(|name| name != "none")
    {
        return Err(Error::Setting(
            "option `columns`, option `ignore` and option `time` need an array with axes time,variable"
                .into(),
        ));
    }
    Ok(Raw::new(axes::to_trajectories(array, &roles)?, roles))
}
