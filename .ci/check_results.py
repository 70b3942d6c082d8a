"""Reads a results file with the reference HDF5 library, and checks it against docs/formats.md."""

import json
import sys

import h5py
import xarray

with h5py.File(sys.argv[1]) as results:
    assert results.attrs["format_version"] == 1
    settings = json.loads(results.attrs["settings"])
    assert set(results) == set(settings["systems"]) != set()
    for name, system in results.items():
        assert set(system) == {*settings["systems"][name]["models"], "persistence", "climatology", "truth"}
        for cell in system.values():
            assert cell.attrs["status"] in ("done", "not applicable", "not run"), (cell.name, cell.attrs["reason"])
            if cell.attrs["status"] == "done":
                assert cell["metrics/kld"].shape == (len(settings["seeds"]),)
                assert all(curve.size for curve in cell["curves"].values())
        assert 0 < system["persistence/metrics/nrmse_10"][0] < 100
        assert system["persistence/metrics/nrmse_10"].dims[0].label == "seed"
        with xarray.open_dataset(sys.argv[1], group=f"{name}/truth/curves", engine="h5netcdf") as curves:
            assert curves["autocorrelation"].dims == ("autocorrelation_axis_0",)
    print(f"{len(results)} systems read")
